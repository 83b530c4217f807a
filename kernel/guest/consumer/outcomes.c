// Judging what the driver hands back: completions, refusals and events.

static int wc_is_accurate, refusal_is_accurate, event_is_accurate;
static int query_is_accurate, one_handler_at_a_time;

static void declare_properties(void) {
  wc_is_accurate = cq_property(
      "wc-is-accurate",
      "An error has the status of what went wrong, and a success has its "
      "request's opcode, length and QP.",
      "a request succeeds or fails");
  refusal_is_accurate =
      cq_property("refusal-is-accurate",
                  "A refused post points bad_wr at one of its requests, and a "
                  "valid request or modify is not refused.",
                  "a post or a modify is refused");
  event_is_accurate = cq_property(
      "event-is-accurate",
      "An asynchronous event names a live QP, and a fatal one needs a fault.",
      "an event is handled");
  if (what_is_seen() & (CQ_SEES_STATES | CQ_SEES_RESETS)) {
    query_is_accurate = cq_property(
        "query-is-accurate", "A query that asks for the QP's state gives one.",
        "a QP is queried");
  }
  if (set.poller == OWN) {
    one_handler_at_a_time =
        cq_property("one-handler-at-a-time",
                    "A CQ's completion handler never runs beside itself.",
                    "the handler is called");
  }
}

static enum ib_wc_opcode wc_opcode_of(enum ib_wr_opcode opcode) {
  switch (opcode) {
    case IB_WR_RDMA_WRITE:
    case IB_WR_RDMA_WRITE_WITH_IMM:
      return IB_WC_RDMA_WRITE;
    case IB_WR_RDMA_READ:
    case IB_WR_RDMA_READ_WITH_INV:
      return IB_WC_RDMA_READ;
    case IB_WR_ATOMIC_CMP_AND_SWP:
      return IB_WC_COMP_SWAP;
    case IB_WR_ATOMIC_FETCH_AND_ADD:
      return IB_WC_FETCH_ADD;
    case IB_WR_REG_MR:
      return IB_WC_REG_MR;
    case IB_WR_LOCAL_INV:
      return IB_WC_LOCAL_INV;
    default:
      return IB_WC_SEND;
  }
}

// byte_len means something only where data has come in.
static void judge_success(const struct request* request,
                          const struct ib_wc* wc) {
  const struct cq_request* facts = &request->facts;
  bool has_opcode = wc->opcode == wc_opcode_of(facts->opcode);
  bool has_length = true;
  if (request->wc_opcode != 0) {
    has_opcode = wc->opcode == request->wc_opcode;
    has_length = wc->byte_len == request->byte_len;
  } else if (facts->side == CQ_RECV) {
    has_opcode = wc->opcode & IB_WC_RECV;
  } else if (is_read(facts->opcode) || is_atomic(facts->opcode)) {
    // A harness that takes no payloads from the consumer may add its own.
    has_length = wc->byte_len == facts->length || !is_able(CQ_PAYLOADS);
  }
  cq_check(wc_is_accurate, !request->must_fail,
           "a request with a bad lkey or opcode succeeds");
  cq_check(wc_is_accurate, !request->is_posted_in_error,
           "a request that was posted in ERR succeeds");
  cq_check(wc_is_accurate, has_opcode || request->must_fail,
           "a success has the wrong opcode");
  cq_check(wc_is_accurate, has_length, "a success has the wrong byte_len");
  cq_check(wc_is_accurate, wc->qp == facts->qp, "a success names the wrong QP");
  // Hardware receives only plain SENDs, and WRITEs with immediate data.
  if (request->wc_opcode != 0 && harness.reports == CQ_HARDWARE_DEVICE) {
    cq_check(
        wc_is_accurate,
        (wc->wc_flags & (IB_WC_WITH_IMM | IB_WC_WITH_INVALIDATE)) ==
            (request->wc_opcode == IB_WC_RECV_RDMA_WITH_IMM ? IB_WC_WITH_IMM
                                                            : 0),
        "a receive has the wrong wc_flags");
  }
}

static const char* status_name(enum ib_wc_status status) {
#define NAMED(name) [IB_WC_##name] = #name
  static const char* const names[] = {
      NAMED(SUCCESS),           NAMED(LOC_LEN_ERR),    NAMED(LOC_QP_OP_ERR),
      NAMED(LOC_PROT_ERR),      NAMED(WR_FLUSH_ERR),   NAMED(MW_BIND_ERR),
      NAMED(BAD_RESP_ERR),      NAMED(LOC_ACCESS_ERR), NAMED(REM_INV_REQ_ERR),
      NAMED(REM_ACCESS_ERR),    NAMED(REM_OP_ERR),     NAMED(RETRY_EXC_ERR),
      NAMED(RNR_RETRY_EXC_ERR), NAMED(FATAL_ERR),      NAMED(GENERAL_ERR)};
#undef NAMED
  return (status < ARRAY_SIZE(names) ? names[status] : NULL)
             ?: "another status";
}

// An error that nothing explains is left to error-has-cause.
static void judge_bad_status(struct request* request,
                             enum ib_wc_status status) {
  const bool is_error = status != IB_WC_WR_FLUSH_ERR;
  struct queue_pair* pair = pair_of(request->stream);
  pair->has_sq_ended |= set.sqd && is_current(request);
  if (is_error && request->errors != 0 && harness.reports != CQ_NO_REPORTS) {
    CQ_TRAP(CHECK, wc_is_accurate,
            status < 32 && (request->errors & BIT(status)),
            "a failed request has the wrong error status", status_name(status));
  }
  if (!is_software() || !is_current(request)) {
    return;
  }
  if (is_error ? request->errors != 0 : request->must_fail) {
    report_failure(request);
  }
  // A datagram QP may go on receiving after a send has failed.
  if (set.qp_type == RC) {
    infer_error_state(pair);
  } else {
    stop_queue(pair, request->facts.side, ALL_LANES);
  }
}

static void judge_completion(struct request* request, const struct ib_cq* cq,
                             const struct ib_wc* wc) {
  const enum status status = wc->status == IB_WC_SUCCESS        ? SUCCEEDED
                             : wc->status == IB_WC_WR_FLUSH_ERR ? FLUSHED
                                                                : ERRED;
  if (request->stage == IN_SRQ) {
    report_post(request);
  }
  if (request->stage == REFUSED) {
    report(POLLED_REFUSED, 0, 0, 0, 0);
    return;
  }
  if (status != SUCCEEDED) {
    confirm_faults();
  }
  if (request->stage == POSTED && status == SUCCEEDED) {
    judge_success(request, wc);
  } else if (request->stage == POSTED) {
    cq_check(wc_is_accurate, wc->qp == request->facts.qp,
             "an error or a flush names the wrong QP");
    judge_bad_status(request, wc->status);
  }
  // A driver that is its own device has no CQEs but its completions.
  if (is_software() && !request->facts.signaled && is_current(request)) {
    report(WROTE_CQE, request->stream, 0, 0, 0);
  }
  request->stage = COMPLETED;
  give_back_slots_up_to(request);
  report(POLLED, request->stream, request->facts.side, request->number,
         status + 256 * (cq != cqs[CQ_SEND]) +
             ((u64)status_name(wc->status) << 32));
}

static void free_handled(struct request* request) {
  for_each_given_back_with(request, earlier) { free_request(earlier); }
  free_request(request);
}

// `bad` is the place of bad_wr in the list, or `count` if it is not there.
static void judge_refusal(struct request** list, int count, int bad,
                          int error) {
  cq_check(refusal_is_accurate, bad < count,
           "bad_wr is not a request of the refused list");
  // With no bad_wr to go by, blame the flawed request, or else the first.
  if (bad == count) {
    while (--bad > 0 && list[bad]->facts.flaw == CQ_NO_FLAW) {
    }
  }
  cq_check(
      refusal_is_accurate,
      error != -ENOMEM || set.depth == 0 || list[bad]->facts.flaw != CQ_NO_FLAW,
      "a queue that has room is called full");
  bool is_excused = error == -ENOMEM || harness.reports == CQ_NO_REPORTS ||
                    pair_of(list[bad]->stream)->may_refuse ||
                    pair_of(list[bad]->stream)->has_died;
  for (int i = 0; i < count; ++i) {
    is_excused |= list[i]->facts.flaw != CQ_NO_FLAW || list[i]->errors != 0;
  }
  cq_check(refusal_is_accurate, is_excused,
           "a valid request is refused in RTS");
  for (int i = count - 1; i >= bad; --i) {
    if (list[i]->stage == COMPLETED) {
      report(POLLED_REFUSED, 0, 0, 0, 0);
      return;
    }
    if (list[i]->stage == POSTED) {
      report_on(REFUSED, list[i], 0);
    }
    list[i]->stage = REFUSED;
    give_slot_back(list[i]);
    if (uses_region(list[i])) {
      --region_uses;
    }
  }
}

static void judge_event(const struct ib_event* event, struct queue_pair* pair) {
  cq_check(event_is_accurate, event->element.qp == pair->qp,
           "an event names the wrong QP");
  cq_check(event_is_accurate, !pair->is_destroyed,
           "an event comes after its QP was destroyed");
  pair->has_sq_ended |= set.sqd && event->event == IB_EVENT_SQ_DRAINED;
  if (event->event == IB_EVENT_QP_FATAL ||
      event->event == IB_EVENT_QP_REQ_ERR ||
      event->event == IB_EVENT_QP_ACCESS_ERR) {
    cq_note("a fatal event");
    pair->has_sq_ended |= set.sqd;
    confirm_faults();
    cq_check(event_is_accurate,
             pair->has_fault || harness.reports == CQ_NO_REPORTS,
             "a fatal event comes with no fault");
  }
}
