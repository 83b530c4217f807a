#include "checker/stepping/moves.h"

namespace cq {

std::string EncodeMoves(std::span<const Move> moves, size_t max_bytes) {
  std::vector<uint32_t> words;
  words.reserve(moves.size() * 3);
  for (const Move& move : moves) {
    if (words.size() + 1 + move.picks.size() > max_bytes / 4) {
      break;
    }
    words.push_back(
        MoveHeader(move.action, move.among_enabled, move.picks.size()));
    for (const Pick pick : move.picks) {
      words.push_back(pick);
    }
  }
  const auto* bytes = reinterpret_cast<const char*>(words.data());
  return {bytes, bytes + words.size() * 4};
}

Moves DecodeMoves(std::string_view bytes) {
  Moves moves;
  moves.reserve(bytes.size() / 4 + 1);
  while (DecodeNext(bytes, moves.emplace_back())) {
  }
  moves.pop_back();
  return moves;
}

}  // namespace cq
