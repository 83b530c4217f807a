// The table that processes share, filled by several at once.

#include "kernel/search/string_table.h"

#include <memory>
#include <string>
#include <vector>

#include "core/wire.h"
#include "gtest/gtest.h"
#include "support/child.h"

namespace cq::kernel {
namespace {

// This many strings make each shard grow, and free its old pages.
constexpr size_t kStrings = 150'000;

std::vector<uint32_t> AddAll(StringTable& table, size_t stride) {
  std::vector<uint32_t> numbers(kStrings);
  for (size_t i = 0; i < kStrings; ++i) {
    const size_t which = i * stride % kStrings;
    numbers[which] = table.Add(std::to_string(which));
  }
  return numbers;
}

std::string OutcomeOf(Child* child) {
  while (!child->ended()) {
    Child::Await({&child, 1}, /*milliseconds=*/-1);
    for (const Message& message : child->Receive()) {
      if (message.topic == Topic::kOutcome) {
        return message.parts[0];
      }
    }
  }
  return "";
}

TEST(StringTable, GivesEveryProcessTheSameNumbers) {
  SharedArena arena;
  StringTable table(arena);
  std::vector<std::unique_ptr<Child>> children;
  for (const size_t stride : {1, 7}) {
    children.push_back(
        Child::Start([&] {
          const std::vector<uint32_t> numbers = AddAll(table, stride);
          Send({Topic::kOutcome, {std::string(BytesOf(std::span(numbers)))}});
        }).value());
  }
  const std::vector<uint32_t> numbers = AddAll(table, 1);
  for (const std::unique_ptr<Child>& child : children) {
    EXPECT_TRUE(ItemsOf<uint32_t>(OutcomeOf(child.get())) == numbers);
  }
  EXPECT_EQ(table.size(), kStrings + 1);
  for (size_t i = 0; i < kStrings; ++i) {
    ASSERT_EQ(table[numbers[i]], std::to_string(i));
  }
}

}  // namespace
}  // namespace cq::kernel
