// Runs one scenario of the toy driver.
//
// cqcheck-source: drivers/infiniband/toy_driver.c

#include "kernel/guest/harness.h"
#include "kernel/testing/toy_driver.h"

static int adds_up;
static int finished;

static void run(void* function) {
  ((void (*)(void))function)();
  if (++finished == 2) {
    cq_check(adds_up, toy_total() == 2, "an addition is lost");
  }
}

static bool count_questions(void* unused) { return ++finished < 0; }

static void wait_impurely(void* unused) {
  cq_await("waits", count_questions, NULL);
}

void cq_setup(void) {
  static const char* names[64];
  int count = 0;
  for (; toy_scenarios[count].name != NULL; ++count) {
    names[count] = toy_scenarios[count].name;
  }
  const struct toy_scenario* scenario = &toy_scenarios[cq_parameter(
      "scenario", "What the threads do", names, 0, count - 1, 0, 0)];
  adds_up = cq_property("adds-up", "Both additions count.", "both threads end");
  toy_probe(scenario);
  cq_thread("first", run, scenario->first);
  cq_thread("second", run, scenario->second);
  if (cq_feature("impure", "Break a rule of harnesses", false, false)) {
    cq_daemon("impure", wait_impurely, NULL);
  }
  cq_worker("worker");
  cq_worker("worker");
}
