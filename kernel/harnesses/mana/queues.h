// mana's WQEs, CQEs, event queues and doorbells.

#ifndef CQCHECK_KERNEL_HARNESSES_MANA_QUEUES_H_
#define CQCHECK_KERNEL_HARNESSES_MANA_QUEUES_H_

#include "drivers/infiniband/hw/mana/mana_ib.h"
#include "kernel/guest/nic.h"

// A QP's number is its receive queue's id, and its send queue's id is this much
// more. Doorbells count bytes, in 32 bits.
enum { SEND_IDS = 64, INDICES = BIT_ULL(32) / GDMA_WQE_BU_SIZE };
// Three owner bits count the laps of a ring, from 1.
enum { LAPS = 8 };
// What a struct cq_nic_cq's `data` holds.
enum { EQ_ID, LAP_OF_DOORBELL, LAST_ARMING };

static bool eq_has_room, rearming_works, gives_error_cqes;

// ---- WQEs and CQEs. ----

static void read_wqe(struct cq_nic_qp* qp, enum cq_side side,
                     struct cq_nic_queue* queue, struct cq_wqe* wqe) {
  struct {
    struct gdma_wqe header;
    struct rdma_send_oob send;
  } start;
  cq_read_ring(&queue->ring, wqe->position, 0, &start, sizeof(start));
  const u32 list = sizeof(start.header) + 4 * start.header.inline_oob_size_div4;
  const u32 end = list + start.header.num_sge * sizeof(struct gdma_sge);
  wqe->slots = DIV_ROUND_UP(end, GDMA_WQE_BU_SIZE);
  wqe->is_unknown = start.header.num_sge == 0 || list % 16 != 0;
  if (side == CQ_SEND) {
    wqe->opcode = IB_WR_SEND;
    wqe->signaled = start.send.signaled;
    wqe->fenced = start.send.fence;
    wqe->is_unknown |= start.send.wqe_type != WQE_TYPE_UD_SEND ||
                       !start.header.client_oob_in_sgl;
  }
  for (u32 offset = list; offset < end && !wqe->is_unknown;
       offset += sizeof(struct gdma_sge)) {
    struct gdma_sge sge;
    cq_read_ring(&queue->ring, wqe->position, offset, &sge, sizeof(sge));
    // A send's first SGE is its address vector.
    if (side == CQ_SEND && offset == list) {
      cq_dma(sge.address, sge.size);
    } else {
      cq_add_sge(wqe, sge.address, sge.size, sge.mem_key);
    }
  }
}

// The tree has no names for these codes, so they come from rdma-core.
static u32 vendor_code_of(enum cq_side side, enum ib_wc_status status) {
  enum {
    RX_MALFORMED_WQE = 0x109,
    RX_ATB_SGE_MISSCONFIG = 0x143,
    RX_NOT_EMPTY_ON_DISABLE = 0x1c7,
    TX_ATB_MSG_ACCESS_VIOLATION = 0x206,
    TX_RDMA_WQE_UNSUPPORTED = 0x215,
  };
  switch (status) {
    case IB_WC_WR_FLUSH_ERR:
      return RX_NOT_EMPTY_ON_DISABLE;
    case IB_WC_LOC_QP_OP_ERR:
      return side == CQ_SEND ? TX_RDMA_WQE_UNSUPPORTED : RX_MALFORMED_WQE;
    default:
      return side == CQ_SEND ? TX_ATB_MSG_ACCESS_VIOLATION
                             : RX_ATB_SGE_MISSCONFIG;
  }
}

static u32 lap_of(const struct cq_ring* ring, u32 position) {
  return position / ring->slots + 1;
}

static void write_cqe(struct cq_nic_qp* qp, enum cq_side side,
                      const struct cq_wqe* wqe, enum ib_wc_status status) {
  enum { DATAGRAM_CQE = 1, ERROR_CQE = 34 };
  if (status != IB_WC_SUCCESS && !gives_error_cqes) {
    return;
  }
  struct cq_nic_cq* cq = qp->queues[side].cq;
  const u32 lap = lap_of(&cq->ring, cq->written);
  cq_nic_require(lap - cq->data[LAP_OF_DOORBELL] <= LAPS,
                 "a CQ wraps more than 8 times with no doorbell");
  bool is_odd_lap;
  struct gdma_cqe* cqe = cq_nic_next_cqe(cq, &is_odd_lap);
  struct mana_rdma_cqe* body = (void*)cqe->cqe_data;
  if (status != IB_WC_SUCCESS) {
    cqe->cqe_data[0] = ERROR_CQE | vendor_code_of(side, status) << 8;
  } else if (side == CQ_SEND) {
    body->cqe_type = DATAGRAM_CQE;
    body->ud_send.tx_wqe_offset = wqe->position;
  } else {
    body->cqe_type = DATAGRAM_CQE;
    body->ud_recv.msg_len = wqe->length;
    body->ud_recv.src_qpn = 1;
    body->ud_recv.rx_wqe_offset = wqe->position * GDMA_WQE_BU_SIZE;
  }
  cqe->cqe_info.wq_num = qp->number + (side == CQ_SEND ? SEND_IDS : 0);
  cqe->cqe_info.is_sq = side == CQ_SEND;
  cqe->cqe_info.owner_bits = lap;
}

// ---- Events. An EQ interrupts once each time that it is armed. ----

static struct event_queue {
  struct cq_ring ring;
  u32 vector;
  u32 written;
  bool exists, is_disarmed;
} eqs[2];
static u32 fatal_eq_id;

static struct event_queue* find_eq(u32 id) {
  const bool exists = id < ARRAY_SIZE(eqs) && eqs[id].exists;
  cq_nic_require(exists, "an EQ is used that does not exist");
  return exists ? &eqs[id] : NULL;
}

static void interrupt_if_armed(struct event_queue* eq) {
  if (!eq->is_disarmed) {
    eq->is_disarmed = true;
    cq_interrupt(eq->vector);
  }
}

static void write_eqe(u32 id, u32 type, u32 subject) {
  struct event_queue* eq = find_eq(id);
  if (eq != NULL) {
    const union gdma_eqe_info info = {
        .type = type, .owner_bits = lap_of(&eq->ring, eq->written)};
    *(struct gdma_eqe*)cq_fill_slot(&eq->ring, eq->written++) =
        (struct gdma_eqe){{subject}, info.as_uint32};
    interrupt_if_armed(eq);
  }
}

static void write_event(struct cq_nic_cq* cq) {
  enum { THROTTLE_EQE = 4 };
  if (!eq_has_room && cq_maybe("throttles")) {
    write_eqe(cq->data[EQ_ID], THROTTLE_EQE, 0);
  } else {
    write_eqe(cq->data[EQ_ID], GDMA_EQE_COMPLETION, cq->number);
  }
}

static void write_qp_event(struct cq_nic_qp* qp, enum ib_event_type type) {
  write_eqe(fatal_eq_id, GDMA_EQE_RNIC_QP_FATAL, qp->number);
}

// ---- Doorbells. ----

// A CQ's or an EQ's doorbell has a position, and the owner bits above that.
static bool is_behind(const struct cq_ring* ring, u32 index, u32 written) {
  return (written + ring->slots - index) % (LAPS * ring->slots) != 0;
}

static void ring_queue(u32 number, enum cq_side side, u32 bytes) {
  struct cq_nic_qp* qp = cq_nic_find_qp(number);
  cq_nic_require(qp != NULL, "a doorbell names no QP");
  if (qp != NULL) {
    cq_nic_announce(&qp->queues[side], bytes / GDMA_WQE_BU_SIZE, INDICES);
  }
}

static void ring_cq(struct cq_nic_cq* cq, u32 index, bool arms) {
  if (cq == NULL) {
    return;
  }
  cq->data[LAP_OF_DOORBELL] = lap_of(&cq->ring, cq->written);
  if (arms && !rearming_works) {
    arms = cq->data[LAST_ARMING] != index + 1 || !cq_maybe("ignores_arming");
    cq->data[LAST_ARMING] = index + 1;
  }
  if (arms) {
    cq_nic_arm(cq, is_behind(&cq->ring, index, cq->written));
  }
}

static void ring_eq(struct event_queue* eq, u32 index, bool arms) {
  if (eq != NULL && arms) {
    eq->is_disarmed = false;
    if (is_behind(&eq->ring, index, eq->written)) {
      interrupt_if_armed(eq);
    }
  }
}

static void write_doorbell(u64 offset, u64 value, int bytes) {
  enum { SQ = 0, RQ = 0x400, CQ = 0x800, EQ = 0xff8 };
  const union gdma_doorbell_entry bell = {value};
  switch (offset) {
    case SQ:
      return ring_queue(bell.sq.id - SEND_IDS, CQ_SEND, bell.sq.tail_ptr);
    case RQ:
      return ring_queue(bell.rq.id, CQ_RECV, bell.rq.tail_ptr);
    case CQ:
      return ring_cq(cq_nic_find_cq(bell.cq.id), bell.cq.tail_ptr, bell.cq.arm);
    case EQ:
      return ring_eq(find_eq(bell.eq.id), bell.eq.tail_ptr, bell.eq.arm);
  }
}

#endif  // CQCHECK_KERNEL_HARNESSES_MANA_QUEUES_H_
