#include "fuzz/runs/mutator.h"

#include <algorithm>
#include <array>
#include <span>

#include "fuzz/runs/walker.h"

namespace cq {
namespace {

constexpr int kNewPicks = 5;

Pick RandomPick(Random& random) {
  switch (random.Below(8)) {
    case 0:
      return kHighestPick - random.Skewed(1024);
    case 1:
      return random.Skewed(uint64_t{1} << 32);
    case 2:
    case 3:
      return random.Below(8);
    default:
      return random.Below(2);
  }
}

Move RandomMove(int actions, bool among_enabled, Random& random) {
  Move move{
      static_cast<uint16_t>(random.Below(among_enabled ? 65536 : actions)),
      among_enabled};
  for (int picks = random.Below(kNewPicks); picks > 0; --picks) {
    move.picks.push_back(RandomPick(random));
  }
  return move;
}

// Half the time the end, where a run has got furthest.
Moves::iterator SomePlace(Moves& moves, Random& random) {
  return moves.end() - (random.OneIn(2) ? random.Skewed(moves.size() + 1)
                                        : random.Below(moves.size() + 1));
}

// A stretch that is empty only if `moves` is.
template <typename T>
std::span<T> Stretch(std::span<T> moves, Random& random) {
  const std::span<T> rest = moves.subspan(random.Below(moves.size()));
  return rest.first(rest.empty() ? 0 : 1 + random.Skewed(rest.size()));
}

void InsertRepeated(Moves& moves, Moves pattern, Random& random) {
  Moves repeated;
  for (int times = 1 + random.Skewed(1024);
       times > 0 && moves.size() + repeated.size() < kMaxRunSteps; --times) {
    repeated.insert(repeated.end(), pattern.begin(), pattern.end());
  }
  moves.insert(SomePlace(moves, random), repeated.begin(), repeated.end());
}

void InsertEnabled(Moves& moves, int actions, Random& random) {
  Moves added(1 + random.Skewed(32));
  for (Move& move : added) {
    move = RandomMove(actions, /*among_enabled=*/true, random);
  }
  moves.insert(SomePlace(moves, random), added.begin(), added.end());
}

void InsertOne(Moves& moves, int actions, Random& random) {
  const Move move = RandomMove(actions, /*among_enabled=*/false, random);
  moves.insert(SomePlace(moves, random), move);
}

void InsertPattern(Moves& moves, int actions, Random& random) {
  Moves pattern(1 + random.Below(4));
  for (Move& move : pattern) {
    move = RandomMove(actions, /*among_enabled=*/false, random);
  }
  InsertRepeated(moves, std::move(pattern), random);
}

void Repeat(Moves& moves, int /*actions*/, Random& random) {
  const std::span<Move> stretch = Stretch<Move>(moves, random);
  InsertRepeated(moves, {stretch.begin(), stretch.end()}, random);
}

void Delete(Moves& moves, int /*actions*/, Random& random) {
  const std::span<Move> stretch = Stretch<Move>(moves, random);
  const auto first = moves.begin() + (stretch.data() - moves.data());
  moves.erase(first, first + std::ssize(stretch));
}

void DeleteAction(Moves& moves, int /*actions*/, Random& random) {
  const uint16_t action = moves[random.Below(moves.size())].action;
  std::erase_if(moves, [&](const Move& move) { return move.action == action; });
}

void Rotate(Moves& moves, int /*actions*/, Random& random) {
  const std::span<Move> stretch = Stretch<Move>(moves, random);
  std::ranges::rotate(stretch, stretch.begin() + random.Below(stretch.size()));
}

// Changes a choice of one step, or of the alike steps that follow it too.
void ChangePick(Moves& moves, int /*actions*/, Random& random) {
  const std::span<Move> stretch = Stretch<Move>(moves, random);
  const size_t position = random.Below(stretch.front().picks.size() + 1);
  const Pick pick = RandomPick(random);
  for (Move& move : stretch) {
    if (move.action == stretch.front().action && position < kMaxPicks) {
      move.picks.resize(std::max(move.picks.size(), position + 1));
      move.picks[position] = pick;
    }
  }
}

}  // namespace

void Mutate(Moves& moves, int actions, Random& random) {
  // The first three can start from nothing.
  constexpr std::array kMutations = {InsertEnabled, InsertOne,    InsertPattern,
                                     InsertEnabled, Repeat,       Delete,
                                     Delete,        DeleteAction, Rotate,
                                     ChangePick,    ChangePick};
  kMutations[random.Below(moves.empty() ? 3 : kMutations.size())](
      moves, actions, random);
}

void CrossOver(Moves& moves, const Moves& other, Random& random) {
  const std::span<const Move> part =
      random.OneIn(2) ? other : Stretch<const Move>(other, random);
  auto place = SomePlace(moves, random);
  if (random.OneIn(2)) {
    place = moves.erase(place, moves.end());
  }
  moves.insert(place, part.begin(), part.end());
}

}  // namespace cq
