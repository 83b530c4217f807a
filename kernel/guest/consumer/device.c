// What the harness reports of its device, and what is inferred for a driver
// that is its own device.

enum { OTHER_LANE, READ_LANE, ALL_LANES = 3 };

#define report_on(event, request, value)                                     \
  report(event, (request)->stream, (request)->facts.side, (request)->number, \
         value)

static bool is_software(void) { return harness.reports == CQ_SOFTWARE_DEVICE; }

static void allow_refusals(struct queue_pair* pair) {
  pair->may_refuse = harness.reports != CQ_NO_REPORTS;
}

static void stop_queue(struct queue_pair* pair, enum cq_side side, int lanes) {
  allow_refusals(pair);
  for_each_stream(stream, pair) { report(STOPPED, stream, side, lanes, 0); }
}

static void infer_error_state(struct queue_pair* pair) {
  if (is_software()) {
    stop_queue(pair, CQ_SEND, ALL_LANES);
    stop_queue(pair, CQ_RECV, ALL_LANES);
  }
}

// `culprit` is the request whose fault it is, if any. A driver that is its own
// device may act on this fault before it sees a failure in another queue.
static void report_fault(struct queue_pair* pair,
                         const struct request* culprit) {
  pair->has_fault = set.events;
  allow_refusals(pair);
  for_each_stream(stream, pair) {
    report(FAULTED, stream, 0, 0, 0);
    for (enum cq_side side = CQ_SEND; side <= CQ_RECV; ++side) {
      const bool is_same_side = culprit != NULL && culprit->facts.side == side;
      if (is_same_side ? culprit->stream != stream : is_software()) {
        report(PREEMPTED, stream, side, 0, 0);
      }
    }
  }
}

static void allow_errors(struct request* request, u32 errors) {
  request->errors |= errors;
  if (harness.reports != CQ_NO_REPORTS && is_current(request)) {
    report_fault(pair_of(request->stream), request);
  }
}

static int unconfirmed_faults;  // The requests that have `may_fault`.

// A flawed request excuses an error in its QP only if its post is accepted. If
// the driver shows an error before the post returns, that counts as accepted.
static void confirm_faults(void) {
  for (struct request* request = requests; unconfirmed_faults > 0; ++request) {
    if (request->may_fault) {
      --unconfirmed_faults;
      request->may_fault = false;
      if (request->stage != REFUSED) {
        allow_errors(request, 0);
      }
    }
  }
}

static u32 status_bits(enum ib_wc_status status) {
  return status == CQ_ANY_ERROR ? ~0U : BIT(status);
}

// The errors that the consumer has itself asked for.
static u32 foreseen_errors(const struct cq_request* facts) {
  switch (facts->flaw) {
    case CQ_NO_FLAW:
      // Only iWARP need support a READ that invalidates.
      return facts->opcode == IB_WR_RDMA_READ_WITH_INV &&
                     !rdma_protocol_iwarp(harness.device, 1)
                 ? ~0U
                 : 0;
    case CQ_BAD_LKEY:
      return BIT(IB_WC_LOC_PROT_ERR) | harness.bad_lkey_statuses;
    case CQ_BAD_RKEY:
      return 0;
    default:
      return ~0U;
  }
}

static int kind_of(enum ib_wr_opcode opcode) {
  if (set.qp_type != RC) {
    return CQ_KIND_DATAGRAM;
  }
  if (opcode == IB_WR_RDMA_WRITE || opcode == IB_WR_RDMA_WRITE_WITH_IMM) {
    return CQ_KIND_WRITE;
  }
  return is_read(opcode)     ? CQ_KIND_READ
         : is_atomic(opcode) ? CQ_KIND_ATOMIC
         : is_local(opcode)  ? CQ_KIND_LOCAL
                             : CQ_KIND_SEND;
}

static int traits_of(const struct cq_request* facts) {
  if (harness.reports == CQ_NO_REPORTS) {
    return 0;
  }
  const bool is_flawed =
      facts->flaw != CQ_NO_FLAW || foreseen_errors(facts) != 0;
  const int flawed = is_flawed ? CQ_TRAIT_FLAWED : 0;
  if (facts->side == CQ_RECV) {
    return CQ_KIND_RECV | flawed;
  }
  return kind_of(facts->opcode) | flawed |
         (facts->signaled ? 0 : CQ_TRAIT_UNSIGNALED) |
         (facts->fenced ? CQ_TRAIT_FENCED : 0) |
         (facts->length > harness.mtu ? CQ_TRAIT_LONG : 0);
}

static void report_post(struct request* request) {
  const struct cq_request* facts = &request->facts;
  request->stage = POSTED;
  request->life = pair_of(request->stream)->life;
  request->must_fail =
      facts->flaw == CQ_BAD_LKEY || facts->flaw == CQ_BAD_OPCODE;
  // A request that cannot succeed is owed a completion, signaled or not.
  request->number =
      report(POSTED, request->stream, facts->side,
             facts->signaled || request->must_fail, traits_of(facts));
  request->errors |= foreseen_errors(facts);
  if (foreseen_errors(facts) != 0) {
    request->may_fault = true;
    ++unconfirmed_faults;
  }
  request->is_posted_in_error = pair_of(request->stream)->is_in_error &&
                                !uses_srq(request->stream, facts->side);
  if (harness.reports == CQ_NO_REPORTS || facts->side == CQ_RECV) {
    return;
  }
  const bool returns_data = is_read(facts->opcode) || is_atomic(facts->opcode);
  report_on(ACCEPTED, request,
            (returns_data ? READ_LANE : OTHER_LANE) +
                256 * (facts->fenced ? BIT(READ_LANE) : 0));
  if (is_software() && is_local(facts->opcode)) {
    report_on(FINISHED, request, 0);
  }
}

// Null if the report is to be ignored.
static struct request* reported(const struct cq_request* facts) {
  struct request* request = (struct request*)facts;
  if (harness.reports == CQ_NO_REPORTS) {
    cq_give_up(
        "the device reports, but its struct cq_consumer does not set "
        "`reports`");
  }
  if (request != NULL && request->stage == IN_SRQ) {
    report_post(request);
  }
  return request != NULL && request->stage != REFUSED ? request : NULL;
}

static struct queue_pair* reported_pair(const struct ib_qp* qp) {
  reported(NULL);
  if (find_pair(qp) == NULL) {
    cq_give_up("the device reports on a QP that is not the consumer's");
  }
  return find_pair(qp);
}

// A failure from before a RESET is no fault of the QP after it.
static void report_failure(struct request* request) {
  if (is_current(request)) {
    report_on(FAILED, request, 0);
  }
}

void cq_uses(const struct cq_request* facts) {
  struct request* request = reported(facts);
  if (request != NULL) {
    report_on(USED, request, !is_software());
  } else if (facts != NULL) {
    // A refused request has given its number back.
    report(USED, ((struct request*)facts)->stream, facts->side, CQ_NO_REQUEST,
           false);
  }
}

void cq_finished(const struct cq_request* facts) {
  struct request* request = reported(facts);
  if (request != NULL && request->must_fail && is_software()) {
    report_failure(request);
  } else if (request != NULL) {
    report_on(FINISHED, request, 0);
  }
}

void cq_received(const struct cq_request* facts, enum ib_wc_opcode opcode,
                 u32 byte_len) {
  struct request* request = reported(facts);
  if (request != NULL) {
    request->wc_opcode = opcode;
    request->byte_len = byte_len;
  }
  cq_finished(facts);
}

void cq_may_fail(const struct cq_request* facts, enum ib_wc_status status) {
  struct request* request = reported(facts);
  if (request != NULL) {
    allow_errors(request, status_bits(status));
  }
}

void cq_failed(const struct cq_request* facts, enum ib_wc_status status) {
  struct request* request = reported(facts);
  if (request != NULL) {
    allow_errors(request, status_bits(status));
    report_failure(request);
  }
}

void cq_wrote_cqe(struct ib_qp* qp) {
  struct queue_pair* pair = reported_pair(qp);
  for_each_stream(stream, pair) { report(WROTE_CQE, stream, 0, 0, 0); }
}

void cq_faulted(struct ib_qp* qp) { report_fault(reported_pair(qp), NULL); }

void cq_stopped(struct ib_qp* qp, enum cq_side side) {
  stop_queue(reported_pair(qp), side, ALL_LANES);
}

void cq_lanes_stopped(struct ib_qp* qp, int lanes) {
  stop_queue(reported_pair(qp), CQ_SEND, lanes & ALL_LANES);
}

void cq_will_die(struct ib_qp* qp) {
  reported_pair(qp)->has_died = true;
  cq_faulted(qp);
}

void cq_died(struct ib_qp* qp) {
  struct queue_pair* pair = reported_pair(qp);
  pair->has_fault = set.events;
  pair->has_died = true;
  allow_refusals(pair);
  for_each_stream(stream, pair) { report(DIED, stream, 0, 0, 0); }
}

void cq_runs_in(const struct cq_request* facts, int lane, int fenced_behind) {
  struct request* request = reported(facts);
  if (lane < 0 || lane > 1 || (fenced_behind & ~ALL_LANES) != 0) {
    cq_give_up("a device has only the lanes 0 and 1");
  }
  if (request != NULL) {
    report_on(ACCEPTED, request, lane + 256 * fenced_behind);
  }
}
