// Writing a request as the verbs take it.

enum { MAX_LIST = 3 };

struct send_wr {
  union {
    struct ib_send_wr wr;
    struct ib_rdma_wr rdma;
    struct ib_atomic_wr atomic;
    struct ib_reg_wr reg;
    struct ib_ud_wr ud;
  };
  struct ib_sge sges[MAX_SGES];
};

struct recv_wr {
  struct ib_recv_wr wr;
  struct ib_sge sges[MAX_SGES];
};

// Points `list` at the request's SGEs, and returns how many there are.
static int write_sges(const struct request* request, struct ib_sge* sges,
                      struct ib_sge** list) {
  static const struct ib_sge empty_ones[256];
  const struct cq_request* facts = &request->facts;
  // Reading a constant is no scheduling point.
  *list = facts->length != 0 || facts->opcode == IB_WR_RDMA_READ_WITH_INV
              ? sges
              : (struct ib_sge*)empty_ones;
  if (facts->flaw == CQ_TOO_MANY_SGES) {
    return min_t(u32, pair_of(request->stream)->max_sges[facts->side] + 1,
                 ARRAY_SIZE(empty_ones));
  }
  if (facts->length == 0) {
    return facts->side == CQ_SEND && !is_local(facts->opcode);
  }
  const u32 first = facts->length / request->sges;
  sges[0] = (struct ib_sge){(u64)facts->buffer, first, pd->local_dma_lkey};
  sges[1] = (struct ib_sge){(u64)facts->buffer + first, facts->length - first,
                            pd->local_dma_lkey};
  if (facts->flaw == CQ_BAD_LKEY) {
    sges[0].lkey = CQ_WRONG_KEY;
  }
  return request->sges;
}

static void write_operands(const struct request* request,
                           struct send_wr* send) {
  const struct cq_request* facts = &request->facts;
  const u32 rkey = facts->flaw == CQ_BAD_RKEY ? CQ_WRONG_KEY : CQ_RKEY;
  if (set.qp_type != RC) {
    send->ud.port_num = 1;
  } else if (is_atomic(facts->opcode)) {
    send->atomic.remote_addr = remote_address(request);
    send->atomic.rkey = rkey;
    // A software peer's memory would change, and so split states.
    if (harness.reports == CQ_HARDWARE_DEVICE) {
      send->atomic.compare_add = CQ_COMPARE_ADD;
      send->atomic.swap = CQ_SWAP;
    }
  } else if (facts->opcode == IB_WR_REG_MR) {
    send->reg.mr = region;
    send->reg.key = region->rkey;
    send->reg.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE;
  } else if (facts->opcode == IB_WR_LOCAL_INV) {
    send->wr.ex.invalidate_rkey = region->rkey;
  } else if (facts->opcode == IB_WR_SEND_WITH_INV) {
    send->wr.ex.invalidate_rkey = rkey;
  } else {
    send->rdma.remote_addr = remote_address(request);
    send->rdma.rkey = rkey;
  }
  if (facts->opcode == IB_WR_RDMA_READ_WITH_INV) {
    send->sges[0].lkey = region->lkey;
  }
}

static noinline void write_send(struct request* request, struct send_wr* send) {
  const struct cq_request* facts = &request->facts;
  send->wr.wr_cqe = (struct ib_cqe*)request->cqe;
  send->wr.opcode = facts->opcode;
  send->wr.send_flags =
      (facts->signaled && !set.signal_all ? IB_SEND_SIGNALED : 0) |
      (facts->fenced ? IB_SEND_FENCE : 0) |
      (facts->is_inline ? IB_SEND_INLINE : 0);
  send->wr.num_sge = write_sges(request, send->sges, &send->wr.sg_list);
  write_operands(request, send);
  report_post(request);
  if (harness.prepare != NULL) {
    harness.prepare(facts, &send->wr);
  }
}

static noinline void write_receive(struct request* request,
                                   struct recv_wr* receive) {
  receive->wr.wr_cqe = (struct ib_cqe*)request->cqe;
  receive->wr.num_sge =
      write_sges(request, receive->sges, &receive->wr.sg_list);
  if (uses_srq(request->stream, CQ_RECV)) {
    request->stage = IN_SRQ;
  } else {
    report_post(request);
  }
}

// Returns the list's length.
static noinline int build_list(struct poster* poster, enum call call,
                               struct request** list) {
  int count = 0;
  struct request* request = build_request(poster, call);
  while (request != NULL) {
    list[count++] = request;
    request =
        count < MAX_LIST ? build_another(poster, request->facts.side) : NULL;
  }
  return count;
}

// The index of `wr` in `wrs`, or one beyond the list if it is not there.
#define place_in(wrs, wr)                          \
  (((u64)(wr) - (u64)(wrs)) % sizeof(*(wrs)) == 0  \
       ? ((u64)(wr) - (u64)(wrs)) / sizeof(*(wrs)) \
       : MAX_LIST)

static void end_post(struct request** list, int count, u64 bad, int error) {
  if (error != 0) {
    judge_refusal(list, count, min_t(u64, bad, count), error);
  }
  confirm_faults();
  for (int i = 0; set.inlines && i < count; ++i) {
    kfree(list[i]->facts.is_inline ? list[i]->facts.buffer : NULL);
  }
}
