// hns's WQEs, CQEs and events.

enum { SEND_WQE_BYTES = 64, INDICES = 1 << 16, CQ_INDICES = 1 << 24 };
enum { AEQ_VECTOR, CEQ_VECTOR, VECTORS };
enum { MAX_QPS = 32 };

// What the NIC keeps of a QP, beside its queues.
static struct qp_memory {
  struct hns_roce_v2_qp_context context;
  struct cq_ring sges;  // The SGEs that do not fit in a send's WQE.
  u64 direct_wqe[SEND_WQE_BYTES / sizeof(u64)];  // Filled word by word.
  bool is_in_owner_mode;
}* qp_memories[MAX_QPS];

#define context_of(qp) (&qp_memories[(qp)->number]->context)

// An SRQ's own ring holds indices into one of these.
static struct cq_ring srq_wqes[4];

static struct event_queue {
  struct cq_ring ring;
  u32 written, consumed;
} event_queues[VECTORS];

// ---- WQEs. ----

static void add_sge(struct cq_wqe* wqe, const struct cq_ring* ring,
                    u32 position, u32 offset) {
  struct hns_roce_v2_wqe_data_seg sge;
  cq_read_ring(ring, position, offset, &sge, sizeof(sge));
  cq_add_sge(wqe, sge.addr, sge.len, sge.lkey);
}

static void read_receive(const struct cq_ring* ring, u32 position,
                         struct cq_wqe* wqe) {
  const struct hns_roce_v2_wqe_data_seg* sges = cq_slot(ring, position);
  for (u32 i = 0; i < ring->slot_bytes / sizeof(*sges) &&
                  sges[i].len != HNS_ROCE_INVALID_SGE_LENGTH;
       ++i) {
    add_sge(wqe, ring, position, i * sizeof(*sges));
  }
  wqe->data[0] = position % INDICES;
}

static bool has_owner_bit(const struct cq_ring* ring, u32 position) {
  return hr_reg_read(cq_slot(ring, position), RC_SEND_WQE_OWNER) !=
         cq_is_odd_lap(ring, position);
}

// A datagram's header has all of these fields in the same places.
static void read_payload(const struct cq_nic_qp* qp,
                         const struct hns_roce_v2_rc_send_wqe* send,
                         struct cq_wqe* wqe) {
  const bool is_connected =
      hr_reg_read(context_of(qp), QPC_TST) == SERV_TYPE_RC;
  const u32 inside = is_connected ? HNS_ROCE_SGE_IN_WQE : 0;
  const u32 first = hr_reg_read(send, RC_SEND_WQE_MSG_START_SGE_IDX);
  wqe->is_inline = hr_reg_read(send, RC_SEND_WQE_INLINE);
  if (wqe->is_inline) {
    wqe->length = send->msg_len;
    return;
  }
  for (u32 i = 0; i < hr_reg_read(send, RC_SEND_WQE_SGE_NUM); ++i) {
    if (i < inside) {
      add_sge(wqe, &qp->queues[CQ_SEND].ring, wqe->position,
              sizeof(*send) + i * HNS_ROCE_SGE_SIZE);
    } else if (qp_memories[qp->number]->sges.slots != 0) {
      add_sge(wqe, &qp_memories[qp->number]->sges, first + i - inside, 0);
    }
  }
  wqe->is_scattered |= wqe->length != send->msg_len;
}

static void read_send(const struct cq_nic_qp* qp, struct cq_wqe* wqe) {
  static const u8 opcodes[] = {
      [HNS_ROCE_V2_WQE_OP_SEND] = IB_WR_SEND,
      [HNS_ROCE_V2_WQE_OP_SEND_WITH_INV] = IB_WR_SEND_WITH_INV,
      [HNS_ROCE_V2_WQE_OP_SEND_WITH_IMM] = IB_WR_SEND_WITH_IMM,
      [HNS_ROCE_V2_WQE_OP_RDMA_WRITE] = IB_WR_RDMA_WRITE,
      [HNS_ROCE_V2_WQE_OP_RDMA_WRITE_WITH_IMM] = IB_WR_RDMA_WRITE_WITH_IMM,
      [HNS_ROCE_V2_WQE_OP_RDMA_READ] = IB_WR_RDMA_READ,
      [HNS_ROCE_V2_WQE_OP_ATOM_CMP_AND_SWAP] = IB_WR_ATOMIC_CMP_AND_SWP,
      [HNS_ROCE_V2_WQE_OP_ATOM_FETCH_AND_ADD] = IB_WR_ATOMIC_FETCH_AND_ADD,
      [HNS_ROCE_V2_WQE_OP_ATOM_MSK_CMP_AND_SWAP] =
          IB_WR_MASKED_ATOMIC_CMP_AND_SWP,
      [HNS_ROCE_V2_WQE_OP_ATOM_MSK_FETCH_AND_ADD] =
          IB_WR_MASKED_ATOMIC_FETCH_AND_ADD,
      [HNS_ROCE_V2_WQE_OP_FAST_REG_PMR] = IB_WR_REG_MR};
  const struct cq_ring* ring = &qp->queues[CQ_SEND].ring;
  const struct hns_roce_v2_rc_send_wqe* send = cq_slot(ring, wqe->position);
  const u32 opcode = hr_reg_read(send, RC_SEND_WQE_OPCODE);
  wqe->data[0] = wqe->position % INDICES;
  wqe->data[1] = opcode;
  wqe->is_unknown =
      opcode >= ARRAY_SIZE(opcodes) || !has_owner_bit(ring, wqe->position);
  if (wqe->is_unknown) {
    return;
  }
  wqe->opcode = opcodes[opcode];
  wqe->signaled = hr_reg_read(send, RC_SEND_WQE_CQE) ||
                  hr_reg_read(context_of(qp), QPC_SIG_TYPE) == IB_SIGNAL_ALL_WR;
  wqe->fenced =
      hr_reg_read(send, RC_SEND_WQE_FENCE) || hr_reg_read(send, RC_SEND_WQE_SO);
  if (wqe->opcode == IB_WR_REG_MR) {
    return;
  }
  if (opcode >= HNS_ROCE_V2_WQE_OP_RDMA_WRITE) {
    wqe->remote_address = send->va;
    wqe->rkey = send->rkey;
  }
  const struct hns_roce_wqe_atomic_seg* operands =
      (const void*)(send + 1) + HNS_ROCE_SGE_SIZE;
  if (wqe->opcode == IB_WR_ATOMIC_CMP_AND_SWP) {
    wqe->compare_add = operands->cmp_data;
    wqe->swap = operands->fetchadd_swap_data;
  } else if (wqe->opcode == IB_WR_ATOMIC_FETCH_AND_ADD) {
    wqe->compare_add = operands->fetchadd_swap_data;
  }
  read_payload(qp, send, wqe);
}

static void read_wqe(struct cq_nic_qp* qp, enum cq_side side,
                     struct cq_nic_queue* queue, struct cq_wqe* wqe) {
  if (side == CQ_SEND) {
    read_send(qp, wqe);
  } else if (queue == qp->srq) {
    read_receive(&srq_wqes[hr_reg_read(context_of(qp), QPC_SRQN)],
                 *(u32*)cq_slot(&queue->ring, wqe->position), wqe);
  } else {
    read_receive(&queue->ring, wqe->position, wqe);
  }
}

// The NIC asks this of a send queue only in owner mode.
static bool is_posted(const struct cq_nic_qp* qp, enum cq_side side,
                      const struct cq_nic_queue* queue, u32 position) {
  if (side == CQ_SEND) {
    return has_owner_bit(&queue->ring, position);
  }
  if (queue->record == 0) {
    return position < queue->progress.announced;
  }
  return (s16)(*(u32*)cq_dma_unchecked(queue->record) - position) > 0;
}

// ---- CQEs. ----

static u32 status_of(enum ib_wc_status status) {
  switch (status) {
    case IB_WC_SUCCESS:
      return HNS_ROCE_CQE_V2_SUCCESS;
    case IB_WC_WR_FLUSH_ERR:
      return HNS_ROCE_CQE_V2_WR_FLUSH_ERR;
    case IB_WC_RETRY_EXC_ERR:
      return HNS_ROCE_CQE_V2_TRANSPORT_RETRY_EXC_ERR;
    case IB_WC_LOC_PROT_ERR:
      return HNS_ROCE_CQE_V2_LOCAL_PROT_ERR;
    case IB_WC_REM_ACCESS_ERR:
      return HNS_ROCE_CQE_V2_REMOTE_ACCESS_ERR;
    default:
      return HNS_ROCE_CQE_V2_LOCAL_QP_OP_ERR;
  }
}

static void write_cqe(struct cq_nic_qp* qp, enum cq_side side,
                      const struct cq_wqe* wqe, enum ib_wc_status status) {
  bool is_odd_lap;
  struct hns_roce_v2_cqe* cqe =
      cq_nic_next_cqe(qp->queues[side].cq, &is_odd_lap);
  const u32 opcode = side == CQ_SEND ? wqe->data[1]
                     : wqe->opcode == IB_WR_RDMA_WRITE_WITH_IMM
                         ? HNS_ROCE_V2_OPCODE_RDMA_WRITE_IMM
                         : HNS_ROCE_V2_OPCODE_SEND;
  cqe->byte_cnt = wqe->length;
  hr_reg_write(cqe, CQE_OPCODE, opcode);
  hr_reg_write(cqe, CQE_S_R, side == CQ_RECV);
  hr_reg_write(cqe, CQE_STATUS, status_of(status));
  hr_reg_write(cqe, CQE_WQE_IDX, wqe->data[0]);
  hr_reg_write(cqe, CQE_LCL_QPN, qp->number);
  hr_reg_write(cqe, CQE_OWNER, !is_odd_lap);
}

// Without a record, data[0] has the index of the last doorbell. On the first
// lap no index is read, which saves states.
static u32 count_unpolled(const struct cq_nic_cq* cq) {
  if (cq->written < cq->ring.slots) {
    return cq->written;
  }
  const u32 index =
      cq->record != 0 ? *(u32*)cq_dma(cq->record, sizeof(u32)) : cq->data[0];
  return (cq->written - index) % CQ_INDICES;
}

// ---- Events. The driver's EQs are always armed. ----

// Both kinds of entry have their owner bit in the same place.
static void* next_event(int vector) {
  struct event_queue* eq = &event_queues[vector];
  if (eq->written >= eq->ring.slots) {
    cq_nic_require((eq->written - eq->consumed) % CQ_INDICES < eq->ring.slots,
                   "an EQ overruns, by the index that the driver has given");
  }
  void* entry = cq_fill_slot(&eq->ring, eq->written);
  hr_reg_write(entry, CEQE_OWNER, !cq_is_odd_lap(&eq->ring, eq->written));
  ++eq->written;
  cq_interrupt(vector);
  return entry;
}

static void write_event(struct cq_nic_cq* cq) {
  void* entry = next_event(CEQ_VECTOR);
  hr_reg_write(entry, CEQE_CQN, cq->number);
}

static void write_asynchronous_event(enum hns_roce_event type, u32 number) {
  void* entry = next_event(AEQ_VECTOR);
  hr_reg_write(entry, AEQE_EVENT_TYPE, type);
  hr_reg_write(entry, AEQE_EVENT_QUEUE_NUM, number);
}

// A fault may lie in the QP's CQ, which then has an event too.
static void write_qp_event(struct cq_nic_qp* qp, enum ib_event_type type) {
  const bool is_fatal = type == IB_EVENT_QP_FATAL;
  if (is_fatal && cq_consumer_setting("destroy") && cq_maybe("cq_error")) {
    write_asynchronous_event(HNS_ROCE_EVENT_TYPE_CQ_ACCESS_ERROR,
                             qp->queues[CQ_SEND].cq->number);
  }
  write_asynchronous_event(is_fatal ? HNS_ROCE_EVENT_TYPE_WQ_CATAS_ERROR
                                    : HNS_ROCE_EVENT_TYPE_SRQ_LAST_WQE_REACH,
                           qp->number);
}
