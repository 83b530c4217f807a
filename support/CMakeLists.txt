cqcheck_library(support
  SOURCES child.cc
  DEPS cqcheck_files cqcheck_runtime)
