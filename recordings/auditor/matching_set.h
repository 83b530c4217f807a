// The matchings of one QP that are still possible.
//
// A completion whose wr_id fits several requests splits a matching. One that
// breaks the contract where another does not is taken to be wrong, and is
// dropped. So a violation stands only where every matching has it, and a pass
// has one matching that keeps the contract throughout.

#ifndef CQCHECK_RECORDINGS_AUDITOR_MATCHING_SET_H_
#define CQCHECK_RECORDINGS_AUDITOR_MATCHING_SET_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "recordings/auditor/matching.h"

namespace cq::recordings {

// The work that one log may spend on extra matchings, in units of about one
// event. It grows with the log, so the time of an audit stays linear.
class MatchingBudget {
 public:
  void Earn() { left_ += kPerEvent; }
  // The last of the budget is kept for QPs that have few matchings.
  bool Spend(int64_t work, bool for_few) {
    const bool affordable = work + (for_few ? 0 : kReserve) <= left_;
    left_ -= affordable ? work : 0;
    return affordable;
  }

 private:
  static constexpr int64_t kPerEvent = 4;
  static constexpr int64_t kReserve = 1'000'000;
  int64_t left_ = 10'000'000;
};

class MatchingSet {
 public:
  explicit MatchingSet(MatchingBudget& budget) : budget_(budget) {}

  auto begin() { return list_.begin(); }
  auto end() { return list_.end(); }
  auto begin() const { return list_.begin(); }
  auto end() const { return list_.end(); }
  size_t size() const { return list_.size(); }
  Matching& first() { return list_.front(); }

  // Whether a possible matching was given up. What the rest break is then in
  // doubt.
  bool thinned() const { return thinned_; }

  // `find(matching, matches)` gives at least one match, the oldest first.
  // `apply(matching, match)` is called for each, on a matching of its own.
  template <typename Find, typename Apply>
  void Split(Find find, Apply apply) {
    PayForEvent();
    const size_t count = list_.size();
    for (size_t i = 0; i < count; ++i) {
      matches_.clear();
      find(list_[i], matches_);
      if (matches_.size() > 1) {
        PayForCopies(i);
      }
      for (size_t extra = 1; extra < matches_.size(); ++extra) {
        list_.push_back(Matching(list_[i]));
        apply(list_.back(), matches_[extra]);
        split_ = true;
      }
      apply(list_[i], matches_[0]);
    }
  }

  // Drops the matchings that the latest event has shown to be wrong. Returns a
  // bit for each rule that every matching broke there, and sets `disputed` to
  // those that only some did, if none was clean.
  uint32_t Refute(uint32_t& disputed);

  // Ends an event: forgets its violations, and merges matchings that are alike.
  void Settle();

  // After a RESET nothing is owed, so a matching with fewer requests open
  // explains no more than one with more.
  void KeepFullest();

  // Moves one queue here from another QP's matchings, each from the matching in
  // the same place. Either there are as many, or one QP has only one.
  void TakeQueue(Side side, MatchingSet& from);

  // Leaves one matching, with no requests.
  void Clear() { list_.assign(1, Matching()); }

 private:
  void PayForEvent();
  void PayForCopies(size_t index);

  MatchingBudget& budget_;
  std::vector<Matching> list_ = std::vector<Matching>(1);
  std::vector<Match> matches_;
  bool split_ = false;
  bool thinned_ = false;
};

}  // namespace cq::recordings

#endif  // CQCHECK_RECORDINGS_AUDITOR_MATCHING_SET_H_
