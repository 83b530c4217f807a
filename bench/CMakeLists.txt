cqcheck_test(counts
  SOURCES counts_test.cc
  DEPS cqcheck_check cqcheck_loader
  NEEDS qpflush_model twophase_model)
