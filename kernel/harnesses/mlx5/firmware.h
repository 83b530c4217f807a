// mlx5's firmware, in place of the command queue beneath cmd_exec().

#ifndef CQCHECK_KERNEL_HARNESSES_MLX5_FIRMWARE_H_
#define CQCHECK_KERNEL_HARNESSES_MLX5_FIRMWARE_H_

// The firmware's numbers are its own: a QP that is not special may get 1.
enum { FIRST_QPN = 1, FIRST_SPECIAL_QPN = 8 };

struct command {
  void *in, *out;
  int bytes;
};

// Each command that makes a ring ends with the ring's pages.
static struct cq_ring ring_of(const struct command* command, int fixed_bytes,
                              int log_page_size, int log_slots,
                              int slot_bytes) {
  const __be64* given = command->in + fixed_bytes;
  const int count = (command->bytes - fixed_bytes) / sizeof(*given);
  u64* pages = kcalloc(count, sizeof(*pages), GFP_KERNEL);
  for (int i = 0; i < count; ++i) {
    pages[i] = be64_to_cpu(given[i]);
  }
  return (struct cq_ring){0, BIT(log_slots), slot_bytes, pages,
                          MLX5_ADAPTER_PAGE_SIZE << log_page_size};
}

#define RING(type, context, log_slots, slot_bytes)   \
  ring_of(command, MLX5_ST_SZ_BYTES(type),           \
          MLX5_GET(context, context, log_page_size), \
          MLX5_GET(context, context, log_slots), slot_bytes)

static void create_eq(const struct command* command) {
  const void* eqc = MLX5_ADDR_OF(create_eq_in, command->in, eq_context_entry);
  int number = 0;
  while (eqs[number].ring.slots != 0) {
    if (++number == ARRAY_SIZE(eqs)) {
      cq_give_up("the firmware has room for 4 EQs");
    }
  }
  eqs[number] = (struct event_queue){
      RING(create_eq_in, eqc, log_eq_size, sizeof(struct mlx5_eqe)),
      be64_to_cpup(
          (void*)MLX5_ADDR_OF(create_eq_in, command->in, event_bitmask)),
      .vector = MLX5_GET(eqc, eqc, intr)};
  MLX5_SET(create_eq_out, command->out, eq_number, number);
}

static void create_cq(const struct command* command) {
  const void* cqc = MLX5_ADDR_OF(create_cq_in, command->in, cq_context);
  u32 number = 1;
  while (cq_nic_find_cq(number) != NULL) {
    ++number;
  }
  struct cq_nic_cq* cq = cq_nic_create_cq(number);
  cq->ring = RING(create_cq_in, cqc, log_cq_size, sizeof(struct mlx5_cqe64));
  cq->record = MLX5_GET64(cqc, cqc, dbr_addr);
  cq->data[CQ_EQN] = MLX5_GET(cqc, cqc, c_eqn_or_apu_element);
  MLX5_SET(create_cq_out, command->out, cqn, number);
}

// In a CQE, the number 0 says that there is no SRQ.
static struct cq_nic_queue* srq_of(u32 number) {
  return cq_nic_srq(number - 1);
}

static void create_srq(const struct command* command) {
  const void* srqc =
      MLX5_ADDR_OF(create_srq_in, command->in, srq_context_entry);
  u32 number = 1;
  while (srq_of(number)->ring.slots != 0) {
    ++number;
  }
  *srq_of(number) = (struct cq_nic_queue){
      RING(create_srq_in, srqc, log_srq_size,
           SEGMENT_BYTES << MLX5_GET(srqc, srqc, log_rq_stride)),
      .record = MLX5_GET64(srqc, srqc, dbr_addr)};
  MLX5_SET(create_srq_out, command->out, srqn, number);
}

// The send queue follows the receive queue, in the same pages.
static void create_qp(const struct command* command) {
  const void* qpc = MLX5_ADDR_OF(create_qp_in, command->in, qpc);
  const u32 type = MLX5_GET(qpc, qpc, st);
  const u64 records = MLX5_GET64(qpc, qpc, dbr_addr);
  u32 number = type == MLX5_QP_ST_QP1 ? FIRST_SPECIAL_QPN : FIRST_QPN;
  while (cq_nic_find_qp(number) != NULL) {
    ++number;
  }
  struct cq_nic_qp* qp = cq_nic_create_qp(number);
  struct cq_nic_queue* receives = &qp->queues[CQ_RECV];
  struct cq_nic_queue* sends = &qp->queues[CQ_SEND];
  qp->data[QP_IS_DATAGRAM] = type != MLX5_QP_ST_RC;
  *sends = (struct cq_nic_queue){
      RING(create_qp_in, qpc, log_sq_size, MLX5_SEND_WQE_BB),
      cq_nic_find_cq(MLX5_GET(qpc, qpc, cqn_snd)),
      records + MLX5_SND_DBR * sizeof(__be32)};
  receives->cq = cq_nic_find_cq(MLX5_GET(qpc, qpc, cqn_rcv));
  if (MLX5_GET(qpc, qpc, rq_type) == MLX5_NON_ZERO_RQ) {
    receives->ring = sends->ring;
    receives->ring.slots = BIT(MLX5_GET(qpc, qpc, log_rq_size));
    receives->ring.slot_bytes = SEGMENT_BYTES
                                << MLX5_GET(qpc, qpc, log_rq_stride);
    receives->record = records + MLX5_RCV_DBR * sizeof(__be32);
    sends->ring.start = receives->ring.slots * receives->ring.slot_bytes;
  } else if (MLX5_GET(qpc, qpc, rq_type) == MLX5_SRQ_RQ) {
    qp->data[QP_SRQN] = MLX5_GET(qpc, qpc, srqn_rmpn_xrqn);
    qp->srq = srq_of(qp->data[QP_SRQN]);
  }
  MLX5_SET(create_qp_out, command->out, qpn, number);
}

static int state_of(const struct cq_nic_qp* qp) {
  return cq_nic_state(qp) == IB_QPS_ERR ? MLX5_QP_STATE_ERR
                                        : qp->data[QP_STATE];
}

enum { ANY_STATE = MLX5_QP_NUM_STATE };

static const struct transition {
  u16 opcode;
  u8 from, to, verbs;
} transitions[] = {
    {MLX5_CMD_OP_RST2INIT_QP, MLX5_QP_STATE_RST, MLX5_QP_STATE_INIT,
     IB_QPS_INIT},
    {MLX5_CMD_OP_INIT2INIT_QP, MLX5_QP_STATE_INIT, MLX5_QP_STATE_INIT,
     IB_QPS_INIT},
    {MLX5_CMD_OP_INIT2RTR_QP, MLX5_QP_STATE_INIT, MLX5_QP_STATE_RTR,
     IB_QPS_RTR},
    {MLX5_CMD_OP_RTR2RTS_QP, MLX5_QP_STATE_RTR, MLX5_QP_STATE_RTS, IB_QPS_RTS},
    {MLX5_CMD_OP_RTS2RTS_QP, MLX5_QP_STATE_RTS, MLX5_QP_STATE_RTS, IB_QPS_RTS},
    {MLX5_CMD_OP_2ERR_QP, ANY_STATE, MLX5_QP_STATE_ERR, IB_QPS_ERR},
    {MLX5_CMD_OP_2RST_QP, ANY_STATE, MLX5_QP_STATE_RST, IB_QPS_RESET}};

// Every command on an object has the object's number in the same place.
static u32 number_in(const struct command* command) {
  return MLX5_GET(destroy_qp_in, command->in, qpn);
}

static u8 run_on_qp(const struct command* command, u16 opcode) {
  struct cq_nic_qp* qp = cq_nic_find_qp(number_in(command));
  cq_nic_require(qp != NULL, "a command names no QP");
  if (qp == NULL) {
    return MLX5_CMD_STAT_BAD_RES_ERR;
  }
  if (opcode == MLX5_CMD_OP_DESTROY_QP) {
    cq_nic_destroy_qp(qp);
  } else if (opcode == MLX5_CMD_OP_QUERY_QP) {
    MLX5_SET(query_qp_out, command->out, qpc.state, state_of(qp));
  }
  for (int i = 0; i < ARRAY_SIZE(transitions); ++i) {
    const struct transition* move = &transitions[i];
    if (move->opcode != opcode) {
      continue;
    }
    if (move->from != ANY_STATE && move->from != state_of(qp)) {
      return MLX5_CMD_STAT_BAD_QP_STATE_ERR;
    }
    qp->data[QP_STATE] = move->to;
    cq_nic_modify(qp, move->verbs);
  }
  return MLX5_CMD_STAT_OK;
}

static u16 opcode_of(const void* in) {
  return MLX5_GET(create_qp_in, in, opcode);
}

static int run_command(void* argument) {
  const struct command* command = argument;
  const u16 opcode = opcode_of(command->in);
  switch (opcode) {
    case MLX5_CMD_OP_CREATE_EQ:
      create_eq(command);
      break;
    case MLX5_CMD_OP_CREATE_CQ:
      create_cq(command);
      break;
    case MLX5_CMD_OP_DESTROY_CQ:
      cq_nic_destroy_cq(cq_nic_find_cq(number_in(command)));
      break;
    case MLX5_CMD_OP_CREATE_SRQ:
      create_srq(command);
      break;
    case MLX5_CMD_OP_DESTROY_SRQ:
      *srq_of(number_in(command)) = (struct cq_nic_queue){};
      break;
    case MLX5_CMD_OP_CREATE_QP:
      create_qp(command);
      break;
    case MLX5_CMD_OP_DESTROY_QP ... MLX5_CMD_OP_INIT2INIT_QP:
      MLX5_SET(create_qp_out, command->out, status, run_on_qp(command, opcode));
      break;
    case MLX5_CMD_OP_ALLOC_PD:
      break;
    default:
      cq_give_up("the driver sends a command that the firmware does not know");
  }
  return 0;
}

static bool is_found_dead(void* unused) {
  return core.state == MLX5_DEVICE_STATE_INTERNAL_ERROR;
}

// A dead device does not reply, and the health poll aborts the command.
CQ_DEFINE(int, cmd_exec,
          (struct mlx5_core_dev * dev, void* in, int bytes, void* out,
           int out_bytes)) {
  struct command command = {in, out, bytes};
  const bool destroys = opcode_of(in) == MLX5_CMD_OP_DESTROY_QP ||
                        opcode_of(in) == MLX5_CMD_OP_DESTROY_CQ ||
                        opcode_of(in) == MLX5_CMD_OP_DESTROY_SRQ;
  might_sleep();
  memset(out, 0, out_bytes);
  const int error =
      (destroys ? cq_run_teardown : cq_run_command)(run_command, &command);
  if (error == -ENODEV) {
    cq_await("waits for a reply", is_found_dead, NULL);
    return -ENXIO;
  }
  return error;
}

#endif  // CQCHECK_KERNEL_HARNESSES_MLX5_FIRMWARE_H_
