// The outcomes of commands that make many runs, as plain data.

#ifndef CQCHECK_CORE_ANALYSIS_H_
#define CQCHECK_CORE_ANALYSIS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/result.h"
#include "core/trace.h"

namespace cq {

// From `compare`. Each run is a column, and is judged against the one before.
struct Comparison {
  // A cause is absent only from a run that finished the search for it.
  enum class Presence : uint8_t { kAbsent, kPresent, kUndecided, kNotChecked };

  struct CauseRow {
    Cause cause;
    std::vector<Presence> cells;
  };

  struct Column {
    std::string label;
    Result result;
    // Indices into `causes`.
    std::vector<int> fixed;
    std::vector<int> introduced;
  };

  std::vector<Column> columns;
  // The properties of every run, in the models' order.
  std::vector<std::string> properties;
  // In the order of `properties`, then of first appearance.
  std::vector<CauseRow> causes;
};

// From `assumptions`.
struct AssumptionNeeds {
  // The run with the assumptions granted. Each property that holds has `needs`.
  Result result;
  // Properties whose `needs` suffice, but which a limit kept from being shown
  // to be minimal.
  std::vector<std::string> unsettled;
  int searches = 0;
};

// From `replay --regress`: whether one trace does what its header expects.
struct Regression {
  // From best to worst.
  enum class Outcome : uint8_t { kPassed, kInconclusive, kFailed, kError };

  std::string path;
  Outcome outcome = Outcome::kError;
  std::string detail;
  std::optional<Result> result;  // None after an error.
};

}  // namespace cq

#endif  // CQCHECK_CORE_ANALYSIS_H_
