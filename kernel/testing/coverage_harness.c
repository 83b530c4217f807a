// Calls the driver of covered.c.txt, for coverage.bash.
//
// cqcheck-source: drivers/infiniband/covered.c
#include "kernel/guest/harness.h"

void run(void);
void set_up_default(void);
void in_first_search(void);
void in_second_search(void);
void if_chosen(void);
void racer(void* unused);

int yes = 1, no;
static int second, fails, sound;

void act(int what) {}

static void call(void* unused) {
  if (cq_maybe("chosen")) {
    if_chosen();
  }
  run();
  if (second) {
    in_second_search();
  } else {
    in_first_search();
  }
  cq_check(sound, !fails, "it was told to fail");
}

void cq_setup(void) {
  if (cq_bound("usual", "Sets up as usual", 0, 1, 1, 1)) {
    set_up_default();
  }
  second = cq_feature("second", "Takes the other way", 0, 0);
  fails = cq_bound("fails", "Breaks the property", 0, 1, 0, 0);
  sound = cq_property("sound", "Nothing fails.", "the driver runs");
  cq_thread("caller", call, NULL);
  cq_thread("one", racer, NULL);
  cq_thread("another", racer, NULL);
}
