cqcheck_library(recordings
  SOURCES
    audit.cc
    auditor.cc
    event_parser.cc
    excerpt.cc
    findings.cc
    log_reader.cc
    qp_auditor.cc
    qp_completions.cc
    qp_silences.cc
    reading.cc
    readings.cc
  DEPS cqcheck_core absl::flat_hash_map simdjson::simdjson)

cqcheck_library(legal_run SOURCES testing/legal_run.cc DEPS absl::strings)
set_target_properties(cqcheck_legal_run PROPERTIES EXCLUDE_FROM_ALL ON)

if(CQCHECK_TESTS)
  file(ARCHIVE_EXTRACT INPUT ${CMAKE_CURRENT_SOURCE_DIR}/samples/logs.tar.xz
    DESTINATION ${CMAKE_CURRENT_BINARY_DIR}/samples)
  set_property(DIRECTORY APPEND PROPERTY
    CMAKE_CONFIGURE_DEPENDS samples/logs.tar.xz)
endif()
cqcheck_test(audit
  SOURCES auditor_test.cc log_reader_test.cc mutation_test.cc samples_test.cc
  DEPS cqcheck_files cqcheck_legal_run cqcheck_recordings)
