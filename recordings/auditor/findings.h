// What an audit has found so far, in bounded space however bad the log is.

#ifndef CQCHECK_RECORDINGS_AUDITOR_FINDINGS_H_
#define CQCHECK_RECORDINGS_AUDITOR_FINDINGS_H_

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/audit.h"
#include "properties/rules.h"
#include "recordings/auditor/excerpt.h"

namespace cq::recordings {

class Findings {
 public:
  struct Detection {
    Rule rule;
    const char* clause;
    Id qp;
    Side side;
    uint64_t line;
    // For a completion that is missing: an overrun of this CQ would excuse it.
    std::optional<Id> lost_from;
  };

  // `quote` is called only for a new cause.
  void Add(const Detection& detection, absl::FunctionRef<Excerpt()> quote);

  // The CQ has overrun. That explains its fresh losses, and perhaps aged ones.
  void ExcuseLosses(Id cq);
  // The program has waited on the CQ since its losses so far.
  void AgeLosses(Id cq);
  // No overrun that is still to be reported can have caused the losses so far.
  void ConfirmLosses();

  // The log cannot decide these rules, given as bits. `reason` is a phrase.
  void Doubt(uint32_t rules, absl::FunctionRef<std::string()> reason);
  void Exercise(uint32_t rules) { exercised_ |= rules; }

  // Sets the properties, the findings and why the audit is incomplete.
  void Conclude(Audit& audit);

 private:
  struct CauseRecord {
    Detection first;
    Excerpt excerpt;
    uint64_t count = 1;
    std::vector<uint64_t> repeats;
    bool aged = false;
  };

  // Null if `detection` needs a new record.
  static CauseRecord* RecordFor(const Detection& detection,
                                std::vector<CauseRecord>& records);

  std::vector<CauseRecord> records_;
  std::map<Id, std::vector<CauseRecord>> losses_;
  uint32_t exercised_ = 0;
  uint32_t doubted_ = 0;
  std::vector<std::string> doubts_;
};

constexpr uint32_t BitOf(Rule rule) {
  return uint32_t{1} << static_cast<int>(rule);
}

inline constexpr uint32_t kEveryRule = ~uint32_t{0};

}  // namespace cq::recordings

#endif  // CQCHECK_RECORDINGS_AUDITOR_FINDINGS_H_
