// The generic consumer: it makes any verbs calls within its settings, and tells
// the contract all that it sees. Here are its threads and its handlers, which
// are all that a trace shows of it. Its parts are one unit, since the kernel's
// headers take seconds to read.

#include "kernel/guest/consumer.h"

#include <linux/ctype.h>
#include <linux/sizes.h>

#include "kernel/guest/device.h"
#include "model/verbs/length_series.h"

// clang-format off
#include "kernel/guest/consumer/settings.c"
#include "kernel/guest/consumer/fuzzing.c"
#include "kernel/guest/consumer/requests.c"
#include "kernel/guest/consumer/slots.c"
#include "kernel/guest/consumer/device.c"
#include "kernel/guest/consumer/outcomes.c"
#include "kernel/guest/consumer/choices.c"
#include "kernel/guest/consumer/work_requests.c"
#include "kernel/guest/consumer/polling.c"
#include "kernel/guest/consumer/objects.c"
#include "kernel/guest/consumer/qp_states.c"
// clang-format on

// ---- What the driver and the core call. ----

static void post_from_handler(void);

// A poll whose index has passed the ring's end gives billions of completions,
// each in a new state. No real consumer would survive that, so a few are a
// crash.
static __always_inline void count_stray_completion(void) {
  static int count;
  if (++count == 4) {
    CQ_TRAP(CRASH, "requests that are not outstanding keep completing", 0, 0,
            0);
  }
}

static void handle_completion(struct ib_cq* cq, struct ib_wc* wc) {
  struct request* request = find_request(wc->wr_cqe);
  if (request == NULL || request->stage == COMPLETED) {
    count_stray_completion();
  }
  if (request == NULL) {
    // The driver has made up a wr_id, from one of ours.
    report(POLLED, 0, CQ_SEND, CQ_NO_REQUEST, SUCCEEDED);
    return;
  }
  judge_completion(request, cq, wc);
  if (set.frees) {
    free_handled(request);
  }
  if (set.handler_posts && cq == cqs[CQ_SEND]) {
    post_from_handler();
  }
}

static void handle_event(struct ib_event* event, void* pair) {
  judge_event(event, pair);
}

static int (*driver_modify_qp)(struct ib_qp*, struct ib_qp_attr*, int,
                               struct ib_udata*);

static void report_modify(struct queue_pair* pair, enum target target) {
  allow_refusals(pair);
  for_each_stream(stream, pair) { report(MODIFY_CALLED, stream, 0, target, 0); }
}

static void report_modified(struct queue_pair* pair, enum target target,
                            bool succeeded) {
  for_each_stream(stream, pair) {
    report(MODIFY_RETURNED, stream, 0, target, succeeded);
  }
  if (succeeded && target == TO_ERR) {
    pair->is_in_error = harness.reports != CQ_NO_REPORTS;
    infer_error_state(pair);
    report_state(pair, /*is_error=*/true);
  } else if (succeeded && target == TO_RESET) {
    end_life(pair);
    // Hardware's event may be on its way still.
    pair->has_fault &= harness.reports == CQ_HARDWARE_DEVICE;
    pair->is_in_error = pair->has_sq_ended = false;
    pair->may_have_marker[CQ_SEND] = pair->may_have_marker[CQ_RECV] = false;
  } else if (succeeded) {
    pair->may_refuse = false;
  }
}

// For each thread, whether the device has failed a modify since its drain
// began.
static bool was_refused_by_firmware[CQ_MAX_THREADS + 1];

// Wraps the driver's modify_qp, since a drain moves the QP to ERR from within
// the core, where the consumer could not see it.
static int modify_qp(struct ib_qp* qp, struct ib_qp_attr* attr, int mask,
                     struct ib_udata* udata) {
  struct queue_pair* pair = find_pair(qp);
  if (pair == NULL || !(mask & IB_QP_STATE) ||
      (attr->qp_state != IB_QPS_ERR && attr->qp_state != IB_QPS_RESET)) {
    return driver_modify_qp(qp, attr, mask, udata);
  }
  const enum target target = attr->qp_state == IB_QPS_ERR ? TO_ERR : TO_RESET;
  report_modify(pair, target);
  const int error = driver_modify_qp(qp, attr, mask, udata);
  report_modified(pair, target, error == 0);
  // The command may have failed in a thread of the driver's, or long before.
  if (error != 0 && error != -ENOMEM && cq_device_has_failed()) {
    was_refused_by_firmware[cq_self()] = true;
  }
  return error;
}

// ---- The pollers that the core does not provide. ----

static noinline bool poll_directly(struct ib_cq* cq) {
  const int budget = 1;
  const int life = life_at_poll();
  return end_poll(cq, life, budget, ib_process_cq_direct(cq, budget));
}

static void poller(void* unused) {
  for (;;) {
    cq_await("polls", may_poll, NULL);
    is_polling = true;
    bool has_found = poll_directly(cqs[CQ_SEND]);
    has_found |= !set.shared_cq && poll_directly(cqs[CQ_RECV]);
    is_polling = false;
    if (!has_found) {
      cq_idle();
    }
  }
}

static void handle_cq_event(struct ib_cq* cq, void* context) {
  const enum cq_side side = (long)context;
  cq_check(one_handler_at_a_time, !is_in_handler[side],
           "the handler is called while it is running");
  has_event[side] = is_in_handler[side] = true;
  cq_yield("has woken the poller");
  is_in_handler[side] = false;
}

static void own_poller(void* unused) {
  for (;;) {
    CQ_TRAP(WAIT, "sleeps", may_wake, NULL, 0);
    is_polling = true;
    if (has_event[CQ_SEND] || has_event[CQ_RECV]) {
      answer_event(has_event[CQ_SEND] ? CQ_SEND : CQ_RECV);
    } else {
      look_while_asleep();
    }
    is_polling = false;
  }
}

// ---- Posting. ----

static noinline void post_receive(struct poster* poster) {
  struct request* list[MAX_LIST] = {};
  struct recv_wr wrs[MAX_LIST] = {};
  const struct ib_recv_wr* bad_wr = NULL;
  const int count = build_list(poster, POST_RECV, list);
  for (int i = 0; i < count; ++i) {
    write_receive(list[i], &wrs[i]);
    wrs[i].wr.next = i + 1 < count ? &wrs[i + 1].wr : NULL;
  }
  const int error = uses_srq(poster->stream, CQ_RECV)
                        ? ib_post_srq_recv(srq, &wrs[0].wr, &bad_wr)
                        : ib_post_recv(list[0]->facts.qp, &wrs[0].wr, &bad_wr);
  end_post(list, count, place_in(wrs, bad_wr), error);
  if (harness.after_receives != NULL && set.posters <= set.qps) {
    harness.after_receives(list[0]->facts.qp, count_unfetched(list[count - 1]));
  }
}

static void await_room(struct queue_pair* pair) {
  if (set.depth != 0) {
    cq_await("has room to send", has_room_to_send, pair);
  }
}

static noinline void post_send(struct poster* poster, enum call call) {
  struct request* list[MAX_LIST] = {};
  struct send_wr wrs[MAX_LIST] = {};
  const struct ib_send_wr* bad_wr = NULL;
  await_room(pair_of(poster->stream));
  const int count = build_list(poster, call, list);
  for (int i = 0; i < count; ++i) {
    wrs[i].wr.next = i + 1 < count ? &wrs[i + 1].wr : NULL;
    write_send(list[i], &wrs[i]);
  }
  const int error = ib_post_send(list[0]->facts.qp, &wrs[0].wr, &bad_wr);
  end_post(list, count, place_in(wrs, bad_wr), error);
}

// ---- The other calls. Each is on the first QP that is left. ----

static void disconnect(struct queue_pair* pair) {
  if (harness.disconnect != NULL) {
    harness.disconnect(pair->qp);
  }
}

// Returns whether the QP is connected again.
static noinline bool reset(void) {
  disconnect(&pairs[0]);
  if (!judge_modify(modify_to(IB_QPS_RESET), false,
                    "a modify to RESET is refused")) {
    return false;
  }
  prompt_poller();
  if (is_able(CQ_QUERIES)) {
    cq_yield("has reset the QP");
    if (query_state(IB_QPS_RESET) != IB_QPS_RESET) {
      return false;
    }
  }
  report_modify(&pairs[0], TO_RTS);
  pairs[0].is_unconnected = false;
  harness.connect(pairs[0].qp);
  report_modified(&pairs[0], TO_RTS, !pairs[0].is_unconnected);
  return !pairs[0].is_unconnected;
}

#define report_drain(event, side, is_excused) \
  for_each_stream(stream, &pairs[0])          \
      report(DRAIN_##event, stream, side, is_excused, 0)

// Returns how many of this thread's commands have failed so far.
static int begin_drain(enum cq_side side) {
  pairs[0].may_have_marker[side] = is_able(ON_NIC);
  was_refused_by_firmware[cq_self()] = false;
  report_drain(CALLED, side, 0);
  return cq_own_failed_commands();
}

// A drain may return early if a live device fails the drain's own command.
static bool may_give_up(int earlier_failures) {
  return (was_refused_by_firmware[cq_self()] ||
          cq_own_failed_commands() != earlier_failures) &&
         !cq_device_is_dead();
}

static noinline void drain(void) {
  await_room(&pairs[0]);
  // The drain polls such a CQ itself.
  if (set.poller == DIRECT) {
    pause_poller();
  }
  // A driver's own drain may ask for ERR where the consumer cannot see it.
  if (harness.device->ops.drain_sq != NULL ||
      harness.device->ops.drain_rq != NULL) {
    report_modify(&pairs[0], TO_ERR);
    report_modified(&pairs[0], TO_ERR, /*succeeded=*/false);
  }
  int failures = begin_drain(CQ_SEND);
  if (set.srq) {
    ib_drain_qp(pairs[0].qp);
  } else {
    ib_drain_sq(pairs[0].qp);
  }
  report_drain(RETURNED, CQ_SEND, may_give_up(failures));
  if (set.receives) {
    // This covers all that the QP has taken from an SRQ by now.
    if (set.srq) {
      report_drain(CALLED, CQ_RECV, 0);
    } else {
      failures = begin_drain(CQ_RECV);
      ib_drain_rq(pairs[0].qp);
    }
    report_drain(RETURNED, CQ_RECV, may_give_up(failures));
  }
  if (set.poller == DIRECT) {
    is_poller_paused = false;
  }
}

// Returns whether that was the last QP, or failed.
static noinline bool destroy(void) {
  struct queue_pair* pair = &pairs[pairs[0].is_destroyed];
  for_each_stream(stream, pair) { report(DESTROY_CALLED, stream, 0, 0, 0); }
  // Like ERR, it may flush what is left.
  for_each_stream(stream, pair) { report(FAULTED, stream, 0, 0, 0); }
  disconnect(pair);
  const bool is_gone =
      has_succeeded("ib_destroy_qp()", ib_destroy_qp(pair->qp));
  for_each_stream(stream, pair) { report(DESTROY_RETURNED, stream, 0, 0, 0); }
  end_life(pair);
  pair->is_destroyed = true;
  if (!is_gone || pair != &pairs[set.qps - 1]) {
    return !is_gone;
  }
  if (has_poller()) {
    pause_poller();
  }
  free_objects();
  return true;
}

static noinline void enter_sqd(struct poster* poster) {
  poster->has_been_in_sqd = true;
  poster->is_in_sqd =
      judge_modify(modify_to(IB_QPS_SQD), true, "a modify to SQD is refused");
  report(ENTERED_SQD, 0, 0, 0, 0);
}

static noinline void leave_sqd(struct poster* poster) {
  poster->is_in_sqd = false;
  await_sq_drained();
  judge_modify(modify_to(IB_QPS_RTS), true,
               "a modify from SQD to RTS is refused");
}

// ---- The threads. ----

static bool is_second_done;

static struct poster handler_poster;
static bool is_handler_posting;

static bool has_second_ended(void* unused) {
  return set.handler_posts ? !is_handler_posting : is_second_done;
}

// Returns whether the thread goes on.
static noinline bool make_call(struct poster* poster, enum call call) {
  if (call >= RESET && call <= DESTROY && set.posters == 2) {
    cq_await("waits for the other poster", has_second_ended, NULL);
    if (set.handler_posts) {
      handler_poster.is_closing = true;
    }
  }
  switch (call) {
    case POST_RECV:
      post_receive(poster);
      return true;
    case MODIFY_TO_ERR:
      poster->has_modified = true;
      if (judge_modify(modify_to(IB_QPS_ERR), false,
                       "a modify to ERR is refused")) {
        poster->is_in_sqd = false;
      }
      return true;
    case RESET:
      ++poster->resets;
      poster->has_modified = false;
      poster->is_closing = !reset();
      return true;
    case DRAIN:
      poster->is_closing = true;
      drain();
      return set.destroy || poster->resets < set.resets ||
             poster->queries < set.queries;
    case DESTROY:
      poster->is_closing = true;
      return !destroy();
    case STOP:
      return false;
    case QUERY:
      ++poster->queries;
      query_state(poster->is_in_sqd ? IB_QPS_SQD : IB_QPS_RTS);
      return true;
    case MODIFY_TO_SQD:
      enter_sqd(poster);
      return true;
    case MODIFY_TO_RTS:
      leave_sqd(poster);
      return true;
    case MODIFY_ATTRIBUTES:
      poster->has_set_attributes = true;
      modify_attributes(poster->is_in_sqd);
      return true;
    case MAKE_SPARES:
      poster->has_made_spares = true;
      make_and_destroy_spares();
      return true;
    default:
      post_send(poster, call);
      return true;
  }
}

static void post_from_handler(void) {
  cq_yield("may post from its handler");
  if (!is_handler_posting) {
    is_handler_posting = true;
    make_call(&handler_poster, next_call(&handler_poster, /*is_first=*/false));
    is_handler_posting = false;
  }
}

static struct poster new_poster(bool is_second) {
  const int first_share = set.wrs - set.wrs / 2 * (set.posters - 1);
  return (struct poster){.next = is_second ? first_share : 0,
                         .end = is_second ? set.wrs : first_share,
                         .stream = is_second};
}

static void consumer(void* is_second) {
  struct poster poster = new_poster(is_second != NULL);
  for (;;) {
    if (set.qps > set.posters) {
      poster.stream = poster.next < poster.end && !poster.is_closing &&
                      cq_either("second_qp");
    }
    if (!make_call(&poster, next_call(&poster, !is_second))) {
      break;
    }
    cq_yield("is between calls");
  }
  if (is_second) {
    is_second_done = true;
  }
}

void cq_start_consumer_with(const struct cq_consumer* given) {
  harness = *given;
  harness.lacks &= CQ_ALL_ABILITIES;
  harness.lacks |= harness.after_receives == NULL ? ON_NIC : 0;
  harness.mtu = given->mtu ?: 256;
  if (!is_power_of_2(harness.mtu) || harness.mtu < 2 || harness.mtu > 4096) {
    cq_give_up("the consumer's mtu must be a power of two, from 2 to 4096");
  }
  read_settings();
  declare_fuzzing();
  declare_properties();
  rule_out_properties();
  CQ_TRAP(CONSUMER, harness.reports != CQ_NO_REPORTS, what_is_seen(), set.wrs,
          0);
  requests = allocate(set.wrs * sizeof(*requests));
  watch_slots();
  make_objects();
  handler_poster = new_poster(/*is_second=*/true);
  for (long i = 0; i < set.posters - set.handler_posts; ++i) {
    cq_thread("consumer", consumer, (void*)i);
  }
  if (has_poller()) {
    cq_daemon("poller", set.poller == OWN ? own_poller : poller, NULL);
  }
  for (int i = set.shared_cq; i < 2 && !has_poller(); ++i) {
    cq_worker("cq_work");
  }
  for (int i = 0; i < set.qps; ++i) {
    harness.connect(pairs[i].qp);
  }
  driver_modify_qp = harness.device->ops.modify_qp;
  harness.device->ops.modify_qp = modify_qp;
}

void cq_start_consumer(struct ib_device* device,
                       void (*connect)(struct ib_qp*)) {
  cq_start_consumer_with(&(struct cq_consumer){
      .device = device, .connect = connect, .lacks = CQ_ALL_ABILITIES});
}
