// Making the consumer's PD, CQs, SRQ, region and QPs, and freeing them.

static char* append(char* end, const char* text) {
  while (*text != '\0') {
    *end++ = *text++;
  }
  return end;
}

static const char* errno_name(int error) {
#define NAMED(name) [name] = " (" #name ")"
  static const char* const names[] = {
      NAMED(EPERM),  NAMED(ENOENT), NAMED(EIO),        NAMED(EAGAIN),
      NAMED(ENOMEM), NAMED(EFAULT), NAMED(EBUSY),      NAMED(ENODEV),
      NAMED(EINVAL), NAMED(ENOSPC), NAMED(EOPNOTSUPP), NAMED(ETIMEDOUT)};
#undef NAMED
  return error < ARRAY_SIZE(names) && names[error] != NULL ? names[error] : "";
}

void cq_require_success(const char* call, long result) {
  char reason[320] = {};
  if (!IS_ERR_VALUE(result)) {
    return;
  }
  char* end = reason;
  for (; *call != '\0' && end < reason + 100; ++call) {
    *end++ = *call;
  }
  end = append(end, " fails with -");
  for (int unit = 1000; unit > 0; unit /= 10) {
    if (-result >= unit) {
      *end++ = '0' + -result / unit % 10;
    }
  }
  end = append(end, errno_name(-result));
  if (cq_set_up_error != NULL && cq_self() == CQ_MAX_THREADS) {
    end = append(end, "; the driver last said: ");
    for (const char* at = cq_set_up_error;
         *at != '\0' && *at != '\n' && end < reason + sizeof(reason) - 1;
         ++at) {
      *end++ = *at;
    }
  }
  cq_give_up(reason);
}

// Once the device has failed, any call may fail too.
static bool has_succeeded(const char* call, long result) {
  if (IS_ERR_VALUE(result) && !cq_device_has_failed()) {
    cq_require_success(call, result);
  }
  return !IS_ERR_VALUE(result);
}

void cq_not_connected(struct ib_qp* qp, const char* call, long error) {
  struct queue_pair* pair = find_pair(qp);
  if (cq_self() == CQ_MAX_THREADS) {
    cq_require_success(call, error);
  }
  pair->is_unconnected = true;
  cq_check(refusal_is_accurate,
           error == -ENOMEM || pair->has_died || cq_device_has_failed(),
           "a QP that was reset cannot be connected again");
}

#define made(function, ...)                              \
  ({                                                     \
    const __auto_type object = function(__VA_ARGS__);    \
    cq_require_success(#function "()", PTR_ERR(object)); \
    object;                                              \
  })

// Each queue has room for a drain's marker.
static int depth_of(enum cq_side side) {
  if (set.depth != 0) {
    return set.depth + (side == CQ_RECV && set.drain);
  }
  return set.wrs + 1;
}

static void handle_event(struct ib_event* event, void* pair);
static void handle_cq_event(struct ib_cq* cq, void* side);

// There is room for the drains' markers, and for a completion too many. With
// `depth`, hardware gets only what a real consumer needs, so that its CQs wrap:
// room for all that the queues hold, once more for each RESET.
static int cq_entries(void) {
  const int ample = 2 * set.wrs + 2 * (set.resets + 1);
  if (set.depth == 0 ||
      (harness.reports != CQ_HARDWARE_DEVICE && !cq_has_long_runs())) {
    return ample;
  }
  const int sends = depth_of(CQ_SEND);
  const int receives = set.receives ? depth_of(CQ_RECV) : 0;
  return min(ample, (set.shared_cq ? sends + receives : max(sends, receives)) *
                        set.qps * (set.resets + 1));
}

// Each of these may return an ERR_PTR.
static struct ib_cq* make_cq(enum cq_side side, int entries) {
  static const enum ib_poll_context contexts[] = {
      [SOFTIRQ] = IB_POLL_SOFTIRQ,
      [WORKQUEUE] = IB_POLL_WORKQUEUE,
      [DIRECT] = IB_POLL_DIRECT};
  if (set.poller == OWN) {
    const struct ib_cq_init_attr attr = {.cqe = entries};
    return ib_create_cq(harness.device, handle_cq_event, NULL, (void*)side,
                        &attr);
  }
  return set.cq_pool ? ib_cq_pool_get(harness.device, entries, side,
                                      contexts[set.poller])
                     : ib_alloc_cq(harness.device, NULL, entries, 0,
                                   contexts[set.poller]);
}

static void release_cq(struct ib_cq* cq, int entries) {
  if (set.poller == OWN) {
    ib_destroy_cq(cq);
  } else if (set.cq_pool) {
    ib_cq_pool_put(cq, entries);
  } else {
    ib_free_cq(cq);
  }
}

static struct ib_srq_init_attr srq_attributes(void) {
  return (struct ib_srq_init_attr){
      .attr = {.max_wr = depth_of(CQ_RECV), .max_sge = set.sges}};
}

// A port has only one GSI QP.
static struct ib_qp_init_attr qp_attributes(bool is_first) {
  static const enum ib_qp_type types[] = {
      [RC] = IB_QPT_RC, [UD] = IB_QPT_UD, [GSI] = IB_QPT_GSI};
  const struct ib_device_attr* limits = &harness.device->attrs;
  // Hardware drivers take the logarithm of a queue's size.
  const int least_receives = harness.reports == CQ_HARDWARE_DEVICE;
  return (struct ib_qp_init_attr){
      .send_cq = cqs[CQ_SEND],
      .recv_cq = cqs[CQ_RECV],
      .srq = is_first ? srq : NULL,
      .cap = {.max_send_wr = depth_of(CQ_SEND),
              .max_recv_wr = set.receives ? depth_of(CQ_RECV) : least_receives,
              .max_send_sge = limits->max_send_sge == 1 ? 1 : set.sges,
              .max_recv_sge = limits->max_recv_sge == 1 ? 1 : set.sges,
              .max_inline_data = set.inlines ? INLINE_BYTES : 0},
      .sq_sig_type = set.signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
      .qp_type = types[set.qp_type == GSI && !is_first ? UD : set.qp_type],
      .port_num = 1};
}

static void make_qp(struct queue_pair* pair) {
  struct ib_qp_init_attr attr = qp_attributes(pair == &pairs[0]);
  attr.event_handler = set.events ? handle_event : NULL;
  attr.qp_context = pair;
  pair->qp = made(ib_create_qp, pd, &attr);
  pair->max_sges[CQ_SEND] = attr.cap.max_send_sge;
  if (attr.srq == NULL) {
    pair->max_sges[CQ_RECV] = attr.cap.max_recv_sge;
  }
  for_each_stream(stream, pair) {
    report(CREATED, stream, 0, 0, !set.shared_cq);
  }
}

// Mapping a region needs this, and some trees have it in lib/.
CQ_DEFINE(struct scatterlist*, sg_next, (struct scatterlist * entry)) {
  return sg_is_last(entry)        ? NULL
         : sg_is_chain(entry + 1) ? sg_chain_ptr(entry + 1)
                                  : entry + 1;
}

// Hardware may refuse to register a region of no pages. Nothing reads this one.
static void map_region(void) {
  struct scatterlist page = {.page_link = SG_END, .dma_address = SZ_1G};
  sg_dma_len(&page) = PAGE_SIZE;
  if (harness.reports == CQ_HARDWARE_DEVICE &&
      harness.device->ops.map_mr_sg != NULL) {
    cq_require_success("ib_map_mr_sg()",
                       ib_map_mr_sg(region, &page, 1, NULL, PAGE_SIZE));
  }
}

static void make_objects(void) {
  if (set.destroy) {
    cq_watch_for_leaks();
  }
  // The pool's CQs would have thousands of entries, which slow down each step.
  if (set.cq_pool) {
    harness.device->attrs.max_cqe =
        min_t(u32, harness.device->attrs.max_cqe, max(2 * cq_entries(), 64));
  }
  for_each_cq(side) {
    cqs[side] = cqs[CQ_RECV] = make_cq(side, cq_entries());
    cq_require_success(set.poller == OWN ? "ib_create_cq()"
                       : set.cq_pool     ? "ib_cq_pool_get()"
                                         : "ib_alloc_cq()",
                       PTR_ERR(cqs[side]));
    if (set.poller == OWN) {
      ib_req_notify_cq(cqs[side], IB_CQ_NEXT_COMP);
    }
  }
  pd = made(ib_alloc_pd, harness.device, 0);
  if (set.srq) {
    // The drain of an SRQ gives up after a minute.
    cq_long_timeouts();
    struct ib_srq_init_attr attr = srq_attributes();
    srq = made(ib_create_srq, pd, &attr);
    pairs[0].max_sges[CQ_RECV] = attr.attr.max_sge;
  }
  if (set.registrations) {
    region = made(ib_alloc_mr, pd, IB_MR_TYPE_MEM_REG, 1);
    map_region();
  }
  for (int i = 0; i < set.qps; ++i) {
    make_qp(&pairs[i]);
  }
}

// Null if memory has run out, or the device has failed.
static void* unless_out_of_memory(const char* call, void* object) {
  return PTR_ERR(object) != -ENOMEM && has_succeeded(call, PTR_ERR(object))
             ? object
             : NULL;
}

#define tried(function, ...) \
  unless_out_of_memory(#function "()", function(__VA_ARGS__))

static void make_spare_qp(struct ib_pd* own_pd, struct ib_cq* cq) {
  struct ib_srq_init_attr srq_attr = srq_attributes();
  struct ib_qp_init_attr attr = qp_attributes(false);
  attr.send_cq = attr.recv_cq = cq;
  attr.srq = set.srq ? tried(ib_create_srq, own_pd, &srq_attr) : NULL;
  struct ib_qp* qp = tried(ib_create_qp, own_pd, &attr);
  if (qp != NULL) {
    has_succeeded("ib_destroy_qp()", ib_destroy_qp(qp));
  }
  if (attr.srq != NULL) {
    ib_destroy_srq(attr.srq);
  }
}

// No allocation fails in the set-up, so only these take the paths that unwind.
static void make_and_destroy_spares(void) {
  // Asking for a whole CQ's worth of entries makes the pool grow.
  const int entries = set.cq_pool ? cqs[CQ_SEND]->cqe : cq_entries();
  struct ib_pd* own_pd = tried(ib_alloc_pd, harness.device, 0);
  if (own_pd == NULL) {
    return;
  }
  struct ib_mr* mr = set.registrations
                         ? tried(ib_alloc_mr, own_pd, IB_MR_TYPE_MEM_REG, 1)
                         : NULL;
  struct ib_cq* cq =
      unless_out_of_memory("making a CQ", make_cq(CQ_SEND, entries));
  if (cq != NULL) {
    make_spare_qp(own_pd, cq);
    release_cq(cq, entries);
  }
  if (mr != NULL) {
    has_succeeded("ib_dereg_mr()", ib_dereg_mr(mr));
  }
  ib_dealloc_pd(own_pd);
}

// The core calls this when a device goes.
void ib_cq_pool_cleanup(struct ib_device* device);

// The QPs are gone. A completion may be handled until its CQ is gone too.
static void free_objects(void) {
  if (set.srq) {
    ib_destroy_srq(srq);
  }
  if (!set.shared_cq) {
    release_cq(cqs[CQ_RECV], cq_entries());
  }
  release_cq(cqs[CQ_SEND], cq_entries());
  if (set.cq_pool) {
    ib_cq_pool_cleanup(harness.device);
  }
  if (set.registrations) {
    has_succeeded("ib_dereg_mr()", ib_dereg_mr(region));
  }
  ib_dealloc_pd(pd);
  for_each_request(request) {
    if (request->stage != UNUSED) {
      free_request(request);
    }
  }
  if (harness.unload != NULL) {
    harness.unload();
  }
  cq_check_leaks();
}
