// RCU. A grace period ends as soon as the readers that it began with have left,
// or at any later moment. contexts.c knows who is reading.

#include <linux/rcupdate.h>
#include <linux/version.h>

#include "kernel/guest/primitives/stand_in.h"

// Trees without preemption turn that off instead, to the same effect.
STAND_IN(void, __rcu_read_lock, (void)) { cq_add_preempt_count(1); }
STAND_IN(void, __rcu_read_unlock, (void)) { cq_add_preempt_count(-1); }

static long awaited_readers(void* unused) {
  long set = 0;
  for (int thread = 0; thread < thread_count; ++thread) {
    set |= rcu_readers[thread] & BIT(cq_self()) ? BIT(thread) : 0;
  }
  return set;
}

static bool have_readers_left(void* unused) {
  return awaited_readers(NULL) == 0;
}

// Readers are recorded only if this is linked.
noinline void cq_await_readers(void) {
  for (int thread = 0; thread < thread_count; ++thread) {
    if (rcu_readers[thread] != 0) {
      rcu_readers[thread] |= BIT(cq_self());
    }
  }
  if (!have_readers_left(NULL)) {
    CQ_TRAP(WAIT, "a grace period ends", have_readers_left, NULL,
            awaited_readers);
  }
}

STAND_IN(void, synchronize_rcu, (void)) {
  cq_yield("synchronize_rcu");
  may_sleep();
  cq_await_readers();
}
SAME_AS(synchronize_rcu_expedited, synchronize_rcu);
SAME_AS(synchronize_net, synchronize_rcu);

enum { MAX_CALLBACKS = 16 };

// Each thread has a list, as each CPU does in the kernel: oldest first, and
// then zeros. A callback stays there until it has returned.
static struct callback {
  void (*function)(void*);
  void* argument;
} callback_lists[CQ_MAX_THREADS + 1][MAX_CALLBACKS + 1];

static int count_callbacks(const struct callback* list) {
  int count = 0;
  while (list[count].function != NULL) {
    ++count;
  }
  return count;
}

static void run_callbacks(void* argument) {
  struct callback* list = argument;
  int count = count_callbacks(list);
  cq_await_readers();
  for (; count > 0; --count) {
    cq_yield("runs an RCU callback");
    cq_softirq(list[0].function, list[0].argument);
    for (struct callback* at = list; at->function != NULL; ++at) {
      at[0] = at[1];
    }
  }
}

// The set-up's callbacks are queued only at its end, when the workers exist.
static void schedule_callbacks(void) {
  cq_enqueue(callback_lists[cq_self()], run_callbacks, NULL, false);
}

// Set if the set-up leaves callbacks. A call by name would always link RCU.
static void (*schedule_first_callbacks)(void);

static void add_callback(void (*function)(void*), void* argument) {
  cq_yield("call_rcu");
  struct callback* list = callback_lists[cq_self()];
  const int count = count_callbacks(list);
  if (count == MAX_CALLBACKS) {
    cq_give_up("over 16 of a thread's RCU callbacks are pending at once");
  }
  list[count] = (struct callback){function, argument};
  if (is_setting_up()) {
    schedule_first_callbacks = schedule_callbacks;
  } else {
    schedule_callbacks();
  }
}

static void invoke(void* argument) {
  struct rcu_head* head = argument;
  cq_touch(head);
  const rcu_callback_t function = head->func;
  head->func = NULL;
  function(head);
}

STAND_IN(void, call_rcu, (struct rcu_head * head, rcu_callback_t function)) {
  cq_touch(head);
  head->func = function;
  add_callback(invoke, head);
}

static void free_late(void* object) { free_at_once(object, 0); }

// With no head to queue, the caller may have to wait.
static void free_after_readers(const char* head, void* object) {
  if (head == NULL) {
    may_sleep();
  } else {
    cq_touch(head);
  }
  add_callback(free_late, object);
}

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
// The function is the head's offset, or without a head the object.
STAND_IN(void, kvfree_call_rcu,
         (struct rcu_head * head, rcu_callback_t place)) {
  free_after_readers((char*)head,
                     head != NULL ? (char*)head - (long)place : (char*)place);
}
#else
#ifdef kfree_rcu_nolock
STAND_IN(void, kvfree_call_rcu, (struct kvfree_rcu_head * head, void* object))
#else
STAND_IN(void, kvfree_call_rcu, (struct rcu_head * head, void* object))
#endif
{
  free_after_readers((char*)head, object);
}
#endif

STAND_IN(void, rcu_barrier, (void)) {
  cq_yield("rcu_barrier");
  wait_for_runs("rcu_barrier", run_callbacks);
}
