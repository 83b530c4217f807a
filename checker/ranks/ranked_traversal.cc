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
      member_(cluster_, search),
      gathered_limits_(search.pace().limits()),
      answers_(cluster_.size()) {
  options_.cluster = nullptr;
  if (gathered_limits_.on_progress) {
    gathered_limits_.on_progress = [this](const Progress& /*of_the_few*/) {
      this->search().pace().limits().on_progress(progress("liveness"));
    };
  }
}

absl::Status RankedTraversal::Collect(const RankRequest& order) {
  cluster_.SendToOthers(EncodeOrder(order));
  CQ_ASSIGN_OR_RETURN(answers_[0], member_.Obey(order));
  for (int rank = 1; rank < cluster_.size(); ++rank) {
    CQ_ASSIGN_OR_RETURN(const std::string bytes, cluster_.Receive(rank));
    answers_[rank] = DecodeAnswer(bytes);
  }
  return absl::OkStatus();
}

absl::Status RankedTraversal::Ask(const RankRequest& order) {
  absl::Status status = Collect(order);
  for (const RankReply& answer : answers_) {
    status.Update(answer.status);
  }
  return status;
}

absl::StatusOr<std::vector<uint64_t>> RankedTraversal::AskForNumbers(
    const RankRequest& order) {
  CQ_RETURN_IF_ERROR(Ask(order));
  for (const RankReply& answer : answers_) {
    if (!answer.numbers.empty()) {
      return answer.numbers;
    }
  }
  return SuccessorsChanged();
}

absl::StatusOr<NumberedKeys> RankedTraversal::AskForKeys(
    const RankRequest& order) {
  CQ_RETURN_IF_ERROR(Ask(order));
  std::vector<std::string> messages;
  messages.reserve(answers_.size());
  for (RankReply& answer : answers_) {
    messages.push_back(std::move(answer.bytes));
  }
  return DecodeNumbered(messages, search().portable());
}

bool RankedTraversal::AnyBusy() const {
  return std::ranges::any_of(answers_, &RankReply::busy);
}

absl::Status RankedTraversal::Advance(
    std::vector<SearchDetection>& detections) {
  CQ_RETURN_IF_ERROR(Collect({Task::kSlice}));
  absl::Status limit;
  std::optional<RankReply> fault;
  std::vector<SearchDetection> seen;
  for (const RankReply& answer : answers_) {
    if (answer.numbers.empty()) {
      limit.Update(answer.status);
    } else if (!fault || answer.numbers < fault->numbers) {
      fault = answer;
    }
    std::ranges::move(DecodeDetections(answer.bytes), std::back_inserter(seen));
  }
  if (fault) {
    const absl::StatusOr<Key> culprit = KeyOf(fault->numbers[0]);
    return FaultAfter(fault->status, search().inspector(), search().from(),
                      culprit.ok() ? PathTo(*culprit) : culprit.status());
  }
  // Those of one state stay in their order.
  std::multimap<StateNumber, SearchDetection> in_order;
  for (SearchDetection& detection : seen) {
    in_order.emplace(detection.state, std::move(detection));
  }
  for (auto& [state, detection] : in_order) {
    detections.push_back(std::move(detection));
  }
  return !limit.ok() || search().position().is_finished()
             ? limit
             : CheckPace("searching");
}

Progress RankedTraversal::progress(const char* phase) const {
  Progress progress = search().progress();
  progress.phase = phase;
  progress.transitions = progress.memory_bytes = 0;
  for (const RankReply& answer : answers_) {
    progress.transitions += answer.transitions;
    progress.memory_bytes += answer.memory_bytes;
  }
  return progress;
}

absl::Status RankedTraversal::CheckPace(const char* phase) {
  absl::Status status = search().pace().Check(progress(phase));
  for (const RankReply& answer : answers_) {
    status.Update(answer.limit);
  }
  return status;
}

absl::StatusOr<std::vector<Step>> RankedTraversal::PathTo(const Key& state) {
  std::vector<Step> steps;
  for (Key child = state; child != search().root();) {
    const std::string bytes = search().portable().Encode(child);
    CQ_ASSIGN_OR_RETURN(const std::vector<uint64_t> range,
                        AskForNumbers({Task::kLocate, {}, bytes}));
    CQ_ASSIGN_OR_RETURN(NumberedKeys parents,
                        AskForKeys({Task::kFindParent, range, bytes}));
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
  CQ_ASSIGN_OR_RETURN(NumberedKeys found,
                      AskForKeys({Task::kGatherAll, {state, state + 1}}));
  return std::move(found.at(0).second);
}

absl::Status RankedTraversal::Sift(DutySet duties) {
  CQ_RETURN_IF_ERROR(Ask({Task::kStartSieve, {duties}}));
  for (uint64_t level = search().position().levels; level-- > 0;) {
    for (RankRequest order :
         {RankRequest{Task::kFlood, {level}}, RankRequest{Task::kPeel}}) {
      do {
        CQ_RETURN_IF_ERROR(Ask(std::exchange(order, {Task::kSift})));
        CQ_RETURN_IF_ERROR(CheckPace("liveness"));
      } while (AnyBusy());
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Search>> RankedTraversal::Gather(
    Task task, int duty, const SearchOptions& options) {
  constexpr uint64_t kStatesAtOnce = 16 << 10;
  gathered_limits_.max_memory_bytes = search().budget().available_bytes();
  CQ_ASSIGN_OR_RETURN(
      std::unique_ptr<Search> gathered,
      Search::Start(system_, search().from(), gathered_limits_, options));
  for (StateNumber first = 0; first < search().position().states;
       first += kStatesAtOnce) {
    CQ_ASSIGN_OR_RETURN(const NumberedKeys states,
                        AskForKeys({task,
                                    {first, first + kStatesAtOnce,
                                     static_cast<uint64_t>(duty)}}));
    CQ_RETURN_IF_ERROR(CheckPace("liveness"));
    CQ_RETURN_IF_ERROR(gathered->Admit(states));
  }
  return gathered;
}

absl::Status RankedTraversal::FindCycles(DutySet duties,
                                         std::map<int, Cycle>& cycles) {
  if (duties == 0) {
    return absl::OkStatus();
  }
  CQ_RETURN_IF_ERROR(Sift(duties));
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Search> gathered,
                      Gather(Task::kGatherSifted, 0, options_));
  CQ_RETURN_IF_ERROR(Ask({Task::kEndSieve}));
  CQ_RETURN_IF_ERROR(gathered->ExpandAdmitted());
  return LocalTraversal(*gathered).FindCycles(duties, cycles);
}

absl::StatusOr<std::vector<HangPath>> RankedTraversal::FindHangs(DutySet duties,
                                                                 HangsBy by) {
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Search> gathered,
                      Gather(Task::kGatherAll, 0, options_));
  CQ_RETURN_IF_ERROR(gathered->ExpandAdmitted());
  return FindHangEntries(*gathered, duties, by);
}

absl::StatusOr<std::optional<int64_t>> RankedTraversal::CountWorst(
    int duty, const std::string& property) {
  const auto count = [&]() -> absl::StatusOr<std::optional<int64_t>> {
    SearchOptions options = options_;
    options.cycle_duties = 0;
    CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Search> gathered,
                        Gather(Task::kGatherPending, duty, options));
    CQ_RETURN_IF_ERROR(gathered->ExpandAdmitted());
    return LocalTraversal(*gathered).CountWorst(duty, property);
  }();
  // No verdict rests on it, and one rank will often lack the room.
  return count.status() == OutOfMemory() ? std::nullopt : count;
}

absl::Status RankedTraversal::Resume(const std::filesystem::path& folder,
                                     std::span<const JournalMark> marks) {
  RankRequest order{.task = Task::kResume, .bytes = folder};
  for (const JournalMark& mark : marks) {
    order.numbers.insert(order.numbers.end(), {mark.bytes, mark.checksum});
  }
  CQ_RETURN_IF_ERROR(Ask(order));
  resumed_states_ = stats().states;
  return absl::OkStatus();
}

absl::StatusOr<std::vector<JournalMark>> RankedTraversal::Save() {
  CQ_RETURN_IF_ERROR(Ask({Task::kSave}));
  std::vector<JournalMark> marks;
  marks.reserve(answers_.size());
  for (const RankReply& answer : answers_) {
    marks.push_back({answer.numbers.at(0), answer.numbers.at(1)});
  }
  return marks;
}

Coverage RankedTraversal::coverage() const {
  Coverage total;
  for (const RankReply& answer : answers_) {
    MergeCoverage(answer.coverage, total);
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
  for (const RankReply& answer : answers_) {
    stats.peak_rss_bytes =
        std::max(stats.peak_rss_bytes, answer.peak_rss_bytes);
    stats.rank_states.push_back(answer.states);
    stats.exchanged_bytes += answer.sent_bytes;
  }
  return stats;
}

}  // namespace cq
