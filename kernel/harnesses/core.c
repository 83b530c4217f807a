// Runs the core's CQ pollers, drains and teardown. The harness stands in for
// the driver and the NIC, and both are correct, so any violation is the core's.
// No real driver runs. It also shows how a device reports to the contract.
//
// cqcheck-source: drivers/infiniband/core/verbs.c
// cqcheck-source: drivers/infiniband/core/cq.c
// cqcheck-source: drivers/infiniband/core/restrack.c
// cqcheck-source: lib/xarray.c

// Defines HAS_DESTROY_HOOKS only if the tree's headers mention pre_destroy_cq.
// C cannot test for a struct's member, so a use of that name pops the macro.
#define HAS_DESTROY_HOOKS
#pragma push_macro("HAS_DESTROY_HOOKS")
#undef HAS_DESTROY_HOOKS
#define pre_destroy_cq \
  _Pragma("pop_macro(\"HAS_DESTROY_HOOKS\")") pre_destroy_cq
#include "kernel/guest/consumer.h"
#undef pre_destroy_cq
#include "drivers/infiniband/core/restrack.h"

enum { LOCAL_KEY = 0x2200 };
// The pool makes one CQ for each vector at a time. `spares` needs as many more.
enum { VECTORS = 2, MAX_CQS = 2 * VECTORS, MAX_QPS = 3 };

const int online_cpus asm("__num_online_cpus") = VECTORS;

// A WQE, and later its CQE.
struct entry {
  u64 wr_id;
  struct ib_qp* qp;
  u32 length;
  u8 opcode;  // An enum ib_wc_opcode.
  u8 status;  // Its final status, unless it is flushed.
  bool signaled;
  bool fenced;
};

// The oldest is first, so that equal contents are equal states.
struct ring {
  struct entry* entries;
  u32 size, count;
};

static struct nic_cq {
  struct ib_cq* cq;
  struct ring cqes;
  u16* moderation;  // The driver's own memory, which goes with the CQ.
  bool is_armed, is_raised, is_in_interrupt, is_disabled;
} nic_cqs[MAX_CQS];

static struct nic_qp {
  struct ib_qp* qp;
  struct ring sends, receives;
  u32 max_sges;
  u32 started;  // Sends that are under way.
  bool is_ready, is_in_error, is_stopped, is_in_event;
  bool signals_all, is_in_sqd, owes_sq_drained;
} nic_qps[MAX_QPS];

static struct ring shared_receives;
static int cq_count, qp_count, faults;

static struct nic_cq* nic_cq_of(struct ib_cq* cq) {
  struct nic_cq* nic = nic_cqs;
  while (nic->cq != cq) {
    ++nic;
  }
  return nic;
}

static struct nic_qp* nic_qp_of(struct ib_qp* qp) {
  struct nic_qp* nic = nic_qps;
  while (nic->qp != qp) {
    ++nic;
  }
  return nic;
}

// Allocates only enough for all requests, and for a drain after each connect.
static struct ring new_ring(u32 size) {
  const u32 most =
      cq_consumer_setting("wrs") + 2 * (cq_consumer_setting("resets") + 1);
  return (struct ring){
      kcalloc(min(size, most), sizeof(struct entry), GFP_KERNEL), size};
}

static struct ring emptied(struct ring ring) {
  memset(ring.entries, 0, ring.count * sizeof(*ring.entries));
  return (struct ring){ring.entries, ring.size};
}

static void push(struct ring* ring, struct entry entry) {
  if (ring->count == ring->size) {
    cq_give_up("one of the NIC's rings overflows");
  }
  ring->entries[ring->count++] = entry;
}

static struct entry pop(struct ring* ring) {
  const struct entry oldest = ring->entries[0];
  memmove(ring->entries, ring->entries + 1, --ring->count * sizeof(oldest));
  memset(&ring->entries[ring->count], 0, sizeof(oldest));
  return oldest;
}

// ---- The NIC. ----

static void write_cqe(struct ib_cq* cq, struct entry entry) {
  struct nic_cq* nic = nic_cq_of(cq);
  cq_wrote_cqe(entry.qp);
  push(&nic->cqes, entry);
  nic->is_raised |= nic->is_armed;
  nic->is_armed = false;
}

static void raise_event(struct nic_qp* nic, enum ib_event_type type) {
  struct ib_qp* qp = nic->qp;
  struct ib_event event = {qp->device, {.qp = qp}, type};
  if (qp->event_handler != NULL) {
    nic->is_in_event = true;
    qp->event_handler(&event, qp->qp_context);
    nic->is_in_event = false;
  }
}

static bool may_start(const struct nic_qp* nic) {
  return !nic->is_in_error && !nic->is_in_sqd &&
         nic->started < nic->sends.count &&
         (nic->started == 0 || !nic->sends.entries[nic->started].fenced);
}

static struct ring* receives_of(struct nic_qp* nic) {
  return nic->qp->srq != NULL ? &shared_receives : &nic->receives;
}

static void stop(struct nic_qp* nic) {
  nic->is_in_error = nic->is_stopped = true;
  nic->started = 0;
  cq_stopped(nic->qp, CQ_SEND);
  cq_stopped(nic->qp, CQ_RECV);
  if (nic->qp->srq != NULL) {
    raise_event(nic, IB_EVENT_QP_LAST_WQE_REACHED);
  }
}

static void end(struct nic_qp* nic, struct ring* ring, struct ib_cq* cq) {
  struct entry entry = pop(ring);
  const struct cq_request* request = cq_request_of(entry.wr_id);
  entry.qp = nic->qp;
  cq_uses(request);
  if (entry.status != IB_WC_SUCCESS) {
    cq_failed(request, entry.status);
  } else if (entry.opcode == IB_WC_RECV) {
    cq_received(request, IB_WC_RECV, entry.length);
  } else {
    cq_finished(request);
  }
  if (entry.signaled || entry.status != IB_WC_SUCCESS) {
    write_cqe(cq, entry);
  }
  if (entry.status != IB_WC_SUCCESS) {
    stop(nic);
  }
}

static void flush_one(struct nic_qp* nic) {
  const bool is_send = nic->sends.count > 0;
  struct entry entry = pop(is_send ? &nic->sends : &nic->receives);
  entry.qp = nic->qp;
  entry.status = IB_WC_WR_FLUSH_ERR;
  write_cqe(is_send ? nic->qp->send_cq : nic->qp->recv_cq, entry);
}

enum act { STARTS, FINISHES, RECEIVES, FAULTS, STOPS, FLUSHES, DRAINS };

// After a modify to ERR, the NIC may finish what it has begun before it stops.
static u32 acts_of(struct nic_qp* nic) {
  if (!nic->is_ready || nic->is_stopped) {
    return nic->is_stopped && nic->sends.count + nic->receives.count > 0
               ? BIT(FLUSHES)
               : 0;
  }
  return may_start(nic) << STARTS | (nic->started > 0) << FINISHES |
         (!nic->is_in_error && receives_of(nic)->count > 0) << RECEIVES |
         (faults > 0 && nic->started > 0) << FAULTS |
         nic->is_in_error << STOPS |
         (nic->owes_sq_drained && nic->started == 0 && !nic->is_in_error)
             << DRAINS;
}

static bool has_work(void* nic) { return acts_of(nic) != 0; }

static noinline void act(struct nic_qp* nic) {
  static const char* const names[] = {
      "starts", "finishes", "receives", "faults", "stops", "flushes", "drains"};
  switch (cq_choose_routine("nic", names, acts_of(nic), ~(1U << FAULTS))) {
    case STARTS:
      return cq_uses(cq_request_of(nic->sends.entries[nic->started++].wr_id));
    case FINISHES:
      --nic->started;
      return end(nic, &nic->sends, nic->qp->send_cq);
    case RECEIVES:
      return end(nic, receives_of(nic), nic->qp->recv_cq);
    case FAULTS:
      --faults;
      cq_faulted(nic->qp);
      nic->is_in_error = true;
      return raise_event(nic, IB_EVENT_QP_FATAL);
    case STOPS:
      return stop(nic);
    case DRAINS:
      nic->owes_sq_drained = false;
      return raise_event(nic, IB_EVENT_SQ_DRAINED);
    default:
      return flush_one(nic);
  }
}

static void run_qp(void* nic) {
  for (;;) {
    cq_await("acts", has_work, nic);
    act(nic);
  }
}

static bool has_interrupt(void* argument) {
  const struct nic_cq* nic = argument;
  return nic->is_raised && !nic->is_disabled;
}

static void call_handler(void* argument) {
  struct ib_cq* cq = argument;
  cq_touch(cq);
  cq->comp_handler(cq, cq->cq_context);
}

static void interrupt(void* argument) {
  struct nic_cq* nic = argument;
  for (;;) {
    cq_await("interrupts", has_interrupt, nic);
    nic->is_raised = false;
    nic->is_in_interrupt = true;
    cq_hardirq(call_handler, nic->cq);
    nic->is_in_interrupt = false;
  }
}

// ---- The driver. Each of its calls is one step. ----

static struct entry entry_of(u64 wr_id, const struct ib_sge* sges, int count) {
  struct entry entry = {.wr_id = wr_id, .opcode = IB_WC_RECV, .signaled = true};
  for (int i = 0; i < count; ++i) {
    entry.length += sges[i].length;
    if (sges[i].length != 0 && sges[i].lkey != LOCAL_KEY) {
      entry.status = IB_WC_LOC_PROT_ERR;
    }
  }
  return entry;
}

// Returns false if the QP has no such opcode.
static bool write_wqe(struct ib_qp* qp, const struct ib_send_wr* wr,
                      struct entry* entry) {
  u32 rkey = CQ_RKEY;
  switch (wr->opcode) {
    case IB_WR_SEND:
    case IB_WR_SEND_WITH_IMM:
    case IB_WR_SEND_WITH_INV:
      entry->opcode = IB_WC_SEND;
      return true;
    case IB_WR_RDMA_WRITE:
    case IB_WR_RDMA_WRITE_WITH_IMM:
      entry->opcode = IB_WC_RDMA_WRITE;
      rkey = rdma_wr(wr)->rkey;
      break;
    case IB_WR_RDMA_READ:
      entry->opcode = IB_WC_RDMA_READ;
      rkey = rdma_wr(wr)->rkey;
      break;
    case IB_WR_ATOMIC_CMP_AND_SWP:
    case IB_WR_ATOMIC_FETCH_AND_ADD:
      entry->opcode = wr->opcode == IB_WR_ATOMIC_CMP_AND_SWP ? IB_WC_COMP_SWAP
                                                             : IB_WC_FETCH_ADD;
      rkey = atomic_wr(wr)->rkey;
      break;
    case IB_WR_REG_MR:
    case IB_WR_LOCAL_INV:
      entry->opcode =
          wr->opcode == IB_WR_REG_MR ? IB_WC_REG_MR : IB_WC_LOCAL_INV;
      break;
    default:
      return false;
  }
  if (rkey != CQ_RKEY && entry->length != 0) {
    entry->status = IB_WC_REM_ACCESS_ERR;
  }
  return qp->qp_type == IB_QPT_RC;
}

static int post_wqes(struct ib_qp* qp, const struct ib_send_wr* wr,
                     const struct ib_send_wr** bad_wr) {
  struct nic_qp* nic = nic_qp_of(qp);
  cq_yield("rings the doorbell");
  for (*bad_wr = wr; wr != NULL; *bad_wr = wr = wr->next) {
    if (wr->num_sge > nic->max_sges) {
      return -EINVAL;
    }
    struct entry entry = entry_of(wr->wr_id, wr->sg_list, wr->num_sge);
    entry.signaled = nic->signals_all || (wr->send_flags & IB_SEND_SIGNALED);
    entry.fenced = wr->send_flags & IB_SEND_FENCE;
    if (!write_wqe(qp, wr, &entry)) {
      // A drain's marker is a WRITE on any QP.
      if (!nic->is_in_error) {
        return -EINVAL;
      }
      entry.status = IB_WC_LOC_QP_OP_ERR;
    }
    if (nic->sends.count == nic->sends.size) {
      return -ENOMEM;
    }
    push(&nic->sends, entry);
  }
  return 0;
}

static int post_to(struct ring* ring, const struct ib_recv_wr* wr,
                   const struct ib_recv_wr** bad_wr) {
  cq_yield("rings the doorbell");
  for (*bad_wr = wr; wr != NULL; *bad_wr = wr = wr->next) {
    if (wr->num_sge > nic_qps[0].max_sges) {
      return -EINVAL;
    }
    push(ring, entry_of(wr->wr_id, wr->sg_list, wr->num_sge));
  }
  return 0;
}

static int post_recv(struct ib_qp* qp, const struct ib_recv_wr* wr,
                     const struct ib_recv_wr** bad_wr) {
  return post_to(&nic_qp_of(qp)->receives, wr, bad_wr);
}

static int post_srq_recv(struct ib_srq* srq, const struct ib_recv_wr* wr,
                         const struct ib_recv_wr** bad_wr) {
  return post_to(&shared_receives, wr, bad_wr);
}

static int poll_cq(struct ib_cq* cq, int budget, struct ib_wc* wc) {
  struct ring* cqes = &nic_cq_of(cq)->cqes;
  cq_yield("polls the CQ");
  const int count = min_t(int, budget, cqes->count);
  for (int i = 0; i < count; ++i) {
    const struct entry cqe = pop(cqes);
    wc[i] = (struct ib_wc){.wr_id = cqe.wr_id,
                           .status = cqe.status,
                           .opcode = cqe.opcode,
                           .byte_len = cqe.length,
                           .qp = cqe.qp};
  }
  return count;
}

static int req_notify_cq(struct ib_cq* cq, enum ib_cq_notify_flags flags) {
  struct nic_cq* nic = nic_cq_of(cq);
  cq_yield("arms the CQ");
  nic->is_armed = true;
  return (flags & IB_CQ_REPORT_MISSED_EVENTS) && nic->cqes.count > 0;
}

static bool is_between_events(void* nic) {
  return !((struct nic_qp*)nic)->is_in_event;
}

static int reset_qp(struct ib_qp* qp) {
  struct nic_qp* nic = nic_qp_of(qp);
  cq_await("resets the QP", is_between_events, nic);
  *nic = (struct nic_qp){qp, emptied(nic->sends), emptied(nic->receives),
                         .max_sges = nic->max_sges,
                         .signals_all = nic->signals_all};
  return 0;
}

static int change_state(struct ib_qp* qp, struct ib_qp_attr* attr, int mask) {
  struct nic_qp* nic = nic_qp_of(qp);
  if (!(mask & IB_QP_STATE)) {
    return 0;
  }
  if (attr->qp_state == IB_QPS_RESET) {
    return reset_qp(qp);
  }
  cq_yield("modifies the QP");
  if (attr->qp_state == IB_QPS_ERR) {
    nic->is_in_error = true;
    return 0;
  }
  nic->is_in_sqd = nic->owes_sq_drained = attr->qp_state == IB_QPS_SQD;
  return nic->is_in_error ? -EINVAL : 0;
}

static int query_qp(struct ib_qp* qp, struct ib_qp_attr* attr) {
  const struct nic_qp* nic = nic_qp_of(qp);
  cq_yield("queries the QP");
  attr->qp_state = nic->is_in_error ? IB_QPS_ERR
                   : !nic->is_ready ? IB_QPS_RESET
                   : nic->is_in_sqd ? IB_QPS_SQD
                                    : IB_QPS_RTS;
  return 0;
}

static int create_qp(struct ib_qp* qp, struct ib_qp_init_attr* attr) {
  nic_qps[qp_count++] = (struct nic_qp){
      qp, new_ring(attr->cap.max_send_wr), new_ring(attr->cap.max_recv_wr),
      .max_sges = attr->cap.max_send_sge,
      .signals_all = attr->sq_sig_type == IB_SIGNAL_ALL_WR};
  return 0;
}

// Only the first SRQ gets a ring, since nothing is posted to a spare one.
static int create_srq(struct ib_srq* srq, struct ib_srq_init_attr* attr) {
  if (shared_receives.size == 0) {
    shared_receives = new_ring(attr->attr.max_wr);
  }
  return 0;
}

static int create_cq(struct ib_cq* cq, const struct ib_cq_init_attr* attr) {
  cq->cqe = attr->cqe;
  nic_cqs[cq_count++] = (struct nic_cq){
      cq, new_ring(attr->cqe), .moderation = kzalloc(sizeof(u16), GFP_KERNEL)};
  return 0;
}

static bool is_between_interrupts(void* nic) {
  return !((struct nic_cq*)nic)->is_in_interrupt;
}

static int disable_cq(struct ib_cq* cq) {
  cq_yield("disables the CQ");
  nic_cq_of(cq)->is_disabled = true;
  cq_await("waits for its interrupt", is_between_interrupts, nic_cq_of(cq));
  return 0;
}

static void free_cq(struct ib_cq* cq) { kfree(nic_cq_of(cq)->moderation); }

static int destroy_cq(struct ib_cq* cq) {
  disable_cq(cq);
  free_cq(cq);
  return 0;
}

static int modify_cq(struct ib_cq* cq, u16 count, u16 period) {
  cq_yield("moderates the CQ");
  cq_touch(nic_cq_of(cq)->moderation);
  return 0;
}

// In place of the statistics by which a CQ's moderation is tuned.
CQ_DEFINE(void, rdma_dim, (struct dim * dim)) {
  cq_yield("measures the CQ");
  if (dim->state != DIM_APPLY_NEW_PROFILE && cq_maybe("tunes")) {
    dim->state = DIM_APPLY_NEW_PROFILE;
    schedule_work(&dim->work);
  }
}

static struct ib_mr* alloc_mr(void) {
  static struct ib_mr regions[2];
  return &regions[regions[0].pd != NULL];
}

static int accept(void) { return 0; }

static void connect(struct ib_qp* qp) { nic_qp_of(qp)->is_ready = true; }

// The casts let a function leave out the parameters that it has no use for.
static struct ib_device device = {
    .attrs.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
    .attrs.max_cqe = 1 << 16,
    .num_comp_vectors = VECTORS,
    .local_dma_lkey = LOCAL_KEY,
    .ops = {.alloc_mr = (void*)alloc_mr,
            .alloc_pd = (void*)accept,
            .create_cq = (void*)create_cq,
            .create_qp = (void*)create_qp,
            .create_srq = (void*)create_srq,
            .dealloc_pd = (void*)accept,
            .dereg_mr = (void*)accept,
            .destroy_cq = (void*)destroy_cq,
#ifdef HAS_DESTROY_HOOKS
            .pre_destroy_cq = disable_cq,
            .post_destroy_cq = free_cq,
#endif
            .destroy_qp = (void*)reset_qp,
            .destroy_srq = (void*)accept,
            .modify_cq = modify_cq,
            .modify_qp = (void*)change_state,
            .poll_cq = poll_cq,
            .post_recv = post_recv,
            .post_send = post_wqes,
            .post_srq_recv = post_srq_recv,
            .query_qp = (void*)query_qp,
            .req_notify_cq = req_notify_cq,
            .size_ib_cq = sizeof(struct ib_cq),
            .size_ib_pd = sizeof(struct ib_pd),
            .size_ib_qp = sizeof(struct ib_qp),
            .size_ib_srq = sizeof(struct ib_srq)}};

void cq_setup(void) {
  static const struct ib_port_data ports[2];
  device.port_data = (struct ib_port_data*)ports;
  cq_summary("The core's own verbs.c and cq.c, on a NIC that does no wrong");
  cq_leaves_out("Any real driver");
  cq_require_success("rdma_restrack_init()", rdma_restrack_init(&device));
  spin_lock_init(&device.cq_pools_lock);
  for (int i = 0; i < ARRAY_SIZE(device.cq_pools); ++i) {
    INIT_LIST_HEAD(&device.cq_pools[i]);
  }
  faults = cq_bound("faults", "Faults that are no request's own", 0, 8, 0, 1);
  device.use_cq_dim = cq_feature(
      "moderation", "The core may tune each CQ's moderation", false, true);
  cq_start_consumer_with(&(struct cq_consumer){.device = &device,
                                               .connect = connect,
                                               .reports = CQ_HARDWARE_DEVICE,
                                               .reports_cqes = true});
  cq_default_search("faults=1 events=true drain=false");
  cq_default_search("wrs=1 receives=true srq=true shared_cq=false");
  cq_default_search(
      "wrs=1 receives=true srq=true shared_cq=false poller=direct");
  cq_default_search("wrs=1 moderation=true destroy=true");
  cq_default_search("wrs=1 destroy=true poller=softirq");
  for (int i = 0; i < qp_count; ++i) {
    cq_daemon("nic", run_qp, &nic_qps[i]);
  }
  for (int i = 0; i < cq_count; ++i) {
    cq_daemon("irq", interrupt, &nic_cqs[i]);
    if (device.use_cq_dim) {
      cq_worker("moderation");
    }
  }
}
