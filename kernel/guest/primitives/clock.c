// jiffies, and conversions of time.
//
// The clock moves only when a timer fires or a sleep ends. If it moved for
// ever, no search of a loop would end. So only its first 4 steps are exact.
// Each later one multiplies the time that has passed by at least 64, as any
// timer may be late, which gets a loop past its deadline. At LAST_JIFFY it
// stands still. A sleep leaves a long step to the thread `jiffies`, which may
// take it later, so that an early loop cannot use them all up.

#include <linux/jiffies.h>
#include <linux/ktime.h>
#include <linux/timer.h>

#include "kernel/guest/primitives/stand_in.h"

enum { EXACT_STEPS = 4, LATENESS = 64 };
// In nanoseconds, this still fits in a ktime_t.
#define LAST_JIFFY BIT(32)

// A harness that defines jiffies keeps the clock to itself.
unsigned long cq_jiffies asm("jiffies") = INITIAL_JIFFIES;
CQ_ALIAS(cq_own_jiffies, jiffies);
CQ_ALIAS(jiffies_64, jiffies);

// These are null if nothing reads the clock.
static const unsigned long* clock_to_read;
static unsigned long* clock_to_move;
static u8 exact_steps_taken;
static long delay_owed;

static void start_clock(void) {
  clock_to_read = linked("jiffies");
  clock_to_move = linked("cq_own_jiffies");
  if (clock_to_move != NULL) {
    cq_caveat(
        "jiffies stands still after about 8 steps, so no later deadline "
        "passes.");
  }
}

static long jiffies_until(unsigned long time) {
  return time - (clock_to_read != NULL ? *clock_to_read : INITIAL_JIFFIES);
}

static void move_clock(long delay) {
  if (clock_to_move == NULL || delay <= 0 || is_setting_up()) {
    return;
  }
  const unsigned long now = *clock_to_move - INITIAL_JIFFIES;
  unsigned long then = now + delay;
  if (exact_steps_taken < EXACT_STEPS) {
    ++exact_steps_taken;
  } else {
    then = max(then, now * LATENESS);
  }
  *clock_to_move = INITIAL_JIFFIES + min(then, LAST_JIFFY);
}

static void move_clock_soon(long delay) {
  if (exact_steps_taken < EXACT_STEPS) {
    move_clock(delay);
  } else if (*clock_to_move - INITIAL_JIFFIES < LAST_JIFFY) {
    delay_owed = max(delay_owed, delay);
  }
}

static bool is_time_owed(void* unused) { return delay_owed != 0; }

static void clock_thread(void* unused) {
  for (;;) {
    cq_await("moves jiffies", is_time_owed, NULL);
    move_clock(delay_owed);
    delay_owed = 0;
  }
}

static void start_clock_thread(void) {
  if (clock_to_move != NULL) {
    cq_daemon("jiffies", clock_thread, NULL);
  }
}

STAND_IN(ktime_t, ktime_get, (void)) {
  cq_yield_ordering("ktime_get", 0);
  return (cq_jiffies - INITIAL_JIFFIES + 1) * (NSEC_PER_SEC / HZ);
}

STAND_IN(unsigned long, __msecs_to_jiffies, (unsigned milliseconds)) {
  return (int)milliseconds < 0 ? MAX_JIFFY_OFFSET
                               : _msecs_to_jiffies(milliseconds);
}

STAND_IN(unsigned long, __usecs_to_jiffies, (unsigned microseconds)) {
  return DIV_ROUND_UP((u64)microseconds, USEC_PER_SEC / HZ);
}

STAND_IN(unsigned long, nsecs_to_jiffies, (u64 nanoseconds)) {
  return nanoseconds / (NSEC_PER_SEC / HZ);
}

STAND_IN(unsigned, jiffies_to_msecs, (unsigned long ticks)) {
  return ticks * (MSEC_PER_SEC / HZ);
}

STAND_IN(unsigned, jiffies_to_usecs, (unsigned long ticks)) {
  return ticks * (USEC_PER_SEC / HZ);
}

// Rounding only saves power.
STAND_IN(unsigned long, round_jiffies, (unsigned long time)) { return time; }
SAME_AS(round_jiffies_up, round_jiffies);
SAME_AS(round_jiffies_relative, round_jiffies);
SAME_AS(round_jiffies_up_relative, round_jiffies);
