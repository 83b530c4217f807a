// Runs one scenario of primitives_driver.c.
//
// cqcheck-source: drivers/infiniband/primitives_driver.c

#include "kernel/guest/harness.h"

void start_scenario(void);

// A harness's definition wins over cqcheck's, whatever its prototype.
CQ_DEFINE(long, down_killable, (void)) { return 7; }

void cq_setup(void) {
  if (!cq_feature("preempt", "Switch threads as switch_at says", true, true)) {
    cq_no_preemption();
  }
  start_scenario();
}
