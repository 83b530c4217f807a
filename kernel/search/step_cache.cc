#include "kernel/search/step_cache.h"

#include <xxhash.h>

#include <algorithm>
#include <iterator>

namespace cq::kernel {
namespace {

// Beyond this it forgets every step, and starts again.
constexpr size_t kMostWords = 64 << 20;

}  // namespace

StepCache::Stack& StepCache::StackOf(int thread) {
  std::vector<Stack>& stacks = stacks_[thread];
  const uint32_t stack = codec_.values()[thread];
  if (stack >= stacks.size()) {
    stacks.resize(stack + 1);
  }
  return stacks[stack];
}

const std::vector<uint32_t>& StepCache::PartsOf(Inputs& inputs) const {
  if (inputs.chunk_count != codec_.chunk_count()) [[unlikely]] {
    inputs.chunk_count = codec_.chunk_count();
    inputs.parts.clear();
    for (const uint32_t place : inputs.touched) {
      if (const std::optional<uint32_t> part =
              place < KeyCodec::kFirstChunk ? place : codec_.PartAt(place)) {
        inputs.parts.push_back(*part);
      }
    }
  }
  return inputs.parts;
}

uint64_t StepCache::MakeKey(int thread, uint32_t variant) {
  const uint32_t number = StackOf(thread).inputs;
  const std::vector<uint32_t>& parts = PartsOf(inputs_[number]);
  const uint32_t* values = codec_.values().data();
  key_.resize(4 + parts.size());
  key_[0] = parts.size();
  key_[1] = (number + 1) * KeyCodec::kFirstChunk + thread;
  key_[2] = values[thread];
  key_[3] = variant;
  std::ranges::transform(parts, key_.begin() + 4,
                         [&](uint32_t part) { return values[part]; });
  return XXH3_64bits(key_.data(), key_.size() * sizeof(uint32_t));
}

const uint32_t* StepCache::Find(int thread, uint32_t variant) {
  Stack& stack = StackOf(thread);
  const std::vector<uint32_t>& parts = PartsOf(inputs_[stack.inputs]);
  const uint32_t* entry = &entries_[stack.latest];
  if (entry[0] == parts.size() && entry[3] == variant &&
      entry[1] == (stack.inputs + 1) * KeyCodec::kFirstChunk + thread) {
    const uint32_t* values = codec_.values().data();
    uint32_t difference = 0;
    for (size_t i = 0; i < parts.size(); ++i) {
      difference |= entry[4 + i] ^ values[parts[i]];
    }
    if (difference == 0) {
      return entry + 4 + parts.size();
    }
  }
  const auto found = starts_.find(MakeKey(thread, variant));
  if (found == starts_.end()) {
    return nullptr;
  }
  entry = &entries_[found->second];
  if (entry[0] != key_[0] || !std::equal(key_.begin(), key_.end(), entry)) {
    return nullptr;
  }
  stack.latest = found->second;
  return entry + key_.size();
}

void StepCache::Clear() {
  entries_.resize(4);
  starts_.clear();
  for (std::vector<Stack>& stacks : stacks_) {
    for (Stack& stack : stacks) {
      stack.latest = 0;
    }
  }
}

void StepCache::Keep(int thread, uint32_t variant,
                     std::span<const uint32_t> touched,
                     std::span<const uint32_t> words) {
  uint32_t& number = StackOf(thread).inputs;
  if (!std::ranges::includes(inputs_[number].touched, touched)) {
    std::vector<uint32_t> all;
    std::ranges::set_union(inputs_[number].touched, touched,
                           std::back_inserter(all));
    const auto [entry, added] = input_numbers_.try_emplace(all, inputs_.size());
    if (added) {
      input_bytes_ += 3 * all.size() * sizeof(uint32_t);
      inputs_.push_back({.touched = std::move(all)});
    }
    number = entry->second;
  }
  if (entries_.size() + key_.size() + words.size() > kMostWords) {
    Clear();
  }
  starts_[MakeKey(thread, variant)] = entries_.size();
  entries_.insert(entries_.end(), key_.begin(), key_.end());
  entries_.insert(entries_.end(), words.begin(), words.end());
}

uint64_t StepCache::bytes() const {
  return input_bytes_ + entries_.capacity() * sizeof(uint32_t) +
         starts_.capacity() * (sizeof(decltype(starts_)::value_type) + 1);
}

}  // namespace cq::kernel
