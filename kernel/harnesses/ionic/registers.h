// ionic's doorbells, event queues and interrupt controller.

enum { EQS = 4, ASYNC_EQ = 0 };
enum { ADMIN_DOORBELL = 2, SEND_DOORBELL, RECEIVE_DOORBELL, CQ_DOORBELL };

static struct event_queue {
  struct cq_ring ring;
  u32 written;
  int vector;
} eqs[EQS];

static struct vector {
  bool is_masked, masks_itself, is_pending;
} vectors[EQS];

static bool keeps_masked_interrupts, merges_repeated_events;

static void interrupt(int number) {
  struct vector* vector = &vectors[number];
  if (vector->is_masked) {
    vector->is_pending = keeps_masked_interrupts;
  } else {
    vector->is_pending = false;
    vector->is_masked = vector->masks_itself;
    cq_interrupt(number);
  }
}

static void control_interrupt(u64 offset, u64 value, int bytes) {
  const int number = offset / sizeof(struct ionic_intr);
  struct vector* vector = &vectors[number];
  switch (offset % sizeof(struct ionic_intr)) {
    case offsetof(struct ionic_intr, mask):
      vector->is_masked = value;
      break;
    case offsetof(struct ionic_intr, mask_assert):
      vector->masks_itself = value;
      break;
    case offsetof(struct ionic_intr, credits):
      vector->is_masked &= !(value & IONIC_INTR_CRED_UNMASK);
  }
  if (vector->is_pending) {
    interrupt(number);
  }
}

static void write_eqe(struct event_queue* eq, u32 type, u32 code, u32 number) {
  struct ionic_v1_eqe* eqe = cq_fill_slot(&eq->ring, eq->written);
  eqe->evt = cpu_to_be32(
      number << IONIC_V1_EQE_QID_SHIFT | code << IONIC_V1_EQE_CODE_SHIFT |
      type << IONIC_V1_EQE_TYPE_SHIFT | !cq_is_odd_lap(&eq->ring, eq->written));
  ++eq->written;
  interrupt(eq->vector);
}

static void write_event(struct cq_nic_cq* cq) {
  write_eqe(&eqs[cq->data[EQ]], IONIC_V1_EQE_TYPE_CQ, IONIC_V1_EQE_CQ_NOTIFY,
            cq->number);
}

static void write_qp_event(struct cq_nic_qp* qp, enum ib_event_type type) {
  write_eqe(&eqs[ASYNC_EQ], IONIC_V1_EQE_TYPE_QP, IONIC_V1_EQE_QP_ERR,
            qp->number);
}

static u32 count_unpolled(const struct cq_nic_cq* cq) {
  return cq->written - cq->data[POLLED];
}

// Each arming with unpolled CQEs raises an event, so a driver that makes no
// progress causes a storm. The softirq poller can cause a harmless storm from a
// second CPU, while the first is delayed before its doorbell.
static bool raises_event(struct cq_nic_cq* cq) {
  if (count_unpolled(cq) == 0) {
    return false;
  }
  if (cq->data[REPEATS] == (merges_repeated_events ? 1 : 3)) {
    cq_nic_require(merges_repeated_events,
                   "a CQ is armed again and again, and its index never moves");
    return false;
  }
  ++cq->data[REPEATS];
  return true;
}

// Ring 0 carries the consumer index. Ring 1 arms the CQ when its index moves.
static void ring_cq(struct cq_nic_cq* cq, u32 ring, u32 index) {
  if (ring == IONIC_DBELL_RING_0) {
    const u32 unpolled = (cq->written - index) % cq->ring.slots;
    cq_nic_require(unpolled <= count_unpolled(cq),
                   "a CQ's doorbell goes backwards, or past its last CQE");
    if (unpolled < count_unpolled(cq)) {
      cq->data[POLLED] = cq->written - unpolled;
      cq->data[REPEATS] = 0;
    }
  } else if (ring == IONIC_CQ_RING_ARM && index != cq->data[ARM_INDEX]) {
    cq->data[ARM_INDEX] = index;
    cq_nic_arm(cq, raises_event(cq));
  }
}

static void ring_doorbell(u64 offset, u64 value, int bytes) {
  const u32 number = value >> IONIC_DBELL_QID_SHIFT & IONIC_DBELL_QID_MASK;
  const u32 index = value & IONIC_DBELL_INDEX_MASK;
  const int doorbell = offset / sizeof(u64);
  if (doorbell == CQ_DOORBELL) {
    struct cq_nic_cq* cq = cq_nic_find_cq(number);
    cq_nic_require(cq != NULL, "a doorbell names no CQ");
    if (cq != NULL) {
      ring_cq(cq, value & IONIC_DBELL_RING(IONIC_DBELL_RING_MASK), index);
    }
  } else if (doorbell == SEND_DOORBELL || doorbell == RECEIVE_DOORBELL) {
    struct cq_nic_qp* qp = cq_nic_find_qp(number);
    cq_nic_require(qp != NULL, "a doorbell names no QP");
    const enum cq_side side = doorbell == SEND_DOORBELL ? CQ_SEND : CQ_RECV;
    if (qp != NULL) {
      struct cq_nic_queue* queue = &qp->queues[side];
      cq_nic_announce(queue, index, queue->ring.slots);
    }
  }
}
