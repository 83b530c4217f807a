// For tests: audits a log that is held in a string.

#ifndef CQCHECK_RECORDINGS_TESTING_AUDIT_TEXT_H_
#define CQCHECK_RECORDINGS_TESTING_AUDIT_TEXT_H_

#include <algorithm>
#include <set>
#include <string>
#include <string_view>

#include "recordings/audit.h"

namespace cq::recordings {

using Names = std::set<std::string>;

inline Audit AuditText(std::string_view text, size_t chunk = SIZE_MAX) {
  return AuditBytes("log", [&](char* buffer, size_t size) {
    const size_t count = text.copy(buffer, std::min(size, chunk));
    text.remove_prefix(count);
    return count;
  });
}

// The properties violated, and "inconclusive" if the audit is incomplete.
inline Names Outcome(const Audit& audit) {
  Names names;
  for (const PropertyResult& property : audit.result.properties) {
    if (property.verdict == Verdict::kViolated) {
      names.insert(property.info.name);
    }
  }
  if (!audit.result.incomplete.empty()) {
    names.insert("inconclusive");
  }
  return names;
}

}  // namespace cq::recordings

#endif  // CQCHECK_RECORDINGS_TESTING_AUDIT_TEXT_H_
