#include "checker/ranks/ranked_traversal.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "checker/local_traversal.h"
#include "support/status_macros.h"

namespace cq {

RankedTraversal::RankedTraversal(Search& search, const System& system,
                                 const SearchOptions& options)
    : Traversal(search),
      cluster_(*options.cluster),
      system_(system),
      options_(options),
      worker_(cluster_, search),
      gathered_limits_(search.tracker().limits()),
      replies_(cluster_.size()) {
  options_.cluster = nullptr;
  if (gathered_limits_.on_progress) {
    gathered_limits_.on_progress = [this](const Progress& /*of_the_few*/) {
      this->search().tracker().limits().on_progress(progress("liveness"));
    };
  }
}

absl::Status RankedTraversal::Collect(const RankRequest& request) {
  cluster_.SendToOthers(EncodeRequest(request));
  CQ_ASSIGN_OR_RETURN(replies_[0], worker_.Handle(request));
  for (int rank = 1; rank < cluster_.size(); ++rank) {
    CQ_ASSIGN_OR_RETURN(const std::string bytes, cluster_.Receive(rank));
    replies_[rank] = DecodeReply(bytes);
  }
  return absl::OkStatus();
}

absl::Status RankedTraversal::Ask(const RankRequest& request) {
  absl::Status status = Collect(request);
  for (const RankReply& reply : replies_) {
    status.Update(reply.status);
  }
  return status;
}

absl::StatusOr<std::vector<uint64_t>> RankedTraversal::AskForNumbers(
    const RankRequest& request) {
  CQ_RETURN_IF_ERROR(Ask(request));
  for (const RankReply& reply : replies_) {
    if (!reply.numbers.empty()) {
      return reply.numbers;
    }
  }
  return SuccessorsChanged();
}

absl::StatusOr<NumberedKeys> RankedTraversal::AskForKeys(
    const RankRequest& request) {
  CQ_RETURN_IF_ERROR(Ask(request));
  std::vector<std::string> messages;
  messages.reserve(replies_.size());
  for (RankReply& reply : replies_) {
    messages.push_back(std::move(reply.bytes));
  }
  return DecodeNumbered(messages, search().portable());
}

bool RankedTraversal::AnyBusy() const {
  return std::ranges::any_of(replies_, &RankReply::busy);
}

absl::Status RankedTraversal::Advance(
    std::vector<SearchDetection>& detections) {
  CQ_RETURN_IF_ERROR(Collect({RankOperation::kSlice}));
  absl::Status limit;
  std::optional<RankReply> fault;
  std::vector<SearchDetection> seen;
  for (const RankReply& reply : replies_) {
    if (reply.numbers.empty()) {
      limit.Update(reply.status);
    } else if (!fault || reply.numbers < fault->numbers) {
      fault = reply;
    }
    std::ranges::move(DecodeDetections(reply.bytes), std::back_inserter(seen));
  }
  if (fault) {
    const absl::StatusOr<Key> faulty_state = KeyOf(fault->numbers[0]);
    return FaultAfter(
        fault->status, search().inspector(), search().from(),
        faulty_state.ok() ? PathTo(*faulty_state) : faulty_state.status());
  }
  // The detections of one state keep their order.
  std::multimap<StateNumber, SearchDetection> in_order;
  for (SearchDetection& detection : seen) {
    in_order.emplace(detection.state, std::move(detection));
  }
  for (auto& [state, detection] : in_order) {
    detections.push_back(std::move(detection));
  }
  return !limit.ok() || search().position().is_finished()
             ? limit
             : CheckLimits("searching");
}

Progress RankedTraversal::progress(const char* phase) const {
  Progress progress = search().progress();
  progress.phase = phase;
  progress.transitions = progress.memory_bytes = 0;
  for (const RankReply& reply : replies_) {
    progress.transitions += reply.transitions;
    progress.memory_bytes += reply.memory_bytes;
  }
  return progress;
}

absl::Status RankedTraversal::CheckLimits(const char* phase) {
  absl::Status status = search().tracker().Check(progress(phase));
  for (const RankReply& reply : replies_) {
    status.Update(reply.limit);
  }
  return status;
}

absl::StatusOr<std::vector<Step>> RankedTraversal::PathTo(const Key& state) {
  std::vector<Step> steps;
  for (Key child = state; child != search().root();) {
    const std::string bytes = search().portable().Encode(child);
    CQ_ASSIGN_OR_RETURN(const std::vector<uint64_t> range,
                        AskForNumbers({RankOperation::kLocate, {}, bytes}));
    CQ_ASSIGN_OR_RETURN(NumberedKeys parents,
                        AskForKeys({RankOperation::kFindParent, range, bytes}));
    if (parents.empty()) {
      return SuccessorsChanged();
    }
    Key& parent = parents[0].second;
    CQ_ASSIGN_OR_RETURN(steps.emplace_back(),
                        StepBetween(search().inspector(), parent, child));
    child = std::move(parent);
  }
  std::ranges::reverse(steps);
  return steps;
}

absl::StatusOr<Key> RankedTraversal::KeyOf(StateNumber state) {
  CQ_ASSIGN_OR_RETURN(NumberedKeys found, AskForKeys({RankOperation::kGatherAll,
                                                      {state, state + 1}}));
  return std::move(found.at(0).second);
}

absl::Status RankedTraversal::RunCycleFilter(DutySet duties) {
  CQ_RETURN_IF_ERROR(Ask({RankOperation::kStartFilter, {duties}}));
  for (uint64_t level = search().position().levels; level-- > 0;) {
    for (RankRequest request : {RankRequest{RankOperation::kFlood, {level}},
                                RankRequest{RankOperation::kPeel}}) {
      do {
        CQ_RETURN_IF_ERROR(
            Ask(std::exchange(request, {RankOperation::kStepFilter})));
        CQ_RETURN_IF_ERROR(CheckLimits("liveness"));
      } while (AnyBusy());
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Search>> RankedTraversal::Gather(
    RankOperation operation, int duty, const SearchOptions& options) {
  constexpr uint64_t kStatesAtOnce = 16 << 10;
  gathered_limits_.max_memory_bytes = search().budget().available_bytes();
  CQ_ASSIGN_OR_RETURN(
      std::unique_ptr<Search> gathered,
      Search::Start(system_, search().from(), gathered_limits_, options));
  for (StateNumber first = 0; first < search().position().states;
       first += kStatesAtOnce) {
    CQ_ASSIGN_OR_RETURN(const NumberedKeys states,
                        AskForKeys({operation,
                                    {first, first + kStatesAtOnce,
                                     static_cast<uint64_t>(duty)}}));
    CQ_RETURN_IF_ERROR(CheckLimits("liveness"));
    CQ_RETURN_IF_ERROR(gathered->Admit(states));
  }
  return gathered;
}

absl::Status RankedTraversal::FindCycles(DutySet duties,
                                         std::map<int, Cycle>& cycles) {
  if (duties == 0) {
    return absl::OkStatus();
  }
  CQ_RETURN_IF_ERROR(RunCycleFilter(duties));
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Search> gathered,
                      Gather(RankOperation::kGatherFiltered, 0, options_));
  CQ_RETURN_IF_ERROR(Ask({RankOperation::kEndFilter}));
  CQ_RETURN_IF_ERROR(gathered->ExpandAdmitted());
  return LocalTraversal(*gathered).FindCycles(duties, cycles);
}

absl::StatusOr<std::vector<HangPath>> RankedTraversal::FindHangs(DutySet duties,
                                                                 HangsBy by) {
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Search> gathered,
                      Gather(RankOperation::kGatherAll, 0, options_));
  CQ_RETURN_IF_ERROR(gathered->ExpandAdmitted());
  return FindHangEntries(*gathered, duties, by);
}

absl::StatusOr<std::optional<int64_t>> RankedTraversal::CountWorst(
    int duty, const std::string& property) {
  const auto count = [&]() -> absl::StatusOr<std::optional<int64_t>> {
    SearchOptions options = options_;
    options.cycle_duties = 0;
    CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Search> gathered,
                        Gather(RankOperation::kGatherPending, duty, options));
    CQ_RETURN_IF_ERROR(gathered->ExpandAdmitted());
    return LocalTraversal(*gathered).CountWorst(duty, property);
  }();
  // No verdict depends on the count, and one rank will often lack the memory.
  return count.status() == OutOfMemory() ? std::nullopt : count;
}

absl::Status RankedTraversal::Resume(const std::filesystem::path& folder,
                                     std::span<const JournalMark> marks) {
  RankRequest request{.operation = RankOperation::kResume, .bytes = folder};
  for (const JournalMark& mark : marks) {
    request.numbers.insert(request.numbers.end(), {mark.bytes, mark.checksum});
  }
  CQ_RETURN_IF_ERROR(Ask(request));
  resumed_states_ = stats().states;
  return absl::OkStatus();
}

absl::StatusOr<std::vector<JournalMark>> RankedTraversal::Save() {
  CQ_RETURN_IF_ERROR(Ask({RankOperation::kSave}));
  std::vector<JournalMark> marks;
  marks.reserve(replies_.size());
  for (const RankReply& reply : replies_) {
    marks.push_back({reply.numbers.at(0), reply.numbers.at(1)});
  }
  return marks;
}

Coverage RankedTraversal::coverage() const {
  Coverage total;
  for (const RankReply& reply : replies_) {
    MergeCoverage(reply.coverage, total);
  }
  return total;
}

Stats RankedTraversal::stats() const {
  const Progress sum = progress("");
  Stats stats{.states = sum.states,
              .transitions = sum.transitions,
              .depth = sum.depth,
              .peak_rss_bytes = PeakRssBytes(),
              .resumed_states = resumed_states_};
  for (const RankReply& reply : replies_) {
    stats.peak_rss_bytes = std::max(stats.peak_rss_bytes, reply.peak_rss_bytes);
    stats.rank_states.push_back(reply.states);
    stats.exchanged_bytes += reply.sent_bytes;
  }
  return stats;
}

}  // namespace cq
