cqcheck_library(core
  SOURCES configuration.cc result.cc review.cc trace.cc
  DEPS cqcheck_support)

cqcheck_library(files
  SOURCES model_path.cc model_sources.cc trace_file.cc trace_words.cc
  DEPS cqcheck_core)
cqcheck_test(trace_file
  SOURCES model_sources_test.cc trace_file_test.cc
  DEPS cqcheck_files)

cqcheck_library(result_wire SOURCES result_wire.cc DEPS cqcheck_core)
