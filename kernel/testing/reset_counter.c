// A statistic that is reset, and then counts for as long as its thread likes.
// The search ends only if it leaves that out of the state.

#include <linux/atomic.h>

#include "kernel/guest/harness.h"

static atomic_t retries = ATOMIC_INIT(1);

static void retrier(void* unused) {
  static const char* const outcomes[] = {"done", "again"};
  atomic_set(&retries, 0);
  cq_yield("has reset the count");
  while (cq_choose("outcome", outcomes, 2) != 0) {
    atomic_inc(&retries);
    cq_yield("tries again");
  }
}

void cq_setup(void) { cq_thread("retrier", retrier, NULL); }
