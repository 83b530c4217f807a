#include "checker/search/workers.h"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <utility>

#include "checker/search/progress_tracker.h"
#include "checker/search/record.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// kMostRankBytes keeps a slice's keys within what one message can hold.
constexpr uint64_t kLeastBatchBytes = uint64_t{4} << 20;
constexpr uint64_t kMostRankBytes = uint64_t{1} << 30;
// Batches may take a sixteenth of the memory limit. They are charged only once
// they are made, so this bounds the overshoot.
constexpr uint64_t kShareOfBatches = 16;

}  // namespace

absl::StatusOr<std::unique_ptr<Workers>> Workers::Start(
    ExpanderFactory new_expander, const Limits& limits, Options options) {
  const uint64_t batches = options.ranks > 1 ? options.tuning.slice_batches
                           : limits.threads > 1
                               ? limits.threads * options.tuning.slice_batches
                               : 1;
  uint64_t& most = options.expander.max_batch_bytes;
  most = std::min({most, options.ranks > 1 ? kMostRankBytes / batches : most,
                   std::max(limits.max_memory_bytes / kShareOfBatches / batches,
                            kLeastBatchBytes)});
  std::unique_ptr<Workers> workers(
      new Workers(std::move(new_expander), limits, options));
  CQ_ASSIGN_OR_RETURN(workers->expanders_.emplace_back(),
                      workers->new_expander_(options.expander));
  return workers;
}

int Workers::AllowedThreads() const {
  const int share = limits_.thread_share != nullptr
                        ? limits_.thread_share->load()
                        : limits_.threads;
  return std::max(std::min(share, limits_.threads), 1);
}

// A state of kernel code costs far more than one of a model.
size_t Workers::LeastBatchStates() const {
  return std::min<size_t>(expanders_[0]->learner() != nullptr ? 16 : 64,
                          options_.tuning.batch_states);
}

size_t Workers::SliceStates() const {
  const Tuning& tuning = options_.tuning;
  const size_t batch = tuning.batch_states;
  if (options_.ranks > 1) {
    // A slice's keys are held several times over, so long ones come in fewer.
    const size_t length = std::max(expanders_[0]->key_words() / 2, 1);
    return std::max<size_t>(batch / length, 1) * tuning.slice_batches *
           options_.ranks;
  }
  const size_t threads = AllowedThreads();
  return threads == 1 ? batch
                      : std::clamp<size_t>(
                            limits_.max_memory_bytes / kShareOfBatches /
                                most_bytes_per_state_,
                            batch, batch * tuning.slice_batches * threads);
}

void Workers::Recruit(size_t states) {
  const size_t wanted =
      std::clamp<size_t>(states / LeastBatchStates() / 2, 1, AllowedThreads());
  ExpanderOptions options = options_.expander;
  options.is_helper = true;
  while (can_recruit_ && expanders_.size() < wanted) {
    // Fewer threads give the same result.
    absl::StatusOr<std::unique_ptr<Expander>> helper = new_expander_(options);
    can_recruit_ = helper.ok();
    if (can_recruit_) {
      expanders_.push_back(*std::move(helper));
    }
  }
  pool_.UseThreads(std::min(wanted, expanders_.size()));
}

// Batches shrink towards the end, so that all threads finish together.
size_t Workers::PlanBatches(StateId first, StateId end) {
  const size_t shares = pool_.threads() == 1 ? 1 : 2 * pool_.threads();
  size_t count = 0;
  for (; first < end; first = batches_[count++].end) {
    const size_t size =
        std::clamp<size_t>((end - first) / shares, LeastBatchStates(),
                           options_.tuning.batch_states);
    batches_.resize(std::max(batches_.size(), count + 1));
    batches_[count].first = first;
    batches_[count].end = std::min<size_t>(first + size, end);
  }
  return count;
}

std::span<Batch> Workers::Expand(const StateStore& store, StateId first,
                                 StateId end) {
  Recruit(end - first);
  while (!options_.records_edges && first < end &&
         std::ssize(recent_) < pool_.threads()) {
    recent_.emplace_back(store.KeyOf(first));
  }
  const size_t count = PlanBatches(first, end);
  std::atomic<size_t> first_failed = count;
  pool_.ForEach(count, [&](int thread, size_t i) {
    Batch& batch = batches_[i];
    // Ranks can stop only together, between slices.
    batch.status =
        i > 0 && options_.ranks == 1 ? LimitReached(limits_) : absl::OkStatus();
    if (batch.status.ok() && i < first_failed) {
      ExpandBatch(thread, store, batch);
    }
    for (size_t old = first_failed;
         !batch.status.ok() && i < old &&
         !first_failed.compare_exchange_weak(old, i);) {
    }
  });
  for (const Batch& batch : std::span(batches_).first(first_failed)) {
    most_bytes_per_state_ =
        std::max(most_bytes_per_state_,
                 batch.hashes.size() * (store.key_words() + 4) *
                     sizeof(uint64_t) / options_.tuning.batch_states);
  }
  return std::span(batches_).first(std::min(first_failed + 1, count));
}

void Workers::ExpandBatch(int thread, const StateStore& store, Batch& batch) {
  store.ReadKeys(batch.first, batch.end, batch.parents);
  Expansion& expansion = batch.expansion;
  const bool is_alone = pool_.threads() == 1 && options_.ranks == 1;
  batch.status = is_alone
                     ? first().Expand(batch.parents, expansion)
                     : expanders_[thread]->TryExpand(batch.parents, expansion);
  if (!batch.status.ok()) {
    return;
  }
  batch.hashes.resize(expansion.ends.back());
  store.Hash(expansion.keys.data(), batch.hashes);
  if (!recent_.empty()) {
    recent_[thread].DropSeen(expansion, batch.hashes);
  }
  batch.ids.resize(batch.hashes.size());
}

void Workers::FillIn(const StateStore& store, uint32_t parent,
                     const Expansion& expansion, Batch& batch) {
  Expansion& all = batch.expansion;
  const size_t words = store.key_words();
  const size_t at = all.ends[parent];
  const size_t count = expansion.ends[0];
  all.keys.insert(all.keys.begin() + at * words, expansion.keys.begin(),
                  expansion.keys.begin() + count * words);
  batch.hashes.insert(batch.hashes.begin() + at, count, 0);
  store.Hash(expansion.keys.data(), std::span(batch.hashes).subspan(at, count));
  batch.ids.resize(batch.hashes.size());
  for (uint32_t& end : std::span(all.ends).subspan(parent)) {
    end += count;
  }
  all.duties[parent] = expansion.duties[0];
  all.transitions += expansion.transitions;
  for (const Expansion::Detection& detection : expansion.detections) {
    all.detections.emplace_back(detection).parent = parent;
  }
}

uint64_t Workers::table_bytes() const {
  uint64_t most = 0;
  for (const Batch& batch : batches_) {
    most = std::max(most, batch.expansion.table_bytes);
  }
  return most;
}

uint64_t Workers::bytes() const {
  uint64_t own_bytes = 0;
  uint64_t total = 0;
  for (const Batch& batch : batches_) {
    own_bytes = std::max(own_bytes, batch.expansion.own_bytes);
    total += sizeof(uint64_t) *
                 (batch.expansion.keys.capacity() + batch.hashes.capacity()) +
             sizeof(StateId) * batch.ids.capacity();
  }
  for (const RecentKeys& recent : recent_) {
    total += recent.bytes();
  }
  return total + own_bytes * expanders_.size();
}

Coverage Workers::coverage() const {
  Coverage total;
  for (const std::unique_ptr<Expander>& expander : expanders_) {
    MergeCoverage(expander->coverage(), total);
  }
  return total;
}

}  // namespace cq
