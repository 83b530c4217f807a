// irdma's firmware and registers, with the control QP and its commands.

#ifndef CQCHECK_KERNEL_HARNESSES_IRDMA_FIRMWARE_H_
#define CQCHECK_KERNEL_HARNESSES_IRDMA_FIRMWARE_H_

#include "kernel/harnesses/irdma/wqes.h"

enum { COMMAND_BYTES = 64, NUMBER_MASK = 0xffff };

static struct {
  struct cq_ring commands, replies;
  u32 rung, answered;
  u32 backlog;  // How many of the last commands are left to the thread.
  u64 context_address, context, cq_context;
} cqp;

static bool flush_precedes_reply;

// ---- Commands. ----

static void create_cq(const u64* words, u32 number) {
  const bool is_long = words[HEADER] & IRDMA_CQPSQ_CQ_AVOIDMEMCNFLCT;
  const struct cq_ring ring = {words[4], words[0], QUANTUM << is_long};
  if (number == 0) {
    cqp.replies = ring;
    cqp.cq_context = words[1];
    return;
  }
  struct cq_nic_cq* cq = cq_nic_create_cq(number);
  cq->ring = ring;
  cq->record = words[5];
  EXTRAS(cq, cq)->context = words[1];
}

static void create_qp(const u64* words, u32 number) {
  const u64* context = cq_dma(words[2], IRDMA_QP_CTX_SIZE);
  const int shift = FIELD_GET(IRDMAQPC_RQWQESIZE, context[0]);
  struct cq_nic_qp* qp = cq_nic_create_qp(number);
  qp->queues[CQ_SEND] = (struct cq_nic_queue){
      {context[1], 4 << FIELD_GET(IRDMAQPC_SQSIZE, context[3]), QUANTUM},
      cq_nic_find_cq(FIELD_GET(IRDMAQPC_TXCQNUM, context[17])),
      words[5]};
  qp->queues[CQ_RECV] = (struct cq_nic_queue){
      {context[2], 4 << FIELD_GET(IRDMAQPC_RQSIZE, context[3]) >> shift,
       QUANTUM << shift},
      cq_nic_find_cq(FIELD_GET(IRDMAQPC_RXCQNUM, context[17]))};
  EXTRAS(qp, qp)->context = context[21];
#if HAS_GEN3
  if (is_gen3 && (context[0] & IRDMAQPC_USE_SRQ)) {
    qp->srq = cq_nic_srq(FIELD_GET(IRDMAQPC_SRQ_ID, context[25]));
  }
#endif
}

static void modify_qp(struct cq_nic_qp* qp, u64 header) {
  const int state = FIELD_GET(IRDMA_CQPSQ_QP_NEXTIWSTATE, header);
  cq_nic_modify(qp, state == IRDMA_QP_STATE_RTR     ? IB_QPS_RTR
                    : state == IRDMA_QP_STATE_RTS   ? IB_QPS_RTS
                    : state == IRDMA_QP_STATE_ERROR ? IB_QPS_ERR
                                                    : IB_QPS_INIT);
}

// The second generation writes one CQE, from which the driver makes the rest.
// The third writes one for each WQE. Returns whether the queue had any.
static bool flush_queue(struct cq_nic_qp* qp, enum cq_side side, u16 major_code,
                        u16 minor_code) {
  const struct cq_nic_queue* queue = &qp->queues[side];
  const u32 first = queue->progress.next;
  u32 end = first;
  while (end - first < queue->ring.slots && is_valid(&queue->ring, end)) {
    ++end;
  }
  if (end == first) {
    return false;
  }
  EXTRAS(qp, qp)->major_codes[side] = major_code;
  EXTRAS(qp, qp)->minor_codes[side] = minor_code;
  if (is_gen3) {
    cq_nic_flush_to(qp, side, end, U32_MAX);
  } else {
    cq_nic_flush_one(qp, side);
  }
  if (flush_precedes_reply) {
    cq_nic_flush_now(qp, side);
  }
  return true;
}

// Returns the reply's minor code.
static int flush_qp(struct cq_nic_qp* qp, const u64* words) {
  enum { BOTH_FLUSHED = 1 };  // The driver has no name for it.
  const bool sends =
      (words[HEADER] & IRDMA_CQPSQ_FWQE_FLUSHSQ) &&
      flush_queue(qp, CQ_SEND, FIELD_GET(IRDMA_CQPSQ_FWQE_SQMJERR, words[2]),
                  FIELD_GET(IRDMA_CQPSQ_FWQE_SQMNERR, words[2]));
  const bool receives =
      (words[HEADER] & IRDMA_CQPSQ_FWQE_FLUSHRQ) &&
      flush_queue(qp, CQ_RECV, FIELD_GET(IRDMA_CQPSQ_FWQE_RQMJERR, words[2]),
                  FIELD_GET(IRDMA_CQPSQ_FWQE_RQMNERR, words[2]));
  return sends && receives ? BOTH_FLUSHED
         : sends           ? IRDMA_CQP_COMPL_SQ_WQE_FLUSHED
         : receives        ? IRDMA_CQP_COMPL_RQ_WQE_FLUSHED
                           : 0;
}

// Returns the reply's minor code, or an errno.
static int run_command(void* command) {
  const u64* words = command;
  const u32 number = words[HEADER] & NUMBER_MASK;
  struct cq_nic_qp* qp = cq_nic_find_qp(number);
  switch (FIELD_GET(IRDMA_CQPSQ_OPCODE, words[HEADER])) {
    case IRDMA_CQP_OP_CREATE_AEQ:
      event_queues[AEQ_VECTOR].ring = (struct cq_ring){words[4], words[2], 16};
      break;
    case IRDMA_CQP_OP_CREATE_CEQ:
      event_queues[CEQ_VECTOR].ring = (struct cq_ring){words[4], words[2], 8};
      break;
    case IRDMA_CQP_OP_CREATE_CQ:
      create_cq(words, number);
      break;
    case IRDMA_CQP_OP_DESTROY_CQ:
      cq_nic_destroy_cq(cq_nic_find_cq(number));
      break;
    case IRDMA_CQP_OP_CREATE_QP:
      create_qp(words, number);
      break;
    case IRDMA_CQP_OP_MODIFY_QP:
      modify_qp(qp, words[HEADER]);
      break;
    case IRDMA_CQP_OP_FLUSH_WQES:
      return qp != NULL ? flush_qp(qp, words) : -EIO;
    case IRDMA_CQP_OP_DESTROY_QP:
      cq_nic_destroy_qp(qp);
      break;
#if HAS_GEN3
    case IRDMA_CQP_OP_CREATE_SRQ: {
      const int shift = FIELD_GET(IRDMA_CQPSQ_SRQ_RQ_WQE_SIZE, words[0]);
      *cq_nic_srq(number) = (struct cq_nic_queue){
          {words[4], 8 << FIELD_GET(IRDMA_CQPSQ_SRQ_RQSIZE, words[0]) >> shift,
           QUANTUM << shift},
          .record = words[5]};
      break;
    }
    case IRDMA_CQP_OP_DESTROY_SRQ:
      *cq_nic_srq(number) = (struct cq_nic_queue){};
#endif
  }
  return 0;
}

static bool destroys(const u64* words) {
  switch (FIELD_GET(IRDMA_CQPSQ_OPCODE, words[HEADER])) {
    case IRDMA_CQP_OP_DESTROY_CQ:
    case IRDMA_CQP_OP_DESTROY_QP:
    case IRDMA_CQP_OP_DEALLOC_STAG:
    case IRDMA_CQP_OP_DESTROY_ADDR_HANDLE:
#if HAS_GEN3
    case IRDMA_CQP_OP_DESTROY_SRQ:
#endif
      return true;
  }
  return false;
}

// Returns whether there is a reply.
static bool answer(u32 position) {
  u64* words = cq_slot(&cqp.commands, position);
  cq_nic_require(is_valid(&cqp.commands, position),
                 "a command's doorbell rings before its valid bit is set");
  const int result = destroys(words) ? cq_run_teardown(run_command, words)
                                     : cq_run_command(run_command, words);
  if (result == -ETIMEDOUT || result == -ENODEV) {
    return false;
  }
  u64* cqe = cq_fill_slot(&cqp.replies, cqp.answered);
  cqe[1] = cqp.context;
  cqe[HEADER] = valid_bit(&cqp.replies, cqp.answered++) |
                FIELD_PREP(IRDMA_CQ_WQEIDX, position % cqp.commands.slots) |
                (result < 0 ? error_bits(1, 1) : result);
  return true;
}

static bool has_backlog(void* unused) { return cqp.backlog != 0; }

static void work_off_backlog(void* unused) {
  for (;;) {
    cq_await("takes up a command", has_backlog, NULL);
    if (answer(cqp.rung - cqp.backlog)) {
      write_ceqe(cqp.cq_context);
    }
    --cqp.backlog;
  }
}

static bool is_waited_for(u32 index) {
  const struct irdma_cqp_request* request =
      (void*)((struct irdma_sc_cqp*)cqp.context)->scratch_array[index];
  return request != NULL && request->waiting;
}

// A caller that waits only polls for its reply, so its command can run within
// the doorbell, which saves states. So must the set-up's, which cannot block.
static void ring_cqp(u32 head) {
  while (cqp.rung % cqp.commands.slots != head % cqp.commands.slots) {
    const u32 position = cqp.rung++;
    if (cq_self() == CQ_MAX_THREADS ||
        (cqp.backlog == 0 && is_waited_for(position % cqp.commands.slots))) {
      answer(position);
    } else {
      ++cqp.backlog;
    }
  }
}

static void create_cqp(void) {
  const u64* context = cq_dma(cqp.context_address, 4 * sizeof(u64));
  cqp.commands = (struct cq_ring){
      context[1], 2 << FIELD_GET(IRDMA_CQPHC_SQSIZE, context[0]),
      COMMAND_BYTES};
  cqp.context = context[3];
}

// ---- Registers. ----

static u64 read_register(u64 offset, int bytes) {
  enum { CPU_IS_READY = 0x80 };
  switch (offset) {
    case GLPE_CPUSTATUS0:
    case GLPE_CPUSTATUS1:
    case GLPE_CPUSTATUS2:
      return CPU_IS_READY;
    case GLPCI_LBARCTRL:
      return FIELD_PREP(IRDMA_GLPCI_LBARCTRL_PE_DB_SIZE, IRDMA_PE_DB_SIZE_4M);
    case PFPE_CCQPSTATUS:
      return ICRDMA_CCQPSTATUS_CCQP_DONE;
    case PFPE_CQPTAIL:
      return cqp.answered % cqp.commands.slots;
  }
  return 0;
}

static void write_register(u64 offset, u64 value, int bytes) {
  struct cq_nic_cq* cq = NULL;
  switch (offset) {
    case PFPE_CCQPHIGH:
      cqp.context_address = value << 32;
      return;
    case PFPE_CCQPLOW:
      cqp.context_address |= value;
      return create_cqp();
    case PFPE_CQPDB:
      return cqp.commands.slots != 0 ? ring_cqp(value) : (void)0;
    case PFPE_WQEALLOC:
      cq_nic_require(cq_nic_find_qp(value) != NULL, "a doorbell names no QP");
      return cq_nic_wake(cq_nic_find_qp(value), CQ_SEND);
    case PFPE_CQARM:
    case PFPE_CQACK:
      cq = value != 0 ? cq_nic_find_cq(value) : NULL;
      if (cq != NULL) {
        (offset == PFPE_CQARM ? arm : acknowledge)(cq);
      }
      return;
    case GLINT_DYN_CTL(AEQ_VECTOR):
      return enable_vector(AEQ_VECTOR, value & IRDMA_GLINT_DYN_CTL_INTENA);
    case GLINT_DYN_CTL(CEQ_VECTOR):
    case GLINT_DYN_CTL(CEQ_VECTOR * 0x400):  // The third generation's.
      return enable_vector(CEQ_VECTOR, value & IRDMA_GLINT_DYN_CTL_INTENA);
  }
}

#endif  // CQCHECK_KERNEL_HARNESSES_IRDMA_FIRMWARE_H_
