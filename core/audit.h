// The outcome of auditing one recording, as plain data.

#ifndef CQCHECK_CORE_AUDIT_H_
#define CQCHECK_CORE_AUDIT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "core/result.h"

namespace cq {

// One cause, as it first shows in the log.
struct LogFinding {
  Cause cause;
  NarratedTrace excerpt;          // Its last step breaks the rule.
  std::vector<uint64_t> lines;    // Of the excerpt's steps.
  uint64_t count = 1;             // How often the cause shows.
  std::vector<uint64_t> repeats;  // The lines of the next few times.
};

struct Audit {
  // Its model is the log's name, and its properties have no findings.
  Result result;
  std::vector<LogFinding> findings;  // In the log's order.
  std::vector<NamedValue> source;    // The driver and the kernel, if named.
  uint64_t events = 0;
  uint64_t requests = 0;
  uint64_t completions = 0;
  bool cut_off = false;            // The last line is unfinished.
  std::vector<std::string> notes;  // What the verdict does not cover.
  std::string error;               // Why the log could not be read to its end.
};

}  // namespace cq

#endif  // CQCHECK_CORE_AUDIT_H_
