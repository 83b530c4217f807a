// A work item, tasklet or timer, with the kernel's rules: scheduling it while
// it is queued has no effect, scheduling it while it runs queues one more run,
// and it never runs beside itself.
//
//   actions.AddFair("error_work", "work", work.runnable(), [&] {
//     work.Start();
//     ...
//     work.Finish();
//   });

#ifndef CQCHECK_CORE_KIT_WORK_H_
#define CQCHECK_CORE_KIT_WORK_H_

#include <utility>

#include "core/kit/abi.h"
#include "core/kit/context.h"
#include "core/kit/fields.h"
#include "core/kit/profile.h"

namespace cq {
inline namespace CQCHECK_PROFILE {

struct Work {
  bool queued = false;
  bool running = false;
  // The life of the QP that last asked for the queued run, and for the run
  // under way. The contract uses them to tell stale work from fresh.
  Count queued_life = 0;
  Count running_life = 0;

  bool runnable() const { return queued && !running; }
  bool idle() const { return !queued && !running; }

  // Returns false if it was queued already, as queue_work() does.
  bool Schedule(Count life = 0) {
    queued_life = life;
    return !std::exchange(queued, true);
  }

  // Returns true if a queued run was removed. A run under way carries on.
  bool Cancel() {
    queued_life = 0;
    return std::exchange(queued, false);
  }

  void Start(Where where = Where::Here()) {
    Assert(runnable(), "work starts that is not runnable", where);
    running = true;
    running_life = queued_life;
    Cancel();
  }

  void Finish(Where where = Where::Here()) {
    Assert(running, "work finishes that is not running", where);
    running = false;
    running_life = 0;
  }

  void Fields(cq::Fields& fields, int last_life = 0) const {
    fields.Add("queued", queued);
    fields.Add("running", running);
    fields.Add("queued_life", queued_life, last_life);
    fields.Add("running_life", running_life, last_life);
  }
};

}  // namespace CQCHECK_PROFILE
}  // namespace cq

#endif  // CQCHECK_CORE_KIT_WORK_H_
