#include "kernel/search/key_codec.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <string>

#include "kernel/run/machine.h"

namespace cq::kernel {
namespace {

constexpr uint64_t kChunk = Memory::kChunkBytes;
// Memory is compared in stretches, and by the chunk only where it differs.
constexpr uint64_t kStretch = 32 * kChunk;

char* Shadow(uint64_t address) { return At(address + Memory::kShadowOffset); }

bool DiffersFromShadow(uint64_t address, uint64_t bytes) {
  return std::memcmp(At(address), Shadow(address), bytes) != 0;
}

std::span<const uint32_t> WithoutLastZeros(std::span<const uint32_t> numbers) {
  while (!numbers.empty() && numbers.back() == 0) {
    numbers = numbers.first(numbers.size() - 1);
  }
  return numbers;
}

}  // namespace

void KeyCodec::Reset() {
  Memory& memory = Machine::memory();
  memory.Load(program_.initial_state);
  memory.CopyToShadow();
  list_ = 0;
  std::ranges::fill(group_numbers_, 0);
  std::ranges::fill(values_, 0);
  for (int thread = 0; thread < threads_; ++thread) {
    values_[thread] = tables_.stacks[thread].Add(memory.Stack(thread));
  }
  loaded_ = values_;
}

void KeyCodec::Unpack(const uint64_t* key) {
  for (int thread = 0; thread < threads_; ++thread) {
    values_[thread] = KeyTables::StackIn(key, thread);
  }
  if (std::exchange(list_, KeyTables::ListIn(key)) == list_) {
    return;
  }
  const std::span<const uint32_t> list = tables_.lists.Items<uint32_t>(list_);
  for (size_t group = 0; group < group_numbers_.size(); ++group) {
    const uint32_t number = group < list.size() ? list[group] : 0;
    if (std::exchange(group_numbers_[group], number) != number) {
      uint32_t* const first = &values_[kFirstChunk + group * kGroup];
      std::fill_n(first, kGroup, 0);
      std::ranges::copy(tables_.groups.Items<uint32_t>(number), first);
    }
  }
}

bool KeyCodec::ReachesBound(std::span<const PartChange> changes) const {
  const auto count =
      std::ranges::lower_bound(changes, count_part_, {}, &PartChange::part);
  return count != changes.end() && count->part == count_part_ &&
         count->value != 0 &&
         tables_.contents[count->value].front() == program_.reorderings;
}

uint32_t KeyCodec::WithoutWindow(int thread, uint32_t stack) {
  std::string bytes(tables_.stacks[thread][stack]);
  return KeyTables::ExchangeWindow(bytes, 0) == 0
             ? stack
             : tables_.AddStack(thread, bytes);
}

void KeyCodec::Pack(std::span<const PartChange> changes, uint64_t* key) {
  auto change = changes.begin();
  // At the bound no load can be old, so windows must not tell states apart.
  const bool closes_windows = count_part_ != 0 && ReachesBound(changes);
  for (int thread = 0; thread < threads_; ++thread) {
    const bool is_changed =
        change != changes.end() && std::cmp_equal(change->part, thread);
    uint32_t number = is_changed ? change++->value : values_[thread];
    number = closes_windows ? WithoutWindow(thread, number) : number;
    KeyTables::SetStack(key, thread, number);
  }
  uint32_t list = list_;
  if (change != changes.end()) {
    next_list_ = group_numbers_;
    while (change != changes.end()) {
      const uint32_t first = change->part / kGroup * kGroup;
      std::array<uint32_t, kGroup> group;
      std::copy_n(&values_[first], kGroup, group.begin());
      for (; change != changes.end() && change->part < first + kGroup;
           ++change) {
        group[change->part - first] = change->value;
      }
      next_list_[(first - kFirstChunk) / kGroup] =
          tables_.groups.Add(BytesOf(WithoutLastZeros(group)));
    }
    list = tables_.lists.Add(BytesOf(WithoutLastZeros(next_list_)));
  }
  KeyTables::SetList(key, list);
}

void KeyCodec::Load() {
  for (uint32_t part = 0; part < values_.size(); ++part) {
    const uint32_t value = values_[part];
    if (std::exchange(loaded_[part], value) == value) {
      continue;
    }
    if (part < kFirstChunk) {
      Machine::memory().SetStack(static_cast<int>(part),
                                 tables_.stacks[part][value]);
      continue;
    }
    const Chunk& chunk = chunks_[part - kFirstChunk];
    const char* bytes =
        tables_.contents[value != 0 ? value : chunk.initial].data();
    std::memcpy(At(chunk.address), bytes, kChunk);
    std::memcpy(Shadow(chunk.address), bytes, kChunk);
  }
}

std::optional<uint32_t> KeyCodec::PartAt(uint32_t address) const {
  const auto found = parts_.find(address);
  return found != parts_.end() ? std::optional(found->second) : std::nullopt;
}

void KeyCodec::TakeChunk(uint64_t address, std::vector<PartChange>& changes) {
  if (!parts_.contains(address)) {
    // Throwing at once would leave the memory half restored.
    if (gate_.is_closed) {
      has_met_new_chunk_ = true;
      std::memcpy(At(address), Shadow(address), kChunk);
      return;
    }
    gate_.NoteChange();
  }
  const auto [entry, added] =
      parts_.try_emplace(address, kFirstChunk + chunks_.size());
  if (added) {
    chunks_.push_back({static_cast<uint32_t>(address),
                       tables_.contents.Add({Shadow(address), kChunk})});
    group_numbers_.resize((chunks_.size() + kGroup - 1) / kGroup);
    values_.resize(kFirstChunk + group_numbers_.size() * kGroup);
    loaded_.resize(values_.size());
  }
  const uint32_t part = entry->second;
  count_part_ =
      address == program_.image->reordering_count ? part : count_part_;
  const uint32_t number = tables_.contents.Add({At(address), kChunk});
  std::memcpy(At(address), Shadow(address), kChunk);
  changes.push_back(
      {part, number == chunks_[part - kFirstChunk].initial ? 0 : number});
}

void KeyCodec::TakeChunks(MemoryRegion region,
                          std::vector<PartChange>& changes) {
  if (!DiffersFromShadow(region.begin, region.end - region.begin)) {
    return;
  }
  for (uint64_t address = region.begin; address < region.end;
       address += kChunk) {
    if (DiffersFromShadow(address, kChunk)) {
      TakeChunk(address, changes);
    }
  }
}

void KeyCodec::TakeChanges(std::vector<PartChange>& changes) {
  CollectChanges(changes);
  if (has_met_new_chunk_) {
    throw LearningGate::Closed();
  }
}

void KeyCodec::DropChanges() {
  std::vector<PartChange> changes;
  CollectChanges(changes);
  list_ = UINT32_MAX;
  std::ranges::fill(group_numbers_, UINT32_MAX);
}

void KeyCodec::CollectChanges(std::vector<PartChange>& changes) {
  has_met_new_chunk_ = false;
  Memory& memory = Machine::memory();
  changes.clear();
  // Any stack may have changed, since objects on it can be shared.
  for (int thread = 0; thread < threads_; ++thread) {
    const std::string_view loaded = tables_.stacks[thread][loaded_[thread]];
    if (memory.Stack(thread) == loaded) {
      continue;
    }
    changes.push_back({static_cast<uint32_t>(thread),
                       tables_.AddStack(thread, memory.Stack(thread))});
    memory.SetStack(thread, loaded);
  }
  for (const MemoryRegion& region : memory.regions()) {
    for (uint64_t start = region.begin; start < region.end; start += kStretch) {
      TakeChunks({start, std::min(start + kStretch, region.end)}, changes);
    }
  }
  for (const uint64_t block : memory.unset().blocks()) {
    TakeChunks({block, block + UnsetMemory::kBlockBytes}, changes);
  }
  std::ranges::sort(changes, {}, &PartChange::part);
}

}  // namespace cq::kernel
