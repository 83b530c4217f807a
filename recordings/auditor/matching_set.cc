#include "recordings/auditor/matching_set.h"

#include <utility>

namespace cq::recordings {
namespace {

// This many matchings of a QP are not charged to the budget.
constexpr int64_t kFew = 8;
// Over all of a QP's matchings.
constexpr int64_t kMostRecords = int64_t{1} << 21;
// What a matching costs beside its records, counted in records.
constexpr int64_t kMatchingOverhead = 64;
constexpr int64_t kRecordsCopiedPerUnit = 8;

// The matchings that have got least far come last.
std::pair<int, int> Backlog(const Matching& matching) {
  return {matching.size(), matching.queue(Side::kSend).requests.size()};
}

uint32_t RulesBroken(const Matching& matching) {
  uint32_t rules = 0;
  for (const RuleViolation& violation : matching.violations) {
    rules |= uint32_t{1} << static_cast<int>(violation.rule);
  }
  return rules;
}

}  // namespace

// The likeliest to be clean are kept: those furthest on, which owe the least,
// and the one furthest behind, which has the most requests left to match.
void MatchingSet::PayForEvent() {
  if (std::ssize(list_) <= kFew ||
      budget_.Spend(2 * std::ssize(list_), /*for_few=*/false)) {
    return;
  }
  thinned_ = true;
  const auto alike = std::ranges::unique(list_, {}, &Matching::size);
  list_.erase(alike.begin(), alike.end());
  if (std::ssize(list_) > kFew) {
    list_.erase(list_.begin() + kFew - 1, list_.end() - 1);
  }
}

void MatchingSet::PayForCopies(size_t index) {
  const int64_t each = list_[index].size() +
                       std::ssize(list_[index].shared_taken) +
                       kMatchingOverhead;
  const auto affords = [&](int64_t copies) {
    return (std::ssize(list_) + copies) * each <= kMostRecords &&
           budget_.Spend(copies * each / kRecordsCopiedPerUnit,
                         std::ssize(list_) <= 2 * kFew);
  };
  if (affords(std::ssize(matches_) - 1)) {
    return;
  }
  thinned_ = true;
  if (list_.size() == 1 && affords(1)) {
    matches_ = {matches_.front(), matches_.back()};
  } else {
    matches_ = {index == 0 && list_.size() > 1 ? matches_.back()
                                               : matches_.front()};
  }
}

uint32_t MatchingSet::Refute(uint32_t& disputed) {
  uint32_t by_all = ~uint32_t{0};
  uint32_t by_any = 0;
  size_t fewest = SIZE_MAX;
  for (const Matching& matching : list_) {
    by_all &= RulesBroken(matching);
    by_any |= RulesBroken(matching);
    fewest = std::min(fewest, matching.violations.size());
  }
  disputed = fewest > 0 && by_all == 0 ? by_any : 0;
  if (by_any != 0) {
    std::erase_if(list_, [&](const Matching& matching) {
      return matching.violations.size() > fewest;
    });
  }
  return by_all;
}

void MatchingSet::Settle() {
  for (Matching& matching : list_) {
    matching.violations.clear();
  }
  if (!std::exchange(split_, false)) {
    return;
  }
  std::vector<Matching*> order;
  order.reserve(list_.size());
  for (Matching& matching : list_) {
    order.push_back(&matching);
  }
  std::ranges::sort(order, {}, [](const Matching* matching) {
    return std::pair(Backlog(*matching), matching);
  });
  std::vector<Matching> merged;
  for (Matching* matching : order) {
    auto twin = merged.rbegin();
    while (twin != merged.rend() && Backlog(*twin) == Backlog(*matching) &&
           !twin->SameAs(*matching)) {
      ++twin;
    }
    if (twin == merged.rend() || Backlog(*twin) != Backlog(*matching)) {
      merged.push_back(std::move(*matching));
    } else if (matching->delivered < twin->delivered) {
      *twin = std::move(*matching);
    }
  }
  list_ = std::move(merged);
}

void MatchingSet::KeepFullest() {
  if (list_.size() == 1) {
    return;
  }
  const auto covers = [](const Matching& full, const Matching& other) {
    work_done += 1 + full.shared_taken.size();
    return std::ranges::all_of(kSides,
                               [&](Side side) {
                                 return full.queue(side).requests.size() >=
                                        other.queue(side).requests.size();
                               }) &&
           std::ranges::all_of(full.shared_taken,
                               [&](const auto& taken) {
                                 return taken.second <=
                                        other.SharedTaken(taken.first);
                               }) &&
           (other.reasons.unasked_flush || !full.reasons.unasked_flush) &&
           (full.reasons.fault || !other.reasons.fault);
  };
  std::vector<Matching> kept;
  for (auto matching = list_.rbegin(); matching != list_.rend(); ++matching) {
    if (std::ranges::none_of(kept, [&](const Matching& full) {
          return covers(full, *matching);
        })) {
      kept.push_back(std::move(*matching));
    }
  }
  std::ranges::reverse(kept);
  list_ = std::move(kept);
}

void MatchingSet::TakeQueue(Side side, MatchingSet& from) {
  list_.resize(std::max(size(), from.size()), Matching(first()));
  for (size_t i = 0; i < size(); ++i) {
    list_[i].CopyQueue(side, from.list_[i % from.size()]);
  }
  for (Matching& matching : from) {
    matching.CopyQueue(side, Matching());
  }
  thinned_ |= from.thinned_;
}

}  // namespace cq::recordings
