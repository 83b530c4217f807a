#include "checker/ranks/rank_worker.h"

#include <algorithm>
#include <string>
#include <utility>

#include "support/status_macros.h"

namespace cq {

absl::StatusOr<RankRequest> RankWorker::Serve() {
  while (true) {
    CQ_ASSIGN_OR_RETURN(const std::string bytes, cluster_.Receive(0));
    RankRequest order = DecodeOrder(bytes);
    if (order.task == Task::kEnd) {
      return order;
    }
    CQ_ASSIGN_OR_RETURN(const RankReply answer, Obey(order));
    cluster_.Send(0, EncodeAnswer(answer));
  }
}

absl::StatusOr<RankReply> RankWorker::Obey(const RankRequest& order) {
  RankReply answer;
  answer.status = Perform(order, answer);
  if (absl::IsAborted(answer.status)) {
    return answer.status;
  }
  answer.limit = LimitReached(search_.pace().limits());
  answer.coverage = search_.coverage();
  answer.states = search_.partition().size();
  answer.transitions = search_.position().transitions;
  answer.memory_bytes = search_.budget().used_bytes();
  answer.peak_rss_bytes = PeakRssBytes();
  answer.sent_bytes = cluster_.sent_bytes();
  return answer;
}

absl::Status RankWorker::Perform(const RankRequest& order, RankReply& answer) {
  const std::vector<uint64_t>& numbers = order.numbers;
  switch (order.task) {
    case Task::kResume:
      return Resume(order);
    case Task::kSave: {
      CQ_ASSIGN_OR_RETURN(const JournalMark mark, journal_->Save(search_));
      answer.numbers = {mark.bytes, mark.checksum};
      break;
    }
    case Task::kSlice:
      return ExpandSlice(answer);
    case Task::kLocate:
      return Locate(order, answer);
    case Task::kFindParent:
      return FindParent(order, answer);
    case Task::kStartSieve:
      return sieve_.emplace(cluster_, search_, numbers.at(0)).Reserve()
                 ? absl::OkStatus()
                 : OutOfMemory();
    case Task::kFlood:
      sieve_->StartFlood(static_cast<int>(numbers.at(0)));
      return Sift(answer);
    case Task::kPeel:
      sieve_->StartPeeling();
      return Sift(answer);
    case Task::kSift:
      return Sift(answer);
    case Task::kGatherSifted:
      Gather(
          order, [&](StateId state) { return sieve_->MayBeOnCycle(state); },
          answer);
      break;
    case Task::kGatherPending:
      Gather(
          order,
          [&](StateId state) {
            return (search_.graph().duties[state] >> numbers.at(2) & 1) != 0;
          },
          answer);
      break;
    case Task::kGatherAll:
      Gather(order, [](StateId /*state*/) { return true; }, answer);
      break;
    case Task::kEnd:
    case Task::kEndSieve:
      sieve_.reset();
      break;
  }
  return absl::OkStatus();
}

absl::Status RankWorker::Resume(const RankRequest& order) {
  const size_t rank = cluster_.rank();
  CQ_ASSIGN_OR_RETURN(journal_,
                      Journal::Open(JournalPath(order.bytes, cluster_.rank())));
  return journal_->Load(
      {order.numbers.at(2 * rank), order.numbers.at(2 * rank + 1)}, search_);
}

absl::Status RankWorker::ExpandSlice(RankReply& answer) {
  std::vector<SearchDetection> detections;
  absl::Status status = search_.ExpandSlice(detections);
  if (const std::optional<StateNumber> culprit = search_.culprit()) {
    answer.numbers = {*culprit};
  }
  answer.bytes = EncodeDetections(detections);
  return status;
}

absl::Status RankWorker::Locate(const RankRequest& order, RankReply& answer) {
  Key key;
  if (!search_.portable().Decode(order.bytes, key)) {
    return OutOfMemory();
  }
  if (const std::optional<StateId> state = search_.store().Find(key)) {
    CQ_ASSIGN_OR_RETURN(const auto range, search_.ParentsOf(*state));
    answer.numbers = {range.first, range.second};
  }
  return absl::OkStatus();
}

absl::Status RankWorker::FindParent(const RankRequest& order,
                                    RankReply& answer) {
  Key child;
  if (!search_.portable().Decode(order.bytes, child)) {
    return OutOfMemory();
  }
  CQ_ASSIGN_OR_RETURN(
      const std::optional<StateId> parent,
      search_.ParentIn({order.numbers.at(0), order.numbers.at(1)}, child));
  NumberedKeys found;
  if (parent) {
    found.emplace_back(search_.NumberOf(*parent),
                       search_.store().KeyOf(*parent));
  }
  answer.bytes = EncodeNumbered(found, search_.portable());
  return absl::OkStatus();
}

absl::Status RankWorker::Sift(RankReply& answer) {
  CQ_RETURN_IF_ERROR(sieve_->Step());
  answer.busy = sieve_->busy();
  return absl::OkStatus();
}

void RankWorker::Gather(const RankRequest& order,
                        absl::FunctionRef<bool(StateId)> wanted,
                        RankReply& answer) const {
  NumberedKeys states;
  const StateId end = search_.CountBelow(order.numbers.at(1));
  for (StateId state = search_.CountBelow(order.numbers.at(0)); state < end;
       ++state) {
    if (wanted(state)) {
      states.emplace_back(search_.NumberOf(state),
                          search_.store().KeyOf(state));
    }
  }
  answer.bytes = EncodeNumbered(states, search_.portable());
}

}  // namespace cq
