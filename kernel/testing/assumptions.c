// A device that answers one command, under three assumptions. The set-up makes
// another thread and another property when one of them is dropped.

#include "kernel/guest/harness.h"

static bool ordered, answers_once;
static int is_fresh, is_single, is_awaited;
static int answer, flags;

static void device(void* unused) {
  const bool flag_first = !ordered && cq_maybe("flag_first");
  flags += flag_first;
  cq_yield("writes its answer");
  answer = 1;
  flags += !flag_first;
}

static bool is_flagged(void* unused) { return flags > 0; }

static void echo(void* unused) {
  cq_await("hears the answer", is_flagged, NULL);
  cq_check(is_awaited, true, "nobody hears it");
  ++flags;
}

static void driver(void* is_buggy) {
  cq_await("waits for the flag", is_flagged, NULL);
  cq_check(is_fresh, answer == 1, "the answer is stale");
  cq_check(is_single, flags == 1, "there are two answers");
  cq_check(is_single, is_buggy == NULL, "the driver counts one twice");
}

void cq_setup(void) {
  const bool buggy = cq_parameter("bug", "Break the driver", NULL, 0, 1, 0, 0);
  const int misuse = cq_parameter("misuse", "Break a rule", NULL, 0, 3, 0, 0);
  cq_also_fuzz("bug=1");
  if (buggy) {
    cq_tag_after("after an answer", answer);
    cq_tag_causes("with a bug");
  }
  ordered = cq_assumption("ordered", CQ_STATED, "The flag is written last.",
                          "It may come first.", "The data sheet says so.");
  answers_once =
      cq_assumption("answers-once", CQ_INFERRED, "A command has one answer.",
                    "It may have two.", "The driver keeps no count.");
  if (misuse != 1) {
    cq_assumption(misuse == 2 ? "ordered" : "idle",
                  misuse == 3 ? 3 : CQ_UNKNOWN, "Nothing needs this.",
                  "Nothing changes.", "There is none.");
  }
  if (!answers_once) {
    is_awaited = cq_property("awaited", "An echo follows.", "there is one");
    cq_daemon("echo", echo, NULL);
  }
  is_fresh = cq_property("fresh", "The answer is new.", "it is read");
  is_single = cq_property("single", "There is one answer.", "it is read");
  cq_thread("driver", driver, buggy ? &flags : NULL);
  cq_thread("device", device, NULL);
}
