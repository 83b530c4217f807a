# The cqcheck program: its commands, and the tests that run it as a user would.

cqcheck_library(cli
  SOURCES
    arguments.cc command_line.cc commands.cc console.cc interim_saver.cc
    options.cc resources.cc result_folder.cc series_review.cc session.cc
    signals.cc trace_paths.cc watchdog.cc
    commands/assumptions.cc commands/audit.cc commands/check.cc
    commands/compare.cc commands/describe.cc commands/fuzz.cc
    commands/minimize.cc commands/new.cc commands/prove.cc commands/record.cc
    commands/replay.cc commands/report.cc commands/review.cc
  DEPS
    cqcheck_analysis
    cqcheck_fuzz
    cqcheck_kernel
    cqcheck_loader
    cqcheck_recorder
    cqcheck_recordings
    cqcheck_reports
    cqcheck_review
    cqcheck_symbolic
    CLI11::CLI11)
# Parsing a few words needs no optimiser, and CLI11 keeps one busy for long.
set_source_files_properties(command_line.cc PROPERTIES
  COMPILE_OPTIONS -O0
  COMPILE_DEFINITIONS CQCHECK_VERSION="${PROJECT_VERSION}")

add_executable(cqcheck exits.cc main.cc)
target_link_libraries(cqcheck PRIVATE cqcheck_cli)
set_target_properties(cqcheck PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(cqcheck cqcheck_models)
if(TARGET cqcheck_mpi)
  add_dependencies(cqcheck cqcheck_mpi)
endif()
if(TARGET cqcheck_preload)
  add_dependencies(cqcheck cqcheck_preload)
endif()

if(CQCHECK_TESTS)
  # The program finds its models beside itself, so a copy of it sees only these.
  set(toy ${CMAKE_CURRENT_BINARY_DIR}/toy)
  cqcheck_model(toy toy_model.cc ${toy}/models)
  add_custom_command(OUTPUT ${toy}/cqcheck
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:cqcheck> ${toy}/cqcheck
    DEPENDS cqcheck)
  add_custom_target(toy_program DEPENDS ${toy}/cqcheck)
  cqcheck_test(cli
    SOURCES cli_test.cc commands/audit_test.cc commands/prove_test.cc
      commands/replay_test.cc
    DEPS cqcheck_cli
    NEEDS toy_model toy_program)
  if(TARGET cqcheck_preload)
    target_sources(cli_test PRIVATE commands/record_test.cc)
    add_dependencies(cli_test mock_program)
  endif()

  set(unruly ${CMAKE_CURRENT_BINARY_DIR}/unruly)
  cqcheck_model(unruly unruly_model.cc ${unruly}/models)
  add_custom_command(OUTPUT ${unruly}/cqcheck
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:cqcheck> ${unruly}/cqcheck
    DEPENDS cqcheck)
  add_custom_target(unruly_program DEPENDS ${unruly}/cqcheck)
  cqcheck_test(failed_runs
    SOURCES failed_runs_test.cc
    DEPS cqcheck_files cqcheck_reports
    NEEDS unruly_model unruly_symbolic unruly_program)

  add_test(NAME corpus
    COMMAND cqcheck replay --regress ${PROJECT_SOURCE_DIR}/corpus)
  add_test(NAME reproduce
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/reproduce_test.sh
      $<TARGET_FILE:cqcheck> built-in)
  set_tests_properties(corpus reproduce PROPERTIES TIMEOUT 900)
  cqcheck_slow_test(reproduce_file ${CMAKE_CURRENT_SOURCE_DIR}/reproduce_test.sh
    $<TARGET_FILE:cqcheck> file)
endif()

# The readers are compiled again here, with coverage and sanitizers.
if(CQCHECK_LIBFUZZER AND NOT CQCHECK_SANITIZE)
  add_executable(readers_fuzzer EXCLUDE_FROM_ALL
    readers_fuzzer.cc arguments.cc command_line.cc
    ../core/trace_file.cc ../core/trace_words.cc ../fuzz/store/campaign_folder.cc)
  set_source_files_properties(../fuzz/store/campaign_folder.cc PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(readers_fuzzer PRIVATE cqcheck_cli)
  set(flags -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_compile_options(readers_fuzzer PRIVATE ${flags} -O1)
  target_link_options(readers_fuzzer PRIVATE ${flags})
endif()
