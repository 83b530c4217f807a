// What a search has done, in a form that can leave its process: arrays that
// only ever grow, and a few numbers that say how far it has got.

#ifndef CQCHECK_CHECKER_SEARCH_RECORD_H_
#define CQCHECK_CHECKER_SEARCH_RECORD_H_

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "checker/search/memory.h"
#include "checker/search/state_store.h"
#include "core/system.h"
#include "core/wire.h"

namespace cq {

struct Column {
  size_t item_bytes = 0;
  size_t items = 0;
  // The bytes of the items from `first` up to `end`.
  std::function<std::string(size_t first, size_t end)> read;
  // Adds whole items. Returns false if there is no memory for them.
  std::function<bool(std::string_view bytes)> append;
};

// The first `items` elements of `array`, which must outlive the column.
template <typename T>
Column ColumnOf(BudgetedVector<T>& array, size_t items) {
  const auto read = [&array](size_t first, size_t end) {
    return std::string(BytesOf(array.span().subspan(first, end - first)));
  };
  const auto append = [&array](std::string_view bytes) {
    const std::vector<T> more = ItemsOf<T>(bytes);
    if (!array.ReserveMore(more.size())) {
      return false;
    }
    for (const T& item : more) {
      array.PushReserved(item);
    }
    return true;
  };
  return {sizeof(T), items, read, append};
}

// Keys at their packed length, with no padding to whole words.
class KeyCodec {
 public:
  explicit KeyCodec(int key_bits)
      : words_((key_bits + 63) / 64), bytes_((key_bits + 7) / 8) {}

  size_t key_bytes() const { return bytes_; }

  std::string Encode(std::span<const uint64_t> keys) const;
  // Replaces `keys`.
  void Decode(std::string_view bytes, std::vector<uint64_t>& keys) const;

 private:
  size_t words_;
  size_t bytes_;
};

// Adds keys that lie back to back, and replaces `ids` with their numbers.
// Returns false if there is no memory for them.
[[nodiscard]] bool AddKeys(StateStore& store, std::span<const uint64_t> keys,
                           std::vector<StateId>& ids);

// The keys of the first `states` states.
Column ColumnOf(StateStore& store, KeyCodec codec, size_t states);

struct Position {
  StateId expanded = 0;
  StateId level_end = 0;  // One past the last state of the latest level begun.
  int levels = 0;         // Those that have been expanded in full.
  uint64_t transitions = 0;
  Coverage coverage;
};

void WritePosition(const Position& position, WireWriter& writer);
Position ReadPosition(WireReader& reader);

void MergeCoverage(const Coverage& more, Coverage& total);

// The most memory that this process has held.
uint64_t PeakRssBytes();

struct SearchSighting {
  StateId state = 0;  // Meaningless outside the store that numbered it.
  Symptom symptom = Symptom::kOnStep;
  Cause cause;
  Key key;
  int depth = 0;
};

// These leave out `state`.
std::string EncodeSightings(std::span<const SearchSighting> sightings);
std::vector<SearchSighting> DecodeSightings(std::string_view bytes);

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_RECORD_H_
