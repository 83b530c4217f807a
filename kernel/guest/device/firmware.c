// Commands that take time and may fail, and the death of the device.

#include "kernel/guest/device.h"
#include "kernel/guest/primitives/stand_in.h"

static int command_failures_left;
static u8 failed_commands_of[CQ_MAX_THREADS + 1];
static bool teardown_may_fail, has_failed_command, is_dead;

int cq_failing_commands(int for_check, int for_fuzz) {
  command_failures_left =
      declare_bound("failed_commands", "Firmware commands that may fail", 100,
                    for_check, for_fuzz);
  cq_tag_after("after the device's death", is_dead);
  cq_tag_after("after a failed command", command_failures_left);
  teardown_may_fail = !cq_assumption(
      "teardown-succeeds", CQ_UNKNOWN,
      "While the device lives, a command that destroys something succeeds",
      "fail such a command, and go on using the object's memory",
      "None. A driver cannot cope with it, short of resetting the device.");
  return command_failures_left;
}

bool cq_commands_may_fail(void) { return command_failures_left > 0; }

void cq_kill_device(void) { is_dead = true; }
bool cq_device_is_dead(void) { return is_dead; }
bool cq_device_has_failed(void) { return is_dead || has_failed_command; }
int cq_own_failed_commands(void) { return failed_commands_of[cq_self()]; }

static int run_or_fail(int (*run)(void*), void* argument, bool may_fail) {
  enum { SUCCEEDS, IS_REFUSED, TIMES_OUT };
  static const char* const outcomes[] = {"succeeds", "refused", "times_out"};
  if (is_dead) {
    return -ENODEV;
  }
  const int outcome = may_fail && command_failures_left > 0 && !is_setting_up()
                          ? cq_choose("command", outcomes, ARRAY_SIZE(outcomes))
                          : SUCCEEDS;
  if (outcome == SUCCEEDS) {
    return run(argument);
  }
  --command_failures_left;
  ++failed_commands_of[cq_self()];
  has_failed_command = true;
  if (outcome == IS_REFUSED) {
    return -EIO;
  }
  run(argument);
  return -ETIMEDOUT;
}

static int run_in_time(int (*run)(void*), void* argument, bool may_fail) {
  give_way("the firmware runs a command");
  const int result = run_or_fail(run, argument, may_fail);
  give_way("has the firmware's reply");
  return result;
}

int cq_run_command(int (*run)(void*), void* argument) {
  return run_in_time(run, argument, /*may_fail=*/true);
}

int cq_run_teardown(int (*run)(void*), void* argument) {
  return run_in_time(run, argument, teardown_may_fail);
}
