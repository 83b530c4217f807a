cqcheck_library(analysis
  SOURCES known.cc regress.cc
  DEPS cqcheck_check cqcheck_files cqcheck_replay)
