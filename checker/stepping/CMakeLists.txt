cqcheck_library(stepping
  SOURCES moves.cc naming.cc player.cc settle.cc
  DEPS cqcheck_core absl::inlined_vector)
