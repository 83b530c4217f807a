cqcheck_library(core
  SOURCES configuration.cc result.cc trace.cc
  DEPS absl::status absl::statusor absl::strings absl::time)
