cqcheck_library(fuzz
  SOURCES campaign.cc summary.cc
          jobs/background_minimizer.cc jobs/fuzz_rank.cc jobs/job.cc jobs/remote_jobs.cc
          jobs/supervisor.cc jobs/time_shares.cc jobs/worker.cc
          runs/features.cc runs/fuzz_target.cc runs/libfuzzer.cc runs/long_walker.cc
          runs/mutator.cc runs/walker.cc
          store/campaign_folder.cc store/corpus.cc store/corpus_index.cc
          store/finding_store.cc store/stored_corpus.cc
  DEPS cqcheck_files cqcheck_minimize cqcheck_runtime cqcheck_support
       absl::str_format)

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
  set_source_files_properties(runs/libfuzzer.cc PROPERTIES
    COMPILE_DEFINITIONS CQCHECK_LIBFUZZER)
else()
  message(STATUS "No libFuzzer: `cqcheck fuzz` will have only its walks")
endif()

cqcheck_model(planted testing/planted.cc ${CMAKE_CURRENT_BINARY_DIR}/models)
cqcheck_test(fuzz
  SOURCES campaign_test.cc minimize_test.cc store/campaign_folder_test.cc
          jobs/remote_jobs_test.cc jobs/small_settings_test.cc jobs/time_shares_test.cc
  DEPS cqcheck_loader cqcheck_fuzz
  NEEDS cqcheck planted_model)
cqcheck_slow_test(fuzz_edits
  ${CMAKE_CURRENT_SOURCE_DIR}/edits_test.sh ${PROJECT_BINARY_DIR}/cqcheck)
