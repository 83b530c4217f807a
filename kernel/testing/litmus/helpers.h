// What the tests of ours.litmus use, beside the kernel's own.

#ifndef CQCHECK_KERNEL_TESTING_LITMUS_HELPERS_H_
#define CQCHECK_KERNEL_TESTING_LITMUS_HELPERS_H_

#include <linux/atomic.h>
#include <linux/llist.h>

struct pair {
  int at[2];
};

struct block {
  long words[16];
};

static noinline int load(const int* from) { return READ_ONCE(*from); }

static noinline int load_at(const struct pair* pair, int index) {
  return READ_ONCE(pair->at[index]);
}

static noinline int* if_set(const int* flag, int* result) {
  return READ_ONCE(*flag) ? result : NULL;
}

#endif  // CQCHECK_KERNEL_TESTING_LITMUS_HELPERS_H_
