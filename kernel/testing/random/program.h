// What the harness knows of the random programs.

#ifndef CQCHECK_KERNEL_TESTING_RANDOM_PROGRAM_H_
#define CQCHECK_KERNEL_TESTING_RANDOM_PROGRAM_H_

#include <linux/types.h>

#define MOST_THREADS 3

// Each of these returns a digest of the values that it saw.
typedef u32 routine(void);

struct program {
  int number;
  const char* setting;  // What chooses it.
  routine* threads[MOST_THREADS];
  routine* works[2];
  routine* kthread;
  // If there is one, it runs once the threads have ended, and every outcome is
  // reported. So a search that misses any has a cause too few.
  routine* epilogue;
  int daemons;  // So many of the threads, the last ones, need not end.
  // The program runs only after unlikely choices, so that the walks before a
  // search leave the learning to the search itself.
  bool is_rare;
};

// Their numbers are consecutive.
extern const struct program* const programs[];
extern const int program_count;

extern int expectation;  // A property.

void make_world(const struct program* program);

#endif  // CQCHECK_KERNEL_TESTING_RANDOM_PROGRAM_H_
