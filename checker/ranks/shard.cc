#include "checker/ranks/shard.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "checker/search/ordered_pool.h"
#include "core/key_words.h"
#include "core/status_macros.h"

namespace cq {
namespace {

// The second keeps a round's keys within what one message can hold.
constexpr uint64_t kLeastBatchBytes = uint64_t{4} << 20;
constexpr uint64_t kMostRoundBytes = uint64_t{1} << 30;
// Keys are added a few at a time, so that they stay in the cache.
constexpr size_t kAdmittedKeys = 4096;

// Not the store's hash: each rank would then use only a part of its table.
void HashForRouting(const uint64_t* keys, size_t key_words,
                    std::span<uint64_t> hashes) {
  WithKeyWords(key_words, [&](auto words) {
    for (uint64_t& out : hashes) {
      uint64_t hash = 0;
      for (size_t i = 0; i < words; ++i) {
        hash = (hash ^ *keys++) * 0xbf58476d1ce4e5b9;
        hash ^= hash >> 31;
      }
      hash *= 0x94d049bb133111eb;
      out = hash ^ hash >> 32;
    }
  });
}

}  // namespace

Shard::Shard(Cluster& cluster, std::unique_ptr<Expander> inspector,
             const Limits& limits, const SearchOptions& options)
    : cluster_(cluster),
      options_(options),
      ranks_(cluster.size()),
      budget_(limits.max_memory_bytes),
      inspector_(std::move(inspector)),
      codec_(inspector_->key_bits()),
      // A round's keys are held several times over, so long ones come in fewer.
      batch_states_(
          std::max<size_t>(options.tuning.batch_states /
                               std::max(inspector_->key_words() / 2, 1),
                           1)),
      store_(inspector_->key_bits(), budget_, options.tuning.hash_mask),
      graph_(budget_),
      edge_ranks_(budget_),
      rounds_(budget_),
      level_starts_(budget_),
      batches_(options.tuning.round_batches),
      outgoing_(ranks_) {}

absl::StatusOr<std::unique_ptr<Shard>> Shard::Start(
    Cluster& cluster, const System& system, std::span<const Step> from,
    const Limits& limits, const SearchOptions& options) {
  if (cluster.size() > std::numeric_limits<Rank>::max()) {
    return absl::InvalidArgumentError(
        absl::StrCat("a check can use at most ",
                     std::numeric_limits<Rank>::max(), " ranks"));
  }
  const uint32_t batches = options.tuning.round_batches;
  ExpanderOptions expander = options.expander;
  expander.max_batch_bytes = std::min(
      {expander.max_batch_bytes, kMostRoundBytes / batches,
       std::max(limits.max_memory_bytes / 16 / batches, kLeastBatchBytes)});
  CQ_ASSIGN_OR_RETURN(std::unique_ptr<Expander> inspector,
                      system.NewExpander(expander));
  std::unique_ptr<Shard> shard(
      new Shard(cluster, std::move(inspector), limits, options));
  CQ_ASSIGN_OR_RETURN(shard->root_, shard->inspector_->StateAfter(from));
  for (int thread = 0; thread < std::clamp<int>(limits.threads, 1, batches);
       ++thread) {
    CQ_ASSIGN_OR_RETURN(shard->expanders_.emplace_back(),
                        system.NewExpander(expander));
    // Recording edges takes the number of every successor, seen or not.
    if (options.cycle_duties == 0) {
      shard->recent_.emplace_back(shard->root_);
    }
  }
  return shard;
}

Shard::Rank Shard::OwnerOf(uint64_t hash) const {
  return (hash >> 32) * ranks_ >> 32;
}

absl::StatusOr<Shard::Round> Shard::PlayRound(bool new_level) {
  before_round_ = {position_, store_.size(), rounds_.size()};
  Round round;
  const auto require = [&](bool room) {
    round.trouble.Update(room ? absl::OkStatus() : OutOfMemory());
  };
  require(Begin(new_level));
  // A rank in trouble still takes its part, since the others wait for it.
  const std::span batches =
      std::span(batches_).first(round.trouble.ok() ? Expand(round) : 0);
  CQ_ASSIGN_OR_RETURN(std::vector<std::string> arrivals,
                      cluster_.Exchange(Route(batches)));
  require(ChargeBuffers(arrivals));
  require(Admit(arrivals));
  require(RecordDuties(batches));
  if (options_.cycle_duties != 0) {
    CQ_ASSIGN_OR_RETURN(const std::vector<std::string> answers,
                        cluster_.Exchange(std::move(arrivals)));
    require(RecordEdges(batches, answers));
  }
  for (const Batch& batch : batches) {
    position_.expanded += batch.expansion.ends.size();
    position_.transitions += batch.expansion.transitions;
  }
  return round;
}

bool Shard::Begin(bool new_level) {
  if (new_level) {
    if ((level_starts_.empty() && !AddRoot()) ||
        !level_starts_.Push(position_.expanded)) {
      return false;
    }
    position_.level_end = store_.size();
    ++position_.levels;
  }
  return rounds_.Push({position_.expanded, store_.size()});
}

bool Shard::AddRoot() {
  uint64_t hash = 0;
  HashForRouting(root_.data(), root_.size(), {&hash, 1});
  std::vector<StateId> ids;
  return OwnerOf(hash) != cluster_.rank() || AddKeys(store_, root_, ids);
}

// Returns the number of batches that it has filled.
size_t Shard::Expand(Round& round) {
  const size_t size = batch_states_;
  const size_t first = position_.expanded;
  const size_t end =
      std::min<size_t>(position_.level_end, first + round_states());
  const size_t count = (end - first + size - 1) / size;
  size_t filled = 0;
  const auto prepare = [&](int thread, size_t job) {
    const size_t start = first + job * size;
    Prepare(thread, start, std::min(start + size, end), batches_[job]);
  };
  const auto commit = [&](size_t job) {
    Batch& batch = batches_[job];
    round.trouble = batch.status;
    if (!batch.status.ok()) {
      if (!IsLimit(batch.status)) {
        round.culprit = store_.KeyOf(batch.first + batch.expansion.ends.size());
      }
      return false;
    }
    for (Expansion::Sighting& sighting : batch.expansion.sightings) {
      round.sightings.push_back(
          {.symptom = sighting.symptom,
           .cause = std::move(sighting.cause),
           .key = store_.KeyOf(batch.first + sighting.parent),
           .depth = position_.levels - 1});
    }
    ++filled;
    return true;
  };
  RunInOrder({.count = count,
              .threads = static_cast<int>(
                  std::clamp<size_t>(count / 2, 1, expanders_.size())),
              .window = batches_.size(),
              .prepare = prepare,
              .commit = commit});
  return filled;
}

void Shard::Prepare(int thread, StateId first, StateId end, Batch& batch) {
  batch.first = first;
  store_.ReadKeys(first, end, batch.parents);
  batch.status = expanders_[thread]->Expand(batch.parents, batch.expansion);
  if (!batch.status.ok()) {
    return;
  }
  uint64_t* const keys = batch.expansion.keys.data();
  batch.hashes.resize(batch.expansion.ends.back());
  HashForRouting(keys, root_.size(), batch.hashes);
  if (!recent_.empty()) {
    batch.hashes.resize(recent_[thread].DropSeen(keys, batch.hashes));
  }
}

std::vector<std::string> Shard::Route(std::span<const Batch> batches) {
  std::vector<size_t> counts(ranks_);
  for (const Batch& batch : batches) {
    for (const uint64_t hash : batch.hashes) {
      ++counts[OwnerOf(hash)];
    }
  }
  std::vector<uint64_t*> next(ranks_);
  for (size_t rank = 0; rank < ranks_; ++rank) {
    outgoing_[rank].resize(counts[rank] * root_.size());
    next[rank] = outgoing_[rank].data();
  }
  WithKeyWords(root_.size(), [&](auto words) {
    for (const Batch& batch : batches) {
      const uint64_t* key = batch.expansion.keys.data();
      for (const uint64_t hash : batch.hashes) {
        uint64_t*& out = next[OwnerOf(hash)];
        std::memcpy(out, key, words * sizeof(uint64_t));
        out += words;
        key += words;
      }
    }
  });
  std::vector<std::string> messages(ranks_);
  std::ranges::transform(outgoing_, messages.begin(),
                         [&](const auto& keys) { return codec_.Encode(keys); });
  return messages;
}

bool Shard::ChargeBuffers(std::span<const std::string> arrivals) {
  uint64_t bytes = 0;
  for (const RecentKeys& recent : recent_) {
    bytes += recent.bytes();
  }
  for (const Batch& batch : batches_) {
    bytes += sizeof(uint64_t) *
             (batch.expansion.keys.capacity() + batch.hashes.capacity());
  }
  // Outgoing keys are held both as words and as a message. The allocator may
  // keep as much again as the messages take, which come and go.
  for (size_t rank = 0; rank < ranks_; ++rank) {
    bytes += 3 * sizeof(uint64_t) * outgoing_[rank].capacity() +
             2 * arrivals[rank].size();
  }
  if (bytes > buffer_bytes_ && !budget_.Take(bytes - buffer_bytes_)) {
    return false;
  }
  buffer_bytes_ = std::max(buffer_bytes_, bytes);
  return true;
}

// Replaces each message of keys with their numbers, or with fewer on a failure.
bool Shard::Admit(std::vector<std::string>& arrivals) {
  const size_t step = kAdmittedKeys * codec_.key_bytes();
  std::vector<uint64_t> keys;
  std::vector<StateId> ids;
  bool room = true;
  for (std::string& message : arrivals) {
    std::string answer;
    for (size_t at = 0; room && at < message.size(); at += step) {
      codec_.Decode(std::string_view(message).substr(at, step), keys);
      room = AddKeys(store_, keys, ids);
      if (room && options_.cycle_duties != 0) {
        answer += BytesOf(std::span(ids));
      }
    }
    message = std::move(answer);
  }
  return room;
}

bool Shard::RecordDuties(std::span<const Batch> batches) {
  if (options_.recorded_duties == 0) {
    return true;
  }
  if (!graph_.duties.ReserveMore(round_states())) {
    return false;
  }
  for (const Batch& batch : batches) {
    for (const DutySet duties : batch.expansion.duties) {
      graph_.duties.PushReserved(duties & options_.recorded_duties);
    }
  }
  return true;
}

bool Shard::RecordEdges(std::span<const Batch> batches,
                        std::span<const std::string> answers) {
  std::vector<const char*> next(ranks_);
  size_t successors = 0;
  for (size_t rank = 0; rank < ranks_; ++rank) {
    const size_t sent = outgoing_[rank].size() / root_.size();
    if (answers[rank].size() != sent * sizeof(StateId)) {
      return false;
    }
    next[rank] = answers[rank].data();
    successors += sent;
  }
  if (graph_.edges.size() + successors > std::numeric_limits<uint32_t>::max() ||
      !graph_.edges.ReserveMore(successors) ||
      !edge_ranks_.ReserveMore(successors) ||
      !graph_.edge_ends.ReserveMore(round_states())) {
    return false;
  }
  for (const Batch& batch : batches) {
    const Expansion& expansion = batch.expansion;
    size_t successor = 0;
    for (size_t parent = 0; parent < expansion.ends.size(); ++parent) {
      const bool kept = (expansion.duties[parent] & options_.cycle_duties) != 0;
      for (; successor < expansion.ends[parent]; ++successor) {
        const Rank owner = OwnerOf(batch.hashes[successor]);
        StateId id = 0;
        std::memcpy(&id, next[owner], sizeof(id));
        next[owner] += sizeof(id);
        if (kept) {
          graph_.edges.PushReserved(id);
          edge_ranks_.PushReserved(owner);
        }
      }
      graph_.edge_ends.PushReserved(graph_.edges.size());
    }
  }
  return true;
}

std::span<const Shard::Rank> Shard::EdgeRanks(StateId state) const {
  const size_t count = graph_.Successors(state).size();
  return edge_ranks_.span().subspan(graph_.edge_ends[state] - count, count);
}

std::optional<size_t> Shard::RoundOf(const Key& state) const {
  const std::optional<StateId> id =
      store_.size() == 0 ? std::nullopt : store_.Find(state);
  return id ? std::optional(LineageOf(rounds_.span(), *id)) : std::nullopt;
}

absl::StatusOr<Key> Shard::ParentIn(size_t round, const Key& child) {
  const size_t end = round + 1 < rounds_.size()
                         ? rounds_[round + 1].first_parent
                         : position_.expanded;
  for (size_t first = rounds_[round].first_parent; first < end;
       first += batch_states_) {
    CQ_ASSIGN_OR_RETURN(
        const std::optional<StateId> parent,
        FindParent(*inspector_, store_, first,
                   std::min(first + batch_states_, end), child));
    if (parent) {
      return store_.KeyOf(*parent);
    }
  }
  return Key();
}

StateId Shard::LevelStart(size_t level) const {
  return level < level_starts_.size() ? level_starts_[level]
                                      : position_.level_end;
}

std::vector<Column> Shard::Columns(bool rewound) {
  const Extent extent = rewound
                            ? before_round_
                            : Extent{position_, store_.size(), rounds_.size()};
  std::vector<Column> columns = graph_.Columns(extent.position.expanded);
  columns.push_back(ColumnOf(edge_ranks_, columns.back().items));
  columns.push_back(ColumnOf(rounds_, extent.rounds));
  columns.push_back(ColumnOf(level_starts_, extent.position.levels));
  columns.push_back(ColumnOf(store_, codec_, extent.states));
  return columns;
}

Position Shard::position(bool rewound) const {
  Position position = rewound ? before_round_.position : position_;
  for (const std::unique_ptr<Expander>& expander : expanders_) {
    MergeCoverage(expander->coverage(), position.coverage);
  }
  return position;
}

void Shard::Resume(const Position& position) { position_ = position; }

}  // namespace cq
