#include "kernel/search/step_cache.h"

#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <optional>
#include <utility>

namespace cq::kernel {
namespace {

// Beyond this the cache forgets every step, and starts again.
constexpr uint64_t kMostEntryBytes = uint64_t{320} << 20;

}  // namespace

StepCache::StepCache(const KeyCodec& codec, const LearningGate& gate,
                     SharedArena& tables)
    : codec_(codec),
      gate_(gate),
      offsets_(tables, entries_),
      inputs_(tables),
      clearings_(tables.New<std::atomic<uint64_t>>()),
      latest_(KeyCodec::kFirstChunk) {
  while (inputs_of_stack_.size() < KeyCodec::kFirstChunk) {
    inputs_of_stack_.emplace_back(tables);
  }
}

const std::vector<uint32_t>& StepCache::ListParts(uint32_t inputs) {
  parts_.resize(std::max<size_t>(parts_.size(), inputs + 1));
  auto& [parts, chunk_count] = parts_[inputs];
  chunk_count = codec_.chunk_count();
  parts.clear();
  for (const uint32_t place : inputs_.Items<uint32_t>(inputs)) {
    if (const std::optional<uint32_t> part =
            place < KeyCodec::kFirstChunk ? place : codec_.PartAt(place)) {
      parts.push_back(*part);
    }
  }
  return parts;
}

uint64_t StepCache::MakeKey(int thread, uint32_t variant, uint32_t inputs) {
  const std::vector<uint32_t>& parts = PartsOf(inputs);
  const uint32_t* values = codec_.values().data();
  const Header header{static_cast<uint32_t>(parts.size()),
                      inputs * KeyCodec::kFirstChunk + thread, values[thread],
                      variant};
  key_.resize(kHeaderWords + parts.size());
  std::memcpy(key_.data(), &header, sizeof(header));
  std::ranges::transform(parts, key_.begin() + kHeaderWords,
                         [&](uint32_t part) { return values[part]; });
  return XXH3_64bits(key_.data(), key_.size() * sizeof(uint32_t));
}

bool StepCache::HasKey(uint32_t offset) const {
  const uint32_t* const entry = EntryAt(offset);
  return entry[0] == key_[0] && std::equal(key_.begin(), key_.end(), entry);
}

const uint32_t* StepCache::Match(const uint32_t* entry, uint32_t variant) {
  const Header& header = *reinterpret_cast<const Header*>(entry);
  const std::vector<uint32_t>& parts =
      PartsOf(header.inputs_and_thread / KeyCodec::kFirstChunk);
  if (header.variant != variant || header.part_count != parts.size()) {
    return nullptr;
  }
  const uint32_t* const values = codec_.values().data();
  entry += kHeaderWords;
  uint32_t difference = 0;
  for (const uint32_t part : parts) {
    difference |= *entry++ ^ values[part];
  }
  return difference == 0 ? entry + 1 : nullptr;
}

const uint32_t* StepCache::Find(int thread, uint32_t variant) {
  const uint32_t stack = codec_.values()[thread];
  std::vector<uint32_t>& latest = latest_[thread];
  if (stack >= latest.size()) {
    latest.resize(stack + 1);
  }
  if (const uint32_t* const words = latest[stack] != 0
                                        ? Match(EntryAt(latest[stack]), variant)
                                        : nullptr) {
    return words;
  }
  const std::optional<uint32_t> offset =
      offsets_.Find(MakeKey(thread, variant, inputs_of_stack_[thread][stack]),
                    [&](uint32_t one) { return HasKey(one); });
  // A process that has yet to learn from the step has to run it.
  if (!offset || EntryAt(*offset)[key_.size()] > gate_.generation()) {
    return nullptr;
  }
  latest[stack] = *offset;
  return EntryAt(*offset) + key_.size() + 1;
}

void StepCache::Keep(int thread, uint32_t variant,
                     std::span<const uint32_t> touched,
                     std::span<const uint32_t> words) {
  std::atomic<uint32_t>& shared =
      inputs_of_stack_[thread][codec_.values()[thread]];
  uint32_t inputs = shared;
  while (!std::ranges::includes(inputs_.Items<uint32_t>(inputs), touched)) {
    std::vector<uint32_t> all;
    std::ranges::set_union(inputs_.Items<uint32_t>(inputs), touched,
                           std::back_inserter(all));
    const uint32_t more = inputs_.Add(BytesOf(std::span(all)));
    inputs = shared.compare_exchange_strong(inputs, more) ? more : inputs;
  }
  offsets_.FindOrAdd(
      MakeKey(thread, variant, inputs),
      [&](uint32_t one) { return HasKey(one); },
      [&] {
        std::byte* const start = entries_.Allocate(
            (key_.size() + 1 + words.size()) * sizeof(uint32_t));
        uint32_t* const generation =
            std::ranges::copy(key_, reinterpret_cast<uint32_t*>(start)).out;
        *generation = gate_.next_generation();
        std::ranges::copy(words, generation + 1);
        return static_cast<uint32_t>((start - entries_.start()) / 8);
      });
}

void StepCache::Clear() {
  offsets_.Clear();
  entries_.Clear();
  ++clearings_;
  CatchUp();
}

void StepCache::ClearIfFull() {
  if (entries_.bytes() > std::min(kMostEntryBytes, entries_.capacity() / 4)) {
    Clear();
  }
}

void StepCache::CatchUp() {
  if (std::exchange(seen_clearings_, clearings_) != seen_clearings_) {
    for (std::vector<uint32_t>& latest : latest_) {
      latest.clear();
    }
  }
}

uint64_t StepCache::own_bytes() const {
  uint64_t total = parts_.capacity() * sizeof(Parts);
  for (const std::vector<uint32_t>& latest : latest_) {
    total += latest.capacity() * sizeof(uint32_t);
  }
  return total;
}

}  // namespace cq::kernel
