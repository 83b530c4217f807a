cqcheck_library(fuzz
  SOURCES archive.cc campaign.cc corpus.cc corpus_index.cc features.cc
          folder.cc folder_lock.cc ledger.cc libfuzzer.cc long_walker.cc
          mutator.cc outpost.cc polisher.cc relay.cc rig.cc rota.cc slot.cc
          summary.cc supervisor.cc walker.cc worker.cc
  DEPS cqcheck_files cqcheck_minimize cqcheck_runtime cqcheck_support
       absl::str_format xxhash)

# libFuzzer without its main(), as the compiler ships it.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-resource-dir
    OUTPUT_VARIABLE resources OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_library(CQCHECK_LIBFUZZER
    NAMES clang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR}
          clang_rt.fuzzer_no_main
    PATHS ${resources}/lib/linux
          ${resources}/lib/${CMAKE_SYSTEM_PROCESSOR}-pc-linux-gnu
          ${resources}/lib/${CMAKE_SYSTEM_PROCESSOR}-unknown-linux-gnu
    NO_DEFAULT_PATH)
endif()
if(CQCHECK_LIBFUZZER)
  target_link_libraries(cqcheck_fuzz PUBLIC ${CQCHECK_LIBFUZZER})
  set_source_files_properties(libfuzzer.cc PROPERTIES
    COMPILE_DEFINITIONS CQCHECK_LIBFUZZER)
else()
  message(STATUS "No libFuzzer: `cqcheck fuzz` will have only its walks")
endif()

cqcheck_model(planted testing/planted.cc ${CMAKE_CURRENT_BINARY_DIR}/models)
cqcheck_test(fuzz
  SOURCES campaign_test.cc minimize_test.cc rota_test.cc small_rounds_test.cc
  DEPS cqcheck_loader cqcheck_fuzz
  NEEDS cqcheck planted_model)
cqcheck_slow_test(fuzz_edits
  ${CMAKE_CURRENT_SOURCE_DIR}/edits_test.sh ${PROJECT_BINARY_DIR}/cqcheck)
