// A toy driver with three old bugs, for the tests of `review`. They patch it.

#include "review_driver.h"

#include <linux/bug.h>
#include <linux/printk.h>
#include <linux/spinlock.h>

static DEFINE_SPINLOCK(lock);
static bool stopped;
static int depth;
static int* volatile no_buffer;

// It warns if a stop comes between the test and the lock.
static noinline void submit(int kind) {
  if (READ_ONCE(stopped)) {
    return;
  }
  spin_lock(&lock);
  WARN_ON(stopped);
  depth += 1;
  spin_unlock(&lock);
}

void demo_post(int kind, int mode) {
  if (kind == DEMO_BROKEN) {
    *no_buffer = 1;
  }
  if (mode == DEMO_RARE_MODE) {
    depth += 2;
  }
  if (depth > 12) {
    depth = 3;
  }
  if (kind > DEMO_BROKEN) {
    depth = 4;
  }
  submit(kind);
}

void demo_stop(void) {
  spin_lock(&lock);
  WRITE_ONCE(stopped, true);
  spin_unlock(&lock);
}

int demo_can_drain(void) { return 1; }

// It waits for ever unless something was submitted.
void demo_drain(void) {
  while (READ_ONCE(depth) == 0) {
    cpu_relax();
  }
}
