// Threads, kthreads and `current`.

#include <linux/err.h>
#include <linux/kthread.h>
#include <linux/sched.h>

#include "kernel/guest/primitives/stand_in.h"

struct thread {
  void (*function)(void*);
  void* argument;
  int result;
  bool is_kthread;
  bool is_unborn;  // A kthread that nobody has woken yet.
  bool stopping;
  bool ended;
};

static struct thread threads[CQ_MAX_THREADS + 1];
static int thread_count;
static bool stops_kthreads;
static bool kthreads_start_early;

// The processor's part of a task_struct is left out. It is large, and no driver
// uses it.
static struct task {
  char bytes[offsetof(struct task_struct, thread)];
} __aligned(64) tasks[CQ_MAX_THREADS + 1];

static struct task_struct* task_of(int thread) { return (void*)&tasks[thread]; }

static int number_of(const struct task_struct* task) {
  const unsigned long number = (const struct task*)task - tasks;
  if (number > CQ_MAX_THREADS) {
    cq_give_up("a task_struct is neither a kthread's nor `current`");
  }
  return number;
}

struct task_struct* cq_current(void) { return task_of(cq_self()); }

static bool is_born(void* thread) {
  return !((struct thread*)thread)->is_unborn;
}

static void run_daemon(struct thread* thread) {
  // A kthread that is stopped before it has run never calls its function.
  if (thread->stopping) {
    thread->result = -EINTR;
  } else if (thread->is_kthread) {
    thread->result = ((int (*)(void*))thread->function)(thread->argument);
  } else {
    thread->function(thread->argument);
  }
  thread->ended = true;
}

static void run_thread(struct thread* thread) {
  if (!is_born(thread)) {
    cq_await("is woken for the first time", is_born, thread);
  }
  CQ_TRAP(POINT, "starts", thread->function, 0, 0);
  run_daemon(thread);
}

static int new_thread(const char* name, void (*function)(void*), void* argument,
                      int kind) {
  const int number = thread_count;
  CQ_TRAP(THREAD, name,
          kind == CQ_THREAD_DAEMON || kind == CQ_THREAD_SPARE ? run_daemon
                                                              : run_thread,
          &threads[number], kind);
  threads[number] = (struct thread){function, argument};
  task_of(number)->pid = number + 1;
  task_of(number)->usage.refs.counter = 1;
  return thread_count++;
}

void cq_thread(const char* name, void (*function)(void*), void* argument) {
  new_thread(name, function, argument, CQ_THREAD_MUST_END);
}

void cq_daemon(const char* name, void (*function)(void*), void* argument) {
  new_thread(name, function, argument, CQ_THREAD_DAEMON);
}

void cq_start_kthreads_early(void) {
  kthreads_start_early = true;
  cq_leaves_out("Races with a kthread before it first waits");
}

// The name ends at its first '/'.
STAND_IN(struct task_struct*, kthread_create_on_node,
         (int (*function)(void*), void* argument, int node, const char* name,
          ...)) {
  const int number =
      new_thread(name, (void*)function, argument,
                 kthreads_start_early ? CQ_THREAD_EARLY : CQ_THREAD_KTHREAD);
  threads[number].is_kthread = threads[number].is_unborn = true;
  task_of(number)->flags = PF_KTHREAD;
  return task_of(number);
}

// Returns whether the thread was asleep in one of these states.
static bool wake_thread(int thread, unsigned states) {
  struct task_struct* task = task_of(thread);
  if ((task->__state & states) == 0) {
    return false;
  }
  task->__state = TASK_RUNNING;
  return true;
}

static bool start_or_wake(int thread) {
  if (threads[thread].is_unborn) {
    threads[thread].is_unborn = false;
    return true;
  }
  return wake_thread(thread, TASK_NORMAL);
}

STAND_IN(int, wake_up_process, (struct task_struct * task)) {
  cq_yield("wake_up_process");
  cq_touch(&task->__state);
  return start_or_wake(number_of(task));
}

STAND_IN(bool, kthread_should_stop, (void)) {
  if (stops_kthreads) {
    cq_yield_ordering("kthread_should_stop", 0);
  }
  return threads[cq_self()].stopping;
}

// The only signal is the one with which kthread_stop() ends a sleep.
static bool is_interrupted(unsigned state) {
  return (state & TASK_INTERRUPTIBLE) != 0 && threads[cq_self()].stopping;
}

static bool has_ended(void* thread) { return ((struct thread*)thread)->ended; }

static long thread_bit(void* thread) {
  return BIT((struct thread*)thread - threads);
}

STAND_IN(int, kthread_stop, (struct task_struct * task)) {
  cq_yield("kthread_stop");
  may_sleep();
  cq_touch(&task->__state);
  struct thread* thread = &threads[number_of(task)];
  if (thread->ended && task->usage.refs.counter == 1) {
    complain("a kthread is stopped that has ended, and so may have been freed");
  }
  thread->stopping = true;
  task_thread_info(task)->flags |= _TIF_NOTIFY_SIGNAL;
  start_or_wake(thread - threads);
  CQ_TRAP(WAIT, "kthread_stop", has_ended, thread, thread_bit);
  return thread->result;
}
