#include "checker/search/partition.h"

#include <algorithm>
#include <numeric>

#include "checker/search/progress_tracker.h"
#include "core/key_words.h"
#include "core/wire.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// How many new states share a ParentRange.
constexpr size_t kStatesPerParentRange = 32;

}  // namespace

std::string EncodeNumbered(const NumberedKeys& states,
                           const PortableKeys& portable) {
  std::vector<StateNumber> numbers;
  std::vector<uint64_t> keys;
  for (const auto& [number, key] : states) {
    numbers.push_back(number);
    keys.insert(keys.end(), key.begin(), key.end());
  }
  return WireWriter().Items(numbers).Text(portable.Encode(keys)).bytes();
}

absl::StatusOr<NumberedKeys> DecodeNumbered(
    std::span<const std::string> messages, const PortableKeys& portable) {
  NumberedKeys states;
  std::vector<uint64_t> keys;
  for (const std::string& message : messages) {
    WireReader reader(message);
    const std::vector<StateNumber> numbers = reader.Items<StateNumber>();
    if (!portable.Decode(reader.Text(), keys)) {
      return OutOfMemory();
    }
    for (size_t i = 0; i < numbers.size(); ++i) {
      const size_t words = keys.size() / numbers.size();
      states.emplace_back(numbers[i], Key(keys.begin() + i * words,
                                          keys.begin() + (i + 1) * words));
    }
  }
  std::ranges::sort(states, {}, &NumberedKeys::value_type::first);
  return states;
}

StateId Partition::CountBelow(StateNumber number) const {
  const std::span<const StateNumber> numbers = numbers_.span();
  return std::ranges::lower_bound(numbers, number) - numbers.begin();
}

StateId Partition::LevelStart(size_t level) const {
  return level < level_starts_.size() ? level_starts_[level] : numbers_.size();
}

bool Partition::AddRoot(const Key& root) {
  uint64_t hash = 0;
  portable_.Hash(root.data(), {&hash, 1});
  std::vector<StateId> ids;
  return OwnerOf(hash) != cluster_.rank() ||
         (store_.Add(root, ids) && numbers_.Push(0));
}

bool Partition::BeginLevel(const SearchPosition& position) {
  level_starts_.Truncate(position.levels);
  return level_starts_.Push(CountBelow(position.expanded));
}

absl::StatusOr<std::optional<NumberedKeys>> Partition::Share(
    const NumberedKeys& own) {
  CQ_ASSIGN_OR_RETURN(const std::vector<std::string> messages,
                      cluster_.Exchange(std::vector(
                          cluster_.size(), EncodeNumbered(own, portable_))));
  absl::StatusOr<NumberedKeys> all = DecodeNumbered(messages, portable_);
  return all.ok() ? std::optional(*std::move(all)) : std::nullopt;
}

std::vector<std::string> Partition::Route(std::span<Batch> batches,
                                          StateNumber first) {
  std::vector<std::vector<SuccessorPlace>> places(cluster_.size());
  std::vector<std::vector<uint64_t>> keys(cluster_.size());
  const size_t words = store_.key_words();
  for (Batch& batch : batches) {
    const Expansion& expansion = batch.expansion;
    portable_.Hash(expansion.keys.data(), batch.hashes);
    batch.owners.resize(batch.hashes.size());
    uint32_t i = 0;
    for (size_t parent = 0; parent < expansion.ends.size(); ++parent) {
      const SuccessorPlace start = (NumberOf(batch.first + parent) - first)
                                   << 32;
      for (; i < expansion.ends[parent]; ++i) {
        const Rank owner = batch.owners[i] = OwnerOf(batch.hashes[i]);
        places[owner].push_back(start | i);
        const auto key = expansion.keys.begin() + i * words;
        keys[owner].insert(keys[owner].end(), key, key + words);
      }
    }
  }
  std::vector<std::string> messages;
  messages.reserve(places.size());
  for (int rank = 0; rank < cluster_.size(); ++rank) {
    messages.push_back(WireWriter()
                           .Items(places[rank])
                           .Text(portable_.Encode(keys[rank]))
                           .bytes());
  }
  return messages;
}

// A parent's successors all come from one rank, so sorting by parent is enough.
bool Partition::Merge(std::span<const std::string> messages, size_t parents) {
  std::vector<WireReader> readers(messages.begin(), messages.end());
  std::vector<std::vector<SuccessorPlace>> places;
  std::vector<uint32_t> starts(parents + 1);
  for (WireReader& reader : readers) {
    for (const SuccessorPlace place :
         places.emplace_back(reader.Items<SuccessorPlace>())) {
      ++starts[(place >> 32) + 1];
    }
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  arrivals_.places.resize(starts.back());
  arrivals_.senders.resize(starts.back());
  arrivals_.keys.resize(size_t{starts.back()} * store_.key_words());
  std::vector<uint64_t> keys;
  for (size_t sender = 0; sender < readers.size(); ++sender) {
    if (!portable_.Decode(readers[sender].Text(), keys)) {
      return false;
    }
    WithKeyWords(store_.key_words(), [&](auto words) {
      const uint64_t* key = keys.data();
      for (const SuccessorPlace place : places[sender]) {
        const size_t at = starts[place >> 32]++;
        arrivals_.places[at] = place;
        arrivals_.senders[at] = sender;
        std::copy_n(key, size_t{words}, &arrivals_.keys[at * words]);
        key += words;
      }
    });
  }
  // The arrivals are held as messages too, and about as many go out as come in.
  buffer_bytes_ = std::max(
      buffer_bytes_,
      5 * sizeof(uint64_t) * (arrivals_.keys.size() + arrivals_.places.size()));
  return true;
}

bool Partition::Admit(std::vector<SuccessorPlace>& new_places) {
  StateId next = store_.size();
  if (!store_.Add(arrivals_.keys, arrivals_.ids)) {
    return false;
  }
  for (size_t i = 0; i < arrivals_.ids.size(); ++i) {
    if (arrivals_.ids[i] == next) {
      new_places.push_back(arrivals_.places[i]);
      ++next;
    }
  }
  return numbers_.ReserveMore(new_places.size()) &&
         parent_ranges_.ReserveMore(new_places.size() / kStatesPerParentRange +
                                    2);
}

// Numbers this rank's new states, and returns how many are new on all ranks.
uint64_t Partition::Number(std::span<const SuccessorPlace> own,
                           std::span<const std::vector<SuccessorPlace>> all,
                           const SearchPosition& position) {
  for (size_t i = 0; i < own.size(); i += kStatesPerParentRange) {
    parent_ranges_.PushReserved(
        {position.expanded + (own[i] >> 32), numbers_.size() + i});
  }
  if (!own.empty()) {
    parent_ranges_.PushReserved(
        {position.expanded + (own.back() >> 32), numbers_.size() + own.size()});
  }
  const std::span<StateNumber> numbers = numbers_.ExtendReserved(own.size());
  std::ranges::fill(numbers, position.states);
  uint64_t total = 0;
  for (const std::vector<SuccessorPlace>& theirs : all) {
    size_t before = 0;
    for (size_t i = 0; i < own.size(); ++i) {
      while (before < theirs.size() && theirs[before] < own[i]) {
        ++before;
      }
      numbers[i] += before;
    }
    total += theirs.size();
  }
  return total;
}

absl::StatusOr<std::optional<uint64_t>> Partition::Deliver(
    std::span<Batch> batches, const SearchPosition& position, StateNumber end,
    bool wants_ids, bool has_failed) {
  // A rank that has failed still takes its part, since the others wait for it.
  CQ_ASSIGN_OR_RETURN(std::vector<std::string> messages,
                      cluster_.Exchange(Route(batches, position.expanded)));
  std::vector<SuccessorPlace> own;
  has_failed =
      has_failed || !Merge(messages, end - position.expanded) || !Admit(own);
  std::vector<std::vector<StateId>> ids(cluster_.size());
  for (size_t i = 0; wants_ids && !has_failed && i < arrivals_.ids.size();
       ++i) {
    ids[arrivals_.senders[i]].push_back(arrivals_.ids[i]);
  }
  for (int rank = 0; rank < cluster_.size(); ++rank) {
    messages[rank] =
        WireWriter().Number(has_failed).Items(own).Items(ids[rank]).bytes();
  }

  CQ_ASSIGN_OR_RETURN(messages, cluster_.Exchange(std::move(messages)));
  std::vector<std::vector<SuccessorPlace>> all;
  for (int rank = 0; rank < cluster_.size(); ++rank) {
    WireReader reader(messages[rank]);
    if (reader.Number() != 0) {
      return std::nullopt;
    }
    all.push_back(reader.Items<SuccessorPlace>());
    ids[rank] = reader.Items<StateId>();
  }
  std::vector<size_t> taken(cluster_.size());
  for (Batch& batch : wants_ids ? batches : std::span<Batch>()) {
    std::ranges::transform(batch.owners, batch.ids.begin(), [&](Rank owner) {
      return ids[owner][taken[owner]++];
    });
  }
  return Number(own, all, position);
}

std::vector<JournalColumn> Partition::Columns(const SearchPosition& position) {
  return {ColumnOf(numbers_, position.states == 0 ? 0 : numbers_.size()),
          ColumnOf(level_starts_,
                   position.levels + (position.is_between_levels() ? 0 : 1))};
}

}  // namespace cq
