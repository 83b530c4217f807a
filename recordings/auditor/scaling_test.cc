// An audit's work, which is counted and not timed, is in proportion to its log.

#include <cstdint>

#include "gmock/gmock.h"
#include "recordings/auditor/work_limit.h"
#include "recordings/testing/audit_text.h"
#include "recordings/testing/log_shapes.h"

namespace cq::recordings {
namespace {

uint64_t WorkOf(const LogShape& shape, int turns, Audit& audit) {
  const std::string log = LogOf(shape, turns);
  const uint64_t before = work_done;
  audit = AuditText(log);
  return work_done - before;
}

TEST(Scaling, FourTimesTheLogIsFourTimesTheWork) {
  for (const LogShape& shape : LogShapes()) {
    Audit audit;
    const uint64_t small = WorkOf(shape, 1000, audit);
    EXPECT_LT(WorkOf(shape, 4000, audit), 5 * small) << shape.name;
    EXPECT_EQ(Outcome(audit), shape.violated) << shape.name;
  }
}

// No driver goes from ERR back to RTS, and each time costs the whole queue.
TEST(Scaling, AQpThatTakesTooLongIsGivenUpAndTheRestAreJudged) {
  const LogShape shape = {.groups = {"create; create qp=2", "recv #",
                                     "*to ERR; to RTS", "ok 1 qp=2"}};
  const Audit audit = AuditText(LogOf(shape, 60'000));
  EXPECT_EQ(Outcome(audit), (Names{"at-most-once", "inconclusive"}));
  EXPECT_THAT(audit.result.incomplete,
              ::testing::HasSubstr("qp 1 is not judged from line"));
}

}  // namespace
}  // namespace cq::recordings
