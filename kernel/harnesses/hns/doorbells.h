// hns's doorbells, and its direct WQEs.

static void ring_queue(u32 number, enum cq_side side, u32 index) {
  struct cq_nic_qp* qp = cq_nic_find_qp(number);
  cq_nic_require(qp != NULL, "a doorbell names no QP");
  if (qp == NULL) {
    return;
  }
  // The fix "Stop doorbell update while qp state error" says that the device
  // then flushes wrongly.
  cq_nic_require(
      hr_reg_read(context_of(qp), QPC_QP_ST) != HNS_ROCE_QP_ST_ERR ||
          cq_device_has_failed(),
      "a doorbell rings after the mailbox has given the producer index");
  if (side == CQ_SEND && qp_memories[number]->is_in_owner_mode) {
    cq_nic_wake(qp, side);
  } else if (hr_reg_read(context_of(qp), QPC_QP_ST) != HNS_ROCE_QP_ST_RST) {
    cq_nic_announce(&qp->queues[side], index, INDICES);
  }
}

static void ring_cq(const struct hns_roce_v2_db* doorbell) {
  struct cq_nic_cq* cq = cq_nic_find_cq(hr_reg_read(doorbell, DB_TAG));
  const u32 index = hr_reg_read(doorbell, DB_CQ_CI);
  if (cq == NULL) {
    return;
  }
  if (hr_reg_read(doorbell, DB_CMD) == HNS_ROCE_V2_CQ_DB) {
    cq->data[0] = index;
  } else if (hr_reg_read(doorbell, DB_CQ_NOTIFY) == V2_CQ_DB_REQ_NOT_SOL) {
    cq_nic_arm(cq, index != cq->written % CQ_INDICES);
  }
}

static void ring(const struct hns_roce_v2_db* doorbell) {
  const u32 number = hr_reg_read(doorbell, DB_TAG);
  const u32 index = hr_reg_read(doorbell, DB_PI);
  switch (hr_reg_read(doorbell, DB_CMD)) {
    case HNS_ROCE_V2_SQ_DB:
      return ring_queue(number, CQ_SEND, index);
    case HNS_ROCE_V2_RQ_DB:
      return ring_queue(number, CQ_RECV, index);
    case HNS_ROCE_V2_SRQ_DB:
      return cq_nic_announce(cq_nic_srq(number), index, INDICES);
    case HNS_ROCE_V2_CQ_DB:
    case HNS_ROCE_V2_CQ_DB_NOTIFY:
      return ring_cq(doorbell);
  }
}

static void write_register(u64 offset, u64 value, int bytes) {
  const struct hns_roce_v2_db* doorbell = (const void*)&value;
  if (offset == ROCEE_DB_SQ_L_0_REG) {
    ring(doorbell);
  } else if (offset == ROCEE_VF_EQ_DB_CFG0_REG) {
    const bool is_ceq =
        hr_reg_read(doorbell, EQ_DB_CMD) >= HNS_ROCE_EQ_DB_CMD_CEQ;
    event_queues[is_ceq ? CEQ_VECTOR : AEQ_VECTOR].consumed =
        hr_reg_read(doorbell, EQ_DB_CI);
  }
}

static bool runs_direct_wqes;

static void declare_direct_wqes(void) {
  runs_direct_wqes = cq_assumption(
      "direct-wqe-runs", CQ_INFERRED,
      "A direct WQE first runs as it was pushed, and not from the ring",
      "fetch it from the ring at once",
      "The driver pushes it with relaxed writes, and no barrier before them.");
}

// The NIC may run the ring's copy later, so the two must agree.
static void take_direct_wqe(u32 number, u64* words) {
  const struct cq_nic_qp* qp = cq_nic_find_qp(number);
  const u32 index = hr_reg_read((void*)words, RC_SEND_WQE_WQE_INDEX);
  const struct cq_ring* ring = &qp->queues[CQ_SEND].ring;
  if (ring->slots != 0) {
    u64 in_ring[SEND_WQE_BYTES / sizeof(u64)];
    bool is_same = true;
    if (runs_direct_wqes) {
      cq_was_pushed(cq_slot(ring, (u16)(index - 1)), SEND_WQE_BYTES);
    }
    cq_read_ring(ring, (u16)(index - 1), 0, in_ring, sizeof(in_ring));
    for (int i = 0; i < ARRAY_SIZE(in_ring); ++i) {
      is_same &= words[i] == in_ring[i];
    }
    cq_nic_require(is_same, "a direct WQE is not the one before its index");
  }
  memset(words, 0, SEND_WQE_BYTES);
  ring_queue(number, CQ_SEND, index);
}

// A HIP09 has a page for each QP, which takes a doorbell or a whole WQE.
static void write_qp_page(u64 offset, u64 value, int bytes) {
  const u32 number = offset / HNS_ROCE_DWQE_SIZE;
  const u32 word = offset % SEND_WQE_BYTES / sizeof(u64);
  const struct hns_roce_v2_db* doorbell = (const void*)&value;
  if (word == 0 && !hr_reg_read(doorbell, DB_FLAG)) {
    return ring(doorbell);
  }
  struct qp_memory* memory = qp_memories[number];
  if (memory == NULL) {
    return cq_nic_require(false, "a doorbell names no QP");
  }
  memory->direct_wqe[word] = value;
  if (word == ARRAY_SIZE(memory->direct_wqe) - 1) {
    take_direct_wqe(number, memory->direct_wqe);
  }
}
