// What a search has done, in a form that can be saved or sent to another rank:
// arrays that only grow, and a few numbers that say how far it has got.

#ifndef CQCHECK_CHECKER_SEARCH_RECORD_H_
#define CQCHECK_CHECKER_SEARCH_RECORD_H_

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "checker/search/memory.h"
#include "core/system.h"
#include "core/wire.h"

namespace cq {

class PortableKeys;
class StateStore;

// A state's place in the order of the whole search. Within one process it is
// the StateId.
using StateNumber = uint64_t;

// One array of a checkpoint's journal.
struct JournalColumn {
  size_t item_bytes = 0;  // Only sets how many are read at once.
  size_t items = 0;
  // The bytes of the items from `first` up to `end`.
  std::function<std::string(size_t first, size_t end)> read;
  // Adds such items, and returns their number; or nothing, with no memory.
  std::function<std::optional<size_t>(std::string_view bytes)> append;
};

// The first `items` elements of `array`, which must outlive the column.
template <typename T>
JournalColumn ColumnOf(BudgetedVector<T>& array, size_t items) {
  const auto read = [&array](size_t first, size_t end) {
    return std::string(BytesOf(array.span().subspan(first, end - first)));
  };
  const auto append =
      [&array](std::string_view bytes) -> std::optional<size_t> {
    const std::vector<T> more = ItemsOf<T>(bytes);
    if (!array.ReserveMore(more.size())) {
      return std::nullopt;
    }
    std::ranges::copy(more, array.ExtendReserved(more.size()).begin());
    return more.size();
  };
  return {sizeof(T), items, read, append};
}

// The keys of the first `states` states. The arguments must outlive it.
JournalColumn ColumnOf(StateStore& store, const PortableKeys& portable,
                       size_t states);

// All but `transitions` are the same on every rank.
struct SearchPosition {
  StateNumber expanded = 0;
  StateNumber level_end = 0;  // One past the last of the latest level begun.
  StateNumber states = 0;
  int levels = 0;  // Those that have been expanded in full.
  uint64_t transitions = 0;

  bool is_between_levels() const { return expanded == level_end; }
  bool is_finished() const { return expanded == states && states > 0; }
};

void WritePosition(const SearchPosition& position, WireWriter& writer);
SearchPosition ReadPosition(WireReader& reader);

void WriteCoverage(const Coverage& coverage, WireWriter& writer);
Coverage ReadCoverage(WireReader& reader);
void MergeCoverage(const Coverage& more, Coverage& total);

uint64_t PeakRssBytes();

struct SearchDetection {
  StateNumber state = 0;
  Symptom symptom = Symptom::kOnStep;
  Cause cause;
  int depth = 0;
  // As in Expansion::Detection.
  bool needs_reordering = false;
  bool is_doubtful = false;
};

std::string EncodeDetections(std::span<const SearchDetection> detections);
std::vector<SearchDetection> DecodeDetections(std::string_view bytes);

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_RECORD_H_
