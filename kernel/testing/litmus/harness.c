// Runs the litmus tests that check.py has translated and put into the tree,
// each in a default search of its own.
//
// cqcheck-source: litmus_tests.c

#include "kernel/guest/harness.h"

#include "kernel/testing/litmus/litmus.h"

static const struct litmus* test;
static int never_exists;
static long running;

static void run(void* index) {
  test->threads[(long)index]();
  cq_yield("ends");
  --running;
}

static bool have_ended(void* unused) { return running == 0; }

static void judge(void* unused) {
  cq_await("waits for the others", have_ended, NULL);
  cq_check(never_exists, !test->exists(), "the outcome is reached");
}

void cq_setup(void) {
  test = &litmus_tests[cq_bound("test", "Which to run", 0, litmus_count - 1, 0,
                                0)];
  for (int i = 1; i < litmus_count; ++i) {
    cq_default_search(litmus_tests[i].setting);
  }
  never_exists = cq_property("never-exists", "No run ends as the test asks.",
                             "a run ends");
  test->set_up();
  for (; test->threads[running] != NULL; ++running) {
    cq_thread("thread", run, (void*)running);
  }
  cq_daemon("judge", judge, NULL);
}
