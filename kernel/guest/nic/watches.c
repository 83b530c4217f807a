// How far a run has got round the NIC's rings, for `fuzz` to steer by and show.

// How far the driver said that it had polled, when each CQ's latest CQE was
// written. This would split a search's states, so only long runs keep it.
static struct {
  const struct cq_nic_cq* cq;
  u32 polled;
} watched_cqs[2];

static void note_cq_position(const struct cq_ring* ring, u32 position) {
  for (int i = 0; i < ARRAY_SIZE(watched_cqs); ++i) {
    const struct cq_nic_cq* cq = watched_cqs[i].cq;
    if (cq != NULL && &cq->ring == ring) {
      watched_cqs[i].polled = cq->written - nic->count_unpolled(cq);
    }
  }
}

// Where the NIC cannot tell how full a ring is, only its laps are watched.
static void watch_cq(enum cq_side side, const struct cq_nic_cq* cq) {
  const char* name = side == CQ_SEND ? "nic.cq" : "nic.recv_cq";
  if (nic->count_unpolled != NULL && cq_has_long_runs()) {
    watched_cqs[side].cq = cq;
    cq_watch_ring(name, cq->written, watched_cqs[side].polled, cq->ring.slots);
  } else {
    cq_watch_ring(name, cq->written, cq->written, cq->ring.slots);
  }
}

static void watch_queue(enum cq_side side, const struct cq_nic_queue* queue) {
  const struct cq_progress* progress = &queue->progress;
  const u32* shown = nic->notices[side] == CQ_BY_INDEX ? &progress->announced
                                                       : &progress->next;
  cq_watch_ring(side == CQ_SEND ? "nic.sq" : "nic.rq", *shown, progress->next,
                queue->ring.slots);
}

static void watch_rings(const struct cq_nic_qp* qp) {
  const struct cq_nic_cq* send_cq = qp->queues[CQ_SEND].cq;
  const struct cq_nic_cq* recv_cq = qp->queues[CQ_RECV].cq;
  watch_queue(CQ_SEND, &qp->queues[CQ_SEND]);
  watch_queue(CQ_RECV, qp->srq ?: &qp->queues[CQ_RECV]);
  if (send_cq != NULL) {
    watch_cq(CQ_SEND, send_cq);
  }
  if (recv_cq != NULL && recv_cq != send_cq) {
    watch_cq(CQ_RECV, recv_cq);
  }
}

static struct cq_nic_qp* nic_qp_of(struct ib_qp* qp);

// A second QP's rings are like the first's.
static void declare_watches(void) { watch_rings(nic_qp_of(cq_first_qp())); }
