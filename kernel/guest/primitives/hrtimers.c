// hrtimers. An active one borrows an ordinary timer, so its deadline is rounded
// up to a jiffy, as in a kernel without high resolution. Its handler is a
// hardirq, unless its mode is a soft one.

#include <linux/hrtimer.h>
#include <linux/version.h>

#include "kernel/guest/primitives/stand_in.h"

#if __has_include(<linux/hrtimer_bases.h>)
#include <linux/hrtimer_bases.h>
#endif

#ifdef HRTIMER_STATE_ENQUEUED
#define QUEUED state
#else
#define QUEUED is_queued
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 18, 0)
#define NEW_BASE {.get_time = cq_defined_ktime_get}
#else
#define NEW_BASE \
  {              \
  }
STAND_IN(ktime_t, hrtimer_cb_get_time, (const struct hrtimer* timer)) {
  return cq_defined_ktime_get();
}
#endif

enum { JIFFY_NS = NSEC_PER_SEC / HZ };

static struct hrtimer_slot {
  struct hrtimer_clock_base base;  // It says whether its owner is running.
  struct timer_list timer;
  struct hrtimer* owner;
} hrtimer_slots[8];

static const struct hrtimer_clock_base idle_base = NEW_BASE;

static struct hrtimer_slot* slot_of(const struct hrtimer* owner) {
  for (int i = 0; i < ARRAY_SIZE(hrtimer_slots); ++i) {
    if (hrtimer_slots[i].owner == owner) {
      return &hrtimer_slots[i];
    }
  }
  return NULL;
}

static void arm_slot(struct hrtimer_slot* slot) {
  const ktime_t time =
      clamp_t(ktime_t, slot->owner->node.expires, 1, LAST_JIFFY * JIFFY_NS);
  slot->owner->QUEUED = true;
  set_timer(&slot->timer, INITIAL_JIFFIES + (time - 1) / JIFFY_NS);
}

static void call_hrtimer(void* argument) {
  struct hrtimer_slot* slot = argument;
  struct hrtimer* timer = slot->owner;
  CQ_TRAP(WORK, timer->function, 0, 0, 0);
  const bool restarts = timer->function(timer) != HRTIMER_NORESTART;
  cq_yield("ends its hrtimer");
  if (restarts) {
    cq_touch(timer);
    if (!timer->QUEUED) {
      arm_slot(slot);
    }
  }
}

// A handler that does not restart its timer may free it.
static void run_hrtimer(struct timer_list* borrowed) {
  struct hrtimer_slot* slot =
      container_of(borrowed, struct hrtimer_slot, timer);
  struct hrtimer* timer = slot->base.running = slot->owner;
  cq_touch(timer);
  if (!timer->QUEUED) {
    complain("an hrtimer is overwritten while it is pending");
  }
  timer->QUEUED = false;
  if (timer->is_soft) {
    call_hrtimer(slot);
  } else {
    change_context(-SOFTIRQ_OFFSET, true);
    cq_hardirq(call_hrtimer, slot);
    change_context(SOFTIRQ_OFFSET, false);
  }
  slot->base.running = NULL;
  if (!timer_pending(borrowed)) {
    slot->owner = NULL;
  }
}

static void set_up_hrtimer(struct hrtimer* timer, enum hrtimer_mode mode) {
  cq_touch(timer);
  memset(timer, 0, sizeof(*timer));
  timer->is_soft = (mode & HRTIMER_MODE_SOFT) != 0;
  timer->base = (void*)&idle_base;
}

STAND_IN(void, hrtimer_init,
         (struct hrtimer * timer, clockid_t clock, enum hrtimer_mode mode)) {
  set_up_hrtimer(timer, mode);
}

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
STAND_IN(void, hrtimer_setup,
         (struct hrtimer * timer,
          enum hrtimer_restart (*function)(struct hrtimer*), clockid_t clock,
          enum hrtimer_mode mode)) {
  set_up_hrtimer(timer, mode);
  timer->function = function;
}
#endif

// Faults unless the timer is initialised, since its base is null until then.
static void reach_hrtimer(struct hrtimer* timer) {
  cq_touch(timer);
  cq_touch((char*)timer->base);
}

STAND_IN(void, hrtimer_start_range_ns,
         (struct hrtimer * timer, ktime_t time, u64 slack,
          const enum hrtimer_mode mode)) {
  cq_barrier(CQ_ORDERS_STORES);
  const ktime_t now = cq_defined_ktime_get();
  cq_barrier(CQ_ORDERS_LOADS);
  reach_hrtimer(timer);
  if (!(mode & HRTIMER_MODE_SOFT) != !timer->is_soft) {
    complain("an hrtimer is started in another context than it was set up for");
  }
  struct hrtimer_slot* slot = slot_of(timer) ?: slot_of(NULL);
  if (slot == NULL) {
    cq_give_up("over 8 hrtimers are active at once");
  }
  if (slot->owner == NULL) {
    memcpy(&slot->base, &idle_base, sizeof(idle_base));
    slot->timer.function = run_hrtimer;
    slot->owner = timer;
  }
  timer->base = &slot->base;
  timer->node.expires = timer->_softexpires =
      mode & HRTIMER_MODE_REL ? now + min(time, KTIME_MAX - now) : time;
  arm_slot(slot);
}

STAND_IN(u64, hrtimer_forward,
         (struct hrtimer * timer, ktime_t now, ktime_t interval)) {
  cq_touch(timer);
  if (now < timer->node.expires) {
    return 0;
  }
  if (timer->QUEUED) {
    complain("an hrtimer is forwarded while it is pending");
    return 0;
  }
  interval = max_t(ktime_t, interval, JIFFY_NS);
  const u64 overruns = (now - timer->node.expires) / interval + 1;
  timer->node.expires = timer->_softexpires += overruns * interval;
  return overruns;
}

STAND_IN(bool, hrtimer_active, (const struct hrtimer* timer)) {
  cq_yield("hrtimer_active");
  cq_touch(timer);
  return slot_of(timer) != NULL;
}

static long hrtimer_runner(void* timer) {
  struct hrtimer_slot* slot = slot_of(timer);
  return slot != NULL && slot->base.running != NULL
             ? threads_running(&slot->timer)
             : 0;
}

static bool is_hrtimer_stopped(void* timer) {
  return hrtimer_runner(timer) == 0;
}

static int cancel_stopped(struct hrtimer* timer) {
  struct hrtimer_slot* slot = slot_of(timer);
  if (slot == NULL) {
    return 0;
  }
  disarm(&slot->timer);
  timer->QUEUED = false;
  slot->owner = NULL;
  return 1;
}

STAND_IN(int, hrtimer_try_to_cancel, (struct hrtimer * timer)) {
  cq_yield("hrtimer_try_to_cancel");
  reach_hrtimer(timer);
  return is_hrtimer_stopped(timer) ? cancel_stopped(timer) : -1;
}

STAND_IN(int, hrtimer_cancel, (struct hrtimer * timer)) {
  CQ_TRAP(WAIT, "hrtimer_cancel", is_hrtimer_stopped, timer, hrtimer_runner);
  reach_hrtimer(timer);
  return cancel_stopped(timer);
}
