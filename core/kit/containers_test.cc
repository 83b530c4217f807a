// The parts of the kit that need no running model.

#include <gtest/gtest.h>

#include <cstring>
#include <stdexcept>

#include "core/kit.h"
#include "core/kit/ring_testing.h"

namespace cq {
namespace {

TEST(Ring, BehavesAsADeque) {
  EXPECT_EQ(OperationsLikeADeque<1>(100), 100);
  EXPECT_EQ(OperationsLikeADeque<5>(5000), 5000);
}

TEST(Ring, KeepsNoTraceOfWhatPassedThrough) {
  Ring<uint8_t> used;
  used.PushBack(7);
  used.Clear();
  for (const uint8_t entry : {1, 2, 3}) {
    used.PushBack(entry);
  }
  used.PopFront();
  used.Erase(1);
  Ring<uint8_t> fresh;
  fresh.PushBack(2);
  EXPECT_EQ(std::memcmp(&used, &fresh, sizeof(used)), 0);
}

TEST(Ring, RefusesMisuse) {
  Ring<int, 1> ring;
  EXPECT_THROW(ring.PopFront(), std::logic_error);
  EXPECT_THROW(ring.back(), std::logic_error);
  ring.PushBack(1);
  EXPECT_THROW(ring.PushBack(2), std::logic_error);
  EXPECT_THROW(ring[1], std::logic_error);
  EXPECT_THROW(ring.Erase(-1), std::logic_error);
}

TEST(Lock, ServesWaitersInOrderSoARetryingHolderStarvesNobody) {
  Lock lock;
  ASSERT_TRUE(lock.Acquire(0));
  EXPECT_FALSE(lock.Acquire(2));
  EXPECT_FALSE(lock.Acquire(1));
  EXPECT_FALSE(lock.MayTry(2));
  EXPECT_THROW(lock.Release(2), std::logic_error);
  lock.Release(0);
  EXPECT_FALSE(lock.Acquire(0));
  for (const int next : {2, 1, 0}) {
    for (const int thread : {0, 1}) {
      EXPECT_EQ(lock.MayTry(thread),
                thread == next || (next == 0 && thread == 1));
    }
    EXPECT_FALSE(lock.free());
    ASSERT_TRUE(lock.Acquire(next));
    lock.Release(next);
  }
  EXPECT_TRUE(lock.free());
}

TEST(WaitGraph, OnlyACycleIsADeadlock) {
  Lock first;
  Lock second;
  first.Acquire(0);
  second.Acquire(1);
  first.Acquire(1);
  second.Acquire(2);
  WaitGraph graph;
  graph.Add(first);
  graph.Add(second);
  EXPECT_FALSE(graph.empty());
  EXPECT_FALSE(graph.Deadlocked());
  graph.Add(0, 2);
  EXPECT_TRUE(graph.Deadlocked());
}

TEST(WaitGraph, TakingALockTwiceIsADeadlock) {
  Lock lock;
  lock.Acquire(3);
  EXPECT_FALSE(lock.Acquire(3));
  WaitGraph graph;
  graph.Add(lock);
  EXPECT_TRUE(graph.Deadlocked());
}

TEST(Work, QueuesOnceAndNeverRunsBesideItself) {
  Work work;
  EXPECT_TRUE(work.Schedule(1));
  EXPECT_FALSE(work.Schedule(2));
  work.Start();
  EXPECT_EQ(work.running_life, 2);
  EXPECT_TRUE(work.Schedule(3));
  EXPECT_THROW(work.Start(), std::logic_error);
  work.Finish();
  EXPECT_TRUE(work.runnable());
  EXPECT_TRUE(work.Cancel());
  EXPECT_TRUE(work.idle());
  EXPECT_EQ(work.queued_life + work.running_life, 0);
  EXPECT_THROW(work.Finish(), std::logic_error);
}

TEST(Seq, WrapsOnlyWhereItIsMasked) {
  constexpr uint32_t kMask = 0xffffff;
  const Seq last = kMask;
  EXPECT_TRUE(last + 1 > last);
  EXPECT_TRUE(((last + 1) & kMask) == 0);
  EXPECT_TRUE(Seq(0) - 1 == UINT32_MAX);
  EXPECT_TRUE(SerialLessEqual(last, 0, kMask));
  EXPECT_FALSE(SerialLessEqual(0, last, kMask));
  EXPECT_TRUE(SerialLessEqual(5, 5 + kMask / 2, kMask));
  EXPECT_FALSE(SerialLessEqual(5, 6 + kMask / 2, kMask));
}

}  // namespace
}  // namespace cq
