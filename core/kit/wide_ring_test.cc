#define CQCHECK_WIDE

#include <gtest/gtest.h>

#include "core/kit/ring_testing.h"

namespace cq {
namespace {

static_assert(kWide);

TEST(WideRing, BehavesAsADequeWhileItsHeadWraps) {
  EXPECT_EQ(OperationsLikeADeque<1>(100), 100);
  EXPECT_EQ(OperationsLikeADeque<5>(5000), 5000);
  EXPECT_EQ(OperationsLikeADeque<300>(5000), 5000);
}

}  // namespace
}  // namespace cq
