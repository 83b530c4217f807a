#include "checker/ranks/rank_worker.h"

#include <algorithm>
#include <string>
#include <utility>

#include "support/status_macros.h"

namespace cq {

absl::StatusOr<RankRequest> RankWorker::Serve() {
  while (true) {
    CQ_ASSIGN_OR_RETURN(const std::string bytes, cluster_.Receive(0));
    RankRequest request = DecodeRequest(bytes);
    if (request.operation == RankOperation::kEnd) {
      return request;
    }
    CQ_ASSIGN_OR_RETURN(const RankReply reply, Handle(request));
    cluster_.Send(0, EncodeReply(reply));
  }
}

absl::StatusOr<RankReply> RankWorker::Handle(const RankRequest& request) {
  RankReply reply;
  reply.status = Perform(request, reply);
  if (absl::IsAborted(reply.status)) {
    return reply.status;
  }
  reply.limit = LimitReached(search_.tracker().limits());
  reply.coverage = search_.coverage();
  reply.states = search_.partition().size();
  reply.transitions = search_.position().transitions;
  reply.memory_bytes = search_.budget().used_bytes();
  reply.peak_rss_bytes = PeakRssBytes();
  reply.sent_bytes = cluster_.sent_bytes();
  return reply;
}

absl::Status RankWorker::Perform(const RankRequest& request, RankReply& reply) {
  const std::vector<uint64_t>& numbers = request.numbers;
  switch (request.operation) {
    case RankOperation::kResume:
      return Resume(request);
    case RankOperation::kSave: {
      CQ_ASSIGN_OR_RETURN(const JournalMark mark, journal_->Save(search_));
      reply.numbers = {mark.bytes, mark.checksum};
      break;
    }
    case RankOperation::kSlice:
      return ExpandSlice(reply);
    case RankOperation::kLocate:
      return Locate(request, reply);
    case RankOperation::kFindParent:
      return FindParent(request, reply);
    case RankOperation::kStartFilter:
      return filter_.emplace(cluster_, search_, numbers.at(0)).Reserve()
                 ? absl::OkStatus()
                 : OutOfMemory();
    case RankOperation::kFlood:
      filter_->StartFlood(static_cast<int>(numbers.at(0)));
      return StepFilter(reply);
    case RankOperation::kPeel:
      filter_->StartPeeling();
      return StepFilter(reply);
    case RankOperation::kStepFilter:
      return StepFilter(reply);
    case RankOperation::kGatherFiltered:
      Gather(
          request, [&](StateId state) { return filter_->MayBeOnCycle(state); },
          reply);
      break;
    case RankOperation::kGatherPending:
      Gather(
          request,
          [&](StateId state) {
            return (search_.graph().duties[state] >> numbers.at(2) & 1) != 0;
          },
          reply);
      break;
    case RankOperation::kGatherAll:
      Gather(request, [](StateId /*state*/) { return true; }, reply);
      break;
    case RankOperation::kEnd:
    case RankOperation::kEndFilter:
      filter_.reset();
      break;
  }
  return absl::OkStatus();
}

absl::Status RankWorker::Resume(const RankRequest& request) {
  const size_t rank = cluster_.rank();
  CQ_ASSIGN_OR_RETURN(
      journal_, Journal::Open(JournalPath(request.bytes, cluster_.rank())));
  return journal_->Load(
      {request.numbers.at(2 * rank), request.numbers.at(2 * rank + 1)},
      search_);
}

absl::Status RankWorker::ExpandSlice(RankReply& reply) {
  std::vector<SearchDetection> detections;
  absl::Status status = search_.ExpandSlice(detections);
  if (const std::optional<StateNumber> faulty_state = search_.faulty_state()) {
    reply.numbers = {*faulty_state};
  }
  reply.bytes = EncodeDetections(detections);
  return status;
}

absl::Status RankWorker::Locate(const RankRequest& request, RankReply& reply) {
  Key key;
  if (!search_.portable().Decode(request.bytes, key)) {
    return OutOfMemory();
  }
  if (const std::optional<StateId> state = search_.store().Find(key)) {
    CQ_ASSIGN_OR_RETURN(const auto range, search_.ParentsOf(*state));
    reply.numbers = {range.first, range.second};
  }
  return absl::OkStatus();
}

absl::Status RankWorker::FindParent(const RankRequest& request,
                                    RankReply& reply) {
  Key child;
  if (!search_.portable().Decode(request.bytes, child)) {
    return OutOfMemory();
  }
  CQ_ASSIGN_OR_RETURN(
      const std::optional<StateId> parent,
      search_.ParentIn({request.numbers.at(0), request.numbers.at(1)}, child));
  NumberedKeys found;
  if (parent) {
    found.emplace_back(search_.NumberOf(*parent),
                       search_.store().KeyOf(*parent));
  }
  reply.bytes = EncodeNumbered(found, search_.portable());
  return absl::OkStatus();
}

absl::Status RankWorker::StepFilter(RankReply& reply) {
  CQ_RETURN_IF_ERROR(filter_->Step());
  reply.busy = filter_->busy();
  return absl::OkStatus();
}

void RankWorker::Gather(const RankRequest& request,
                        absl::FunctionRef<bool(StateId)> wanted,
                        RankReply& reply) const {
  NumberedKeys states;
  const StateId end = search_.CountBelow(request.numbers.at(1));
  for (StateId state = search_.CountBelow(request.numbers.at(0)); state < end;
       ++state) {
    if (wanted(state)) {
      states.emplace_back(search_.NumberOf(state),
                          search_.store().KeyOf(state));
    }
  }
  reply.bytes = EncodeNumbered(states, search_.portable());
}

}  // namespace cq
