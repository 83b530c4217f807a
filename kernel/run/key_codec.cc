#include "kernel/run/key_codec.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>

#include "kernel/run/machine.h"

namespace cq::kernel {
namespace {

constexpr uint64_t kChunk = Memory::kChunkBytes;
constexpr size_t kTableBlockBytes = 256 << 10;
// Memory is compared in stretches, and by the chunk only where it differs.
constexpr uint64_t kStretch = 8 * kChunk;

uint32_t AddBytes(StringTable& table, std::string_view bytes) {
  const uint32_t number = table.Add(bytes);
  if (number == table.pointees.size()) {
    table.pointees.push_back(Memory::StacksPointedTo(bytes));
  }
  return number;
}

}  // namespace

size_t StringTable::Hash::operator()(std::string_view text) const {
  return XXH3_64bits(text.data(), text.size());
}

uint32_t StringTable::Add(std::string_view text) {
  return numbers_
      .lazy_emplace(
          text,
          [&](const auto& construct) {
            if (blocks_.empty() || blocks_.back().size() + text.size() >
                                       blocks_.back().capacity()) {
              blocks_.emplace_back().reserve(
                  std::max(kTableBlockBytes, text.size()));
              block_bytes_ += blocks_.back().capacity();
            }
            std::string& block = blocks_.back().append(text);
            texts_.push_back(
                std::string_view(block).substr(block.size() - text.size()));
            construct(texts_.back(), texts_.size() - 1);
          })
      ->second;
}

uint64_t StringTable::bytes() const {
  // When a container grows, the old one and the new exist together.
  return block_bytes_ + 3 * (numbers_.capacity() *
                                 (sizeof(decltype(numbers_)::value_type) + 1) +
                             texts_.capacity() * sizeof(std::string_view));
}

uint64_t KeyCodec::bytes() const {
  uint64_t total = chunks_.bytes() + lists_.bytes() + loaded_.size() * kChunk;
  for (const StringTable& table : stacks_) {
    total += table.bytes();
  }
  return total;
}

void KeyCodec::CoverUpTo(uint64_t end) {
  if (const size_t chunks = (end - Memory::kLowest) / kChunk;
      chunks > loaded_.size()) {
    loaded_.resize(chunks);
  }
}

void KeyCodec::Reset() {
  Memory& memory = Machine::memory();
  memory.Load(initial_state_);
  initial_begin_ = memory.begin();
  initial_.assign(At(memory.begin()), memory.end() - memory.begin());
  loaded_.clear();
  CoverUpTo(memory.end());
  initial_.copy(Loaded(initial_begin_), initial_.size());
  lists_.pointees[0] = Memory::StacksPointedTo(initial_);
  list_ = 0;
  changes_.clear();
  for (int thread = 0; thread < threads_; ++thread) {
    stack_numbers_[thread] = AddBytes(stacks_[thread], memory.Stack(thread));
  }
}

std::string_view KeyCodec::Initial(uint64_t address) const {
  static constexpr std::array<char, kChunk> kZeros = {};
  const uint64_t offset = address - initial_begin_;
  return {offset < initial_.size() ? &initial_[offset] : kZeros.data(), kChunk};
}

void KeyCodec::Put(uint64_t address, std::string_view chunk) {
  CoverUpTo(address + kChunk);
  std::memcpy(At(address), chunk.data(), kChunk);
  std::memcpy(Loaded(address), chunk.data(), kChunk);
}

void KeyCodec::LoadList(uint32_t list) {
  const std::string_view bytes = lists_[list];
  next_changes_.resize(bytes.size() / sizeof(Change));
  bytes.copy(reinterpret_cast<char*>(next_changes_.data()), bytes.size());
  auto old = changes_.begin();
  const auto undo_before = [&](uint64_t address) {
    for (; old != changes_.end() && old->address < address; ++old) {
      Put(old->address, Initial(old->address));
    }
  };
  for (const Change& change : next_changes_) {
    undo_before(change.address);
    const bool was_changed =
        old != changes_.end() && old->address == change.address;
    if (!was_changed || old->chunk != change.chunk) {
      Put(change.address, chunks_[change.chunk]);
    }
    old += was_changed ? 1 : 0;
  }
  undo_before(CQ_END);
  changes_.swap(next_changes_);
  list_ = list;
}

uint32_t KeyCodec::ListOf(const uint64_t* key) {
  static_assert(kListBytes == sizeof(uint32_t));
  return static_cast<uint32_t>(key[0]);
}

uint32_t KeyCodec::StackOf(const uint64_t* key, int thread) {
  // Reading from one byte earlier makes this a single load.
  static_assert(kStackBytes + 1 == sizeof(uint32_t));
  uint32_t word = 0;
  std::memcpy(&word,
              reinterpret_cast<const char*>(key) + kListBytes +
                  thread * kStackBytes - 1,
              sizeof(word));
  return word >> 8;
}

uint32_t KeyCodec::Reach(const uint64_t* key, int thread) const {
  uint32_t reach = lists_.pointees[ListOf(key)] | 1 << thread;
  const uint32_t all = (1 << threads_) - 1;
  for (uint32_t followed = 0; (reach &= all) != followed;) {
    const int other = std::countr_zero(reach & ~followed);
    followed |= 1 << other;
    reach |= stacks_[other].pointees[StackOf(key, other)];
  }
  return reach;
}

std::vector<uint64_t> KeyCodec::MaskOf(uint32_t threads) const {
  std::vector<uint64_t> mask((key_bits() + 63) / 64);
  char* bytes = reinterpret_cast<char*>(mask.data());
  std::memset(bytes, 0xff, kListBytes);
  for (; threads != 0; threads &= threads - 1) {
    std::memset(bytes + kListBytes + std::countr_zero(threads) * kStackBytes,
                0xff, kStackBytes);
  }
  return mask;
}

void KeyCodec::Load(const uint64_t* key) {
  if (ListOf(key) != list_) {
    LoadList(ListOf(key));
  }
  for (int thread = 0; thread < threads_; ++thread) {
    const uint32_t number = StackOf(key, thread);
    if (std::exchange(stack_numbers_[thread], number) != number) {
      Machine::memory().SetStack(thread, stacks_[thread][number]);
    }
  }
}

void KeyCodec::TakeChunk(uint64_t address) {
  const std::string_view chunk(At(address), kChunk);
  auto place =
      std::ranges::lower_bound(next_changes_, address, {}, &Change::address);
  if (place == next_changes_.end() || place->address != address) {
    place = next_changes_.insert(place, {static_cast<uint32_t>(address), 0});
  }
  if (chunk == Initial(address)) {
    next_changes_.erase(place);
  } else {
    place->chunk = AddBytes(chunks_, chunk);
  }
  std::memcpy(At(address), Loaded(address), kChunk);
}

uint32_t KeyCodec::TakeList() {
  const uint64_t begin = Machine::memory().begin();
  const uint64_t end = Machine::memory().end();
  CoverUpTo(end);
  const auto differs = [&](uint64_t address, uint64_t bytes) {
    return std::memcmp(At(address), Loaded(address), bytes) != 0;
  };
  bool changed = false;
  for (uint64_t stretch = begin; stretch < end; stretch += kStretch) {
    const uint64_t stop = std::min(stretch + kStretch, end);
    if (!differs(stretch, stop - stretch)) {
      continue;
    }
    if (!std::exchange(changed, true)) {
      next_changes_ = changes_;
    }
    for (uint64_t address = stretch; address < stop; address += kChunk) {
      if (differs(address, kChunk)) {
        TakeChunk(address);
      }
    }
  }
  return changed ? AddList() : list_;
}

uint32_t KeyCodec::AddList() {
  const uint32_t list =
      lists_.Add({reinterpret_cast<const char*>(next_changes_.data()),
                  next_changes_.size() * sizeof(Change)});
  if (list == lists_.pointees.size()) {
    uint16_t pointees = lists_.pointees[0];
    for (const Change& change : next_changes_) {
      pointees |= chunks_.pointees[change.chunk];
    }
    lists_.pointees.push_back(pointees);
  }
  return list;
}

void KeyCodec::TakeKey(uint64_t* key) {
  Memory& memory = Machine::memory();
  char* bytes = reinterpret_cast<char*>(key);
  const uint32_t list = TakeList();
  std::memcpy(bytes, &list, kListBytes);
  // Any stack may have changed, since objects on it can be shared.
  for (int thread = 0; thread < threads_; ++thread) {
    uint32_t number = stack_numbers_[thread];
    const std::string_view loaded = stacks_[thread][number];
    if (memory.Stack(thread) != loaded) {
      number = AddBytes(stacks_[thread], memory.Stack(thread));
      memory.SetStack(thread, loaded);
    }
    if (number >> 8 * kStackBytes != 0) {
      throw std::length_error(
          "a thread has over 16 million different stacks; lower the bounds");
    }
    std::memcpy(bytes + kListBytes + thread * kStackBytes, &number,
                kStackBytes);
  }
}

}  // namespace cq::kernel
