// mlx5's WQEs, CQEs and EQEs, its doorbell records, and its doorbells.

#ifndef CQCHECK_KERNEL_HARNESSES_MLX5_QUEUES_H_
#define CQCHECK_KERNEL_HARNESSES_MLX5_QUEUES_H_

enum { SEGMENT_BYTES = 16, MAX_SEGMENTS = 32, LOW_24_BITS = 0xffffff };

// What the harness keeps in the `data` of the NIC's objects.
enum { QP_STATE, QP_IS_DATAGRAM, QP_SRQN };
enum { SRQ_HEAD };
enum { WQE_OPCODE, WQE_INDEX = 0, WQE_NEXT };

static u32 read_record(u64 bus_address) {
  return be32_to_cpup(cq_dma_unchecked(bus_address));
}

static bool is_posted(const struct cq_nic_qp* qp, enum cq_side side,
                      const struct cq_nic_queue* queue, u32 position) {
  return (s16)(read_record(queue->record) - position) > 0;
}

// ---- WQEs. ----

static const struct {
  u8 hardware, verbs;
  bool is_remote;
} opcodes[] = {{MLX5_OPCODE_RDMA_WRITE, IB_WR_RDMA_WRITE, true},
               {MLX5_OPCODE_RDMA_WRITE_IMM, IB_WR_RDMA_WRITE_WITH_IMM, true},
               {MLX5_OPCODE_RDMA_READ, IB_WR_RDMA_READ, true},
               {MLX5_OPCODE_SEND, IB_WR_SEND},
               {MLX5_OPCODE_SEND_IMM, IB_WR_SEND_WITH_IMM},
               {MLX5_OPCODE_SEND_INVAL, IB_WR_SEND_WITH_INV},
               {MLX5_OPCODE_UMR, IB_WR_REG_MR}};

#define read_at(type, queue, position, offset)                                 \
  ({                                                                           \
    struct type segment;                                                       \
    cq_read_ring(&(queue)->ring, position, offset, &segment, sizeof(segment)); \
    segment;                                                                   \
  })

// A count of 0 means 2 GiB, which is why a send leaves out its empty SGEs.
static void read_data(const struct cq_nic_queue* queue, u32 position,
                      u32 offset, u32 end, struct cq_wqe* wqe) {
  for (; offset < end; offset += SEGMENT_BYTES) {
    const struct mlx5_wqe_data_seg data =
        read_at(mlx5_wqe_data_seg, queue, position, offset);
    const u32 count = be32_to_cpu(data.byte_count);
    if (count & MLX5_INLINE_SEG) {
      wqe->is_inline = true;
      wqe->length = min_t(u32, count & ~MLX5_INLINE_SEG,
                          end - offset - sizeof(struct mlx5_wqe_inline_seg));
      return;
    }
    if (data.lkey == MLX5_TERMINATE_SCATTER_LIST_LKEY) {
      return;
    }
    cq_add_sge(wqe, be64_to_cpu(data.addr), count ?: SZ_2G,
               be32_to_cpu(data.lkey));
  }
}

static void read_operands(const struct cq_nic_qp* qp, bool is_remote, u32 end,
                          struct cq_wqe* wqe) {
  const struct cq_nic_queue* queue = &qp->queues[CQ_SEND];
  u32 offset = sizeof(struct mlx5_wqe_ctrl_seg);
  if (wqe->opcode == IB_WR_REG_MR) {
    offset += sizeof(struct mlx5_wqe_umr_ctrl_seg);
    wqe->is_unknown = end < offset + sizeof(struct mlx5_mkey_seg);
    if (read_at(mlx5_mkey_seg, queue, wqe->position, offset).status &
        MLX5_MKEY_STATUS_FREE) {
      wqe->opcode = IB_WR_LOCAL_INV;
    }
    return;
  }
  if (qp->data[QP_IS_DATAGRAM]) {
    offset += sizeof(struct mlx5_wqe_datagram_seg);
  } else if (is_remote) {
    const struct mlx5_wqe_raddr_seg remote =
        read_at(mlx5_wqe_raddr_seg, queue, wqe->position, offset);
    wqe->remote_address = be64_to_cpu(remote.raddr);
    wqe->rkey = be32_to_cpu(remote.rkey);
    offset += sizeof(remote);
  }
  wqe->is_unknown = end < offset;
  read_data(queue, wqe->position, offset, end, wqe);
}

static void read_send(const struct cq_nic_qp* qp, struct cq_wqe* wqe) {
  const struct mlx5_wqe_ctrl_seg* control =
      cq_slot(&qp->queues[CQ_SEND].ring, wqe->position);
  const u32 header = be32_to_cpu(control->opmod_idx_opcode);
  const u32 qpn_ds = be32_to_cpu(control->qpn_ds);
  const u32 bytes = (qpn_ds & MLX5_WQE_CTRL_DS_MASK) * SEGMENT_BYTES;
  wqe->slots = DIV_ROUND_UP(bytes, MLX5_SEND_WQE_BB);
  wqe->data[WQE_OPCODE] = (u8)header;
  wqe->signaled = control->fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE;
  // The small fence, below this, waits only for a registration.
  wqe->fenced = control->fm_ce_se >= MLX5_FENCE_MODE_FENCE;
  wqe->is_unknown = true;
  if ((u16)(header >> 8) != (u16)wqe->position || qpn_ds >> 8 != qp->number) {
    return;
  }
  for (int i = 0; i < ARRAY_SIZE(opcodes); ++i) {
    if (opcodes[i].hardware == (u8)header) {
      wqe->opcode = opcodes[i].verbs;
      read_operands(qp, opcodes[i].is_remote, bytes, wqe);
    }
  }
}

static u16 next_in_srq(const struct cq_nic_queue* srq, u16 index) {
  const struct mlx5_wqe_srq_next_seg* link = cq_slot(&srq->ring, index);
  return be16_to_cpu(link->next_wqe_index);
}

// An SRQ is a linked list, so a position only counts its WQEs.
static void read_shared_receive(const struct cq_nic_queue* srq,
                                struct cq_wqe* wqe) {
  u16 index = srq->data[SRQ_HEAD];
  for (u32 at = srq->progress.next; at != wqe->position; ++at) {
    index = next_in_srq(srq, index);
  }
  wqe->data[WQE_INDEX] = index;
  wqe->data[WQE_NEXT] = next_in_srq(srq, index);
  read_data(srq, index, sizeof(struct mlx5_wqe_srq_next_seg),
            srq->ring.slot_bytes, wqe);
}

static void read_wqe(struct cq_nic_qp* qp, enum cq_side side,
                     struct cq_nic_queue* queue, struct cq_wqe* wqe) {
  if (side == CQ_SEND) {
    read_send(qp, wqe);
  } else if (queue == qp->srq) {
    read_shared_receive(queue, wqe);
  } else {
    read_data(queue, wqe->position, 0, queue->ring.slot_bytes, wqe);
  }
}

// ---- CQEs. ----

static const u8 syndromes[] = {
    [IB_WC_LOC_QP_OP_ERR] = MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR,
    [IB_WC_LOC_PROT_ERR] = MLX5_CQE_SYNDROME_LOCAL_PROT_ERR,
    [IB_WC_WR_FLUSH_ERR] = MLX5_CQE_SYNDROME_WR_FLUSH_ERR,
    [IB_WC_REM_ACCESS_ERR] = MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR,
    [IB_WC_RETRY_EXC_ERR] = MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR};

static void write_cqe(struct cq_nic_qp* qp, enum cq_side side,
                      const struct cq_wqe* wqe, enum ib_wc_status status) {
  bool is_odd_lap;
  struct mlx5_cqe64* cqe = cq_nic_next_cqe(qp->queues[side].cq, &is_odd_lap);
  u8 opcode = side == CQ_SEND             ? MLX5_CQE_REQ
              : wqe->opcode == IB_WR_SEND ? MLX5_CQE_RESP_SEND
                                          : MLX5_CQE_RESP_WR_IMM;
  cqe->wqe_counter = cpu_to_be16(wqe->position);
  cqe->sop_drop_qpn = cpu_to_be32(
      (side == CQ_SEND ? wqe->data[WQE_OPCODE] << 24 : 0) | qp->number);
  if (side == CQ_RECV && qp->srq != NULL) {
    cqe->wqe_counter = cpu_to_be16(wqe->data[WQE_INDEX]);
    cqe->srqn = cpu_to_be32(qp->data[QP_SRQN]);
    qp->srq->data[SRQ_HEAD] = wqe->data[WQE_NEXT];
  }
  if (status == IB_WC_SUCCESS) {
    cqe->byte_cnt = cpu_to_be32(wqe->length);
  } else {
    opcode = side == CQ_SEND ? MLX5_CQE_REQ_ERR : MLX5_CQE_RESP_ERR;
    ((struct mlx5_err_cqe*)cqe)->syndrome = syndromes[status];
  }
  cqe->op_own = opcode << 4 | is_odd_lap;
}

static u32 count_unpolled(const struct cq_nic_cq* cq) {
  return (cq->written - read_record(cq->record)) & LOW_24_BITS;
}

// ---- Events. An EQ interrupts once each time that it is armed. ----

enum { CQ_EQN };

static struct event_queue {
  struct cq_ring ring;
  u64 mask;
  u32 written;
  u8 vector;
  bool is_armed;
} eqs[4];

static void interrupt_if_armed(struct event_queue* eq) {
  if (eq->is_armed) {
    eq->is_armed = false;
    cq_interrupt(eq->vector);
  }
}

static union ev_data* write_eqe(struct event_queue* eq, u8 type) {
  struct mlx5_eqe* eqe = cq_fill_slot(&eq->ring, eq->written);
  eqe->type = type;
  eqe->owner = cq_is_odd_lap(&eq->ring, eq->written++);
  interrupt_if_armed(eq);
  return (void*)eqe + offsetof(struct mlx5_eqe, data);
}

static void write_event(struct cq_nic_cq* cq) {
  write_eqe(&eqs[cq->data[CQ_EQN]], MLX5_EVENT_TYPE_COMP)->comp.cqn =
      cpu_to_be32(cq->number);
}

static void write_qp_event(struct cq_nic_qp* qp, enum ib_event_type event) {
  const u8 type = event == IB_EVENT_QP_FATAL ? MLX5_EVENT_TYPE_WQ_CATAS_ERROR
                                             : MLX5_EVENT_TYPE_SRQ_LAST_WQE;
  for (int i = 0; i < ARRAY_SIZE(eqs); ++i) {
    if (eqs[i].mask & BIT_ULL(type)) {
      write_eqe(&eqs[i], type)->qp_srq.qp_srq_n = cpu_to_be32(qp->number);
    }
  }
}

// ---- Doorbells, which are big-endian. ----

enum { EQ_ARM_DOORBELL = 0x40 };

static bool ignores_stale_arms;

static void arm_cq(u32 command, u32 number) {
  struct cq_nic_cq* cq = cq_nic_find_cq(number);
  if (cq == NULL || (command & MLX5_CQ_DB_REQ_NOT_SOL)) {
    return;
  }
  const bool is_current = command >> 28 == cq->events % 4;
  // Another thread's stale arm may have overwritten the record.
  if (is_current && cq_self() != CQ_MAX_THREADS) {
    const u32 recorded = read_record(cq->record + sizeof(__be32)) >> 28;
    cq_nic_require((cq->events - recorded) % 4 <= 1,
                   "a CQ's doorbell rings before its record is written");
  }
  if (is_current || (!ignores_stale_arms && cq_maybe("arms"))) {
    const u32 unpolled = (cq->written - command) & LOW_24_BITS;
    cq_nic_require(unpolled <= LOW_24_BITS / 2,
                   "a CQ is armed with an index beyond its last CQE");
    cq_nic_arm(cq, unpolled != 0 && unpolled <= LOW_24_BITS / 2);
  }
}

static void arm_eq(u32 command) {
  struct event_queue* eq = &eqs[(command >> 24) % ARRAY_SIZE(eqs)];
  eq->is_armed = true;
  if ((command - eq->written) & LOW_24_BITS) {
    interrupt_if_armed(eq);
  }
}

// A send's doorbell is the start of a WQE. The record says how far to go.
static void ring_send_queue(u32 qpn_ds) {
  struct cq_nic_qp* qp = cq_nic_find_qp(qpn_ds >> 8);
  cq_nic_require(qp != NULL, "a doorbell names no QP");
  cq_nic_wake(qp, CQ_SEND);
}

static void write_register(u64 offset, u64 value, int bytes) {
  if (offset == MLX5_CQ_DOORBELL) {
    arm_cq(swab32(value), swab32(value >> 32));
  } else if (offset == EQ_ARM_DOORBELL) {
    arm_eq(swab32(value));
  } else if (offset >= MLX5_BF_OFFSET) {
    ring_send_queue(swab32(value >> 32));
  }
}

#endif  // CQCHECK_KERNEL_HARNESSES_MLX5_QUEUES_H_
