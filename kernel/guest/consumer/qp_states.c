// Querying the first QP, and the modifies that keep its connection.

// ERR and RESET can be reached from any state, but a fault may come before any
// other modify.
static bool judge_modify(int error, bool needs_health, const char* clause) {
  const struct queue_pair* pair = &pairs[0];
  if (error != 0) {
    confirm_faults();
    cq_check(refusal_is_accurate,
             error == -ENOMEM || pair->has_died || cq_device_has_failed() ||
                 (needs_health &&
                  (pair->may_refuse || harness.reports == CQ_NO_REPORTS)),
             clause);
  }
  return error == 0;
}

static int modify_to(enum ib_qp_state state) {
  struct ib_qp_attr attr = {.qp_state = state, .en_sqd_async_notify = true};
  return ib_modify_qp(
      pairs[0].qp, &attr,
      IB_QP_STATE | (state == IB_QPS_SQD ? IB_QP_EN_SQD_ASYNC_NOTIFY : 0));
}

static void report_state(struct queue_pair* pair, bool is_error) {
  if (set.queries > 0 && pair == &pairs[0]) {
    report(SHOWS_ERROR, 0, 0, is_error, 0);
  }
}

static bool read_attributes(struct ib_qp_attr* attr, int mask) {
  struct ib_qp_init_attr init_attr = {};
  const int error = ib_query_qp(pairs[0].qp, attr, mask, &init_attr);
  // A driver may give another errno for an allocation that has failed.
  if (error == -ENOMEM || (error != 0 && CQ_TRAP(MISHAP, 0, 0, 0, 0))) {
    return false;
  }
  return has_succeeded("ib_query_qp()", error);
}

static bool is_unused_since_reset(void) {
  bool is_unused = pairs[0].life > 0 && !pairs[0].may_refuse &&
                   harness.reports != CQ_NO_REPORTS;
  for_each_request(request) {
    is_unused &= request->facts.qp != pairs[0].qp || request->stage == UNUSED ||
                 !is_current(request);
  }
  return is_unused;
}

// `left_in` is the state that the consumer last asked for.
static noinline enum ib_qp_state query_state(enum ib_qp_state left_in) {
  struct ib_qp_attr attr = {.qp_state = IB_QPS_ERR + 1};
  if (!read_attributes(&attr, IB_QP_STATE)) {
    return left_in;
  }
  cq_check(query_is_accurate, attr.qp_state <= IB_QPS_ERR,
           "a query does not give the QP's state");
  if (attr.qp_state > IB_QPS_ERR) {
    return left_in;
  }
  report_state(&pairs[0], attr.qp_state == IB_QPS_ERR);
  if (left_in == IB_QPS_RESET || (set.resets > 0 && is_unused_since_reset())) {
    report(QUERIED_UNUSED, 0, 0, attr.qp_state == left_in, 0);
  }
  return attr.qp_state;
}

static bool is_quiet(void* unused) { return pairs[0].has_sq_ended; }

static void await_sq_drained(void) {
  cq_await("waits for SQ_DRAINED", is_quiet, NULL);
}

// Sets each attribute that ib_modify_qp_is_ok() allows, but for paths and keys,
// to the value that it has.
static noinline void modify_attributes(bool is_in_sqd) {
  struct ib_qp_attr attr = {};
  int mask =
      set.qp_type == RC ? IB_QP_ACCESS_FLAGS | IB_QP_MIN_RNR_TIMER : IB_QP_QKEY;
  if (is_in_sqd) {
    await_sq_drained();
  }
  if (is_in_sqd && set.qp_type == RC) {
    mask |= IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
            IB_QP_MAX_QP_RD_ATOMIC | IB_QP_MAX_DEST_RD_ATOMIC;
  }
  if (!read_attributes(&attr, mask)) {
    return;
  }
  attr.qp_state = IB_QPS_RTS;
  cq_yield("has read the attributes");
  const int error =
      ib_modify_qp(pairs[0].qp, &attr, mask | (is_in_sqd ? 0 : IB_QP_STATE));
  judge_modify(error, true, "a valid change of attributes is refused");
}
