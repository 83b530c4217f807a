// The NIC's QPs and SRQs, and what commands and doorbells do to them.

enum { MAX_NIC_QPS = 6, MAX_NIC_SRQS = 4 };

static struct cq_nic_qp nic_qps[MAX_NIC_QPS];
static struct cq_nic_queue nic_srqs[MAX_NIC_SRQS];

#define for_each_nic_qp(qp) \
  for (struct cq_nic_qp* qp = nic_qps; qp < nic_qps + MAX_NIC_QPS; ++qp)
#define for_each_side(side) \
  for (enum cq_side side = CQ_SEND; side <= CQ_RECV; ++side)

struct cq_nic_qp* cq_nic_find_qp(u32 number) {
  for_each_nic_qp(qp) {
    if (qp->exists && qp->number == number) {
      return qp;
    }
  }
  return NULL;
}

// A driver may make a QP anew after each RESET. The new one keeps the threads.
struct cq_nic_qp* cq_nic_create_qp(u32 number) {
  struct cq_nic_qp* place = NULL;
  cq_nic_destroy_qp(cq_nic_find_qp(number));
  for_each_nic_qp(qp) {
    if (qp->has_threads ? qp->number == number : !qp->exists && place == NULL) {
      place = qp;
    }
  }
  if (place == NULL) {
    cq_give_up("the NIC has room for 6 QPs");
  }
  *place = (struct cq_nic_qp){
      number, .qp = place->qp, .late_request = place->late_request,
      .exists = true, .has_threads = place->has_threads};
  return place;
}

struct cq_nic_queue* cq_nic_srq(u32 number) {
  if (number >= MAX_NIC_SRQS) {
    cq_give_up("the NIC's SRQs have the numbers 0 to 3");
  }
  return &nic_srqs[number];
}

static void forget_wqe(struct cq_progress* progress) {
  progress->is_busy = false;
  progress->request = NULL;
  progress->checksum = 0;
  memset(&progress->wqe, 0, sizeof(progress->wqe));
}

// Without `assumption`, the send in hand is still read afterwards.
static void abandon(struct cq_nic_qp* qp, enum cq_nic_assumption assumption) {
  const struct cq_request* request = qp->queues[CQ_SEND].progress.request;
  if (request != NULL && !assumes(assumption)) {
    qp->late_request = request;
  }
  forget_wqe(&qp->queues[CQ_SEND].progress);
}

void cq_nic_reset(struct cq_nic_qp* qp) {
  if (qp != NULL) {
    abandon(qp, CQ_RESET_STOPS);
    for_each_side(side) {
      // A driver may go on to flush in software.
      if (qp->qp != NULL && qp->queues[side].progress.state != CQ_IDLE &&
          qp->late_request == NULL) {
        cq_stopped(qp->qp, side);
      }
      struct cq_progress* progress = &qp->queues[side].progress;
      const u32 kept = nic->reset_keeps_positions ? progress->announced : 0;
      memset(progress, 0, sizeof(*progress));
      progress->next = progress->announced = kept;
    }
  }
}

void cq_nic_destroy_qp(struct cq_nic_qp* qp) {
  if (qp != NULL) {
    cq_nic_reset(qp);
    qp->exists = false;
  }
}

void cq_nic_start(struct cq_nic_qp* qp, enum cq_side side) {
  if (qp != NULL && qp->queues[side].progress.state == CQ_IDLE) {
    qp->queues[side].progress.state = CQ_RUNNING;
  }
}

static void stop_queue_now(struct cq_nic_qp* qp, enum cq_side side) {
  struct cq_progress* progress = &qp->queues[side].progress;
  if (progress->state == CQ_STOPPED) {
    return;
  }
  progress->state = CQ_STOPPED;
  progress->is_awake = nic->notices[side] == CQ_BY_MEMORY_WHEN_WOKEN &&
                       (progress->is_awake || progress->is_busy);
  forget_wqe(progress);
  progress->flushes_once |= nic->flushes == CQ_FLUSHES_BY_MARKER;
  if (nic->flushes == CQ_FLUSHES_KNOWN ||
      (nic->flushes == CQ_FLUSHES_KNOWN_AFTER_ERROR &&
       !progress->is_stopped_by_driver)) {
    progress->flush_end = max(progress->flush_end, progress->announced);
  }
  if (qp->qp != NULL) {
    cq_stopped(qp->qp, side);
  }
  if (side == CQ_RECV && qp->srq != NULL && nic->write_qp_event != NULL) {
    nic->write_qp_event(qp, IB_EVENT_QP_LAST_WQE_REACHED);
  }
}

static void stop_queue_soon(struct cq_nic_qp* qp, enum cq_side side,
                            bool may_be_late) {
  struct cq_progress* progress = &qp->queues[side].progress;
  if (may_be_late && progress->state == CQ_RUNNING) {
    progress->state = CQ_STOPPING;
  } else if (!may_be_late || progress->state == CQ_IDLE) {
    stop_queue_now(qp, side);
  }
}

void cq_nic_stop(struct cq_nic_qp* qp) {
  if (qp != NULL) {
    for_each_side(side) {
      qp->queues[side].progress.is_stopped_by_driver =
          nic->flushes == CQ_FLUSHES_KNOWN_AFTER_ERROR;
    }
    stop_queue_soon(
        qp, CQ_SEND,
        qp->queues[CQ_SEND].progress.is_busy && !assumes(CQ_MODIFY_STOPS));
    stop_queue_now(qp, CQ_RECV);
  }
}

void cq_nic_modify(struct cq_nic_qp* qp, enum ib_qp_state state) {
  if (state == IB_QPS_RESET) {
    cq_nic_reset(qp);
  } else if (state == IB_QPS_ERR) {
    cq_nic_stop(qp);
  } else if (state == IB_QPS_RTR || state == IB_QPS_RTS) {
    cq_nic_start(qp, CQ_RECV);
    cq_nic_start(qp, state == IB_QPS_RTS ? CQ_SEND : CQ_RECV);
  }
}

enum ib_qp_state cq_nic_state(const struct cq_nic_qp* qp) {
  const u8 sends = qp->queues[CQ_SEND].progress.state;
  const u8 receives = qp->queues[CQ_RECV].progress.state;
  return max(sends, receives) > CQ_RUNNING ? IB_QPS_ERR
         : sends == CQ_RUNNING             ? IB_QPS_RTS
         : receives == CQ_RUNNING          ? IB_QPS_RTR
                                           : IB_QPS_RESET;
}

// The first position from `position` on that has this index.
static u32 position_of(u32 index, u32 modulus, u32 position) {
  return position +
         ((u64)index % modulus + modulus - position % modulus) % modulus;
}

static bool takes_flush(const struct cq_nic_qp* qp, enum cq_side side) {
  return qp != NULL && qp->queues[side].progress.state > CQ_RUNNING;
}

void cq_nic_flush_to(struct cq_nic_qp* qp, enum cq_side side, u32 index,
                     u32 modulus) {
  if (!takes_flush(qp, side)) {
    return;
  }
  struct cq_nic_queue* queue = &qp->queues[side];
  const u32 end = position_of(index, modulus, queue->progress.next);
  if (end - queue->progress.next <= queue->ring.slots) {
    queue->progress.flush_end = max(queue->progress.flush_end, end);
  }
}

void cq_nic_announce(struct cq_nic_queue* queue, u32 index, u32 modulus) {
  struct cq_progress* progress = &queue->progress;
  const u32 end = position_of(index, modulus, progress->announced);
  // A flush may have gone past what was announced. A flush in software makes
  // room that the NIC does not know of, but never more than a ring at a time.
  const bool fits =
      (int)(end - progress->next) <= (int)queue->ring.slots ||
      (progress->state == CQ_STOPPED && nic->flushes != CQ_FLUSHES_ALL &&
       end - progress->announced <= queue->ring.slots);
  cq_nic_require(fits, "a doorbell goes backwards, or overfills its ring");
  if (fits) {
    progress->announced = end;
  }
}

static struct cq_nic_queue* queue_of(struct cq_nic_qp* qp, enum cq_side side) {
  return side == CQ_RECV && qp->srq != NULL ? qp->srq : &qp->queues[side];
}

static bool is_shown(struct cq_nic_qp* qp, enum cq_side side, u32 position) {
  const struct cq_nic_queue* queue = queue_of(qp, side);
  if (queue->ring.slots == 0) {
    return false;
  }
  return nic->notices[side] == CQ_BY_INDEX
             ? position < queue->progress.announced
             : nic->is_posted(qp, side, queue, position);
}

static bool has_wqe(struct cq_nic_qp* qp, enum cq_side side) {
  const struct cq_progress* progress = &queue_of(qp, side)->progress;
  return (progress->is_awake ||
          nic->notices[side] != CQ_BY_MEMORY_WHEN_WOKEN) &&
         is_shown(qp, side, progress->next);
}

// A doorbell that comes before its WQE is lost.
void cq_nic_wake(struct cq_nic_qp* qp, enum cq_side side) {
  if (qp != NULL) {
    struct cq_progress* progress = &queue_of(qp, side)->progress;
    progress->is_awake |= is_shown(qp, side, progress->next);
  }
}

void cq_nic_flush_one(struct cq_nic_qp* qp, enum cq_side side) {
  if (takes_flush(qp, side)) {
    qp->queues[side].progress.flushes_once = true;
  }
}

static bool queue_overlaps(const struct cq_nic_queue* queue, u64 start,
                           u64 bytes) {
  return ring_overlaps(&queue->ring, start, bytes) ||
         queue->record - start < bytes;
}

// The NIC touches none of the memory of a QP in RESET.
static bool is_in_use(u64 start, size_t bytes) {
  bool is_used = false;
  for_each_nic_cq(cq) {
    is_used |= cq->exists && (ring_overlaps(&cq->ring, start, bytes) ||
                              cq->record - start < bytes);
  }
  for_each_nic_qp(qp) {
    for_each_side(side) {
      is_used |= qp->exists && cq_nic_state(qp) != IB_QPS_RESET &&
                 queue_overlaps(queue_of(qp, side), start, bytes);
    }
  }
  return is_used && !cq_device_is_dead();
}
