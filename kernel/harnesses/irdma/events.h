// The device's event queues, its interrupts, and the arming of its CQs.

#ifndef CQCHECK_KERNEL_HARNESSES_IRDMA_EVENTS_H_
#define CQCHECK_KERNEL_HARNESSES_IRDMA_EVENTS_H_

#include "kernel/harnesses/irdma/layouts.h"

enum { AEQ_VECTOR, CEQ_VECTOR, VECTORS };

// A vector is masked from its interrupt until the driver enables it again.
static struct event_queue {
  struct cq_ring ring;
  u32 written;
  bool is_enabled, is_pending;
} event_queues[VECTORS];

static bool enabling_sees_events;

static void interrupt_if_due(int vector) {
  struct event_queue* queue = &event_queues[vector];
  if (queue->is_enabled && queue->is_pending) {
    queue->is_enabled = queue->is_pending = false;
    cq_interrupt(vector);
  }
}

static void enable_vector(int vector, bool is_enabled) {
  struct event_queue* queue = &event_queues[vector];
  if (queue->is_pending && !enabling_sees_events && cq_maybe("forgets")) {
    queue->is_pending = false;
  }
  queue->is_enabled = is_enabled;
  interrupt_if_due(vector);
}

// An entry has one word or two, and the last holds the valid bit.
static void write_entry(int vector, u64 first, u64 last) {
  struct event_queue* queue = &event_queues[vector];
  u64* words = cq_fill_slot(&queue->ring, queue->written);
  words[0] = first;
  words[queue->ring.slot_bytes / sizeof(u64) - 1] =
      last | valid_bit(&queue->ring, queue->written++);
  queue->is_pending = true;
  interrupt_if_due(vector);
}

// ---- Completion events. ----

static void write_ceqe(u64 context) { write_entry(CEQ_VECTOR, 0, context); }

// A CQ has one entry in the CEQ at most, until the driver acknowledges that.
static void write_event(struct cq_nic_cq* cq) {
  struct cq_extras* extras = EXTRAS(cq, cq);
  if ((extras->sequence - extras->served + 4) % 4 - 1U >= 2) {
    cq_note("loses it, since the arm sequence number has wrapped");
    return;
  }
  extras->served = extras->sequence;
  extras->is_held = extras->is_unacknowledged;
  extras->is_unacknowledged = true;
  if (!extras->is_held) {
    write_ceqe(extras->context);
  }
}

static void acknowledge(struct cq_nic_cq* cq) {
  struct cq_extras* extras = EXTRAS(cq, cq);
  extras->is_unacknowledged = extras->is_held;
  if (extras->is_held) {
    extras->is_held = false;
    write_ceqe(extras->context);
  }
}

static void arm(struct cq_nic_cq* cq) {
  const u64 request = ((u64*)cq_dma(cq->record, 5 * sizeof(u64)))[4];
  EXTRAS(cq, cq)->sequence = FIELD_GET(IRDMA_CQ_DBSA_ARM_SEQ_NUM, request);
  if (request & IRDMA_CQ_DBSA_ARM_NEXT) {
    cq_nic_arm(cq, /*has_unpolled=*/false);
  }
}

// ---- Asynchronous events. Each of these finds its QP in ERR. ----

static void write_aeqe(const struct cq_nic_qp* qp, u64 code, u64 source,
                       u64 index) {
  u64 word = FIELD_PREP(IRDMA_AEQE_QPCQID_LOW, qp->number) |
             FIELD_PREP(IRDMA_AEQE_AECODE, code) |
             FIELD_PREP(IRDMA_AEQE_AESRC, source) |
             FIELD_PREP(IRDMA_AEQE_WQDESCIDX, index) |
             FIELD_PREP(IRDMA_AEQE_IWSTATE, IRDMA_QP_STATE_ERROR);
#if HAS_GEN3
  if (is_gen3) {
    word = FIELD_PREP(IRDMA_AEQE_QPCQID_GEN_3, qp->number) |
           FIELD_PREP(IRDMA_AEQE_AECODE_GEN_3, code) |
           FIELD_PREP(IRDMA_AEQE_AESRC_GEN_3, source) |
           FIELD_PREP(IRDMA_AEQE_WQDESCIDX_GEN_3, index) |
           FIELD_PREP(IRDMA_AEQE_IWSTATE_GEN_3, IRDMA_QP_STATE_ERROR);
  }
#endif
  cq_note("raises an asynchronous event");
  write_entry(AEQ_VECTOR, EXTRAS(qp, qp)->context, word);
}

// The driver knows of no event for an SRQ's last WQE.
static void write_qp_event(struct cq_nic_qp* qp, enum ib_event_type type) {
  if (type == IB_EVENT_QP_FATAL) {
    write_aeqe(qp, IRDMA_AE_LCE_QP_CATASTROPHIC, IRDMA_AE_SOURCE_RSVD, 0);
  }
}

#endif  // CQCHECK_KERNEL_HARNESSES_IRDMA_EVENTS_H_
