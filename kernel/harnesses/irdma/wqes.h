// irdma's WQEs and CQEs.

#ifndef CQCHECK_KERNEL_HARNESSES_IRDMA_WQES_H_
#define CQCHECK_KERNEL_HARNESSES_IRDMA_WQES_H_

#include "kernel/harnesses/irdma/events.h"

#define GET(field, word) FIELD_GET(IRDMAQPSQ_##field, word)

enum { MAX_QUANTA = 8, QUANTUM_WORDS = QUANTUM / sizeof(u64) };
enum { HARDWARE_OPCODE, SRQ_WR_ID };  // In struct cq_wqe's data.

static int chunk;
static bool tail_is_current;

// ---- WQEs. ----

static const struct {
  u8 hardware, verbs;
  bool has_immediate;
} opcodes[] = {
    {IRDMAQP_OP_RDMA_WRITE, IB_WR_RDMA_WRITE},
    {IRDMAQP_OP_RDMA_WRITE, IB_WR_RDMA_WRITE_WITH_IMM, true},
    {IRDMAQP_OP_RDMA_READ, IB_WR_RDMA_READ},
    {IRDMAQP_OP_RDMA_READ_LOC_INV, IB_WR_RDMA_READ_WITH_INV},
    {IRDMAQP_OP_RDMA_SEND, IB_WR_SEND},
    {IRDMAQP_OP_RDMA_SEND, IB_WR_SEND_WITH_IMM, true},
    {IRDMAQP_OP_RDMA_SEND_INV, IB_WR_SEND_WITH_INV},
    {IRDMAQP_OP_FAST_REGISTER, IB_WR_REG_MR},
    {IRDMAQP_OP_LOCAL_INVALIDATE, IB_WR_LOCAL_INV},
#if HAS_GEN3
    {IRDMAQP_OP_ATOMIC_COMPARE_SWAP_ADD, IB_WR_ATOMIC_CMP_AND_SWP},
    {IRDMAQP_OP_ATOMIC_FETCH_ADD, IB_WR_ATOMIC_FETCH_AND_ADD},
#endif
};

static bool is_posted(const struct cq_nic_qp* qp, enum cq_side side,
                      const struct cq_nic_queue* queue, u32 position) {
  return is_valid(&queue->ring, position);
}

static u32 quanta_of(u64 header) {
  if (GET(INLINEDATAFLAG, header)) {
    // The first quantum holds 8 bytes, and each of the others 31.
    return min_t(u32, 1 + (GET(INLINEDATALEN, header) + 22) / 31, MAX_QUANTA);
  }
  return min_t(u32, 1 + (GET(ADDFRAGCNT, header) + 1) / 2, MAX_QUANTA);
}

// The first fragment lies before the header, unless immediate data is there.
static void read_fragments(const u64* words, struct cq_wqe* wqe) {
  const int more = min_t(int, GET(ADDFRAGCNT, words[HEADER]), 14);
  for (int i = GET(IMMDATAFLAG, words[HEADER]); i <= more; ++i) {
    const u64* fragment = i == 0 ? words : &words[2 * i + 2];
    cq_add_sge(wqe, fragment[0], GET(FRAG_LEN, fragment[1]),
               GET(FRAG_STAG, fragment[1]));
  }
}

static void read_operands(const u64* words, struct cq_wqe* wqe) {
  switch (wqe->opcode) {
    case IB_WR_REG_MR:
    case IB_WR_LOCAL_INV:
      return;
    case IB_WR_SEND:
    case IB_WR_SEND_WITH_IMM:
    case IB_WR_SEND_WITH_INV:
      break;
    default:
      wqe->remote_address = words[2];
      wqe->rkey = GET(REMSTAG, words[HEADER]);
  }
  if (wqe->opcode == IB_WR_ATOMIC_CMP_AND_SWP ||
      wqe->opcode == IB_WR_ATOMIC_FETCH_AND_ADD) {
    const bool swaps = wqe->opcode == IB_WR_ATOMIC_CMP_AND_SWP;
    wqe->compare_add = words[QUANTUM_WORDS + swaps];
    wqe->swap = swaps ? words[QUANTUM_WORDS] : 0;
    cq_add_sge(wqe, words[0], sizeof(u64), words[1]);
  } else if (wqe->is_inline) {
    wqe->length = GET(INLINEDATALEN, words[HEADER]);
  } else {
    read_fragments(words, wqe);
  }
}

static void read_send(const u64* words, struct cq_wqe* wqe) {
  const u64 header = words[HEADER];
  wqe->data[HARDWARE_OPCODE] = GET(OPCODE, header);
  wqe->is_padding = GET(OPCODE, header) == IRDMAQP_OP_NOP;
  wqe->signaled = GET(SIGCOMPL, header);
  wqe->fenced = GET(READFENCE, header);
  wqe->is_unknown = !wqe->is_padding;
  for (int i = 0; i < ARRAY_SIZE(opcodes); ++i) {
    if (opcodes[i].hardware == GET(OPCODE, header) &&
        opcodes[i].has_immediate == GET(IMMDATAFLAG, header)) {
      wqe->opcode = opcodes[i].verbs;
      wqe->is_inline = GET(INLINEDATAFLAG, header);
      wqe->is_unknown = false;
      read_operands(words, wqe);
    }
  }
}

// An older driver rings the doorbell only if the tail in the shadow area shows
// that the device has fetched all earlier WQEs.
static void write_tail(const struct cq_nic_queue* queue, u32 position) {
  if ((tail_is_current && !is_gen3) || !cq_maybe("tail_lags")) {
    *(u64*)cq_dma(queue->record, sizeof(u64)) = position % queue->ring.slots;
  }
}

static void read_wqe(struct cq_nic_qp* qp, enum cq_side side,
                     struct cq_nic_queue* queue, struct cq_wqe* wqe) {
  const struct cq_ring* ring = &queue->ring;
  u64 words[MAX_QUANTA * QUANTUM_WORDS] = {};
  const u32 quanta = quanta_of(((u64*)cq_slot(ring, wqe->position))[HEADER]);
  cq_read_ring(ring, wqe->position, 0, words, quanta * QUANTUM);
  if (side == CQ_RECV) {
    wqe->data[SRQ_WR_ID] = words[2];
    return read_fragments(words, wqe);
  }
  wqe->slots = quanta;
  read_send(words, wqe);
  cq_nic_require(wqe->position % chunk + quanta <= chunk,
                 "a WQE lies in two chunks");
  for (u32 i = 1; i < quanta; ++i) {
    cq_nic_require(is_valid(ring, wqe->position + i),
                   "a later quantum of a WQE lacks its valid bit");
  }
  if (queue->progress.state == CQ_RUNNING) {
    write_tail(queue, wqe->position + quanta);
  }
}

// ---- CQEs. ----

// The device cannot tell a full ring from an empty one, so one slot stays free.
static u32 count_unpolled(const struct cq_nic_cq* cq) {
  const u32 head =
      FIELD_GET(IRDMA_CQ_DBSA_CQEIDX, *(u64*)cq_dma(cq->record, sizeof(u64)));
  return (cq->written + cq->ring.slots - head) % cq->ring.slots + 1;
}

static u64* next_cqe(struct cq_nic_cq* cq) {
  bool is_odd_lap;
  u64* words = cq_nic_next_cqe(cq, &is_odd_lap);
  words[HEADER] = FIELD_PREP(IRDMA_CQ_VALID, !is_odd_lap);
  return words;
}

// A CQE's extension is the second half of a long CQE, or else the next slot.
static void extend(struct cq_nic_cq* cq, u64* cqe, u64 flags) {
  cqe[HEADER] |= IRDMA_CQ_EXTCQE;
  if (cq->ring.slot_bytes == QUANTUM) {
    next_cqe(cq)[HEADER] |= flags;
  } else {
    cqe[QUANTUM_WORDS + HEADER] = flags | (cqe[HEADER] & IRDMA_CQ_VALID);
  }
}

static void describe_arrival(const struct cq_nic_qp* qp,
                             const struct cq_wqe* wqe, u64* cqe) {
  const bool is_write = wqe->opcode == IB_WR_RDMA_WRITE_WITH_IMM;
  const u64 opcode =
      is_gen3    ? (is_write ? IRDMAQP_OP_RDMA_WRITE : IRDMAQP_OP_RDMA_SEND)
      : is_write ? IB_OPCODE_RDMA_WRITE_ONLY_WITH_IMMEDIATE
                 : IB_OPCODE_SEND_ONLY;
  cqe[0] = wqe->length;
  cqe[HEADER] |= FIELD_PREP(IRDMACQ_OP, opcode);
  if (is_write || qp->qp->qp_type != IB_QPT_RC) {
    extend(qp->queues[CQ_RECV].cq, cqe,
           is_write ? IRDMA_CQ_IMMVALID : IRDMA_CQ_UDSMACVALID);
  }
}

static u64 error_bits(u64 major_code, u64 minor_code) {
  return IRDMA_CQ_ERROR | FIELD_PREP(IRDMA_CQ_MAJERR, major_code) |
         FIELD_PREP(IRDMA_CQ_MINERR, minor_code);
}

static u16 event_code_of(enum ib_wc_status status) {
  switch (status) {
    case IB_WC_LOC_PROT_ERR:
      return IRDMA_AE_AMP_INVALID_STAG;
    case IB_WC_REM_ACCESS_ERR:
      return IRDMA_AE_IB_REMOTE_ACCESS_ERROR;
    case IB_WC_RETRY_EXC_ERR:
      return IRDMA_AE_LLP_TOO_MANY_RETRIES;
    default:
      return IRDMA_AE_WQE_UNEXPECTED_OPCODE;
  }
}

// The driver takes the request's wr_id from the word that otherwise has the QP.
static void describe_srq(const struct cq_wqe* wqe, enum ib_wc_status status,
                         u64* cqe) {
#if HAS_GEN3
  cqe[5] = cqe[1];
  cqe[1] = wqe->data[SRQ_WR_ID];
  cqe[HEADER] |= IRDMA_CQ_SRQ;
  if (status != IB_WC_SUCCESS) {
    cqe[HEADER] |=
        error_bits(IRDMA_SRQFLUSH_RSVD_MAJOR_ERR, event_code_of(status));
  }
#endif
}

// A failed request raises an event, and has no CQE. The driver answers with a
// flush command, which gives the first flush CQE its error code.
static void write_cqe(struct cq_nic_qp* qp, enum cq_side side,
                      const struct cq_wqe* wqe, enum ib_wc_status status) {
  struct qp_extras* extras = EXTRAS(qp, qp);
  struct cq_nic_queue* queue = &qp->queues[side];
  const bool is_shared = side == CQ_RECV && qp->srq != NULL;
  const u32 index =
      wqe->position % queue->ring.slots * queue->ring.slot_bytes / QUANTUM;
  if (status != IB_WC_SUCCESS && status != IB_WC_WR_FLUSH_ERR) {
    write_aeqe(qp, event_code_of(status),
               side == CQ_SEND ? IRDMA_AE_SOURCE_SQ : IRDMA_AE_SOURCE_RQ,
               index);
    if (!is_shared) {
      return cq_nic_keep_wqe(queue, wqe);
    }
  }
  if (is_gen3 && wqe->is_padding && !wqe->signaled) {
    return;
  }
  u64* cqe = next_cqe(queue->cq);
  cqe[1] = extras->context;
  cqe[2] = FIELD_PREP(IRDMACQ_QPID, qp->number);
  cqe[HEADER] |= FIELD_PREP(IRDMA_CQ_WQEIDX, index) |
                 FIELD_PREP(IRDMA_CQ_SQ, side == CQ_SEND) |
                 FIELD_PREP(IRDMACQ_OP, wqe->data[HARDWARE_OPCODE]);
  if (is_shared) {
    describe_srq(wqe, status, cqe);
  }
  if (status == IB_WC_WR_FLUSH_ERR) {
    cqe[HEADER] |=
        error_bits(extras->major_codes[side], extras->minor_codes[side]);
    extras->minor_codes[side] = FLUSH_GENERAL_ERR;
  } else if (status == IB_WC_SUCCESS && side == CQ_RECV) {
    describe_arrival(qp, wqe, cqe);
  }
}

#endif  // CQCHECK_KERNEL_HARNESSES_IRDMA_WQES_H_
