#include "checker/stepping/moves.h"

#include <cstring>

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
  const auto next_word = [&] {
    uint32_t word = 0;
    std::memcpy(&word, bytes.data(), sizeof(word));
    bytes.remove_prefix(sizeof(word));
    return word;
  };
  Moves moves;
  moves.reserve(bytes.size() / 4);
  while (bytes.size() >= 4) {
    const uint32_t header = next_word();
    Move& move = moves.emplace_back();
    move.action = static_cast<uint16_t>(header);
    move.among_enabled = header >> 31 != 0;
    for (uint32_t picks = (header >> 16 & 0xff) % (kMaxPicks + 1);
         picks > 0 && bytes.size() >= 4; --picks) {
      move.picks.push_back(next_word());
    }
  }
  return moves;
}

}  // namespace cq
