#include "core/result.h"

#include <algorithm>

namespace cq {

const char* VerdictName(Verdict verdict) {
  switch (verdict) {
    case Verdict::kHolds:
      return "holds";
    case Verdict::kViolated:
      return "violated";
    case Verdict::kInconclusive:
      return "inconclusive";
    case Verdict::kNotChecked:
      return "not-checked";
    case Verdict::kNotFound:
      return "not-found";
  }
  return "inconclusive";
}

const PropertyResult* FindProperty(const Result& result,
                                   const std::string& name) {
  for (const PropertyResult& property : result.properties) {
    if (property.info.name == name) {
      return &property;
    }
  }
  return nullptr;
}

Verdict OverallVerdict(const Result& result) {
  bool inconclusive = !result.incomplete.empty();
  bool not_found = false;
  for (const PropertyResult& property : result.properties) {
    if (property.info.kind == PropertyKind::kAdvisory) {
      continue;
    }
    if (property.verdict == Verdict::kViolated &&
        (property.findings.empty() ||
         !std::ranges::all_of(property.findings, &Finding::known))) {
      return Verdict::kViolated;
    }
    inconclusive |= property.verdict == Verdict::kInconclusive;
    not_found |= property.verdict == Verdict::kNotFound;
  }
  if (inconclusive) {
    return Verdict::kInconclusive;
  }
  return not_found ? Verdict::kNotFound : Verdict::kHolds;
}

}  // namespace cq
