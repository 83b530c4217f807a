// The threads that run WQEs: one for each queue of a QP.
//
// A send is fetched in one step and ends in another, and only then is the next
// one fetched. To fetch further ahead would show the driver nothing more, since
// any thread may stand still until the NIC has caught up.

static int failures_left;

static void decode(struct cq_nic_qp* qp, enum cq_side side, u32 position,
                   struct cq_wqe* wqe) {
  struct cq_nic_queue* queue = queue_of(qp, side);
  checked_slot(&queue->ring, position);
  memset(wqe, 0, sizeof(*wqe));
  wqe->position = position;
  wqe->slots = 1;
  nic->read_wqe(qp, side, queue, wqe);
  // Garbage must not keep the NIC in one place.
  wqe->slots = clamp_t(u32, wqe->slots, 1, queue->ring.slots);
}

static void pass_over(struct cq_nic_qp* qp, enum cq_side side,
                      const struct cq_wqe* wqe) {
  struct cq_nic_queue* queue = queue_of(qp, side);
  queue->progress.next += wqe->slots;
  queue->progress.is_awake = has_wqe(qp, side) && queue->progress.is_awake;
}

void cq_nic_keep_wqe(struct cq_nic_queue* queue, const struct cq_wqe* wqe) {
  queue->progress.next = wqe->position;
}

static void write_cqe(struct cq_nic_qp* qp, enum cq_side side,
                      const struct cq_wqe* wqe, enum ib_wc_status status) {
  struct cq_nic_cq* cq = qp->queues[side].cq;
  cq_nic_require(cq != NULL, "a QP is made with a CQ that does not exist");
  if (cq == NULL) {
    return;
  }
  const u32 before = cq->written;
  nic->write_cqe(qp, side, wqe, status);
  if (cq->written != before) {
    cq_note(status == IB_WC_SUCCESS        ? "writes a CQE"
            : status == IB_WC_WR_FLUSH_ERR ? "writes a flush CQE"
                                           : "writes an error CQE");
    if (qp->qp != NULL) {
      cq_wrote_cqe(qp->qp);
    }
    raise_if_armed(cq);
  }
}

static enum ib_wc_status outcome_of(const struct cq_nic_qp* qp,
                                    const struct cq_wqe* wqe,
                                    const struct cq_request* request) {
  if (request == NULL) {
    return IB_WC_SUCCESS;
  }
  const bool is_remote =
      request->side == CQ_SEND && qp->qp->qp_type == IB_QPT_RC &&
      request->opcode != IB_WR_REG_MR && request->opcode != IB_WR_LOCAL_INV;
  if (wqe->is_unknown || request->flaw == CQ_BAD_OPCODE) {
    return IB_WC_LOC_QP_OP_ERR;
  }
  if (wqe->has_bad_lkey) {
    return IB_WC_LOC_PROT_ERR;
  }
  if (wqe->rkey == CQ_WRONG_KEY && wqe->length != 0) {
    return IB_WC_REM_ACCESS_ERR;
  }
  if (failures_left == 0 || !cq_maybe("fails")) {
    return IB_WC_SUCCESS;
  }
  --failures_left;
  return is_remote ? IB_WC_RETRY_EXC_ERR : IB_WC_LOC_PROT_ERR;
}

static void fail(struct cq_nic_qp* qp, enum cq_side side,
                 const struct cq_wqe* wqe, const struct cq_request* request,
                 enum ib_wc_status status) {
  cq_failed(request, nic->vague_statuses & BIT(status) ? CQ_ANY_ERROR : status);
  write_cqe(qp, side, wqe, status);
  stop_queue_now(qp, side);
  qp->queues[side].progress.flushes_once &=
      nic->flushes != CQ_FLUSHES_BY_MARKER;
  stop_queue_soon(qp, !side, !assumes(CQ_ERROR_STOPS));
}

static void fetch_send(struct cq_nic_qp* qp) {
  struct cq_nic_queue* queue = &qp->queues[CQ_SEND];
  struct cq_progress* progress = &queue->progress;
  cq_note("fetches a WQE");
  decode(qp, CQ_SEND, progress->next, &progress->wqe);
  progress->request = identify(qp, CQ_SEND, &progress->wqe);
  progress->checksum = checksum_of(&queue->ring, &progress->wqe);
  progress->is_busy = true;
  cq_uses(progress->request);
}

// A NIC that sends a request again fetches its WQE again.
static void end_send(struct cq_nic_qp* qp) {
  struct cq_nic_queue* queue = &qp->queues[CQ_SEND];
  const struct cq_wqe wqe = queue->progress.wqe;
  const struct cq_request* request = queue->progress.request;
  cq_check(wqe_is_valid,
           checksum_of(&queue->ring, &wqe) == queue->progress.checksum,
           "a WQE is written to while the NIC owns it");
  const enum ib_wc_status status = outcome_of(qp, &wqe, request);
  forget_wqe(&queue->progress);
  pass_over(qp, CQ_SEND, &wqe);
  cq_uses(request);
  if (status != IB_WC_SUCCESS) {
    return fail(qp, CQ_SEND, &wqe, request, status);
  }
  cq_finished(request);
  if (wqe.signaled || (nic->signals_all && !wqe.is_padding)) {
    write_cqe(qp, CQ_SEND, &wqe, status);
  }
}

// The message leaves a byte to spare, so its length is not just the buffer's.
static void receive(struct cq_nic_qp* qp) {
  struct cq_wqe wqe;
  decode(qp, CQ_RECV, queue_of(qp, CQ_RECV)->progress.next, &wqe);
  const struct cq_request* request = identify(qp, CQ_RECV, &wqe);
  const enum ib_wc_status status = outcome_of(qp, &wqe, request);
  const bool is_write = request != NULL && qp->qp->qp_type == IB_QPT_RC &&
                        cq_consumer_setting("immediates") &&
                        cq_either("write_with_imm");
  wqe.opcode = is_write ? IB_WR_RDMA_WRITE_WITH_IMM : IB_WR_SEND;
  wqe.length -= wqe.length > sizeof(struct ib_grh);
  pass_over(qp, CQ_RECV, &wqe);
  cq_uses(request);
  if (status != IB_WC_SUCCESS) {
    return fail(qp, CQ_RECV, &wqe, request, status);
  }
  cq_received(request, is_write ? IB_WC_RECV_RDMA_WITH_IMM : IB_WC_RECV,
              wqe.length);
  write_cqe(qp, CQ_RECV, &wqe, status);
}

static bool has_flush(struct cq_nic_qp* qp, enum cq_side side) {
  const struct cq_progress* progress = &qp->queues[side].progress;
  if (queue_of(qp, side) == qp->srq) {
    return false;
  }
  return progress->flushes_once || progress->next < progress->flush_end ||
         (nic->flushes == CQ_FLUSHES_ALL && has_wqe(qp, side));
}

static void flush(struct cq_nic_qp* qp, enum cq_side side) {
  struct cq_progress* progress = &qp->queues[side].progress;
  struct cq_wqe wqe;
  if (progress->flushes_once) {
    progress->flushes_once = false;
    if (nic->flushes == CQ_FLUSHES_BY_MARKER) {
      return write_cqe(qp, side, &(struct cq_wqe){}, IB_WC_WR_FLUSH_ERR);
    }
    if (!is_shown(qp, side, progress->next)) {
      return;
    }
  }
  decode(qp, side, progress->next, &wqe);
  pass_over(qp, side, &wqe);
  write_cqe(qp, side, &wqe, IB_WC_WR_FLUSH_ERR);
}

void cq_nic_flush_now(struct cq_nic_qp* qp, enum cq_side side) {
  while (qp != NULL && qp->queues[side].progress.state == CQ_STOPPED &&
         has_flush(qp, side)) {
    flush(qp, side);
  }
}

enum act { RUNS, FLUSHES, STOPS, READS_LATE };

static u32 acts_of(struct cq_nic_qp* qp, enum cq_side side) {
  const struct cq_progress* progress = &qp->queues[side].progress;
  const u32 late = (side == CQ_SEND && qp->late_request != NULL) << READS_LATE;
  if (!qp->exists || cq_device_is_dead() || progress->state == CQ_IDLE) {
    return late;
  }
  if (progress->state == CQ_STOPPED) {
    return late | has_flush(qp, side) << FLUSHES;
  }
  const bool is_stopping = progress->state == CQ_STOPPING;
  const bool may_begin = side == CQ_RECV || !is_stopping;
  return late | is_stopping << STOPS |
         (progress->is_busy || (may_begin && has_wqe(qp, side))) << RUNS;
}

static noinline void act(struct cq_nic_qp* qp, enum cq_side side) {
  static const char* const names[] = {"runs", "flushes", "stops", "reads_late"};
  const u32 acts = acts_of(qp, side);
  switch (is_power_of_2(acts) ? __builtin_ctz(acts)
                              : cq_choose_among("nic", names, acts)) {
    case RUNS:
      return side == CQ_RECV                     ? receive(qp)
             : qp->queues[side].progress.is_busy ? end_send(qp)
                                                 : fetch_send(qp);
    case FLUSHES:
      return flush(qp, side);
    case STOPS:
      cq_note("stops the queue");
      return stop_queue_now(qp, side);
    default:
      cq_uses(qp->late_request);
      qp->late_request = NULL;
  }
}

static bool may_send(void* qp) { return acts_of(qp, CQ_SEND) != 0; }
static bool may_receive(void* qp) { return acts_of(qp, CQ_RECV) != 0; }

static void run_sends(void* qp) {
  for (;;) {
    cq_await("works on the send queue", may_send, qp);
    act(qp, CQ_SEND);
  }
}

static void run_receives(void* qp) {
  for (;;) {
    cq_await("works on the receive queue", may_receive, qp);
    act(qp, CQ_RECV);
  }
}

void cq_nic_serve(struct cq_nic_qp* qp) {
  if (!qp->has_threads) {
    qp->has_threads = true;
    cq_daemon("nic_tx", run_sends, qp);
    cq_daemon("nic_rx", run_receives, qp);
  }
}

// Nothing is owed for a receive until a message comes, so the contract cannot
// see that the NIC was never told of one.
static void require_receives(struct cq_nic_qp* qp, int waiting) {
  u32 position = queue_of(qp, CQ_RECV)->progress.next;
  struct cq_wqe wqe;
  if (qp->queues[CQ_RECV].progress.state != CQ_RUNNING ||
      cq_device_has_failed()) {
    return;
  }
  for (; waiting > 0 && has_wqe(qp, CQ_RECV) && is_shown(qp, CQ_RECV, position);
       --waiting) {
    decode(qp, CQ_RECV, position, &wqe);
    position += wqe.slots;
  }
  cq_check(wqe_is_valid, waiting == 0,
           "a receive is accepted that the NIC has not been shown");
}
