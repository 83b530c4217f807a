// ionic's WQEs and CQEs.
//
// A send that the peer acknowledges has an MSN CQE, which counts all such sends
// so far. Any other send, and any local error, has an NPG CQE with its index.

enum { MAX_WQE_BYTES = 512 };

// What the NIC keeps in the `data` of a WQE, a QP and a CQ.
enum { WQE_INDEX };
enum { IS_CONNECTED, MSN, OWES_ACK, STOPS_SILENTLY };
enum { POLLED, ARM_INDEX, EQ, REPEATS };

static bool delays_acks;

static const struct {
  u8 hardware, verbs;
} opcodes[] = {{IONIC_V2_OP_SEND, IB_WR_SEND},
               {IONIC_V2_OP_SEND_IMM, IB_WR_SEND_WITH_IMM},
               {IONIC_V2_OP_SEND_INV, IB_WR_SEND_WITH_INV},
               {IONIC_V2_OP_RDMA_WRITE, IB_WR_RDMA_WRITE},
               {IONIC_V2_OP_RDMA_WRITE_IMM, IB_WR_RDMA_WRITE_WITH_IMM},
               {IONIC_V2_OP_RDMA_READ, IB_WR_RDMA_READ},
               {IONIC_V2_OP_ATOMIC_CS, IB_WR_ATOMIC_CMP_AND_SWP},
               {IONIC_V2_OP_ATOMIC_FA, IB_WR_ATOMIC_FETCH_AND_ADD},
               {IONIC_V2_OP_REG_MR, IB_WR_REG_MR},
               {IONIC_V2_OP_LOCAL_INV, IB_WR_LOCAL_INV}};

static u64 joined(__be32 high, __be32 low) {
  return (u64)be32_to_cpu(high) << 32 | be32_to_cpu(low);
}

static void add_sge(struct cq_wqe* wqe, const struct ionic_sge* sge) {
  cq_add_sge(wqe, be64_to_cpu(sge->va), be32_to_cpu(sge->len),
             be32_to_cpu(sge->lkey));
}

// With many SGEs, a table of their lengths comes first.
static void read_sges(const struct ionic_v1_wqe* slot, u32 slot_bytes,
                      struct cq_wqe* wqe) {
  const struct ionic_sge* sge = slot->common.pld.sgl;
  if (be16_to_cpu(slot->base.flags) &
      (IONIC_V1_FLAG_SPEC32 | IONIC_V1_FLAG_SPEC16)) {
    sge += IONIC_V1_SPEC_FIRST_SGE;
  }
  for (int left = slot->base.num_sge_key;
       left > 0 && (void*)sge < (void*)slot + slot_bytes; --left) {
    add_sge(wqe, sge++);
  }
}

static void read_atomic_operands(const struct ionic_v1_atomic_bdy* body,
                                 struct cq_wqe* wqe) {
  const u64 swap_add = joined(body->swap_add_high, body->swap_add_low);
  if (wqe->opcode == IB_WR_ATOMIC_FETCH_AND_ADD) {
    wqe->compare_add = swap_add;
  } else {
    wqe->compare_add = joined(body->compare_high, body->compare_low);
    wqe->swap = swap_add;
  }
}

static void read_send(const struct ionic_v1_wqe* slot, u32 slot_bytes,
                      struct cq_wqe* wqe) {
  const u32 length = be32_to_cpu(slot->common.length);
  switch (wqe->opcode) {
    case IB_WR_REG_MR:
    case IB_WR_LOCAL_INV:
      return;
    case IB_WR_ATOMIC_CMP_AND_SWP:
    case IB_WR_ATOMIC_FETCH_AND_ADD:
      wqe->remote_address =
          joined(slot->atomic.remote_va_high, slot->atomic.remote_va_low);
      wqe->rkey = be32_to_cpu(slot->atomic.remote_rkey);
      read_atomic_operands(&slot->atomic, wqe);
      return add_sge(wqe, &slot->atomic.sge);
    case IB_WR_RDMA_WRITE:
    case IB_WR_RDMA_WRITE_WITH_IMM:
    case IB_WR_RDMA_READ:
      wqe->remote_address = joined(slot->common.rdma.remote_va_high,
                                   slot->common.rdma.remote_va_low);
      wqe->rkey = be32_to_cpu(slot->common.rdma.remote_rkey);
  }
  if (wqe->is_inline) {
    wqe->length = length;
  } else {
    read_sges(slot, slot_bytes, wqe);
    wqe->is_scattered |= wqe->length != length;
  }
}

static void read_wqe(struct cq_nic_qp* qp, enum cq_side side,
                     struct cq_nic_queue* queue, struct cq_wqe* wqe) {
  const struct ionic_v1_wqe* slot = cq_slot(&queue->ring, wqe->position);
  wqe->data[WQE_INDEX] = le64_to_cpu(slot->base.wqe_idx);
  if (side == CQ_RECV) {
    return read_sges(slot, queue->ring.slot_bytes, wqe);
  }
  const u16 flags = be16_to_cpu(slot->base.flags);
  wqe->signaled = flags & IONIC_V1_FLAG_SIG;
  wqe->fenced = flags & IONIC_V1_FLAG_FENCE;
  wqe->is_inline = flags & IONIC_V1_FLAG_INL;
  wqe->is_unknown = true;
  for (int i = 0; i < ARRAY_SIZE(opcodes); ++i) {
    if (opcodes[i].hardware == slot->base.op) {
      wqe->opcode = opcodes[i].verbs;
      wqe->is_unknown = false;
      read_send(slot, queue->ring.slot_bytes, wqe);
    }
  }
}

static struct ionic_v1_cqe* add_cqe(struct cq_nic_cq* cq, u32 qp, u32 type,
                                    enum ib_wc_status status) {
  static const u8 codes[] = {
      [IB_WC_LOC_QP_OP_ERR] = IONIC_STS_LOCAL_QP_OPER_ERR,
      [IB_WC_LOC_PROT_ERR] = IONIC_STS_LOCAL_PROT_ERR,
      [IB_WC_WR_FLUSH_ERR] = IONIC_STS_WQE_FLUSHED_ERR,
      [IB_WC_REM_ACCESS_ERR] = IONIC_STS_REMOTE_ACC_ERR,
      [IB_WC_RETRY_EXC_ERR] = IONIC_STS_RETRY_EXCEEDED};
  bool is_odd_lap;
  struct ionic_v1_cqe* cqe = cq_nic_next_cqe(cq, &is_odd_lap);
  cq->data[REPEATS] = 0;
  cqe->status_length = cpu_to_be32(codes[status]);
  cqe->qid_type_flags = cpu_to_be32(
      qp << IONIC_V1_CQE_QID_SHIFT | type << IONIC_V1_CQE_TYPE_SHIFT |
      (status != IB_WC_SUCCESS ? IONIC_V1_CQE_ERROR : 0) |
      (is_odd_lap ? 0 : IONIC_V1_CQE_COLOR));
  return cqe;
}

static void write_receive_cqe(struct cq_nic_qp* qp, const struct cq_wqe* wqe,
                              enum ib_wc_status status) {
  struct ionic_v1_cqe* cqe = add_cqe(qp->queues[CQ_RECV].cq, qp->number,
                                     IONIC_V1_CQE_TYPE_RECV, status);
  const u32 opcode = wqe->opcode == IB_WR_RDMA_WRITE_WITH_IMM
                         ? IONIC_V1_CQE_RECV_OP_RDMA_IMM
                         : IONIC_V1_CQE_RECV_OP_SEND;
  cqe->recv.wqe_idx_timestamp = cpu_to_le64(wqe->data[WQE_INDEX]);
  if (status == IB_WC_SUCCESS) {
    cqe->status_length = cpu_to_be32(wqe->length);
    cqe->recv.src_qpn_op = cpu_to_be32(opcode << IONIC_V1_CQE_RECV_OP_SHIFT |
                                       IONIC_V1_CQE_RECV_IS_IPV4);
  }
}

static void write_ack(struct cq_nic_qp* qp, enum ib_wc_status status) {
  add_cqe(qp->queues[CQ_SEND].cq, qp->number, IONIC_V1_CQE_TYPE_SEND_MSN,
          status)
      ->send.msg_msn = cpu_to_be32(qp->data[MSN]);
  qp->data[OWES_ACK] = false;
}

static void write_cqe(struct cq_nic_qp* qp, enum cq_side side,
                      const struct cq_wqe* wqe, enum ib_wc_status status) {
  if (status == IB_WC_WR_FLUSH_ERR && qp->data[STOPS_SILENTLY]) {
    return;
  }
  if (side == CQ_RECV) {
    return write_receive_cqe(qp, wqe, status);
  }
  const struct cq_nic_queue* queue = &qp->queues[CQ_SEND];
  const bool is_acknowledged =
      status == IB_WC_SUCCESS && qp->data[IS_CONNECTED] &&
      wqe->opcode != IB_WR_REG_MR && wqe->opcode != IB_WR_LOCAL_INV;
  if (status == IB_WC_REM_ACCESS_ERR || status == IB_WC_RETRY_EXC_ERR) {
    ++qp->data[MSN];
    return write_ack(qp, status);
  }
  if (is_acknowledged) {
    ++qp->data[MSN];
    qp->data[OWES_ACK] = true;
  } else {
    add_cqe(queue->cq, qp->number, IONIC_V1_CQE_TYPE_SEND_NPG, status)
        ->send.npg_wqe_idx_timestamp = cpu_to_le64(wqe->data[WQE_INDEX]);
  }
  // No ACK is taken after the flush CQE.
  if (!qp->data[OWES_ACK] || status == IB_WC_WR_FLUSH_ERR) {
    return;
  }
  const bool goes_on = status == IB_WC_SUCCESS &&
                       queue->progress.next < queue->progress.announced;
  if (!delays_acks || !goes_on || !cq_maybe("delays_ack")) {
    write_ack(qp, IB_WC_SUCCESS);
  }
}
