// A harness that passes as it is: the tree's RDMA core and the generic
// consumer, on a toy driver and its device. Put your driver in the toy's place:
//
// 1. Name its files in lines like the two below, and include its headers by
//    their paths in the tree.
// 2. Give its operations in cq_setup(), and bring a QP to RTS in connect().
// 3. Check it. An error lists the names that are undefined, with their files.
//    Add such a file, or stand in for a name with CQ_DEFINE or CQ_IGNORE.
// 4. Make run_device() read your driver's queues and write its completions.
// 5. Break the driver on purpose, and see that the check fails.
//
// cqcheck-source: drivers/infiniband/core/verbs.c
// cqcheck-source: drivers/infiniband/core/cq.c

#include "kernel/guest/consumer.h"

// ---- The toy driver. It has one QP and one CQ. ----

enum { DEPTH = 64 };

struct request {
  u64 wr_id;
  enum ib_wc_opcode opcode;
  bool signaled;
};

struct queue {
  struct request entries[DEPTH];
  unsigned head, tail;
};

static DEFINE_SPINLOCK(lock);
static struct ib_qp* the_qp;
static struct queue queues[2];  // For each enum cq_side.
static bool is_in_error;
static struct ib_wc completions[2 * DEPTH];
static unsigned completed, polled;
static bool is_armed;

static int create(void) { return 0; }

static int modify_qp(struct ib_qp* qp, struct ib_qp_attr* attr, int mask,
                     struct ib_udata* udata) {
  cq_yield("sends a command");
  is_in_error |= (mask & IB_QP_STATE) && attr->qp_state == IB_QPS_ERR;
  return 0;
}

static void post(enum cq_side side, struct request request) {
  unsigned long flags;
  spin_lock_irqsave(&lock, flags);
  queues[side].entries[queues[side].tail++ % DEPTH] = request;
  spin_unlock_irqrestore(&lock, flags);
}

static int post_send(struct ib_qp* qp, const struct ib_send_wr* wr,
                     const struct ib_send_wr** bad) {
  for (; wr != NULL; wr = wr->next) {
    const enum ib_wc_opcode opcode =
        wr->opcode == IB_WR_RDMA_READ    ? IB_WC_RDMA_READ
        : wr->opcode == IB_WR_RDMA_WRITE ? IB_WC_RDMA_WRITE
                                         : IB_WC_SEND;
    post(CQ_SEND, (struct request){wr->wr_id, opcode,
                                   wr->send_flags & IB_SEND_SIGNALED});
  }
  return 0;
}

static int post_recv(struct ib_qp* qp, const struct ib_recv_wr* wr,
                     const struct ib_recv_wr** bad) {
  for (; wr != NULL; wr = wr->next) {
    post(CQ_RECV, (struct request){wr->wr_id, IB_WC_RECV, true});
  }
  return 0;
}

static int poll_cq(struct ib_cq* cq, int room, struct ib_wc* out) {
  unsigned long flags;
  int count = 0;
  spin_lock_irqsave(&lock, flags);
  for (; count < room && polled != completed; ++count) {
    out[count] = completions[polled++ % ARRAY_SIZE(completions)];
  }
  spin_unlock_irqrestore(&lock, flags);
  return count;
}

static int req_notify_cq(struct ib_cq* cq, enum ib_cq_notify_flags flags) {
  cq_yield("arms the CQ");
  is_armed = true;
  return (flags & IB_CQ_REPORT_MISSED_EVENTS) && polled != completed;
}

// ---- The device. It tells the contract what really happens. ----

static void interrupt(void* unused) {
  struct ib_cq* cq = the_qp->send_cq;
  cq->comp_handler(cq, cq->cq_context);
}

static bool has_request(enum cq_side side) {
  return queues[side].head != queues[side].tail;
}

// No message ever arrives, so a receive is only ever flushed.
static bool has_work(void* unused) {
  return has_request(CQ_SEND) || (is_in_error && has_request(CQ_RECV));
}

static void run_device(void* unused) {
  for (;;) {
    cq_await("takes a request", has_work, NULL);
    struct queue* queue = &queues[has_request(CQ_SEND) ? CQ_SEND : CQ_RECV];
    const struct request request = queue->entries[queue->head++ % DEPTH];
    if (is_in_error) {
      cq_stopped(the_qp, CQ_SEND);
      cq_stopped(the_qp, CQ_RECV);
    } else {
      cq_uses(cq_request_of(request.wr_id));
      cq_finished(cq_request_of(request.wr_id));
    }
    if (is_in_error || request.signaled) {
      completions[completed++ % ARRAY_SIZE(completions)] = (struct ib_wc){
          .wr_id = request.wr_id,
          .status = is_in_error ? IB_WC_WR_FLUSH_ERR : IB_WC_SUCCESS,
          .opcode = request.opcode,
          .qp = the_qp};
      if (is_armed) {
        is_armed = false;
        cq_hardirq(interrupt, NULL);
      }
    }
  }
}

// ---- The set-up. ----

static void connect(struct ib_qp* qp) { the_qp = qp; }

void cq_setup(void) {
  // Ports are numbered from 1.
  static struct ib_port_data ports[2];
  static struct ib_device device = {
      .attrs.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
      .port_data = ports,
      // The parameters of the first three differ between trees.
      .ops = {.alloc_pd = (void*)create,
              .create_cq = (void*)create,
              .create_qp = (void*)create,
              .modify_qp = modify_qp,
              .post_send = post_send,
              .post_recv = post_recv,
              .poll_cq = poll_cq,
              .req_notify_cq = req_notify_cq,
              .size_ib_pd = sizeof(struct ib_pd),
              .size_ib_cq = sizeof(struct ib_cq),
              .size_ib_qp = sizeof(struct ib_qp)}};

  cq_summary("A toy driver, under the tree's own RDMA core");
  cq_leaves_out("Requests that fail, and messages that arrive");
  // Take each ability out of `lacks` once the harness has it.
  cq_start_consumer_with(&(struct cq_consumer){.device = &device,
                                               .connect = connect,
                                               .reports = CQ_HARDWARE_DEVICE,
                                               .lacks = CQ_ALL_ABILITIES});
  cq_daemon("device", run_device, NULL);
}
