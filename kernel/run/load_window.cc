#include "kernel/run/load_window.h"

#include <algorithm>
#include <span>

namespace cq::kernel {
namespace {

constexpr uint64_t kWordBytes = sizeof(uint64_t);

uint64_t FirstWordOf(MemoryRegion region) {
  return region.begin - region.begin % kWordBytes;
}

// Those bits of the word at `address` that lie in the region.
uint64_t BitsIn(MemoryRegion region, uint64_t address) {
  const uint64_t below = std::max(region.begin, address) - address;
  const uint64_t above =
      address + kWordBytes - std::min(region.end, address + kWordBytes);
  return UINT64_MAX << 8 * below & UINT64_MAX >> 8 * above;
}

template <typename Words>
auto WordsIn(Words& words, MemoryRegion region) {
  const auto address = [](const auto& word) { return word.address; };
  const auto first =
      std::ranges::lower_bound(words, FirstWordOf(region), {}, address);
  return std::span(first, std::ranges::lower_bound(first, words.end(),
                                                   region.end, {}, address));
}

}  // namespace

void LoadWindow::Clear() {
  words_.clear();
  fresh_nodes_.clear();
  has_raced = false;
}

bool LoadWindow::has_bytes() const {
  return std::ranges::any_of(words_,
                             [](const Word& word) { return word.known != 0; });
}

LoadWindow::Word& LoadWindow::Add(uint64_t address) {
  const auto place =
      std::ranges::lower_bound(words_, address, {}, &Word::address);
  return place != words_.end() && place->address == address
             ? *place
             : *words_.insert(place, {address});
}

void LoadWindow::DropEmptyWords() {
  std::erase_if(
      words_, [](const Word& word) { return (word.known | word.fresh) == 0; });
}

bool LoadWindow::Remember(MemoryRegion region) {
  bool lacked = false;
  for (uint64_t at = FirstWordOf(region); at < region.end; at += kWordBytes) {
    Word& word = Add(at);
    const uint64_t bits = BitsIn(region, at) & ~word.known;
    word.known |= bits;
    word.value |= *At<uint64_t>(at) & bits;
    word.unset |= UnsetMemory::Get(at, kWordBytes) & bits;
    lacked |= bits != 0;
  }
  return lacked;
}

void LoadWindow::Forget(MemoryRegion region) {
  for (Word& word : WordsIn(words_, region)) {
    word.known &= ~BitsIn(region, word.address);
    word.value &= word.known;
    word.unset &= word.known;
  }
}

bool LoadWindow::KeepOnly(std::span<const MemoryRegion> regions) {
  std::vector<uint64_t> kept(words_.size());
  for (const MemoryRegion& region : regions) {
    for (const Word& word : WordsIn(words_, region)) {
      kept[&word - words_.data()] |= BitsIn(region, word.address);
    }
  }
  bool had_others = false;
  for (Word& word : words_) {
    const uint64_t bits = kept[&word - words_.data()];
    had_others |= (word.known & ~bits) != 0;
    word.known &= bits;
    word.value &= bits;
    word.unset &= bits;
  }
  DropEmptyWords();
  return had_others;
}

bool LoadWindow::Differs(MemoryRegion region) const {
  return std::ranges::any_of(WordsIn(words_, region), [&](const Word& word) {
    const uint64_t changed =
        (word.value ^ *At<uint64_t>(word.address)) |
        (word.unset ^ UnsetMemory::Get(word.address, kWordBytes));
    return (changed & word.known & BitsIn(region, word.address)) != 0;
  });
}

void LoadWindow::Overlay(MemoryRegion region, char* bytes, char* masks) const {
  for (const Word& word : WordsIn(words_, region)) {
    const uint64_t bits = word.known & BitsIn(region, word.address);
    for (uint64_t i = 0; i < kWordBytes; ++i) {
      if ((bits >> 8 * i & 1) != 0) {
        const uint64_t offset = word.address + i - region.begin;
        bytes[offset] = static_cast<char>(word.value >> 8 * i);
        masks[offset] = static_cast<char>(word.unset >> 8 * i);
      }
    }
  }
}

void LoadWindow::MarkFresh(MemoryRegion region) {
  for (uint64_t at = FirstWordOf(region); at < region.end; at += kWordBytes) {
    Add(at).fresh |= BitsIn(region, at);
  }
}

bool LoadWindow::IsFresh(MemoryRegion region) const {
  return std::ranges::any_of(WordsIn(words_, region), [&](const Word& word) {
    return (word.fresh & BitsIn(region, word.address)) != 0;
  });
}

void LoadWindow::MarkFresh(uint32_t node) {
  const auto place = std::ranges::lower_bound(fresh_nodes_, node);
  if (place == fresh_nodes_.end() || *place != node) {
    fresh_nodes_.insert(place, node);
  }
}

bool LoadWindow::DependsOnFresh(uint32_t node,
                                const Dependencies& dependencies) const {
  return std::ranges::any_of(fresh_nodes_, [&](uint32_t fresh) {
    return dependencies.Flows(fresh, node);
  });
}

// The count of words and `has_raced` come first.
std::string LoadWindow::Save() const {
  std::string saved;
  if (!words_.empty() || !fresh_nodes_.empty() || has_raced) {
    const uint32_t header = 2 * words_.size() + (has_raced ? 1 : 0);
    const auto append = [&](const auto* items, size_t count) {
      saved.append(reinterpret_cast<const char*>(items),
                   count * sizeof(*items));
    };
    append(&header, 1);
    append(words_.data(), words_.size());
    append(fresh_nodes_.data(), fresh_nodes_.size());
  }
  return saved;
}

void LoadWindow::Load(std::string_view saved) {
  const auto take = [&](auto* items, size_t count) {
    saved.remove_prefix(
        saved.copy(reinterpret_cast<char*>(items), count * sizeof(*items)));
  };
  uint32_t header = 0;
  take(&header, 1);
  has_raced = header % 2 != 0;
  words_.resize(header / 2);
  take(words_.data(), words_.size());
  fresh_nodes_.resize(saved.size() / sizeof(uint32_t));
  take(fresh_nodes_.data(), fresh_nodes_.size());
}

}  // namespace cq::kernel
