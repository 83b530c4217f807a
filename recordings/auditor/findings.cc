#include "recordings/auditor/findings.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace cq::recordings {
namespace {

// Further queues that break a clause count as repeats of the last one shown.
constexpr int kMostQueuesPerClause = 8;
constexpr size_t kMostRepeats = 16;
constexpr size_t kMostCqsInDoubt = 1024;

}  // namespace

Findings::CauseRecord* Findings::RecordFor(const Detection& detection,
                                           std::vector<CauseRecord>& records) {
  int queues = 0;
  for (CauseRecord& record : records) {
    const Detection& first = record.first;
    if (std::string_view(first.clause) == detection.clause &&
        ((first.qp == detection.qp && first.side == detection.side) ||
         ++queues == kMostQueuesPerClause)) {
      return &record;
    }
  }
  return nullptr;
}

void Findings::Add(const Detection& detection,
                   absl::FunctionRef<Excerpt()> quote) {
  if (losses_.size() > kMostCqsInDoubt) {
    ConfirmLosses();
  }
  std::vector<CauseRecord>& records =
      detection.lost_from ? losses_[*detection.lost_from] : records_;
  CauseRecord* record = RecordFor(detection, records);
  if (record == nullptr) {
    records.push_back({detection, quote()});
  } else if (++record->count <= kMostRepeats + 1) {
    record->repeats.push_back(detection.line);
  }
}

void Findings::AgeLosses(Id cq) {
  if (const auto found = losses_.find(cq); found != losses_.end()) {
    for (CauseRecord& loss : found->second) {
      loss.aged = true;
    }
  }
}

void Findings::ExcuseLosses(Id cq) {
  for (const CauseRecord& loss : losses_[cq]) {
    Doubt(loss.aged ? BitOf(loss.first.rule) : 0, [&] {
      return absl::StrCat("a completion is missing at line ", loss.first.line,
                          ", long before CQ ", cq, " is reported to overrun");
    });
  }
  losses_.erase(cq);
}

void Findings::ConfirmLosses() {
  for (auto& [cq, records] : std::exchange(losses_, {})) {
    for (CauseRecord& loss : records) {
      CauseRecord* record = RecordFor(loss.first, records_);
      if (record == nullptr) {
        records_.push_back(std::move(loss));
        continue;
      }
      std::vector<uint64_t>& repeats = record->repeats;
      record->count += loss.count;
      repeats.push_back(loss.first.line);
      repeats.insert(repeats.end(), loss.repeats.begin(), loss.repeats.end());
      repeats.resize(std::min(repeats.size(), kMostRepeats));
    }
  }
}

void Findings::Doubt(uint32_t rules, absl::FunctionRef<std::string()> reason) {
  if ((rules & ~doubted_) != 0) {
    doubted_ |= rules;
    doubts_.push_back(reason());
  }
}

void Findings::Conclude(Audit& audit) {
  ConfirmLosses();
  std::ranges::sort(records_, {}, [](const CauseRecord& record) {
    const Detection& first = record.first;
    return std::tuple(first.line, first.rule, first.qp, first.side);
  });
  uint32_t violated = 0;
  for (CauseRecord& record : records_) {
    const Detection& first = record.first;
    violated |= BitOf(first.rule);
    std::ranges::sort(record.repeats);
    LogFinding finding{
        .cause = {.property = kRules[static_cast<int>(first.rule)].name,
                  .clause = first.clause,
                  .tag =
                      absl::StrCat("qp ", first.qp, " ",
                                   kSideNames[static_cast<int>(first.side)])},
        .count = record.count,
        .repeats = record.repeats};
    Narrate(record.excerpt, audit.result.model, finding);
    audit.findings.push_back(finding);
  }
  for (size_t index = 0; index < kRules.size(); ++index) {
    const auto rule = static_cast<Rule>(index);
    const RuleInfo& info = kRules[index];
    PropertyResult& property = audit.result.properties.emplace_back();
    property.info = {info.name, info.kind, info.rule, info.situation,
                     std::ranges::count(kLogRules, rule) > 0};
    if (!property.info.checked) {
      continue;
    }
    property.exercised = ((exercised_ | violated) & BitOf(rule)) != 0;
    if ((violated & BitOf(rule)) != 0) {
      property.verdict = Verdict::kViolated;
    } else {
      property.verdict = (doubted_ & BitOf(rule)) != 0 ? Verdict::kInconclusive
                                                       : Verdict::kNotFound;
    }
  }
  if (!audit.result.incomplete.empty()) {
    doubts_.insert(doubts_.begin(), audit.result.incomplete);
  }
  audit.result.incomplete = absl::StrJoin(doubts_, "; ");
}

}  // namespace cq::recordings
