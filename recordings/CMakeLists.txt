cqcheck_library(recordings
  SOURCES audit.cc log/event_parser.cc log/log_reader.cc
    auditor/auditor.cc auditor/excerpt.cc auditor/findings.cc auditor/matching.cc
    auditor/matching_set.cc auditor/qp_auditor.cc auditor/qp_completions.cc
    auditor/qp_inheritance.cc auditor/qp_silences.cc auditor/reused_numbers.cc
    auditor/silence_schedule.cc
  DEPS cqcheck_core absl::flat_hash_map absl::flat_hash_set simdjson::simdjson)

cqcheck_library(test_logs
  SOURCES testing/legal_run.cc testing/log_shapes.cc testing/script.cc
  DEPS absl::strings)
set_target_properties(cqcheck_test_logs PROPERTIES EXCLUDE_FROM_ALL ON)

if(CQCHECK_TESTS)
  file(ARCHIVE_EXTRACT INPUT ${CMAKE_CURRENT_SOURCE_DIR}/samples/logs.tar.xz
    DESTINATION ${CMAKE_CURRENT_BINARY_DIR}/samples)
  set_property(DIRECTORY APPEND PROPERTY
    CMAKE_CONFIGURE_DEPENDS samples/logs.tar.xz)
endif()
cqcheck_test(audit
  SOURCES samples_test.cc log/log_reader_test.cc
    auditor/auditor_test.cc auditor/mutation_test.cc auditor/scaling_test.cc
  DEPS cqcheck_files cqcheck_recordings cqcheck_test_logs)

cqcheck_library(recorder
  SOURCES recorder/record.cc recorder/log_writer.cc
  DEPS cqcheck_files absl::flat_hash_map Threads::Threads)

include(CheckCXXSourceCompiles)
check_cxx_source_compiles(
  "#include <infiniband/mlx5dv.h>\nint main() { return IBV_WR_ATOMIC_WRITE; }"
  CQCHECK_HAS_VERBS)
if(NOT CQCHECK_HAS_VERBS)
  # They may be installed before the next run.
  unset(CQCHECK_HAS_VERBS CACHE)
  message(STATUS "No libibverbs headers (44 or later): `record` will not work")
  return()
endif()

# For what runs in a recorded process, which has no sanitizer's runtime.
add_library(cqcheck_plain_options INTERFACE)
target_include_directories(cqcheck_plain_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(cqcheck_plain_options INTERFACE
  ${CQCHECK_WARNINGS} $<$<BOOL:${CQCHECK_WERROR}>:-Werror>)
target_link_libraries(cqcheck_plain_options INTERFACE Threads::Threads)

# Every process of the program loads it, so it brings no other library along.
add_library(cqcheck_preload MODULE
  recorder/channel.cc recorder/objects.cc recorder/polls.cc recorder/posts.cc
  recorder/vendors.cc recorder/verbs.cc)
target_link_libraries(cqcheck_preload PRIVATE
  cqcheck_plain_options ${CMAKE_DL_LIBS})
target_compile_options(cqcheck_preload PRIVATE
  -fno-exceptions -fno-semantic-interposition)
target_link_options(cqcheck_preload PRIVATE
  LINKER:--as-needed LINKER:--no-undefined
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/recorder/exports.map)
set_target_properties(cqcheck_preload PROPERTIES
  OUTPUT_NAME cqcheck-record LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(CQCHECK_TESTS)
  add_library(mock_verbs SHARED testing/mock_vendors.cc testing/mock_verbs.cc)
  target_link_libraries(mock_verbs PRIVATE cqcheck_plain_options)
  add_library(verbs_scenarios OBJECT testing/verbs_program.cc)
  target_link_libraries(verbs_scenarios PUBLIC cqcheck_plain_options)
  add_executable(mock_program)
  target_link_libraries(mock_program PRIVATE verbs_scenarios mock_verbs)
  add_executable(steps_program testing/steps_program.cc)
  target_link_libraries(steps_program PRIVATE cqcheck_plain_options mock_verbs)
  add_dependencies(mock_program steps_program)
  add_executable(verbs_program EXCLUDE_FROM_ALL)
  target_link_libraries(verbs_program PRIVATE verbs_scenarios ibverbs)
endif()
