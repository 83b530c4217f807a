// The core harness, with one thing done wrong by its driver, or done in an odd
// way that is legal.
//
// cqcheck-source: drivers/infiniband/core/verbs.c
// cqcheck-source: drivers/infiniband/core/cq.c
// cqcheck-source: drivers/infiniband/core/restrack.c
// cqcheck-source: lib/xarray.c

#define cq_setup set_up_core
#include "kernel/harnesses/core.c"
#undef cq_setup

// clang-format off
#define BUGS(X) \
  X(none) X(early_success) X(early_flush) X(no_fence) X(invented_error) \
  X(lost_error) X(wrong_status) X(ignored_lkey) X(wrong_opcode) \
  X(wrong_length) X(wrong_qp) X(wrong_cq) X(over_budget) X(no_bad_wr) \
  X(early_bad_wr) X(lost_tail) X(lost_cqe) X(last_slot) X(short_sges) \
  X(narrow_count) X(flush_without_qp) X(stale_flags) \
  X(dropped_in_err) X(kept_at_reset) X(unlocked_post) X(shared_ring) \
  X(touches_buffer) X(stray_event) X(no_qp) X(no_reads) X(ignored_err) \
  X(refusal_flushes) X(no_missed) X(arms_only_if_asked) X(second_interrupt) \
  X(late_interrupt) X(hidden_cqe) X(error_after_reset) X(flush_in_reset) \
  X(flush_after_reset) X(refused_modify) X(no_sq_drained) X(no_signal_all) \
  X(death) X(unreported_death) X(unflushed_death) X(own_fence) \
  X(broken_own_fence) X(stopped_lane) X(empty_query) X(own_drain) X(late_inline_copy) X(sleeps_in_post) X(run_in_stopped_lane)
// clang-format on
#define AS_VALUE(name) name,
#define AS_NAME(name) #name,
static enum { BUGS(AS_VALUE) } bug;
static const char* const bug_names[] = {BUGS(AS_NAME)};

static int (*core_modify_qp)(struct ib_qp*, struct ib_qp_attr*, int,
                             struct ib_udata*);

static void spoil(struct ib_wc* wc) {
  const bool is_error =
      wc->status != IB_WC_SUCCESS && wc->status != IB_WC_WR_FLUSH_ERR;
  if (bug == invented_error) {
    wc->status = IB_WC_RETRY_EXC_ERR;
  } else if (is_error && bug == lost_error) {
    wc->status = IB_WC_WR_FLUSH_ERR;
  } else if (is_error && bug == wrong_status) {
    wc->status = IB_WC_GENERAL_ERR;
  }
  wc->opcode = bug == wrong_opcode ? IB_WC_RDMA_WRITE : wc->opcode;
  wc->byte_len = bug == wrong_length ? 0 : wc->byte_len;
  wc->qp = bug == wrong_qp ? nic_qps[0].qp : wc->qp;
}

static const char* uncopied;

static int faulty_poll_cq(struct ib_cq* cq, int budget, struct ib_wc* wc) {
  if (uncopied != NULL) {
    cq_touch(uncopied);
  }
  const int count = poll_cq(cq, budget + (bug == over_budget), wc);
  for (int i = 0; i < count; ++i) {
    spoil(&wc[i]);
    wc[i].wc_flags = bug == stale_flags ? IB_WC_WITH_IMM : 0;
    if (bug == flush_without_qp && wc[i].status != IB_WC_SUCCESS) {
      wc[i].qp = NULL;
    }
  }
  return bug == lost_cqe ? 0 : count;
}

static void complete_at_once(struct nic_qp* nic, enum ib_wc_status status) {
  struct entry entry = nic->sends.entries[nic->sends.count - 1];
  entry.qp = nic->qp;
  entry.status = status;
  write_cqe(nic->qp->send_cq, entry);
}

static int faulty_req_notify_cq(struct ib_cq* cq,
                                enum ib_cq_notify_flags flags) {
  static bool is_first = true;
  const bool asks = flags & IB_CQ_REPORT_MISSED_EVENTS;
  if (bug == arms_only_if_asked && !asks && !is_first) {
    return 0;
  }
  is_first &= bug != arms_only_if_asked;
  return req_notify_cq(cq, flags) && bug != no_missed;
}

static struct timer_list moderation_timer;
static ib_comp_handler consumers_handler;

static void interrupt_now(struct timer_list* timer) {
  consumers_handler(nic_cqs[0].cq, nic_cqs[0].cq->cq_context);
}

static void interrupt_later(struct ib_cq* cq, void* context) {
  mod_timer(&moderation_timer, INITIAL_JIFFIES + HZ);
}

static bool is_dead;

static bool is_dying(void) {
  return bug == death || bug == unreported_death || bug == unflushed_death;
}

// The NIC's flush stands for one that the driver makes in software.
static void die(struct nic_qp* nic) {
  is_dead = nic->is_in_error = nic->is_stopped = true;
  nic->sends.count = bug == unflushed_death ? 0 : nic->sends.count;
  nic->started = 0;
  if (bug != unreported_death) {
    cq_died(nic->qp);
  }
}

static void choose_lane(struct ib_qp* qp, struct ib_send_wr* wr) {
  const struct cq_request* request = cq_request_of(wr->wr_id);
  if (bug == own_fence || bug == broken_own_fence) {
    cq_runs_in(request, 0, BIT(0));
    wr->send_flags |= bug == own_fence ? IB_SEND_FENCE : 0;
  } else if (bug == stopped_lane || bug == run_in_stopped_lane) {
    cq_runs_in(request, bug == run_in_stopped_lane, 0);
    cq_lanes_stopped(qp, BIT(1));
  }
}

static int faulty_post_send(struct ib_qp* qp, const struct ib_send_wr* given,
                            const struct ib_send_wr** bad_wr) {
  struct nic_qp* nic = nic_qp_of(qp);
  struct ib_send_wr* wr = (struct ib_send_wr*)given;
  const char* buffer = wr->num_sge > 0 ? (char*)wr->sg_list[0].addr : NULL;
  const u8 count = nic->sends.count;
  if ((bug == last_slot && count == nic->sends.size - 1) ||
      (bug == narrow_count && count == U8_MAX)) {
    *bad_wr = wr;
    return -ENOMEM;
  }
  if (bug == no_reads && wr->opcode == IB_WR_RDMA_READ) {
    *bad_wr = wr;
    return -EINVAL;
  }
  if (bug == dropped_in_err && nic->is_in_error) {
    return 0;
  }
  wr->send_flags &= bug == no_fence ? ~IB_SEND_FENCE : ~0;
  choose_lane(qp, wr);
  if (bug == sleeps_in_post) {
    kfree(kzalloc(1, GFP_KERNEL));
  } else if (bug == late_inline_copy && buffer != NULL) {
    uncopied = buffer;
  }
  if (bug == no_signal_all) {
    nic->signals_all = false;
  }
  wr->next = bug == lost_tail ? NULL : wr->next;
  wr->num_sge = bug == short_sges ? 1 : wr->num_sge;
  if (bug == ignored_lkey && buffer != NULL) {
    wr->sg_list[0].lkey = LOCAL_KEY;
  }
  const int error =
      post_wqes(bug == shared_ring ? nic_qps[0].qp : qp, wr, bad_wr);
  if (bug == unlocked_post && nic->sends.count > count + 1) {
    nic->sends.count = count + 1;
  } else if (bug == early_success) {
    complete_at_once(nic, IB_WC_SUCCESS);
  } else if (bug == touches_buffer) {
    cq_yield("reads the buffer");
    cq_touch(buffer);
  } else if (bug == stray_event) {
    raise_event(nic, IB_EVENT_QP_FATAL);
  } else if (bug == second_interrupt) {
    cq_hardirq(call_handler, qp->send_cq);
  } else if (bug == hidden_cqe) {
    cq_wrote_cqe(qp);
  } else if (is_dying() && !nic->is_stopped && cq_maybe("dies")) {
    die(nic);
  }
  nic->is_in_error |= bug == refusal_flushes && error != 0;
  *bad_wr = bug == no_bad_wr ? NULL : bug == early_bad_wr ? wr : *bad_wr;
  return error;
}

static struct ring copy_of(struct ring ring) {
  struct ring copy = new_ring(ring.size);
  memcpy(copy.entries, ring.entries, ring.count * sizeof(*ring.entries));
  copy.count = ring.count;
  return copy;
}

static struct ring discarded;

static void flush_discarded(void) {
  while (discarded.count > 0) {
    struct entry entry = pop(&discarded);
    entry.status = IB_WC_WR_FLUSH_ERR;
    entry.qp = nic_qps[0].qp;
    write_cqe(entry.qp->send_cq, entry);
  }
}

static void finish_reset(struct work_struct* work) {
  nic_qps[0].is_in_error |= bug == error_after_reset;
  flush_discarded();
}

static DECLARE_WORK(reset_work, finish_reset);

static int faulty_reset(struct ib_qp* qp, struct ib_qp_attr* attr, int mask) {
  struct nic_qp* nic = nic_qp_of(qp);
  nic->is_ready = false;
  if (bug != error_after_reset) {
    discarded = copy_of(nic->sends);
  }
  if (bug == flush_in_reset) {
    cq_faulted(qp);
    stop(nic);
    nic->sends.count = 0;
    flush_discarded();
  }
  const int error = core_modify_qp(qp, attr, mask, NULL);
  schedule_work(&reset_work);
  return error;
}

static int faulty_modify_qp(struct ib_qp* qp, struct ib_qp_attr* attr, int mask,
                            struct ib_udata* udata) {
  struct nic_qp* nic = nic_qp_of(qp);
  const struct ring sends =
      bug == kept_at_reset ? copy_of(nic->sends) : nic->sends;
  if (bug == refused_modify || is_dead) {
    return -EIO;
  }
  if (bug == error_after_reset || bug == flush_in_reset ||
      bug == flush_after_reset) {
    return faulty_reset(qp, attr, mask);
  }
  const int error = core_modify_qp(qp, attr, mask, udata);
  nic->owes_sq_drained &= bug != no_sq_drained;
  nic->is_in_error &= bug != ignored_err;
  if (bug == early_flush && nic->sends.count > 0) {
    complete_at_once(nic, IB_WC_WR_FLUSH_ERR);
  } else if (bug == kept_at_reset) {
    nic->sends = sends;
  }
  return error;
}

static void drain_by_itself(struct ib_qp* qp) {
  nic_qp_of(qp)->is_in_error = true;
  cq_yield("has stopped the QP");
  device.ops.drain_sq = NULL;
  ib_drain_sq(qp);
}

static long turn;

static bool is_turn(void* player) { return turn == (long)player; }

// With two threads that take turns for ever, a hang is a loop and never stuck.
static void take_turns(void* player) {
  for (;;) {
    cq_await("takes its turn", is_turn, player);
    turn = !turn;
  }
}

static int refuse(void) { return -EOPNOTSUPP; }

void cq_setup(void) {
  bug = cq_parameter("bug", "What the driver does wrong", bug_names, 0,
                     ARRAY_SIZE(bug_names) - 1, none, none);
  device.ops.poll_cq = faulty_poll_cq;
  device.ops.post_send = faulty_post_send;
  device.ops.req_notify_cq = faulty_req_notify_cq;
  device.ops.query_qp = bug == empty_query ? (void*)accept : (void*)query_qp;
  device.ops.drain_sq = bug == own_drain ? drain_by_itself : NULL;
  cq_early_timers(0, 0);
  if (bug == no_qp) {
    device.ops.create_qp = (void*)refuse;
  }
  set_up_core();
  if (cq_feature("ticks", "Two daemons run for ever", false, false)) {
    cq_daemon("tick", take_turns, (void*)0);
    cq_daemon("tock", take_turns, (void*)1);
  }
  core_modify_qp = device.ops.modify_qp;
  device.ops.modify_qp = faulty_modify_qp;
  if (bug == late_interrupt) {
    timer_setup(&moderation_timer, interrupt_now, 0);
    consumers_handler = nic_cqs[0].cq->comp_handler;
    nic_cqs[0].cq->comp_handler = interrupt_later;
  } else if (bug == wrong_cq) {
    nic_qps[0].qp->send_cq = nic_qps[0].qp->recv_cq;
  }
}
