// The ledger over long and random runs. This file uses the wide profile, whose
// inline storage is large enough to have stragglers.

#define CQCHECK_WIDE

#include "properties/ledger.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <random>
#include <set>
#include <string>

#include "gtest/gtest.h"
#include "properties/contract.h"
#include "properties/growable.h"
#include "properties/monitor_testing.h"
#include "properties/records.h"

namespace cq::testing {
namespace {

static_assert(kWide);

constexpr WorkQueue kSends;

// Any event at any time, legal or not, about a request that is likely open.
std::string RandomEvent(std::mt19937& random, Script<GrowableStorage>& script) {
  static constexpr const char* kVerbs[] = {
      "post",      "post",       "post",       "post",           "finish",
      "finish",    "finish",     "complete",   "complete",       "retire",
      "retire",    "poll",       "fail",       "fault",          "stop",
      "restart",   "write_cqe",  "not_owed",   "state",          "take",
      "give",      "sleep",      "wake",       "drain",          "drained",
      "call RTS",  "return RTS", "call ERR",   "modify ERR",     "modify RESET",
      "destroyed", "destroy",    "modify RTS", "next_poll_gives"};
  static constexpr const char* kWords[] = {
      "recv",  "qp1",   "flush", "error",    "unsignaled",   "silently",
      "lane1", "fails", "keeps", "terminal", "by_cqe stale", "gave_up"};
  const std::string verb = kVerbs[random() % std::size(kVerbs)];
  std::string words = " ";
  for (const char* word : kWords) {
    words += random() % 5 == 0 ? word + std::string(" ") : "";
  }
  const std::string text = verb + words;
  const auto next = static_cast<int>(
      script.monitor.Recent(Event(text).queue(), 0).number + 1);
  if (verb != "post") {
    return text + std::to_string(next - 1 - static_cast<int>(random() % 3));
  }
  static constexpr const char* kSequels[] = {
      "refuse", "accept", "accept behind0", "accept behind1"};
  return text + ";" + kSequels[random() % std::size(kSequels)] + words +
         std::to_string(next);
}

int FencesHeld(const Script<GrowableStorage>& script) {
  return static_cast<int>(std::ranges::count_if(
      script.ledger->qps[0].queues[0].requests,
      [](const RequestRecord& record) { return record.fenced_behind != 0; }));
}

TEST(Ledger, NeitherStorageNorReducingChangesAnOutput) {
  static constexpr EventKinds kKinds[] = {kAllEvents, kAllEvents, kDriverEvents,
                                          0};
  Findings seen;
  int reductions = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const EventKinds kinds = kKinds[seed % std::size(kKinds)];
    Script<GrowableStorage> plain(kinds);
    Script<GrowableStorage> reduced(kinds);
    Script<InlineStorage> fixed(kinds);
    std::string run;
    for (int step = 0; step < 80; ++step) {
      const std::string event = RandomEvent(random, plain);
      run += event + "; ";
      plain.outputs = reduced.outputs = fixed.outputs = {};
      plain.Run(event);
      fixed.Run(event);
      reduced.Run(event);
      reduced.monitor.Reduce(Script<GrowableStorage>::kQps);
      ASSERT_TRUE(plain.outputs == fixed.outputs) << run;
      ASSERT_TRUE(plain.outputs == reduced.outputs) << run;
      seen.merge(plain.outputs.AtEnd());
      reductions += FencesHeld(reduced) < FencesHeld(plain) ? 1 : 0;
    }
  }
  // Agreement means little unless the runs reach the rules and the reduction.
  EXPECT_GE(seen.size(), 30U);
  EXPECT_GT(reductions, 100);
}

template <typename Storage>
class LedgerTest : public ::testing::Test {};

using Storages = ::testing::Types<InlineStorage, GrowableStorage>;
TYPED_TEST_SUITE(LedgerTest, Storages);

TYPED_TEST(LedgerTest, ItsSizeFollowsWhatIsOpen) {
  Script<TypeParam> script(/*events=*/0);
  const auto& sends = script.ledger->qps[0].queues[0];
  for (int i = 0; i < 10000; ++i) {
    script.monitor.Posted(kSends, /*signaled=*/false);
    script.monitor.Polled(0, {kSends, script.monitor.Posted(kSends)},
                          WcStatus::kSuccess);
    ASSERT_TRUE(sends.requests.empty());
  }
  EXPECT_EQ(script.outputs.violations, Findings{});
}

TYPED_TEST(LedgerTest, ALostRequestHoldsNoOthersAndIsNotForgotten) {
  Script<TypeParam> script(/*events=*/0);
  const auto& sends = script.ledger->qps[0].queues[0];
  script.Run("post");
  for (int i = 0; i < 10000; ++i) {
    script.monitor.Polled(0, {kSends, script.monitor.Posted(kSends)},
                          WcStatus::kSuccess);
    ASSERT_LE(sends.requests.size(), 1 + kLongestStretch);
  }
  script.outputs = {};
  script.Run("post; refuse");
  EXPECT_EQ(script.outputs.pending, std::set{Wait::kSignaledSend});
  script.Run("poll 0 ok");
  EXPECT_EQ(script.outputs.AtEnd(),
            Findings{"in-order: a completion follows that of a later request"});
  EXPECT_TRUE(sends.requests.empty());
}

TYPED_TEST(LedgerTest, ItFindsExactlyTheOpenRequestsInAnyOrderOfClosing) {
  Script<TypeParam> script(/*events=*/0);
  const auto& sends = script.ledger->qps[0].queues[0];
  std::mt19937 random(1);
  std::set<uint64_t> open;
  int most_stragglers = 0;
  for (uint64_t number = 0; number < 5000; ++number) {
    ASSERT_EQ(script.monitor.Posted(kSends), number);
    open.insert(number);
    while (open.size() > 10 + number % 20) {
      // Mostly the newest, so that old ones linger.
      const uint64_t victim =
          random() % 8 != 0 ? *open.rbegin()
                            : *std::next(open.begin(), random() % open.size());
      script.monitor.Polled(0, {kSends, victim}, WcStatus::kSuccess);
      open.erase(victim);
      ASSERT_LT(records::PlaceOf(sends, victim), 0);
    }
    ASSERT_EQ(script.monitor.Outstanding(kSends), std::ssize(open));
    int before = -1;
    for (const uint64_t one : open) {
      const int place = records::PlaceOf(sends, one);
      ASSERT_GT(place, before);
      before = place;
    }
    ASSERT_LE(sends.requests.size(), 2 * 30 + kLongestStretch);
    most_stragglers = std::max(most_stragglers, sends.stragglers.size());
  }
  EXPECT_GT(most_stragglers, 5);

  script.monitor.Renumber(kSends);
  for (const uint64_t one : open) {
    EXPECT_GE(records::PlaceOf(sends, one - *open.begin()), 0);
  }
}

}  // namespace
}  // namespace cq::testing
