// The matchers in use, and what they refuse.

#include "cqcheck/matchers.h"

namespace {

using cqcheck::Check;
using cqcheck::Passes;
using cqcheck::Violates;
using testing::Not;

TEST(MyDriver, KeepsTheContract) {
  EXPECT_THAT(Check("mydrv.cc", {"--set", "wrs=2"}), Passes());
}

TEST(Matchers, AViolationMatchesOnlyItsOwnProperty) {
  const cqcheck::Outcome outcome = Check("qpflush", {"--set", "early_flush=1"});
  EXPECT_THAT(outcome, Violates("no-flush-before-stop"));
  EXPECT_THAT(outcome, Not(Violates("in-order")));
  EXPECT_THAT(outcome, Not(Passes()));
  EXPECT_THAT(testing::PrintToString(outcome),
              testing::HasSubstr("Reproduce with"));
}

TEST(Matchers, AnErrorOrALimitMatchesNothing) {
  for (const cqcheck::Outcome& outcome :
       {Check("absent.cc"), Check("qpflush", {"--max-time", "1ms"})}) {
    EXPECT_GE(outcome.exit_code, 2);
    EXPECT_THAT(outcome, Not(Passes()));
    EXPECT_THAT(outcome, Not(Violates("in-order")));
  }
}

}  // namespace
