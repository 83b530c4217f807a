#include "checker/search/parted_key_set.h"

#include <algorithm>
#include <cstring>

#include "core/key_words.h"

namespace cq {
namespace {

constexpr int kNumberBits = 32;

size_t PartsOf(size_t key_words) {
  return (key_words + PartedKeySet::kPartWords - 1) / PartedKeySet::kPartWords;
}

void SetNumber(uint64_t* record, size_t part, StateId number) {
  record[part / 2] |= uint64_t{number} << part % 2 * kNumberBits;
}

StateId NumberIn(const uint64_t* record, size_t part) {
  return static_cast<StateId>(record[part / 2] >> part % 2 * kNumberBits);
}

}  // namespace

PartedKeySet::PartedKeySet(size_t key_words, MemoryBudget& budget,
                           uint64_t hash_mask)
    : words_(key_words),
      records_(static_cast<int>(PartsOf(key_words)) * kNumberBits, budget,
               hash_mask) {
  for (size_t word = 0; word < words_; word += kPartWords) {
    parts_.emplace_back(64 * std::min(kPartWords, words_ - word), budget,
                        hash_mask);
  }
}

uint64_t PartedKeySet::bytes() const {
  uint64_t bytes = records_.bytes();
  for (const KeySet& part : parts_) {
    bytes += part.bytes();
  }
  return bytes;
}

KeyBatch PartedKeySet::Prepare(const KeyBatch& batch, size_t part,
                               Pieces& pieces) const {
  const size_t count = batch.hashes.size();
  const size_t record_words = records_.key_words();
  if (part == 0) {
    pieces.records.assign(count * record_words, 0);
    pieces.parts.resize(count * kPartWords);
    pieces.hashes.resize(count);
  }
  for (size_t i = 0; part > 0 && i < count; ++i) {
    SetNumber(&pieces.records[i * record_words], part - 1, batch.ids[i]);
  }
  if (part == parts_.size()) {
    records_.Hash(pieces.records.data(), pieces.hashes);
    return {pieces.records.data(), pieces.hashes, batch.ids};
  }
  WithKeyWords(parts_[part].key_words(), [&](auto words) {
    for (size_t i = 0; i < count; ++i) {
      std::memcpy(&pieces.parts[i * words],
                  batch.keys + i * words_ + part * kPartWords,
                  words * sizeof(uint64_t));
    }
  });
  parts_[part].Hash(pieces.parts.data(), pieces.hashes);
  return {pieces.parts.data(), pieces.hashes, batch.ids};
}

bool PartedKeySet::Add(std::span<const KeyBatch> batches, ShardedAdder& adder) {
  pieces_.resize(std::max(pieces_.size(), batches.size()));
  prepared_.resize(batches.size());
  for (size_t part = 0; part <= parts_.size(); ++part) {
    adder.pool().ForEach(batches.size(), [&](int /*thread*/, size_t i) {
      prepared_[i] = Prepare(batches[i], part, pieces_[i]);
    });
    if (!adder.Add(prepared_, part < parts_.size() ? parts_[part] : records_)) {
      return false;
    }
  }
  return true;
}

std::optional<StateId> PartedKeySet::Find(const uint64_t* key) const {
  std::vector<uint64_t> record(records_.key_words());
  for (size_t part = 0; part < parts_.size(); ++part) {
    const std::optional<StateId> number =
        parts_[part].Find(key + part * kPartWords);
    if (!number) {
      return std::nullopt;
    }
    SetNumber(record.data(), part, *number);
  }
  return records_.Find(record.data());
}

void PartedKeySet::ReadKeys(StateId first, StateId end,
                            std::vector<uint64_t>& keys) const {
  std::vector<uint64_t> records;
  records_.ReadKeys(first, end, records);
  std::vector<StateId> numbers(end - first);
  keys.resize(numbers.size() * words_);
  for (size_t part = 0; part < parts_.size() && first < end; ++part) {
    for (size_t i = 0; i < numbers.size(); ++i) {
      numbers[i] = NumberIn(&records[i * records_.key_words()], part);
    }
    parts_[part].Gather(numbers, &keys[part * kPartWords], words_);
  }
}

}  // namespace cq
