// Steps as numbers. A move means something in every state, so any edit of a run
// is again a run: an action that is not enabled is skipped, and a choice takes
// the nearest value that is legal.

#ifndef CQCHECK_CHECKER_STEPPING_MOVES_H_
#define CQCHECK_CHECKER_STEPPING_MOVES_H_

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/kit/abi.h"

namespace cq {

// A choice's value, as its distance from the lowest; for an enum, the value.
using Pick = uint32_t;
inline constexpr Pick kHighestPick = UINT32_MAX;
inline constexpr uint32_t kMaxPicks = 64;

struct Move {
  // An index, modulo their number, into all the actions or the enabled ones.
  uint16_t action = 0;
  bool among_enabled = false;
  // In the order in which they are drawn. Those left out are 0.
  absl::InlinedVector<Pick, 4> picks;
  // The position of a choice that takes, in place of its pick, the last value
  // that a search would try; or -1. This is not encoded.
  int raised = -1;

  bool operator==(const Move&) const = default;
};

using Moves = std::vector<Move>;

// For a move whose action has a budget.
inline Pick BudgetOf(const Move& move) {
  return move.picks.empty() ? 1 : move.picks[0];
}

// How many picks there are from the lowest value to the highest.
inline uint64_t PickCount(const abi::Choice& choice) {
  return choice.type == ValueType::kEnum ? std::bit_width(choice.legal)
                                         : choice.high - choice.low + 1;
}

// The legal pick that `pick` stands for. The choice must have a value.
inline Pick LegalPick(const abi::Choice& choice, Pick pick) {
  const uint64_t count = PickCount(choice);
  // Dropping high bits keeps a sequence number as near to the wrap as it was.
  if (choice.type == ValueType::kSeq && std::has_single_bit(count)) {
    return pick & (count - 1);
  }
  pick = std::min<uint64_t>(pick, count - 1);
  return choice.type == ValueType::kEnum
             ? pick + std::countr_zero(choice.legal >> pick)
             : pick;
}

// A move in memory is this word, and then its picks.
inline uint32_t MoveHeader(uint32_t action, bool among_enabled, size_t picks) {
  return action | picks << 16 | uint32_t{among_enabled} << 31;
}

// Leaves out the moves that do not fit in `max_bytes`.
std::string EncodeMoves(std::span<const Move> moves,
                        size_t max_bytes = SIZE_MAX);

// Every string decodes. Bytes beyond the last whole word are ignored.
Moves DecodeMoves(std::string_view bytes);

// Takes the first move off `bytes`, or returns false if there is none.
inline bool DecodeNext(std::string_view& bytes, Move& move) {
  const auto next_word = [&] {
    uint32_t word = 0;
    std::memcpy(&word, bytes.data(), sizeof(word));
    bytes.remove_prefix(sizeof(word));
    return word;
  };
  if (bytes.size() < 4) {
    return false;
  }
  const uint32_t header = next_word();
  move.action = static_cast<uint16_t>(header);
  move.among_enabled = header >> 31 != 0;
  move.picks.clear();
  for (uint32_t picks = (header >> 16 & 0xff) % (kMaxPicks + 1);
       picks > 0 && bytes.size() >= 4; --picks) {
    move.picks.push_back(next_word());
  }
  return true;
}

}  // namespace cq

#endif  // CQCHECK_CHECKER_STEPPING_MOVES_H_
