#include "recordings/reading.h"

#include <algorithm>

namespace cq::recordings {

void Reading::AddFairMatches(Side side, const Posts& posts,
                             const Event& completion,
                             std::vector<Match>& matches) {
  const std::optional<uint64_t> latest = posts.Latest(completion.wr_id);
  const QueueRecord<Storage>& records = queue(side);
  const bool success = completion.status == WcStatus::kSuccess;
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
    if (posts.At(number).mark.wr_id == completion.wr_id &&
        !(success && (!record.signaled || record.follows_error))) {
      matches.push_back({Match::How::kOpen, side, number});
      has_optional |= record.released;
    }
    if (!monitor().MayBePassed({0, side}, record)) {
      return;
    }
  }
}

Match Reading::FallBack(Side side, const Posts& posts,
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
        posts.At(number).mark.wr_id == completion.wr_id) {
      return {Match::How::kOpen, side, number};
    }
  }
  const Post& post = posts.At(*latest);
  const Mark* refused = posts.LatestRefused(completion.wr_id);
  const bool overtaken = post.completed_line == 0 &&
                         (refused == nullptr || refused->line < post.mark.line);
  return {overtaken ? Match::How::kOvertaken : Match::How::kNone, side,
          *latest};
}

void Reading::Complete(const Match& to, int cq, WcStatus status,
                       const Posts& posts, int most_skipped) {
  match = to;
  const WorkQueue work_queue{0, to.side};
  const QueueRecord<Storage>& records = queue(to.side);
  std::vector<uint64_t> skipped;
  switch (to.how) {
    case Match::How::kOpen:
      for (int place = 0; records::NumberAt(records, place) < to.number;
           ++place) {
        const RequestRecord& record = records.requests[place];
        if (record.open && !record.overtaken &&
            !monitor().MayBePassed(work_queue, record)) {
          skipped.push_back(records::NumberAt(records, place));
        }
      }
      monitor().Polled(cq, {work_queue, to.number}, status);
      lost_leftovers[to.side] = 0;
      break;
    case Match::How::kShared:
      monitor().Polled(cq, {work_queue, monitor().Posted(work_queue)}, status);
      break;
    case Match::How::kOvertaken:
      monitor().PolledOvertaken(posts.At(to.number).signaled, status);
      break;
    case Match::How::kNone:
      monitor().Polled(records.cq, {work_queue, records::NextNumber(records)},
                       status);
      break;
  }
  // The monitor objects to each completion that passes a lost request. Once is
  // enough.
  std::erase_if(breaches, [&](Breach& breach) {
    breach.side = to.side;
    if (breach.clause != std::string_view(kSkipsClause)) {
      return false;
    }
    breach.missing = skipped;
    return skipped.empty();
  });
  if (!skipped.empty()) {
    lost_skipped[to.side] +=
        ForgetOldest(to.side, &RequestRecord::overtaken, most_skipped);
  }
}

uint64_t Reading::ForgetOldest(Side side, bool RequestRecord::* flag,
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

bool Reading::SameAs(const Reading& other) const {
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
