// Runs the random programs that compare.py has put into the tree, each in a
// default search of its own.
//
// cqcheck-source: random_programs.c

#include "kernel/guest/harness.h"

#include "kernel/testing/random/program.h"

int expectation;

static int outcome;
static const struct program* program;
static enum { SHUT, OPEN, CANCELLED } gate;
static struct result {
  u32 seen;
  bool is_awaited;
} results[MOST_THREADS];

static void keep_gate(void* unused) {
  bool opens = true;
  for (int i = 0; opens && i < 3; ++i) {
    cq_yield("draws");
    opens = cq_choose("lot", NULL, 16) == 0;
  }
  gate = opens ? OPEN : CANCELLED;
}

static bool is_drawn(void* unused) { return gate != SHUT; }

static void report(const u32* seen, int count) {
  char clause[(MOST_THREADS + 1) * 5];
  char* end = clause;
  for (int i = 0; i < count; ++i) {
    for (int shift = 12; shift >= 0; shift -= 4) {
      *end++ = "0123456789abcdef"[seen[i] % 65521 >> shift & 15];
    }
    *end++ = i + 1 < count ? '-' : '\0';
  }
  cq_check(outcome, false, clause);
}

static void run(void* index) {
  if (program->is_rare) {
    cq_await("waits at the gate", is_drawn, NULL);
    if (gate == CANCELLED) {
      return;
    }
  }
  const u32 seen = program->threads[(long)index]();
  if (program->epilogue != NULL) {
    // Otherwise this store would make a race of the thread's last access.
    cq_yield("ends");
    results[(long)index] = (struct result){seen};
    // The others may never end.
    if (seen != 0) {
      report((u32[]){(long)index, seen}, 2);
    }
  }
}

static void run_daemon(void* index) {
  cq_yield("starts");
  run(index);
}

static bool have_ended(void* unused) {
  return !results[0].is_awaited && !results[1].is_awaited &&
         !results[2].is_awaited;
}

static void report_outcome(void* unused) {
  cq_await("waits for the others", have_ended, NULL);
  const u32 last = program->epilogue();
  cq_yield("reports");
  report((u32[]){results[0].seen, results[1].seen, results[2].seen, last},
         MOST_THREADS + 1);
}

void cq_setup(void) {
  const int first = programs[0]->number;
  program = programs[cq_bound("program", "Which to run", first,
                              first + program_count - 1, first, first) -
                     first];
  for (int i = 1; i < program_count; ++i) {
    cq_default_search(programs[i]->setting);
  }
  expectation = cq_property("expectation", "No check fails.", "one is made");
  outcome = cq_property("outcome", "No run ends.", "a run ends");
  for (long i = 0; i < MOST_THREADS && program->threads[i] != NULL; ++i) {
    const long later = i + program->daemons;
    if (later >= MOST_THREADS || program->threads[later] == NULL) {
      cq_daemon("daemon", run_daemon, (void*)i);
    } else {
      results[i].is_awaited = program->epilogue != NULL;
      cq_thread("thread", run, (void*)i);
    }
  }
  for (int i = 0; i < ARRAY_SIZE(program->works); ++i) {
    if (program->works[i] != NULL) {
      cq_worker("worker");
    }
  }
  if (program->is_rare) {
    cq_daemon("gate", keep_gate, NULL);
  }
  if (program->epilogue != NULL) {
    cq_daemon("reporter", report_outcome, NULL);
  }
  cq_failing_allocations(0, 0);
  make_world(program);
}
