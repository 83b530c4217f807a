cqcheck_library(minimize
  SOURCES edits.cc minimize.cc needed_drops.cc shrink.cc switches.cc trial.cc
  DEPS cqcheck_check cqcheck_stepping)
