// A litmus test, as check.py translates it.

#ifndef CQCHECK_KERNEL_TESTING_LITMUS_LITMUS_H_
#define CQCHECK_KERNEL_TESTING_LITMUS_LITMUS_H_

#include <linux/types.h>

struct litmus {
  const char* setting;  // That selects it.
  void (*set_up)(void);
  bool (*exists)(void);
  void (*threads[8])(void);  // A null ends them.
};

extern const struct litmus litmus_tests[];
extern const int litmus_count;

#endif  // CQCHECK_KERNEL_TESTING_LITMUS_LITMUS_H_
