// The scenarios that toy_driver.c offers to toy_harness.c.

#ifndef CQCHECK_KERNEL_TESTING_TOY_DRIVER_H_
#define CQCHECK_KERNEL_TESTING_TOY_DRIVER_H_

// Two functions to run side by side. If all is well, they add 2 to the total.
struct toy_scenario {
  const char* name;
  void (*first)(void);
  void (*second)(void);
  int (*kthread)(void*);  // Optional.
};

// The last has no name.
extern const struct toy_scenario toy_scenarios[];

void toy_probe(const struct toy_scenario* scenario);
int toy_total(void);

#endif  // CQCHECK_KERNEL_TESTING_TOY_DRIVER_H_
