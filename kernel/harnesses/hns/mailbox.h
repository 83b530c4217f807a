// hns's firmware, in place of posting a mailbox and waiting for its reply.

// An address that a context holds in two fields, without its low bits.
#define address_in(context, field, low_bits)     \
  (((u64)hr_reg_read(context, field##_H) << 32 | \
    hr_reg_read(context, field##_L))             \
   << (low_bits))

#define record_in(context, field)               \
  ((u64)hr_reg_read(context, field##_H) << 32 | \
   hr_reg_read(context, field##_L) << 1)

static u32 pages_in(const struct cq_ring* ring) {
  return DIV_ROUND_UP(ring->slots * ring->slot_bytes, HNS_HW_PAGE_SIZE);
}

// The pages are copied, since the driver frees their table before them.
static struct cq_ring read_table(u64 table, u32 slots, u32 slot_bytes) {
  struct cq_ring ring = {0, slots, slot_bytes, NULL, HNS_HW_PAGE_SIZE};
  const u32 bytes = pages_in(&ring) * sizeof(u64);
  ring.pages = memcpy(kzalloc(bytes, GFP_KERNEL), cq_dma(table, bytes), bytes);
  return ring;
}

static void create_eq(int vector, const struct hns_roce_eq_context* context) {
  const u32 small =
      vector == CEQ_VECTOR ? HNS_ROCE_CEQE_SIZE : HNS_ROCE_AEQE_SIZE;
  event_queues[vector].ring = read_table(
      address_in(context, EQC_EQE_BA, 3), 1 << hr_reg_read(context, EQC_SHIFT),
      hr_reg_read(context, EQC_EQE_SIZE) ? HNS_ROCE_V3_EQE_SIZE : small);
}

static void create_cq(u32 number,
                      const struct hns_roce_v2_cq_context* context) {
  struct cq_nic_cq* cq = cq_nic_create_cq(number);
  cq->ring = read_table(
      address_in(context, CQC_CQE_BA, 3), 1 << hr_reg_read(context, CQC_SHIFT),
      HNS_ROCE_V2_CQE_SIZE << hr_reg_read(context, CQC_CQE_SIZE));
  if (hr_reg_read(context, CQC_DB_RECORD_EN)) {
    cq->record = record_in(context, CQC_CQE_DB_RECORD_ADDR);
  }
  if (hr_reg_read(context, CQC_ARM_ST) == REG_NXT_CEQE) {
    cq_nic_arm(cq, false);
  }
}

static void create_srq(u32 number, const struct hns_roce_srq_context* context) {
  const u32 slots = 1 << hr_reg_read(context, SRQC_SHIFT);
  srq_wqes[number] =
      read_table(address_in(context, SRQC_WQE_BT_BA, 3), slots,
                 HNS_ROCE_SGE_SIZE << hr_reg_read(context, SRQC_RQWS));
  *cq_nic_srq(number) = (struct cq_nic_queue){
      read_table(address_in(context, SRQC_IDX_BT_BA, 3), slots, sizeof(u32)),
      .record = hr_reg_read(context, SRQC_DB_RECORD_EN)
                    ? record_in(context, SRQC_DB_RECORD_ADDR)
                    : 0};
}

// ---- QPs. The device learns of a QP at its move to INIT. ----

static void create_qp(u32 number,
                      const struct hns_roce_v2_qp_context* context) {
  struct cq_nic_qp* qp = cq_nic_create_qp(number);
  struct cq_nic_queue* receives = &qp->queues[CQ_RECV];
  // Read this now, since the move to RTS clears it as part of QPC_V2_IRRL_HEAD.
  qp_memories[number]->is_in_owner_mode = hr_reg_read(context, QPC_OWNER_MODE);
  qp->queues[CQ_SEND].cq = cq_nic_find_cq(hr_reg_read(context, QPC_TX_CQN));
  receives->cq = cq_nic_find_cq(hr_reg_read(context, QPC_RX_CQN));
  if (hr_reg_read(context, QPC_SRQ_EN)) {
    qp->srq = cq_nic_srq(hr_reg_read(context, QPC_SRQN));
  } else if (hr_reg_read(context, QPC_RQ_RECORD_EN)) {
    receives->record = record_in(context, QPC_RQ_DB_RECORD_ADDR);
  }
}

// One table has the pages of the sends, the further SGEs, and the receives.
static void find_rings(struct cq_nic_qp* qp) {
  const struct hns_roce_v2_qp_context* context = context_of(qp);
  struct cq_ring* sends = &qp->queues[CQ_SEND].ring;
  struct cq_ring* sges = &qp_memories[qp->number]->sges;
  u64 table = address_in(context, QPC_WQE_SGE_BA, 3);
  *sends = read_table(table, 1 << hr_reg_read(context, QPC_SQ_SHIFT),
                      SEND_WQE_BYTES);
  table += pages_in(sends) * sizeof(u64);
  if (hr_reg_read(context, QPC_SGE_HOP_NUM) != 0) {
    *sges = read_table(table, 1 << hr_reg_read(context, QPC_SGE_SHIFT),
                       HNS_ROCE_SGE_SIZE);
    table += pages_in(sges) * sizeof(u64);
  }
  if (hr_reg_read(context, QPC_RQ_HOP_NUM) != 0) {
    qp->queues[CQ_RECV].ring =
        read_table(table, 1 << hr_reg_read(context, QPC_RQ_SHIFT),
                   HNS_ROCE_SGE_SIZE << hr_reg_read(context, QPC_RQWS));
  }
}

// In a mailbox, a mask follows the new context at this offset, which is smaller
// on a HIP08. A set bit in the mask keeps the old context's bit.
static u32 context_bytes;

static int modify_qp(u32 number, const u32* words) {
  if (qp_memories[number] == NULL) {
    qp_memories[number] = kzalloc(sizeof(struct qp_memory), GFP_KERNEL);
  }
  struct hns_roce_v2_qp_context* context = &qp_memories[number]->context;
  const u32* mask = words + context_bytes / sizeof(u32);
  const int from = hr_reg_read(context, QPC_QP_ST);
  const int to = hr_reg_read((const void*)words, QPC_QP_ST);
  if (from == HNS_ROCE_QP_ST_RST && to > HNS_ROCE_QP_ST_INIT) {
    cq_nic_require(cq_device_has_failed(),
                   "a QP in RESET is moved to another state than INIT");
    return -EIO;
  }
  for (int i = 0; i < HNS_ROCE_V2_QPC_SZ / sizeof(u32); ++i) {
    ((u32*)context)[i] = (((u32*)context)[i] & mask[i]) | (words[i] & ~mask[i]);
  }
  const enum ib_qp_state state = hr_reg_read(context, QPC_QP_ST);
  if (from == HNS_ROCE_QP_ST_RST && state == IB_QPS_INIT) {
    create_qp(number, context);
  }
  struct cq_nic_qp* qp = cq_nic_find_qp(number);
  if (state == IB_QPS_RTR) {
    find_rings(qp);
  }
  cq_nic_modify(qp, state);
  if (state == IB_QPS_ERR) {
    cq_nic_flush_to(qp, CQ_SEND, hr_reg_read(context, QPC_SQ_PRODUCER_IDX),
                    INDICES);
    cq_nic_flush_to(qp, CQ_RECV, hr_reg_read(context, QPC_RQ_PRODUCER_IDX),
                    INDICES);
  }
  return 0;
}

static void query_qp(u32 number, struct hns_roce_v2_qp_context* context) {
  const struct cq_nic_qp* qp = cq_nic_find_qp(number);
  memset(context, 0, context_bytes);
  if (qp != NULL) {
    memcpy(context, context_of(qp), context_bytes);
    if (cq_nic_state(qp) == IB_QPS_ERR) {
      hr_reg_write(context, QPC_QP_ST, HNS_ROCE_QP_ST_ERR);
    }
  }
}

static int run_command(void* argument) {
  const struct hns_roce_mbox_msg* command = argument;
  const u32 number = command->tag;
  void* box =
      command->in_param || command->out_param
          ? cq_dma(command->in_param ?: command->out_param, 2 * context_bytes)
          : NULL;
  switch (command->cmd) {
    case HNS_ROCE_CMD_CREATE_AEQC:
      create_eq(AEQ_VECTOR, box);
      break;
    case HNS_ROCE_CMD_CREATE_CEQC:
      create_eq(CEQ_VECTOR, box);
      break;
    case HNS_ROCE_CMD_CREATE_CQC:
      create_cq(number, box);
      break;
    case HNS_ROCE_CMD_DESTROY_CQC:
      cq_nic_destroy_cq(cq_nic_find_cq(number));
      break;
    case HNS_ROCE_CMD_CREATE_SRQ:
      create_srq(number, box);
      break;
    case HNS_ROCE_CMD_DESTROY_SRQ:
      *cq_nic_srq(number) = (struct cq_nic_queue){};
      break;
    case HNS_ROCE_CMD_MODIFY_QPC:
      return modify_qp(number, box);
    case HNS_ROCE_CMD_QUERY_QPC:
      query_qp(number, box);
  }
  return 0;
}

// The driver destroys a QP by moving it to RESET.
static bool destroys(const struct hns_roce_mbox_msg* command) {
  if (command->cmd == HNS_ROCE_CMD_MODIFY_QPC) {
    return hr_reg_read(cq_dma(command->in_param, context_bytes), QPC_QP_ST) ==
           HNS_ROCE_QP_ST_RST;
  }
  return command->cmd == HNS_ROCE_CMD_DESTROY_CQC ||
         command->cmd == HNS_ROCE_CMD_DESTROY_SRQ ||
         command->cmd == HNS_ROCE_CMD_DESTROY_MPT;
}

CQ_DEFINE(int, hns_roce_cmd_mbox_wait,
          (struct hns_roce_dev * device, struct hns_roce_mbox_msg* command)) {
  might_sleep();
  const int error = (destroys(command) ? cq_run_teardown : cq_run_command)(
      run_command, command);
  // The driver waits 10 seconds for a reply that a reset has lost.
  if (error == -ENODEV) {
    await_reset();
  }
  return error;
}
CQ_ALIAS(hns_roce_cmd_mbox_poll, hns_roce_cmd_mbox_wait);
