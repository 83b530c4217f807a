# The contract is all headers, since each model compiles its own copy.
# ledger_test.cc picks its profile, so it must be first in a unity build.
cqcheck_test(properties
  SOURCES ledger_test.cc contract_test.cc legal_runs_test.cc monitor_test.cc
  DEPS absl::strings)
