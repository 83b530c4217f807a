// Rings in the wide profile, where a head moves and only used slots are saved.

#define CQCHECK_WIDE

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <string>
#include <vector>

#include "core/kit/fields.h"
#include "core/kit/ring_testing.h"
#include "core/kit/saved_state.h"

namespace cq {
namespace {

static_assert(kWide);

TEST(WideRing, BehavesAsADequeWhileItsHeadWraps) {
  EXPECT_EQ(OperationsLikeADeque<1>(100), 100);
  EXPECT_EQ(OperationsLikeADeque<5>(5000), 5000);
  EXPECT_EQ(OperationsLikeADeque<300>(5000), 5000);
}

struct TwoRings {
  std::array<Ring<int, 300>, 2> rings;
  int last = 0;

  std::vector<int> Contents() const {
    std::vector<int> contents = {last};
    for (const Ring<int, 300>& ring : rings) {
      contents.push_back(ring.size());
      for (const int entry : ring) {
        contents.push_back(entry);
      }
    }
    return contents;
  }

  void Change(std::mt19937& random) {
    Ring<int, 300>& ring = rings[random() % 2];
    for (auto pops = random() % 301; pops > 0 && !ring.empty(); --pops) {
      ring.PopFront();
    }
    for (auto pushes = random() % 301; pushes > 0 && ring.size() < 300;
         --pushes) {
      ring.PushBack(++last);
    }
  }
};

struct NoVisitor final : abi::FieldVisitor {
  bool WantsLayout() const override { return true; }
  void Visit(const abi::Field& /*field*/) override {}
  void Miscounted(int /*members*/, int /*declared*/) override {}
};

TEST(WideRing, IsSavedWithoutItsEmptySlots) {
  TwoRings state;
  NoVisitor visitor;
  std::vector<abi::LongRing> rings;
  Fields(visitor, rings).Add("rings", state.rings, 1, 300, INT32_MAX);
  ASSERT_EQ(rings.size(), 2);
  const auto memory = std::as_writable_bytes(std::span(&state, 1));
  std::mt19937 random(rings.size());
  std::string saved;
  for (int round = 0; round < 500; ++round) {
    state.Change(random);
    const std::vector<int> contents = state.Contents();
    abi::SaveState(memory, rings, saved);
    ASSERT_EQ(saved.size(), contents.size() * sizeof(int));
    state.Change(random);
    state.Change(random);
    abi::RestoreState(memory, rings, saved);
    ASSERT_EQ(state.Contents(), contents);
  }
}

}  // namespace
}  // namespace cq
