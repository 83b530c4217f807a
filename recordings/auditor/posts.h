// What the log said of one work queue's requests, by the monitor's numbers.
// Every matching shares it. It keeps the requests that some matching has open,
// and a few before them, for telling what a stray completion is.

#ifndef CQCHECK_RECORDINGS_AUDITOR_POSTS_H_
#define CQCHECK_RECORDINGS_AUDITOR_POSTS_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "recordings/log/event.h"

namespace cq::recordings {

struct Post {
  EventSummary summary;
  uint64_t number = 0;
  // Since the last RESET: its place among the receives, or how many receives
  // the sends up to it need.
  uint64_t ordinal = 0;
  uint64_t completed_line = 0;  // In some matching; or 0.
  const char* status_word = "";
  WcStatus status = WcStatus::kSuccess;
  bool signaled = true;
  bool reported_overdue = false;

  EventSummary Completion() const {
    return {completed_line, summary.qp, summary.wr_id, status_word,
            Kind::kCompletion};
  }
};

class Posts {
 public:
  // How many closed requests are remembered.
  static constexpr uint64_t kHistory = 64;

  void Add(Post post) {
    post.number = next_++;
    Index(post);
    posts_.push_back(post);
  }

  void Refuse(const EventSummary& summary) {
    if (refused_.size() == 2 * kHistory) {
      refused_.erase(refused_.begin(), refused_.begin() + kHistory);
    }
    refused_.push_back(summary);
  }

  // The request must be one that is kept.
  const Post& At(uint64_t number) const { return posts_[IndexOf(number)]; }
  Post& At(uint64_t number) { return posts_[IndexOf(number)]; }

  // The number of the latest request that has this wr_id.
  std::optional<uint64_t> Latest(uint64_t wr_id) const {
    const auto found = latest_.find(wr_id);
    return found == latest_.end() ? std::nullopt
                                  : std::optional(found->second.any);
  }
  std::optional<uint64_t> LatestSignaled(uint64_t wr_id) const {
    const auto found = latest_.find(wr_id);
    return found == latest_.end() ? std::nullopt : found->second.signaled;
  }

  const EventSummary* LatestRefused(uint64_t wr_id) const {
    const auto found = std::ranges::find(refused_.rbegin(), refused_.rend(),
                                         wr_id, &EventSummary::wr_id);
    return found == refused_.rend() ? nullptr : &*found;
  }

  const std::vector<Post>& all() const { return posts_; }
  uint64_t next() const { return next_; }

  bool NeedsSweeping() const { return posts_.size() >= sweep_at_; }

  template <typename Predicate>
  void Sweep(Predicate is_wanted) {
    std::erase_if(posts_,
                  [&](const Post& post) { return !is_wanted(post.number); });
    latest_.erase(latest_.begin(), latest_.end());
    for (const Post& post : posts_) {
      Index(post);
    }
    sweep_at_ = 2 * posts_.size() + kHistory;
    if (posts_.capacity() > 4 * sweep_at_) {
      posts_.shrink_to_fit();
      latest_.rehash(0);
    }
  }

  // Where stragglers and RESETs have left no gaps, a request's place follows
  // from its number.
  size_t IndexOf(uint64_t number) const {
    const uint64_t guess = posts_.size() - (next_ - number);
    if (guess < posts_.size() && posts_[guess].number == number) {
      return guess;
    }
    return std::ranges::lower_bound(posts_, number, {}, &Post::number) -
           posts_.begin();
  }

  uint64_t life_start = 0;  // The first number since RESET.
  uint64_t ordinals = 0;    // The latest ordinal.

 private:
  struct Numbers {
    uint64_t any = 0;
    std::optional<uint64_t> signaled;
  };

  void Index(const Post& post) {
    Numbers& latest = latest_[post.summary.wr_id];
    latest.any = post.number;
    if (post.signaled) {
      latest.signaled = post.number;
    }
  }

  std::vector<Post> posts_;
  absl::flat_hash_map<uint64_t, Numbers> latest_;
  std::vector<EventSummary> refused_;
  uint64_t next_ = 0;
  size_t sweep_at_ = kHistory;
};

}  // namespace cq::recordings

#endif  // CQCHECK_RECORDINGS_AUDITOR_POSTS_H_
