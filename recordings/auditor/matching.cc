#include "recordings/auditor/matching.h"

#include <algorithm>

namespace cq::recordings {

int Matching::PlaceFrom(Side side, uint64_t number) const {
  const QueueRecord<Storage>& records = queue(side);
  if (number >= records.first) {
    return records.stragglers.size() + static_cast<int>(number - records.first);
  }
  const auto* first = records.stragglers.end() - records.stragglers.size();
  return std::lower_bound(first, records.stragglers.end(), number) - first;
}

void Matching::AddFairMatches(Side side, const Posts& posts,
                              const Event& completion,
                              std::vector<Match>& matches) {
  const bool success = completion.status == WcStatus::kSuccess;
  const std::optional<uint64_t> latest =
      success ? posts.LatestSignaled(completion.wr_id)
              : posts.Latest(completion.wr_id);
  const QueueRecord<Storage>& records = queue(side);
  // Of the requests that need never complete, the oldest leaves the most open.
  bool has_optional = false;
  for (int place = 0; latest && place < records.requests.size(); ++place) {
    const RequestRecord& record = records.requests[place];
    if (!record.open || record.overtaken) {
      continue;
    }
    const uint64_t number = records::NumberAt(records, place);
    if (number > *latest) {
      return;
    }
    if (record.released && has_optional) {
      if (number < posts.life_start && place >= records.stragglers.size()) {
        place += static_cast<int>(posts.life_start - number - 1);
      }
      continue;
    }
    if (posts.At(number).summary.wr_id == completion.wr_id &&
        !(success && (!record.signaled || record.follows_error))) {
      matches.push_back({Match::How::kOpen, side, number});
      has_optional |= record.released;
    }
    if (!monitor().MayBePassed({0, side}, record)) {
      return;
    }
  }
}

Match Matching::FallBack(Side side, const Posts& posts,
                         const Event& completion) const {
  const std::optional<uint64_t> latest = posts.Latest(completion.wr_id);
  if (!latest) {
    return {.side = side};
  }
  const QueueRecord<Storage>& records = queue(side);
  for (int place = 0; place < records.requests.size(); ++place) {
    const uint64_t number = records::NumberAt(records, place);
    if (number > *latest) {
      break;
    }
    if (records.requests[place].open &&
        posts.At(number).summary.wr_id == completion.wr_id) {
      return {Match::How::kOpen, side, number};
    }
  }
  const Post& post = posts.At(*latest);
  const EventSummary* refused = posts.LatestRefused(completion.wr_id);
  const bool overtaken =
      post.completed_line == 0 &&
      (refused == nullptr || refused->line < post.summary.line);
  return {overtaken ? Match::How::kOvertaken : Match::How::kNone, side,
          *latest};
}

void Matching::Complete(const Match& to, int cq, WcStatus status, bool alone,
                        const Posts& posts, int most_skipped) {
  match = to;
  const WorkQueue work_queue{0, to.side};
  const QueueRecord<Storage>& records = queue(to.side);
  const bool was_in_error = records.in_error;
  const auto poll = [&](uint64_t number) {
    if (alone && status != WcStatus::kSuccess) {
      monitor().PolledAlone(cq, {work_queue, number});
    } else {
      monitor().Polled(cq, {work_queue, number}, status);
    }
  };
  std::vector<uint64_t> skipped;
  switch (to.how) {
    case Match::How::kOpen: {
      int place = 0;
      for (; records::NumberAt(records, place) < to.number; ++place) {
        const RequestRecord& record = records.requests[place];
        if (record.open && !record.overtaken &&
            !monitor().MayBePassed(work_queue, record)) {
          skipped.push_back(records::NumberAt(records, place));
        }
      }
      const RequestRecord& record = records.requests[place];
      // An earlier error has already marked the leftovers behind it.
      alone |= record.released && record.follows_error;
      // What fits a leftover may be for a forgotten one with the same wr_id.
      if (!record.released) {
        lost_leftovers[to.side] = 0;
      }
      poll(to.number);
      break;
    }
    case Match::How::kShared:
      poll(monitor().Posted(work_queue));
      break;
    case Match::How::kOvertaken:
      monitor().PolledOvertaken(posts.At(to.number).signaled, status);
      break;
    case Match::How::kNone:
      monitor().Polled(records.cq, {work_queue, records::NextNumber(records)},
                       status);
      break;
  }
  if (records.in_error && !was_in_error) {
    judged[to.side] = 0;  // Unsignaled sends are now owed too.
  }
  // The monitor objects to each completion that passes a lost request. Report
  // only the first.
  std::erase_if(violations, [&](RuleViolation& violation) {
    violation.side = to.side;
    if (violation.clause != std::string_view(kSkipsClause)) {
      return false;
    }
    violation.missing = skipped;
    return skipped.empty();
  });
  if (!skipped.empty()) {
    lost_skipped[to.side] +=
        ForgetOldest(to.side, &RequestRecord::overtaken, most_skipped);
  }
}

uint64_t Matching::ForgetOldest(Side side, bool RequestRecord::* flag,
                                int keep) {
  const QueueRecord<Storage>& records = queue(side);
  std::vector<uint64_t> numbers;
  for (int place = 0; place < records.requests.size(); ++place) {
    if (records.requests[place].*flag) {
      numbers.push_back(records::NumberAt(records, place));
    } else if (records.requests[place].open) {
      break;
    }
  }
  numbers.resize(std::max<int64_t>(std::ssize(numbers) - keep, 0));
  for (const uint64_t number : numbers) {
    monitor().Forget({{0, side}, number});
  }
  return numbers.size();
}

void Matching::ForgetBefore(Side side, uint64_t number) {
  const QueueRecord<Storage>& records = queue(side);
  while (!records.requests.empty() && records::NumberAt(records, 0) < number) {
    monitor().Forget({{0, side}, records::NumberAt(records, 0)});
  }
}

void Matching::CopyQueue(Side side, const Matching& from) {
  QueueRecord<Storage>& records = ledger_.qps[0].queues[static_cast<int>(side)];
  const int cq = records.cq;
  records = from.queue(side);
  records.cq = cq;
  lost_skipped[side] = from.lost_skipped[side];
  lost_leftovers[side] = from.lost_leftovers[side];
  judged[side] = 0;
  if (side == Side::kRecv) {
    shared_taken = from.shared_taken;
    finished = 0;
  }
}

bool Matching::SameAs(const Matching& other) const {
  work_done += 1 + shared_taken.size();
  return reasons == other.reasons && shared_taken == other.shared_taken &&
         std::ranges::all_of(kSides, [&](Side side) {
           const QueueRecord<Storage>& mine = queue(side);
           const QueueRecord<Storage>& theirs = other.queue(side);
           return mine.first == theirs.first &&
                  mine.stopped == theirs.stopped &&
                  mine.in_error == theirs.in_error &&
                  mine.stragglers == theirs.stragglers &&
                  mine.requests == theirs.requests;
         });
}

}  // namespace cq::recordings
