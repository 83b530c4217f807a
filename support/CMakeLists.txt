cqcheck_library(support
  SOURCES child.cc digest.cc file_lock.cc files.cc process.cc
  DEPS absl::cleanup absl::function_ref absl::status absl::statusor
       absl::strings absl::time xxhash)
