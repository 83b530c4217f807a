// The pollers for CQs that the core does not poll.
//
// With poller=own, the CQ's handler wakes a thread, which empties and arms the
// CQ in either order, and sleeps. Once no thread can run and no timer is
// pending, it polls once more. A completion that comes of that breaks
// no-lost-wakeup.

static bool is_polling, is_poller_paused;

static bool may_poll(void* unused) { return !is_poller_paused; }
static bool is_between_polls(void* unused) { return !is_polling; }

static void pause_poller(void) {
  is_poller_paused = true;
  cq_await("stops the poller", is_between_polls, NULL);
}

static bool has_poller(void) {
  return set.poller == DIRECT || set.poller == OWN;
}

#define for_each_cq(side) \
  for (enum cq_side side = CQ_SEND; side <= !set.shared_cq; ++side)

#define for_each_queue_on(cq, stream, side)                            \
  for (enum cq_side side = CQ_SEND; side <= CQ_RECV; ++side)           \
    for (int stream = 0; stream < max(set.qps, set.posters); ++stream) \
      if (cqs[side] == (cq))

// Read this before a poll, and give it to end_poll().
static int life_at_poll(void) { return set.resets > 0 ? pairs[0].life : 0; }

// Returns whether the CQ may hold more. A short poll has emptied it.
static bool end_poll(struct ib_cq* cq, int life, int budget, int completions) {
  if (completions >= budget) {
    report(POLL_RETURNED, 0, 0, budget, completions);
    return true;
  }
  if (life != 0 && life == pairs[0].life) {
    for_each_queue_on(cq, stream, side) {
      if (pair_of(stream) == &pairs[0]) {
        report(EMPTIED, stream, side, 0, 0);
      }
    }
  }
  return false;
}

// ---- The consumer's own poller. ----

static bool has_event[2], is_in_handler[2];
// The poller has made its last poll, after everything else had come to rest.
static bool has_looked;

static u8 may_wake(void* unused) {
  if (is_poller_paused) {
    return false;
  }
  if (has_event[CQ_SEND] || has_event[CQ_RECV]) {
    return true;
  }
  return has_looked ? false : CQ_IF_ALL_WAIT;
}

// Returns whether there was any completion.
static bool empty_cq(struct ib_cq* cq) {
  enum { BUDGET = 2 };
  bool has_found = false;
  for (bool has_more = true; has_more;) {
    // There is room for a driver that overruns the budget.
    struct ib_wc wcs[2 * BUDGET] = {};
    cq_yield("polls");
    const int life = life_at_poll();
    const int count = ib_poll_cq(cq, BUDGET, wcs);
    for (int i = 0; i < min_t(int, count, ARRAY_SIZE(wcs)); ++i) {
      if (has_looked) {
        has_looked = false;
        report(SLEPT_FOR_EVER, 0, 0, wcs[i].status == IB_WC_WR_FLUSH_ERR, 0);
      }
      has_found = true;
      cq_touch(wcs[i].wr_cqe);
      wcs[i].wr_cqe->done(cq, &wcs[i]);
    }
    has_more = end_poll(cq, life, BUDGET, count);
  }
  return has_found;
}

static int arm(struct ib_cq* cq, enum ib_cq_notify_flags flags) {
  cq_yield("arms");
  return ib_req_notify_cq(cq, IB_CQ_NEXT_COMP | flags);
}

// Both ways leave the CQ armed, and with no completion from before that.
static void serve(struct ib_cq* cq) {
  if (cq_either("asks_for_missed")) {
    do {
      empty_cq(cq);
    } while (arm(cq, IB_CQ_REPORT_MISSED_EVENTS) > 0);
  } else {
    arm(cq, 0);
    empty_cq(cq);
  }
}

static void answer_event(enum cq_side woken) {
  has_event[woken] = false;
  for_each_queue_on(cqs[woken], stream, side) {
    report(WOKEN, stream, side, 0, 0);
  }
  serve(cqs[woken]);
}

// This tells a lost wake-up from a completion that is never made.
static void look_while_asleep(void) {
  static const char* const reasons[] = {"nothing"};
  cq_choose("woken_by", reasons, 1);
  has_looked = true;
  for_each_cq(side) {
    if (empty_cq(cqs[side])) {
      serve(cqs[side]);
    }
  }
}

// May wake the poller after a RESET, so that a poll shows which completions the
// RESET has left behind.
static void prompt_poller(void) {
  if (set.poller == OWN && cq_maybe("wakes_poller")) {
    for_each_cq(side) { has_event[side] = true; }
  }
}
