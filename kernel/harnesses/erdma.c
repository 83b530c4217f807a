// Runs erdma from its probe on, over the generic NIC: as RoCEv2 where the tree
// has that, and as iWARP. The harness stands in for the command queue and
// iWARP's connection manager. It leaves out user memory and removal.
//
// cqcheck-source: drivers/infiniband/hw/erdma/erdma_cq.c
// cqcheck-source: drivers/infiniband/hw/erdma/erdma_eq.c
// cqcheck-source: drivers/infiniband/hw/erdma/erdma_main.c
// cqcheck-source: drivers/infiniband/hw/erdma/erdma_qp.c
// cqcheck-source: drivers/infiniband/hw/erdma/erdma_verbs.c
// cqcheck-source: drivers/infiniband/core/cq.c
// cqcheck-source: drivers/infiniband/core/verbs.c
// cqcheck-source: lib/bitmap.c
// cqcheck-source: lib/find_bit.c
//
// clang-format off
// cqcheck-extern: erdma_probe erdma_enum_and_get_netdev in drivers/infiniband/hw/erdma/erdma_main.c
// cqcheck-shrink: ERDMA_DEFAULT_EQ_DEPTH ERDMA_MAX_PD in drivers/infiniband/hw/erdma/erdma_verbs.h
// clang-format on

#include <linux/version.h>

#include "drivers/infiniband/hw/erdma/erdma_verbs.h"
#include "kernel/guest/network.h"
#include "kernel/guest/nic.h"

#define GET(field, word) FIELD_GET(ERDMA_##field##_MASK, word)
#define PUT(field, value) FIELD_PREP(ERDMA_##field##_MASK, value)

// Older trees have only iWARP, and no atomics.
#ifdef ERDMA_REGS_DEV_PROTO_REG
enum { HAS_ROCE = true, IWARP_RTS = ERDMA_QPS_IWARP_RTS };
#define iwarp_state(qp) to_eqp(qp)->attrs.iwarp.state
#define MORE_CAPABILITIES       \
  (PUT(CMD_DEV_CAP_MAX_AH, 4) | \
   PUT(CMD_DEV_CAP_FLAGS, ERDMA_DEV_CAP_FLAGS_ATOMIC))
#else
enum { HAS_ROCE = false, IWARP_RTS = ERDMA_QP_STATE_RTS };
enum { ERDMA_REGS_DEV_PROTO_REG = -1, CMDQ_OPCODE_QUERY_QP = -1 };
enum { CMDQ_OPCODE_DESTROY_AH = -2 };
#define MORE_CAPABILITIES 0
#define iwarp_state(qp) to_eqp(qp)->attrs.state
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 10, 0)
#define sq_dbrec_dma sq_db_info_dma_addr
#define rq_dbrec_dma rq_db_info_dma_addr
#define cq_dbrec_dma cq_db_info_addr
#endif

// REFLUSH was added because a move to ERR may leave WQEs unflushed.
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
enum { CMDQ_OPCODE_REFLUSH = -3, FLUSHES = CQ_FLUSHES_KNOWN };
#else
enum { FLUSHES = CQ_FLUSHES_KNOWN_AFTER_ERROR };
#endif

#ifdef ERDMA_CMD_CREATE_QP_TYPE_MASK
enum { HAS_DATAGRAMS = true };
#else
enum { HAS_DATAGRAMS = false };
#endif

enum { INDICES = 1 << 16, CQ_INDICES = 1 << 24, EQ_DEPTH = 32, CEQ_VECTOR = 1 };

static bool is_iwarp;
static struct event_queue {
  struct cq_ring ring;
  u32 written;
  bool is_disarmed;
} aeq, ceq;

// ---- WQEs and CQEs. ----

static const struct {
  u8 hardware, verbs;
} opcodes[] = {{ERDMA_OP_WRITE, IB_WR_RDMA_WRITE},
               {ERDMA_OP_WRITE_WITH_IMM, IB_WR_RDMA_WRITE_WITH_IMM},
               {ERDMA_OP_READ, IB_WR_RDMA_READ},
               {ERDMA_OP_READ_WITH_INV, IB_WR_RDMA_READ_WITH_INV},
               {ERDMA_OP_SEND, IB_WR_SEND},
               {ERDMA_OP_SEND_WITH_IMM, IB_WR_SEND_WITH_IMM},
               {ERDMA_OP_SEND_WITH_INV, IB_WR_SEND_WITH_INV},
               {ERDMA_OP_REG_MR, IB_WR_REG_MR},
               {ERDMA_OP_LOCAL_INV, IB_WR_LOCAL_INV},
#ifdef ERDMA_REGS_DEV_PROTO_REG
               {ERDMA_OP_ATOMIC_CAS, IB_WR_ATOMIC_CMP_AND_SWP},
               {ERDMA_OP_ATOMIC_FAA, IB_WR_ATOMIC_FETCH_AND_ADD}
#endif
};

union sqe {
  u64 header;
  u64 words[4];
  struct erdma_write_sqe write;
  struct erdma_readreq_sqe read;
  struct ib_sge sges[ERDMA_MAX_SQE_SIZE / sizeof(struct ib_sge)];
};

// The WQE's first SGE is sqe->sges[first].
static void read_payload(const union sqe* sqe, int first, struct cq_wqe* wqe) {
  u32 count = GET(SQE_HDR_SGL_LEN, sqe->header);
  if (wqe->is_inline) {
    swap(wqe->length, count);
  }
  for (int i = first; i < min_t(int, first + count, ARRAY_SIZE(sqe->sges));
       ++i) {
    cq_add_sge(wqe, sqe->sges[i].addr, sqe->sges[i].length, sqe->sges[i].lkey);
  }
  wqe->is_scattered |= wqe->length != sqe->write.length;
}

static void read_operands(const struct cq_nic_qp* qp, const union sqe* sqe,
                          struct cq_wqe* wqe) {
  const struct ib_sge* second_block = &sqe->sges[2];
  switch (wqe->opcode) {
    case IB_WR_RDMA_WRITE:
    case IB_WR_RDMA_WRITE_WITH_IMM:
      wqe->remote_address =
          (u64)sqe->write.sink_to_h << 32 | sqe->write.sink_to_l;
      wqe->rkey = sqe->write.sink_stag;
      return read_payload(sqe, 2, wqe);
    case IB_WR_RDMA_READ:
    case IB_WR_RDMA_READ_WITH_INV:
      wqe->remote_address = second_block->addr;
      wqe->rkey = second_block->lkey;
      return cq_add_sge(wqe,
                        (u64)sqe->read.sink_to_h << 32 | sqe->read.sink_to_l,
                        sqe->read.length, sqe->read.sink_stag);
    case IB_WR_ATOMIC_CMP_AND_SWP:
    case IB_WR_ATOMIC_FETCH_AND_ADD:
      wqe->swap = sqe->words[2];
      wqe->compare_add =
          sqe->words[wqe->opcode == IB_WR_ATOMIC_CMP_AND_SWP ? 3 : 2];
      wqe->remote_address = second_block->addr;
      wqe->rkey = second_block->lkey;
      return cq_add_sge(wqe, second_block[1].addr, second_block[1].length,
                        second_block[1].lkey);
    case IB_WR_SEND:
    case IB_WR_SEND_WITH_IMM:
    case IB_WR_SEND_WITH_INV:
      return read_payload(sqe, qp->qp->qp_type == IB_QPT_RC ? 1 : 2, wqe);
  }
}

static void read_wqe(struct cq_nic_qp* qp, enum cq_side side,
                     struct cq_nic_queue* queue, struct cq_wqe* wqe) {
  if (side == CQ_RECV) {
    const struct erdma_rqe* rqe = cq_slot(&queue->ring, wqe->position);
    return cq_add_sge(wqe, rqe->to, rqe->length, rqe->stag);
  }
  union sqe sqe = {*(u64*)cq_slot(&queue->ring, wqe->position)};
  wqe->slots = GET(SQE_HDR_WQEBB_CNT, sqe.header) + 1;
  cq_read_ring(&queue->ring, wqe->position, 0, &sqe,
               min_t(u32, wqe->slots * SQEBB_SIZE, sizeof(sqe)));
  wqe->data[0] = GET(SQE_HDR_OPCODE, sqe.header);
  wqe->signaled = GET(SQE_HDR_CE, sqe.header);
  wqe->fenced = GET(SQE_HDR_FENCE, sqe.header);
  wqe->is_inline = GET(SQE_HDR_INLINE, sqe.header);
  wqe->is_unknown = true;
  for (int i = 0; i < ARRAY_SIZE(opcodes); ++i) {
    if (opcodes[i].hardware == wqe->data[0] &&
        GET(SQE_HDR_QPN, sqe.header) == qp->number) {
      wqe->opcode = opcodes[i].verbs;
      wqe->is_unknown = false;
      read_operands(qp, &sqe, wqe);
    }
  }
}

static u32 syndrome_of(enum cq_side side, enum ib_wc_status status) {
  switch (status) {
    case IB_WC_SUCCESS:
      return ERDMA_WC_SUCCESS;
    case IB_WC_WR_FLUSH_ERR:
      return ERDMA_WC_FLUSH_ERR;
    case IB_WC_RETRY_EXC_ERR:
      return ERDMA_WC_RETRY_EXC_ERR;
    case IB_WC_LOC_PROT_ERR:
      return side == CQ_SEND ? ERDMA_WC_SEND_STAG_INVALID_ERR
                             : ERDMA_WC_RECV_STAG_INVALID_ERR;
    case IB_WC_LOC_QP_OP_ERR:
      return ERDMA_WC_SEND_WQE_FORMAT_ERR;
    default:
      return ERDMA_WC_RECV_STAG_INVALID_ERR;
  }
}

static void write_cqe(struct cq_nic_qp* qp, enum cq_side side,
                      const struct cq_wqe* wqe, enum ib_wc_status status) {
  bool is_odd_lap;
  struct erdma_cqe* cqe = cq_nic_next_cqe(qp->queues[side].cq, &is_odd_lap);
  const u32 opcode = side == CQ_SEND ? wqe->data[0]
                     : wqe->opcode == IB_WR_RDMA_WRITE_WITH_IMM
                         ? ERDMA_OP_RECV_IMM
                         : ERDMA_OP_RECEIVE;
  cqe->qe_idx = cpu_to_be32(wqe->position % INDICES);
  cqe->qpn = cpu_to_be32(qp->number);
  cqe->size = cpu_to_be32(wqe->length);
  cqe->hdr = cpu_to_be32(
      PUT(CQE_HDR_OWNER, !is_odd_lap) | PUT(CQE_HDR_OPCODE, opcode) |
      PUT(CQE_HDR_QTYPE,
          side == CQ_SEND ? ERDMA_CQE_QTYPE_SQ : ERDMA_CQE_QTYPE_RQ) |
      PUT(CQE_HDR_SYNDROME, syndrome_of(side, status)));
}

// ---- Events. An EQ interrupts once each time that it is armed. ----

static void interrupt_if_armed(struct event_queue* eq) {
  if (!eq->is_disarmed) {
    eq->is_disarmed = true;
    cq_interrupt(eq == &ceq ? CEQ_VECTOR : ERDMA_MSIX_VECTOR_CMDQ);
  }
}

static void write_eqe(struct event_queue* eq, u64 word) {
  *(u64*)cq_fill_slot(&eq->ring, eq->written) =
      word | PUT(CEQE_HDR_O, !cq_is_odd_lap(&eq->ring, eq->written));
  ++eq->written;
  interrupt_if_armed(eq);
}

static void write_event(struct cq_nic_cq* cq) { write_eqe(&ceq, cq->number); }

static void write_qp_event(struct cq_nic_qp* qp, enum ib_event_type type) {
  write_eqe(&aeq, PUT(AEQE_HDR_TYPE, ERDMA_AE_TYPE_QP_FATAL_EVENT) |
                      (u64)qp->number << 32);
}

// ---- Registers. ----

static u64 read_register(u64 offset, int bytes) {
  return offset == ERDMA_REGS_VERSION_REG     ? 1
         : offset == ERDMA_REGS_DEV_PROTO_REG ? !is_iwarp
         : offset == ERDMA_REGS_DEV_ST_REG    ? ERDMA_REG_DEV_ST_INIT_DONE_MASK
                                              : 0;
}

// The NIC reads a doorbell's record when it has had to drop the doorbell.
static void require_record(u64 record, u64 doorbell) {
  cq_nic_require(*(u64*)cq_dma(record, sizeof(u64)) == doorbell,
                 "a doorbell's record does not have its value");
}

static void ring_queue(u32 number, enum cq_side side, u64 value) {
  struct cq_nic_qp* qp = cq_nic_find_qp(number);
  cq_nic_require(qp != NULL, "a doorbell names no QP");
  if (qp != NULL) {
    require_record(qp->queues[side].record, value);
    cq_nic_announce(&qp->queues[side], (u16)value, INDICES);
  }
}

static void arm_eq(struct event_queue* eq, u64 value) {
  eq->is_disarmed = !GET(EQDB_ARM, value);
  if (GET(EQDB_CI, value) != eq->written) {
    interrupt_if_armed(eq);
  }
}

static void write_register(u64 offset, u64 value, int bytes) {
  struct cq_nic_cq* cq = NULL;
  switch (offset) {
    case ERDMA_SDB_SHARED_PAGE_INDEX* PAGE_SIZE:
      return ring_queue(GET(SQE_HDR_QPN, value), CQ_SEND, value);
    case ERDMA_BAR_RQDB_SPACE_OFFSET:
      return ring_queue(value >> 32, CQ_RECV, value);
    case ERDMA_BAR_CQDB_SPACE_OFFSET:
      cq = cq_nic_find_cq(GET(CQDB_CQN, value));
      if (cq != NULL) {
        require_record(cq->record, value);
      }
      // An arm that has not seen the last event is stale.
      if (cq != NULL && GET(CQDB_ARM, value) && !GET(CQDB_SOL, value) &&
          GET(CQDB_CMDSN, value) == cq->events % 4) {
        cq_nic_arm(cq, GET(CQDB_CI, value) != cq->written % CQ_INDICES);
      }
      return;
    case ERDMA_REGS_CEQ_DB_BASE_REG + CEQ_VECTOR* ERDMA_DB_SIZE:
      return arm_eq(&ceq, value);
    case ERDMA_REGS_AEQ_DB_REG:
      return arm_eq(&aeq, value);
    case ERDMA_REGS_AEQ_ADDR_H_REG:
    case ERDMA_REGS_AEQ_ADDR_L_REG:
      aeq.ring.start |= value << (offset == ERDMA_REGS_AEQ_ADDR_H_REG ? 32 : 0);
      return;
    case ERDMA_REGS_AEQ_DEPTH_REG:
      aeq.ring.slots = value;
      aeq.ring.slot_bytes = EQE_SIZE;
  }
}

// ---- The firmware, in place of erdma_cmdq.c. ----

struct command {
  const void* request;
  u64 replies[2];
};

static void create_qp(const struct erdma_cmdq_create_qp_req* request) {
  struct cq_nic_qp* qp =
      cq_nic_create_qp(GET(CMD_CREATE_QP_QPN, request->cfg0));
  qp->queues[CQ_SEND] = (struct cq_nic_queue){
      {request->sq_buf_addr, 1 << GET(CMD_CREATE_QP_SQ_DEPTH, request->cfg0),
       SQEBB_SIZE},
      cq_nic_find_cq(GET(CMD_CREATE_QP_CQN, request->sq_cqn_mtt_cfg)),
      request->sq_dbrec_dma};
  qp->queues[CQ_RECV] = (struct cq_nic_queue){
      {request->rq_buf_addr, 1 << GET(CMD_CREATE_QP_RQ_DEPTH, request->cfg1),
       RQE_SIZE},
      cq_nic_find_cq(GET(CMD_CREATE_QP_CQN, request->rq_cqn_mtt_cfg)),
      request->rq_dbrec_dma};
}

static void create_cq(const struct erdma_cmdq_create_cq_req* request) {
  struct cq_nic_cq* cq =
      cq_nic_create_cq(GET(CMD_CREATE_CQ_CQN, request->cfg0));
  cq->ring =
      (struct cq_ring){(u64)request->qbuf_addr_h << 32 | request->qbuf_addr_l,
                       1 << GET(CMD_CREATE_CQ_DEPTH, request->cfg0), CQE_SIZE};
  cq->record = request->cq_dbrec_dma;
}

// RoCEv2's states are numbered as in the verbs. In iWARP, every state after RTS
// stops the QP.
static void modify_qp(const struct erdma_cmdq_modify_qp_req* request) {
  const int state = GET(CMD_MODIFY_QP_STATE, request->cfg);
  cq_nic_modify(cq_nic_find_qp(GET(CMD_MODIFY_QP_QPN, request->cfg)),
                !is_iwarp           ? state
                : state > IWARP_RTS ? IB_QPS_ERR
                                    : IB_QPS_RTS);
}

#define COMMAND(module, opcode) \
  (CMDQ_SUBMOD_##module << 8 | CMDQ_OPCODE_##opcode)

static int run_command(void* argument) {
  struct command* command = argument;
  const struct {
    u64 header;
    u32 number, send_index, receive_index;
  }* plain = command->request;
  const struct erdma_cmdq_create_eq_req* eq = command->request;
  switch (plain->header) {
    case COMMAND(RDMA, QUERY_DEVICE):
      command->replies[0] = PUT(CMD_DEV_CAP_MAX_CQE, 16) |
                            PUT(CMD_DEV_CAP_MAX_RECV_WR, 13) |
                            MORE_CAPABILITIES;
      command->replies[1] =
          PUT(CMD_DEV_CAP_QBLOCK, 1) | PUT(CMD_DEV_CAP_DMA_LOCAL_KEY, 0x2200);
      break;
    case COMMAND(COMMON, CREATE_EQ):
      ceq.ring = (struct cq_ring){eq->qbuf_addr, 1 << eq->depth, EQE_SIZE};
      break;
    case COMMAND(RDMA, CREATE_CQ):
      create_cq(command->request);
      break;
    case COMMAND(RDMA, DESTROY_CQ):
      cq_nic_destroy_cq(cq_nic_find_cq(plain->number));
      break;
    case COMMAND(RDMA, CREATE_QP):
      create_qp(command->request);
      break;
    case COMMAND(RDMA, MODIFY_QP):
      modify_qp(command->request);
      break;
    case COMMAND(RDMA, DESTROY_QP):
      cq_nic_destroy_qp(cq_nic_find_qp(plain->number));
      break;
    case COMMAND(RDMA, QUERY_QP):
      command->replies[0] = (u64)cq_nic_state(cq_nic_find_qp(plain->number))
                            << 48;
      break;
    case COMMAND(RDMA, REFLUSH):
      cq_nic_flush_to(cq_nic_find_qp(plain->number), CQ_SEND, plain->send_index,
                      INDICES);
      cq_nic_flush_to(cq_nic_find_qp(plain->number), CQ_RECV,
                      plain->receive_index, INDICES);
  }
  return 0;
}

CQ_DEFINE(void, erdma_cmdq_build_reqhdr,
          (u64 * header, u32 module, u32 opcode)) {
  *header = module << 8 | opcode;
}

CQ_DEFINE(int, erdma_post_cmd_wait,
          (void* queue, const u64* request, u32 bytes, u64* first, u64* second,
           bool may_sleep)) {
  struct command command = {request};
  if (may_sleep || !HAS_ROCE) {
    might_sleep();
  }
  const bool destroys = *request == COMMAND(RDMA, DESTROY_QP) ||
                        *request == COMMAND(RDMA, DESTROY_CQ) ||
                        *request == COMMAND(RDMA, DEREG_MR) ||
                        *request == COMMAND(RDMA, DESTROY_AH);
  const int error =
      (destroys ? cq_run_teardown : cq_run_command)(run_command, &command);
  if (first != NULL && second != NULL) {
    *first = command.replies[0];
    *second = command.replies[1];
  }
  return error;
}

CQ_IGNORE(erdma_cmdq_completion_handler);
CQ_IGNORE(erdma_cmdq_init);
CQ_IGNORE(erdma_finish_cmdq_init);

// ---- The set-up. ----

CQ_IGNORE(erdma_qp_cm_drop);

CQ_DEFINE(int, erdma_enum_and_get_netdev, (struct erdma_dev * device)) {
  device->netdev = cq_add_interface();
  return ib_device_set_netdev(&device->ibdev, device->netdev, 1);
}

// In place of the connection manager, which needs a TCP socket.
static void connect_iwarp(struct ib_qp* qp) {
  if (cq_consumer_setting("resets") > 0 || qp->qp_type != IB_QPT_RC) {
    cq_give_up("an iWARP QP is RC, and cannot be reset");
  }
  iwarp_state(qp) = IWARP_RTS;
  cq_nic_modify(cq_nic_find_qp(qp->qp_num), IB_QPS_RTS);
}

static const struct cq_nic nic = {
    .read_wqe = read_wqe,
    .write_cqe = write_cqe,
    .write_event = write_event,
    .write_qp_event = write_qp_event,
    .flushes = (enum cq_flush_style)FLUSHES,
    .vague_statuses = BIT(IB_WC_LOC_PROT_ERR),
    .assumes = {
        [CQ_MODIFY_STOPS] = {CQ_INFERRED,
                             "Only the firmware flushes, and the driver asks "
                             "it to right after the reply."},
        [CQ_RESET_STOPS] =
            {CQ_INFERRED,
             "The driver clears or frees the rings right after the reply."},
        [CQ_ERROR_STOPS] =
            {CQ_INFERRED,
             "The verbs have an RC QP enter ERR with its first error."},
        [CQ_EVENT_COMES_WITH_CQE] = {
            CQ_UNKNOWN, "None. The handler drops an event whose CQ is gone."}}};

int erdma_probe(struct pci_dev* pci, const struct pci_device_id* id);

void cq_setup(void) {
  static const struct cq_registers registers = {read_register, write_register};
  cq_summary("The tree's own erdma, on a simulated NIC");
  cq_leaves_out(
      "The command queue, iWARP's connection manager, user memory, and "
      "removal");
  is_iwarp =
      !HAS_ROCE ||
      cq_feature("iwarp", "The device is iWARP, and not RoCEv2", false, false);
  cq_shrink(ERDMA_DEFAULT_EQ_DEPTH, EQ_DEPTH);
  cq_shrink(ERDMA_MAX_PD, 64);
  cq_start_nic(&nic);
  struct pci_dev* pci = cq_add_pci_device(CEQ_VECTOR + 1);
  cq_set_bar(pci, ERDMA_FUNC_BAR, cq_add_registers(SZ_1M, &registers), SZ_1M);
  cq_set_bar(pci, ERDMA_MISX_BAR, NULL, SZ_4K);
  cq_require_success("erdma_probe()", erdma_probe(pci, NULL));
  cq_start_consumer_on_nic(&(struct cq_consumer){
      .device = &((struct erdma_dev*)pci_get_drvdata(pci))->ibdev,
      .connect = is_iwarp ? connect_iwarp : NULL,
      .lacks = CQ_SRQ | CQ_POOL | (HAS_ROCE ? 0 : CQ_RESET | CQ_ATOMICS) |
               (HAS_DATAGRAMS ? 0 : CQ_DATAGRAMS)});
  if (HAS_ROCE) {
    cq_default_search("iwarp=true wrs=1 receives=true");
    cq_default_search("iwarp=true wrs=1 reads=false destroy=true drain=false");
    cq_default_search(
        "wrs=1 reads=false modify_to_err=true resets=1 drain=false");
  }
  // A wrong wr_id shows up in the core, whichever bug gave it. The tags keep
  // those bugs' causes apart.
  if (cq_consumer_setting("receives")) {
    cq_tag_causes(cq_consumer_setting("depth") != 0
                      ? "with a short receive queue"
                      : "with receives");
  } else if (cq_consumer_setting("resets") > 0) {
    cq_tag_causes("with a RESET");
  }
  cq_worker("tasklet");
  cq_worker("reflush");
}
