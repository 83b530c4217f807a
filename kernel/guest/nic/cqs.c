// The NIC's CQs: their slots, arming, and completion events.

enum { MAX_NIC_CQS = 8 };

static struct cq_nic_cq nic_cqs[MAX_NIC_CQS];

#define for_each_nic_cq(cq) \
  for (struct cq_nic_cq* cq = nic_cqs; cq < nic_cqs + MAX_NIC_CQS; ++cq)

struct cq_nic_cq* cq_nic_find_cq(u32 number) {
  for_each_nic_cq(cq) {
    if (cq->exists && cq->number == number) {
      return cq;
    }
  }
  return NULL;
}

// A slot is not used again while a QP may point to it. A command that timed out
// may have made one of the same number, which this replaces.
struct cq_nic_cq* cq_nic_create_cq(u32 number) {
  cq_nic_destroy_cq(cq_nic_find_cq(number));
  for_each_nic_cq(cq) {
    if (!cq->exists && cq->ring.slots == 0) {
      *cq = (struct cq_nic_cq){number, .exists = true};
      return cq;
    }
  }
  cq_give_up("the NIC makes at most 8 CQs in a run");
  return NULL;
}

void cq_nic_destroy_cq(struct cq_nic_cq* cq) {
  if (cq != NULL) {
    cq->exists = cq->is_armed = false;
  }
}

static void deliver_event(struct cq_nic_cq* cq) {
  cq->owes_event = false;
  cq_note("raises a completion event");
  nic->write_event(cq);
}

static void raise_if_armed(struct cq_nic_cq* cq) {
  if (!cq->is_armed) {
    return;
  }
  cq->is_armed = false;
  cq->owes_event = true;
  ++cq->events;
  if (assumes(CQ_EVENT_COMES_WITH_CQE)) {
    deliver_event(cq);
  }
}

static bool owes_event(void* cq) {
  return ((struct cq_nic_cq*)cq)->owes_event && !cq_device_is_dead();
}

static void deliver_late_events(void* cq) {
  for (;;) {
    cq_await("writes an event", owes_event, cq);
    deliver_event(cq);
  }
}

void cq_nic_arm(struct cq_nic_cq* cq, bool has_unpolled) {
  if (cq != NULL) {
    cq->is_armed = true;
    if (has_unpolled && assumes(CQ_ARM_SEES_UNPOLLED)) {
      raise_if_armed(cq);
    }
  }
}

void* cq_nic_next_cqe(struct cq_nic_cq* cq, bool* is_odd_lap) {
  cq_nic_require(cq->exists, "a CQ is destroyed while a QP uses it");
  if (nic->count_unpolled != NULL) {
    cq_nic_require(nic->count_unpolled(cq) < cq->ring.slots,
                   "a CQ overruns, by the index that the driver has given");
  }
  *is_odd_lap = cq_is_odd_lap(&cq->ring, cq->written);
  note_cq_position(&cq->ring, cq->written + 1);
  return cq_fill_slot(&cq->ring, cq->written++);
}
