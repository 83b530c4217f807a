# The contract is all headers, since each model compiles its own copy.
cqcheck_test(properties
  SOURCES ledger_test.cc monitor_test.cc
  DEPS absl::strings)
