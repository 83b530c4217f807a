#include "checker/search/search.h"

#include <algorithm>
#include <iterator>
#include <limits>

#include "absl/strings/str_cat.h"
#include "support/status_macros.h"

namespace cq {

Search::Search(std::unique_ptr<Workers> workers,
               std::unique_ptr<Expander> inspector, const Limits& limits,
               const SearchOptions& options)
    : budget_(limits.max_memory_bytes),
      tracker_(limits),
      workers_(std::move(workers)),
      inspector_(std::move(inspector)),
      portable_(*inspector_),
      // A state of kernel code is slow to expand again.
      parent_range_states_(
          inspector_->learner() != nullptr ? 8 : options.tuning.batch_states),
      store_(inspector_->key_bits(), budget_, workers_->pool(),
             options.tuning.hash_mask),
      graph_(budget_, options.recorded_duties, options.cycle_duties,
             /*has_ranks=*/options.cluster != nullptr),
      parent_ranges_(budget_) {
  if (options.cluster != nullptr) {
    partition_ = std::make_unique<Partition>(*options.cluster, portable_,
                                             store_, parent_ranges_, budget_);
  }
}

absl::StatusOr<std::unique_ptr<Search>> Search::Start(
    const System& system, std::span<const Step> from, const Limits& limits,
    const SearchOptions& options) {
  const auto new_expander = [&system](const ExpanderOptions& expander) {
    return system.NewExpander(expander);
  };
  return Start(new_expander, from, limits, options);
}

absl::StatusOr<std::unique_ptr<Search>> Search::Start(
    const ExpanderFactory& new_expander, std::span<const Step> from,
    const Limits& limits, const SearchOptions& options) {
  const int ranks = options.cluster != nullptr ? options.cluster->size() : 1;
  if (ranks > std::numeric_limits<Rank>::max()) {
    return absl::InvalidArgumentError(
        absl::StrCat("a check can use at most ",
                     std::numeric_limits<Rank>::max(), " ranks"));
  }
  CQ_ASSIGN_OR_RETURN(std::unique_ptr<Workers> workers,
                      Workers::Start(new_expander, limits,
                                     {options.expander, options.tuning, ranks,
                                      options.cycle_duties != 0}));
  CQ_ASSIGN_OR_RETURN(std::unique_ptr<Expander> inspector,
                      new_expander(workers->expander_options()));
  std::unique_ptr<Search> search(
      new Search(std::move(workers), std::move(inspector), limits, options));
  search->from_.assign(from.begin(), from.end());
  CQ_ASSIGN_OR_RETURN(search->root_, search->inspector_->StateAfter(from));
  return search;
}

absl::Status Search::ExpandSlice(std::vector<SearchDetection>& detections) {
  SearchPosition next = position_;
  absl::Status failure = Begin(next) ? absl::OkStatus() : OutOfMemory();
  StateNumber end =
      std::min(next.level_end, next.expanded + workers_->SliceStates());
  std::span<Batch> batches;
  if (failure.ok()) {
    batches =
        workers_->Expand(store_, CountBelow(next.expanded), CountBelow(end));
  }
  if (!batches.empty() && !batches.back().status.ok()) {
    const Batch& last = batches.back();
    failure = last.status;
    if (IsLimit(failure)) {
      end = partition_ ? end : last.first;
      batches = batches.first(batches.size() - 1);
    } else {
      faulty_state_ = NumberOf(last.first + last.expansion.ends.size());
    }
  }
  if (inspector_->learner() != nullptr) {
    CQ_RETURN_IF_ERROR(LearnFromDeferred(batches, failure));
  }
  // One process keeps the batches that came before a limit.
  bool has_failed =
      faulty_state_ || (!failure.ok() && (partition_ || batches.empty()));
  batches = has_failed ? std::span<Batch>() : batches;
  for (Batch& batch : batches) {
    for (Expansion::Detection& seen : batch.expansion.detections) {
      detections.push_back({NumberOf(batch.first + seen.parent), seen.symptom,
                            std::move(seen.cause), next.levels,
                            seen.needs_reordering, seen.is_doubtful});
    }
    next.transitions += batch.expansion.transitions;
  }

  has_failed = has_failed || !Reserve(batches);
  std::optional<uint64_t> added;
  if (partition_) {
    CQ_ASSIGN_OR_RETURN(
        added, partition_->Deliver(batches, next, end, graph_.has_edges(),
                                   has_failed));
  } else if (!has_failed) {
    added = AddSuccessors(batches);
  }
  if (!added) {
    return failure.ok() ? OutOfMemory() : failure;
  }
  graph_.Record(batches, workers_->pool());
  next.states += *added;
  next.expanded = end;
  next.levels += next.is_between_levels() ? 1 : 0;
  position_ = next;
  NoteInformative();
  return failure;
}

// Moves `next` on even if there is no memory, so that all ranks agree on it.
bool Search::Begin(SearchPosition& next) {
  bool has_room = true;
  if (next.states == 0) {
    std::vector<StateId> ids;
    has_room = partition_ ? partition_->AddRoot(root_) : store_.Add(root_, ids);
    next.states = 1;
  }
  if (next.is_between_levels()) {
    next.level_end = next.states;
    has_room = has_room && (!partition_ || partition_->BeginLevel(next));
  }
  return has_room;
}

// Every rank learns from the deferred states of all, so that they know the
// same.
absl::Status Search::LearnFromDeferred(std::span<Batch> batches,
                                       absl::Status& failure) {
  NumberedKeys deferred;
  for (const Batch& batch : batches) {
    for (const uint32_t parent : batch.expansion.deferred) {
      deferred.emplace_back(NumberOf(batch.first + parent),
                            store_.KeyOf(batch.first + parent));
    }
  }
  if (partition_) {
    CQ_ASSIGN_OR_RETURN(std::optional<NumberedKeys> all,
                        partition_->Share(deferred));
    failure.Update(all ? absl::OkStatus() : OutOfMemory());
    deferred = std::move(all).value_or(NumberedKeys());
  }
  // Expanding no states lets the expander tidy up while no other is running.
  Expansion expansion;
  failure.Update(workers_->first().Expand({}, expansion));
  for (const auto& [number, key] : deferred) {
    if (number > faulty_state_.value_or(number)) {
      break;
    }
    if (absl::Status status = workers_->first().Expand(key, expansion);
        !status.ok()) {
      failure = status;
      faulty_state_ = number;
      break;
    }
    const StateId state = CountBelow(number);
    const auto batch =
        std::ranges::upper_bound(batches, state, {}, &Batch::end);
    if (!faulty_state_ && batch != batches.end() && NumberOf(state) == number) {
      Workers::FillIn(store_, state - batch->first, expansion, *batch);
    }
  }
  return absl::OkStatus();
}

bool Search::Reserve(std::span<const Batch> batches) {
  const uint64_t bytes =
      workers_->bytes() + (has_admitted_ ? 0 : workers_->table_bytes()) +
      store_.buffer_bytes() + (partition_ ? partition_->buffer_bytes() : 0);
  if (bytes > buffer_bytes_ && !budget_.Take(bytes - buffer_bytes_)) {
    return false;
  }
  buffer_bytes_ = std::max(buffer_bytes_, bytes);
  return graph_.Reserve(batches);
}

std::optional<uint64_t> Search::AddSuccessors(std::span<Batch> batches) {
  const StateId before = store_.size();
  std::vector<KeyBatch> keys;
  size_t parent_ranges = 0;
  for (Batch& batch : batches) {
    keys.push_back(
        {batch.expansion.keys.data(), batch.hashes, batch.ids.data()});
    parent_ranges += (batch.end - batch.first) / parent_range_states_ + 1;
  }
  if (!parent_ranges_.ReserveMore(parent_ranges) || !store_.Add(keys)) {
    return std::nullopt;
  }
  // At first, each range's `first_child` holds one past its last child, or 0.
  std::vector<size_t> starts;
  for (const Batch& batch : batches) {
    starts.push_back(parent_ranges_.size());
    parent_ranges_.ExtendReserved(
        (batch.end - batch.first - 1) / parent_range_states_ + 1);
  }
  workers_->pool().ForEach(batches.size(), [&](int /*thread*/, size_t i) {
    const std::vector<uint32_t>& ends = batches[i].expansion.ends;
    ParentRange* range = &parent_ranges_[starts[i]];
    uint32_t at = 0;
    for (size_t parent = 0; parent < ends.size();
         parent += parent_range_states_) {
      StateId highest = 0;
      for (const uint32_t end =
               ends[std::min(parent + parent_range_states_, ends.size()) - 1];
           at < end; ++at) {
        highest = std::max(highest, batches[i].ids[at] + 1);
      }
      *range++ = {batches[i].first + parent, highest};
    }
  });
  uint64_t next = before;
  for (ParentRange& range : parent_ranges_.span().subspan(starts[0])) {
    next = std::max(next, std::exchange(range.first_child, next));
  }
  return store_.size() - before;
}

void Search::NoteInformative() {
  const Learner* const learner = inspector_->learner();
  informative_count_ = learner != nullptr ? learner->informative_count() : 0;
}

JournalColumn Search::InformativeColumn() {
  const Learner* const learner = inspector_->learner();
  const auto read = [this, learner](size_t first, size_t end) {
    return portable_.Encode(learner->InformativeStates(first, end));
  };
  const auto append = [this](std::string_view bytes) {
    std::vector<uint64_t> keys;
    Expansion expansion;
    return portable_.Decode(bytes, keys) &&
                   workers_->first().Expand(keys, expansion).ok()
               ? std::optional(expansion.ends.size())
               : std::nullopt;
  };
  return {portable_.key_bytes(), informative_count_, read, append};
}

std::vector<JournalColumn> Search::Columns() {
  std::vector<JournalColumn> columns = graph_.Columns();
  columns.push_back(InformativeColumn());
  columns.push_back(ColumnOf(parent_ranges_, parent_ranges_.size()));
  if (partition_) {
    std::ranges::move(partition_->Columns(position_),
                      std::back_inserter(columns));
  }
  columns.push_back(ColumnOf(store_, portable_, CountBelow(position_.states)));
  return columns;
}

void Search::Resume(const SearchPosition& position, Coverage coverage) {
  position_ = position;
  resumed_coverage_ = std::move(coverage);
  NoteInformative();
}

absl::Status Search::Admit(const NumberedKeys& states) {
  std::vector<uint64_t> keys;
  for (const auto& [number, key] : states) {
    keys.insert(keys.end(), key.begin(), key.end());
  }
  std::vector<StateId> ids;
  return store_.Add(keys, ids) ? absl::OkStatus() : OutOfMemory();
}

absl::Status Search::ExpandAdmitted() {
  has_admitted_ = true;
  position_.states = position_.level_end = store_.size();
  std::vector<SearchDetection> known;
  while (!position_.is_between_levels()) {
    CQ_RETURN_IF_ERROR(ExpandSlice(known));
    CQ_RETURN_IF_ERROR(tracker_.Check(progress()));
  }
  return graph_.Pad(store_.size()) ? absl::OkStatus() : OutOfMemory();
}

absl::StatusOr<std::pair<StateNumber, StateNumber>> Search::ParentsOf(
    StateId state) const {
  if (parent_ranges_.empty() || state < parent_ranges_[0].first_child) {
    return absl::NotFoundError("the search began with that state");
  }
  const size_t index = ParentRangeOf(parent_ranges_.span(), state);
  return std::pair(parent_ranges_[index].first_parent,
                   index + 1 < parent_ranges_.size()
                       ? parent_ranges_[index + 1].first_parent + 1
                       : position_.expanded);
}

absl::StatusOr<std::optional<StateId>> Search::ParentIn(
    std::pair<StateNumber, StateNumber> range, const Key& child) {
  return FindParent(*inspector_, store_, CountBelow(range.first),
                    CountBelow(range.second), child);
}

absl::StatusOr<StateId> Search::ParentOf(StateId state) {
  CQ_ASSIGN_OR_RETURN(const auto range, ParentsOf(state));
  CQ_ASSIGN_OR_RETURN(const std::optional<StateId> parent,
                      ParentIn(range, store_.KeyOf(state)));
  if (!parent) {
    return SuccessorsChanged();
  }
  return *parent;
}

absl::StatusOr<std::vector<Step>> Search::PathTo(StateId state) {
  std::vector<Step> steps;
  while (state != 0) {
    CQ_ASSIGN_OR_RETURN(const StateId parent, ParentOf(state));
    CQ_ASSIGN_OR_RETURN(
        steps.emplace_back(),
        StepBetween(*inspector_, store_.KeyOf(parent), store_.KeyOf(state)));
    state = parent;
  }
  std::ranges::reverse(steps);
  return steps;
}

Progress Search::progress() const {
  return {.phase = "searching",
          .states = position_.states,
          .queued = position_.states - position_.expanded,
          .transitions = position_.transitions,
          // A state's invariants are checked only when it is expanded.
          .depth = std::max(position_.levels - 1, 0),
          .memory_bytes = budget_.used_bytes()};
}

Coverage Search::coverage() const {
  Coverage total = workers_->coverage();
  MergeCoverage(resumed_coverage_, total);
  return total;
}

}  // namespace cq
