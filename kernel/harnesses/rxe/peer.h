// The remote end: a real rxe QP, and its consumer.
//
// The peer shares no memory with the local end, so it needs no threads. The
// thread that delivers a packet runs the peer's tasks until they are idle. The
// answers may then take any time on the wire, which looks the same to the local
// end as a slow peer.

#ifndef CQCHECK_KERNEL_HARNESSES_RXE_PEER_H_
#define CQCHECK_KERNEL_HARNESSES_RXE_PEER_H_

#include "kernel/harnesses/rxe/datagrams.h"
#include "kernel/harnesses/rxe/messages.h"

enum { MAX_PEER_SENDS = 3 };  // Sends that may await their ACKs.

static DEFINE_SPINLOCK(peer_lock);
static struct sk_buff_head peer_output;  // Queued until peer_lock is released.
static struct sk_buff_head arriving;     // On the wire, towards the local end.
static struct ib_pd* peer_pd;
static struct ib_cq* peer_cq;
static struct ib_mr* peer_region;
static struct ib_mr* peer_fast_region;  // For SENDs to invalidate.
static u8 peer_memory[4 * MTU] __aligned(8);
static bool peer_has_receive;
static u32 peer_psn;
static int peer_sends;  // This and the next count from the last RESET.
static int receives_posted;
// For eager_peer, while a receive is being posted: the receive queue's producer
// index, and its value before the post.
static const u32* posting_index;
static u32 index_before_post;
static int rnr_naks;
static int inbound_reads;
static bool may_revoke;

// Whether one of a bounded number of faults happens now.
static bool happens(const char* choice, int* left) {
  if (*left == 0 || !cq_maybe(choice)) {
    return false;
  }
  --*left;
  return true;
}

static void aim_at_peer(const struct cq_request* request,
                        struct ib_send_wr* wr) {
  const u32 rkey =
      request->flaw == CQ_BAD_RKEY ? CQ_WRONG_KEY : peer_region->rkey;
  if (request->length > sizeof(peer_memory)) {
    cq_give_up("a request is longer than the peer's memory");
  }
  if (may_run_out) {
    cq_may_fail(request, IB_WC_RETRY_EXC_ERR);
  }
  if (lacks_memory) {
    cq_may_fail(request, IB_WC_LOC_QP_OP_ERR);
  }
  if (has_datagrams()) {
    address_datagram(wr, &local, &peer);
    return;
  }
  switch (wr->opcode) {
    case IB_WR_RDMA_WRITE:
    case IB_WR_RDMA_WRITE_WITH_IMM:
    case IB_WR_RDMA_READ:
      container_of(wr, struct ib_rdma_wr, wr)->remote_addr = (u64)peer_memory;
      container_of(wr, struct ib_rdma_wr, wr)->rkey = rkey;
      break;
    case IB_WR_ATOMIC_CMP_AND_SWP:
    case IB_WR_ATOMIC_FETCH_AND_ADD:
      container_of(wr, struct ib_atomic_wr, wr)->remote_addr = (u64)peer_memory;
      container_of(wr, struct ib_atomic_wr, wr)->rkey = rkey;
      break;
    case IB_WR_SEND_WITH_INV:
      wr->ex.invalidate_rkey = peer_fast_region->rkey;
      break;
    default:
      break;
  }
}

static struct ib_sge peer_buffer(u32 length) {
  return (struct ib_sge){(u64)peer_memory, length, peer.qp->pd->local_dma_lkey};
}

static bool peer_has_failed(void) {
  return to_rqp(peer.qp)->attr.qp_state == IB_QPS_ERR;
}

// Trees differ in their name for this function.
int delete_timer(struct timer_list* timer) asm("timer_delete");

// The peer sends only to a receive that is posted, but a reordered load may
// miss the receive and cause an RNR NAK. Nothing would run the peer's tasks
// when its RNR timer fired, so it retries at once.
static bool retries_at_once(struct rxe_qp* qp) {
  if (!qp->req.wait_for_rnr_timer) {
    return false;
  }
  delete_timer(&qp->rnr_nak_timer);
  qp->req.wait_for_rnr_timer = 0;
  qp->req.need_retry = 1;
  return true;
}

// Runs the peer's tasks until they are idle. The peer's region is invalidated
// after `steps_to_revoke` steps, or never if that is -1.
static void run_peer(int steps_to_revoke) {
  struct rxe_qp* qp = to_rqp(peer.qp);
  struct ib_wc wc;
  for (bool is_busy = true; is_busy; --steps_to_revoke) {
    if (steps_to_revoke == 0) {
      may_revoke = false;
      to_rmr(peer_region)->state = RXE_MR_STATE_INVALID;
    }
    is_busy = false;
    for (int i = 0; i < TASKS; ++i) {
      is_busy |= task_of(qp, i)->func(qp) == 0;
    }
    is_busy |= retries_at_once(qp);
  }
  // The peer's sends are unsignaled, so each completion is a receive's.
  while (ib_poll_cq(peer.qp->recv_cq, 1, &wc) > 0) {
    peer_has_receive = false;
  }
}

// A peer that has no receive posts one by the time that its RNR NAK names.
static bool peer_is_ready(void) {
  static u64 ready_at;
  if (ready_at != 0 && time_before64(get_jiffies_64(), ready_at)) {
    return false;
  }
  if (!happens("not_ready", &rnr_naks)) {
    return true;
  }
  ++times_not_ready;
  ready_at = get_jiffies_64() + RNR_DELAY_MS * HZ / MSEC_PER_SEC;
  return false;
}

// The peer sends one packet of a READ's response in each step.
static int choose_revocation(u32 mask) {
  static const char* const names[] = {"no", "now", "after_one_packet",
                                      "after_two_packets"};
  if (!may_revoke ||
      !(mask & (RXE_RETH_MASK | RXE_WRITE_MASK | RXE_ATOMIC_MASK))) {
    return -1;
  }
  return cq_choose("revoked", names, mask & RXE_READ_MASK ? 4 : 2) - 1;
}

static void unlock_peer(void) {
  const bool has_sent = !skb_queue_empty(&peer_output);
  skb_queue_splice_tail_init(&peer_output, &arriving);
  spin_unlock_bh(&peer_lock);
  if (has_sent) {
    // Allow a switch, since the packets may arrive before this thread goes on.
    cq_yield("the peer's packets set out");
  }
}

static noinline void peer_receives(struct sk_buff* skb) {
  const u32 mask = headers_of(skb).mask;
  spin_lock_bh(&peer_lock);
  if ((mask & RXE_RWR_MASK) && !peer_has_receive && peer_is_ready()) {
    struct ib_sge buffer = peer_buffer(sizeof(peer_memory));
    const struct ib_recv_wr wr = {.sg_list = &buffer, .num_sge = 1};
    peer_has_receive = ib_post_recv(peer.qp, &wr, NULL) == 0;
  }
  cq_deliver(peer.interface, skb);
  run_peer(choose_revocation(mask));
  if (peer_has_failed() && may_miss_nak) {
    note_silence();
  }
  unlock_peer();
}

static bool peer_has_room(void) {
  return !queue_full(to_rqp(peer.qp)->sq.queue, QUEUE_TYPE_FROM_CLIENT);
}

static bool peer_may_send(void* unused) {
  const bool has_one_more =
      posting_index != NULL && *posting_index != index_before_post;
  return peer_sends < receives_posted + has_one_more && peer_has_room();
}

static bool peer_may_read(void* unused) {
  return inbound_reads > 0 && !has_datagrams() && peer_has_room();
}

// Sends a message that fills the local end's oldest unused receive.
static noinline void peer_sends_message(void) {
  spin_lock_bh(&peer_lock);
  const struct cq_request* receive =
      peer_may_send(NULL) ? cq_nth_request(local.qp, CQ_RECV, peer_sends++)
                          : NULL;
  if (receive != NULL) {
    // A datagram's receive also holds its GRH.
    struct ib_sge buffer = peer_buffer(
        receive->length - (has_datagrams() ? sizeof(struct ib_grh) : 0));
    struct ib_ud_wr send = {
        .wr = {.opcode = IB_WR_SEND, .sg_list = &buffer, .num_sge = 1}};
    address_datagram(&send.wr, &peer, &local);
    add_message(inbound, receive, peer_psn, /*needs_data=*/false);
    peer_psn += packets_of(receive);
    cq_require_success("ib_post_send()", ib_post_send(peer.qp, &send.wr, NULL));
    run_peer(-1);
  }
  unlock_peer();
}

// An empty READ needs no region, and still takes one of the responder's slots.
static noinline void peer_sends_read(void) {
  const struct ib_rdma_wr read = {.wr.opcode = IB_WR_RDMA_READ};
  spin_lock_bh(&peer_lock);
  if (peer_may_read(NULL)) {
    --inbound_reads;
    ++peer_psn;
    cq_require_success("ib_post_send()", ib_post_send(peer.qp, &read.wr, NULL));
    run_peer(-1);
  }
  unlock_peer();
}

static void stop_peer_sending(void) {
  spin_lock_bh(&peer_lock);
  peer_sends = receives_posted = inbound_reads = 0;
  spin_unlock_bh(&peer_lock);
}

static void make_peer_qp(void) {
  struct ib_qp_init_attr attr = {.send_cq = peer_cq,
                                 .recv_cq = peer_cq,
                                 .cap = {.max_send_wr = MAX_PEER_SENDS,
                                         .max_recv_wr = 1,
                                         .max_send_sge = 1,
                                         .max_recv_sge = 1},
                                 .sq_sig_type = IB_SIGNAL_REQ_WR,
                                 .qp_type = local.qp->qp_type,
                                 .port_num = 1};
  peer.qp = ib_create_qp(peer_pd, &attr);
  cq_require_success("ib_create_qp()", PTR_ERR_OR_ZERO(peer.qp));
  if (has_datagrams()) {
    make_ahs();
  }
}

// The local QP is in RESET, so nothing arrives meanwhile.
static void connect_peer(u32 psn) {
  struct ib_qp_attr reset = {.qp_state = IB_QPS_RESET};
  if (peer.qp == NULL) {
    make_peer_qp();
  }
  peer_has_receive = false;
  peer_psn = psn;
  cq_require_success("ib_modify_qp()",
                     ib_modify_qp(peer.qp, &reset, IB_QP_STATE));
  cq_require_success("ib_modify_qp()",
                     bring_up(&peer, &local, psn, /*timeout=*/0));
  for (int i = 0; i < TASKS; ++i) {
    hold_task(task_of(to_rqp(peer.qp), i));
  }
}

static void make_peer(void) {
  rnr_naks = cq_bound("rnr_naks", "Times that the peer has no receive ready", 0,
                      8, 0, 2);
  inbound_reads = cq_bound("inbound_reads",
                           "Empty READs that the peer may send", 0, 4, 0, 0);
  may_revoke =
      cq_feature("revoke", "The peer may invalidate its region", false, true);
  __skb_queue_head_init(&peer_output);
  __skb_queue_head_init(&arriving);
  add_device(&peer);
  const struct ib_cq_init_attr room = {.cqe = 3};
  peer_cq = ib_create_cq(peer.device, NULL, NULL, NULL, &room);
  peer_pd = ib_alloc_pd(peer.device, 0);
  cq_require_success("ib_create_cq()", PTR_ERR_OR_ZERO(peer_cq));
  cq_require_success("ib_alloc_pd()", PTR_ERR_OR_ZERO(peer_pd));
  peer_region = peer.device->ops.get_dma_mr(peer_pd, REMOTE_ACCESS);
  peer_fast_region = ib_alloc_mr(peer_pd, IB_MR_TYPE_MEM_REG, 1);
  cq_require_success("get_dma_mr()", PTR_ERR_OR_ZERO(peer_region));
  cq_require_success("ib_alloc_mr()", PTR_ERR_OR_ZERO(peer_fast_region));
}

#endif  // CQCHECK_KERNEL_HARNESSES_RXE_PEER_H_
