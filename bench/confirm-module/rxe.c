// Scenarios that reproduce rxe's bugs. bench/findings/README.md lists the bugs.

#include <linux/poison.h>
#include <linux/scatterlist.h>

#include "confirm.h"

// The bytes of a WRITE's headers and CRC, from IP down.
enum { WRITE_OVERHEAD = 60 };

static void carry(int packets) {
  for (int i = 0; i < packets; ++i) {
    deliver(next_packet());
  }
}

// ---- Faults of the protocol. ----

static void lost_status(bool fault) {
  struct ib_rdma_wr* write = add(IB_WR_RDMA_WRITE, 8);
  spoil_key(fault ? &write->wr.sg_list->lkey : &write->rkey);
  post();
  settle(1);
}

static void fenced_read(bool fault) {
  add(IB_WR_RDMA_READ, 8)->wr.send_flags |= fault ? IB_SEND_FENCE : 0;
  post();
  lose(next_packet());
  settle(1);
}

static void behind_local_error(bool fault) {
  add(IB_WR_RDMA_WRITE, 8);
  struct ib_rdma_wr* second = add(IB_WR_RDMA_WRITE, 8);
  spoil_key(fault ? &second->wr.sg_list->lkey : &second->rkey);
  post();
  // The requester gets to the second before the first is acknowledged.
  msleep(100);
  settle(2);
}

static void empty_read(bool fault) {
  add(IB_WR_RDMA_READ, fault ? 0 : 8);
  post();
  carry(1);
  lose(next_packet());
  settle(1);
}

// The guest poisons the memory of skbs. The compare field comes last, before a
// CRC of 4 bytes.
static void unset_compare(bool fault) {
  struct ib_sge result = {(u64)local.buffer, 8, local.pd->local_dma_lkey};
  const struct ib_atomic_wr atomic = {
      .wr = {.sg_list = &result,
             .num_sge = 1,
             .opcode = fault ? IB_WR_ATOMIC_FETCH_AND_ADD
                             : IB_WR_ATOMIC_CMP_AND_SWP}};
  succeeds("ib_post_send", ib_post_send(local.qp, &atomic.wr, NULL));
  struct sk_buff* packet = next_packet();
  if (packet != NULL) {
    const bool leaks =
        memchr_inv(packet->data + packet->len - 12, POISON_FREE, 8) == NULL;
    note(leaks ? "sent-old-memory" : "sent-operands");
  }
  lose(packet);
}

static void note_handled(struct ib_cq* cq, struct ib_wc* wc) {
  note("handled");
}

static void drain_one_send(struct ib_qp* qp) {
  static struct ib_cqe cqe = {.done = note_handled};
  struct rdma_ah_attr path = path_to_self(qp->device);
  struct ib_qp_attr init = {.qp_state = IB_QPS_INIT, .port_num = 1};
  const int mask = IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT |
                   (qp->qp_type == IB_QPT_UD ? IB_QP_QKEY : IB_QP_ACCESS_FLAGS);
  struct ib_qp_attr error = {.qp_state = IB_QPS_ERR};
  const struct ib_ud_wr send = {
      .wr = {.wr_cqe = &cqe,
             .opcode = IB_WR_SEND,
             .send_flags = IB_SEND_SIGNALED},
      .ah = rdma_create_ah(qp->pd, &path, RDMA_CREATE_AH_SLEEPABLE)};
  if (succeeds("rdma_create_ah", PTR_ERR_OR_ZERO(send.ah))) {
    succeeds("ib_modify_qp", ib_modify_qp(qp, &init, mask));
    succeeds("ib_modify_qp", ib_modify_qp(qp, &error, IB_QP_STATE));
    succeeds("ib_post_send", ib_post_send(qp, &send.wr, NULL));
    ib_drain_sq(qp);
    note("drained");
    rdma_destroy_ah(send.ah, RDMA_DESTROY_AH_SLEEPABLE);
  }
}

// Only the drain polls this CQ. The control has an RC QP.
static void datagram_drain(bool fault) {
  struct ib_cq* cq = ib_alloc_cq(local.pd->device, NULL, 8, 0, IB_POLL_DIRECT);
  if (!succeeds("ib_alloc_cq", PTR_ERR_OR_ZERO(cq))) {
    return;
  }
  struct ib_qp_init_attr attr = {.send_cq = cq,
                                 .recv_cq = cq,
                                 .cap = {.max_send_wr = 2, .max_recv_wr = 1},
                                 .qp_type = fault ? IB_QPT_UD : IB_QPT_RC};
  struct ib_qp* qp = ib_create_qp(local.pd, &attr);
  if (succeeds("ib_create_qp", PTR_ERR_OR_ZERO(qp))) {
    drain_one_send(qp);
    ib_destroy_qp(qp);
  }
  ib_free_cq(cq);
}

// The second WRITE is posted after a RESET and a reconnect. In the control, the
// first has completed before the RESET.
static void write_across_reset(bool fault) {
  add(IB_WR_RDMA_WRITE, 8);
  post();
  if (fault) {
    lose(next_packet());
  } else {
    settle(1);
  }
  reset_rxe();
  local.buffer[0] = 1;
  add(IB_WR_RDMA_WRITE, 8);
  post();
}

static void reset(bool fault) {
  write_across_reset(fault);
  struct sk_buff* first = next_packet();
  if (first != NULL) {
    note("sent-%d-bytes", first->len - WRITE_OVERHEAD);
  }
  lose(first);
}

// The second WRITE is lost once, and so is the ACK of any empty one before it.
static void reset_loses_data(bool fault) {
  write_across_reset(fault);
  struct sk_buff* packet = next_packet();
  if (packet != NULL && packet->len == WRITE_OVERHEAD) {
    deliver(packet);
    lose(next_packet());
    packet = next_packet();
  }
  lose(packet);
  // The rewind takes long: it steps over 2^24 PSNs.
  for (int i = 0; i < 20 && settle(1) > 0; ++i) {
  }
  note(peer.buffer[0] == 1 ? "written" : "not-written");
}

// In the control, the WRITE is posted once the QP is back in RTS.
static void resume_from_sqd(bool fault) {
  move_to(IB_QPS_SQD);
  msleep(100);
  if (!fault) {
    move_to(IB_QPS_RTS);
  }
  add(IB_WR_RDMA_WRITE, 8);
  post();
  if (fault) {
    msleep(100);
    move_to(IB_QPS_RTS);
  }
  settle(1);
}

// In the control, the WRITE has completed before the move to SQD.
static void sq_drained(bool fault) {
  add(IB_WR_RDMA_WRITE, 8);
  post();
  if (!fault) {
    settle(1);
  }
  msleep(50);
  move_to(IB_QPS_SQD);
  msleep(50);
  settle(fault ? 1 : 0);
  if (eventually(test_bit(IB_EVENT_SQ_DRAINED, &local.events))) {
    note("SQ_DRAINED");
  }
}

// ---- ACKs that come while a WRITE is being resent. ----

// Leaves the sender paused after the first packet that it resends, and returns
// the ACK of the first try.
static struct sk_buff* begin_resending(int packets) {
  add(IB_WR_RDMA_WRITE, packets * MTU);
  post_elsewhere();
  carry(packets);
  struct sk_buff* ack = next_packet();
  pause_after("rxe_xmit_packet", local.qp);
  reaches_pause();
  return ack;
}

static void lost_acks(bool fault) {
  lose(begin_resending(2));
  carry(2);
  resume();
  carry(1);
  if (fault) {
    lose(next_packet());
  }
  settle(1);
}

// The first ACK is late, and in the control it is lost.
static void partly_resent(bool fault) {
  arm_cq();
  (fault ? deliver : lose)(begin_resending(3));
  carry(2);
  resume();
  carry(1);
  struct sk_buff* last = next_packet();
  // The payload ends before a CRC of 4 bytes.
  if (last != NULL && last->data[last->len - 5] == REUSED) {
    note("sent-reused-buffer");
  }
  deliver(last);
  settle(1);
}

// ---- Other races. ----

// The sender is paused after its last check of the QP's state. In the control,
// it has sent the packet before the modify.
static void flush_while_sending(bool fault) {
  pause_before("rxe_icrc_generate", NULL);
  add(IB_WR_RDMA_WRITE, 8);
  post_elsewhere();
  reaches_pause();
  int owed = 1;
  if (fault) {
    move_to(IB_QPS_ERR);
    msleep(500);
    owed -= collect();
  }
  note(wire_has_packet() ? "sent-early" : "sent");
  resume();
  lose(next_packet());
  if (!fault) {
    move_to(IB_QPS_ERR);
  }
  settle(owed);
}

// The completer is paused while it handles a NAK. In the control, it finishes
// before the RESET.
static void reset_undone(bool fault) {
  pause_before("rxe_qp_error", local.qp);
  spoil_key(&add(IB_WR_RDMA_WRITE, 8)->rkey);
  post();
  carry(1);
  deliver_elsewhere(next_packet());
  reaches_pause();
  if (!fault) {
    resume();
  }
  move_to(IB_QPS_RESET);
  resume();
  msleep(100);
  note_state();
}

static void run_at_peer(struct ib_send_wr* request) {
  struct ib_wc wc = {.status = IB_WC_GENERAL_ERR};
  request->send_flags = IB_SEND_SIGNALED;
  if (succeeds("ib_post_send", ib_post_send(peer.qp, request, NULL))) {
    eventually(ib_poll_cq(peer.cq, 1, &wc) > 0);
    succeeds("peer's status", wc.status);
  }
}

// The peer invalidates its region after the response's first packet, and in the
// control before it.
static void nak_in_read(bool fault) {
  struct ib_mr* region = ib_alloc_mr(peer.pd, IB_MR_TYPE_MEM_REG, 1);
  if (!succeeds("ib_alloc_mr", PTR_ERR_OR_ZERO(region))) {
    return;
  }
  struct scatterlist page;
  sg_init_one(&page, peer.buffer, PAGE_SIZE);
  ib_dma_map_sg(peer.pd->device, &page, 1, DMA_BIDIRECTIONAL);
  ib_map_mr_sg(region, &page, 1, NULL, PAGE_SIZE);
  struct ib_reg_wr registration = {.wr.opcode = IB_WR_REG_MR,
                                   .mr = region,
                                   .key = region->rkey,
                                   .access = IB_ACCESS_REMOTE_READ};
  run_at_peer(&registration.wr);
  add(IB_WR_RDMA_READ, 3 * MTU)->rkey = region->rkey;
  if (fault) {
    pause_after("rxe_xmit_packet", peer.qp);
    post();
    deliver_elsewhere(next_packet());
    reaches_pause();
  }
  run_at_peer(&(struct ib_send_wr){.opcode = IB_WR_LOCAL_INV,
                                   .ex.invalidate_rkey = region->rkey});
  resume();
  if (!fault) {
    post();
  }
  settle(1);
  destroy_qp(&peer);
  ib_dereg_mr(region);
}

// ---- A destroy while an ACK is on its way in. ----

// The control pauses where the packet holds a reference, so the destroy waits.
static void destroy_during_ack(bool fault,
                               void (*pause)(const char*, const void*),
                               const char* function, const void* object) {
  add(IB_WR_RDMA_WRITE, 8);
  if (fault) {
    pause(function, object);
  } else {
    pause_before("rxe_comp_queue_pkt", local.qp);
  }
  post();
  carry(1);
  deliver_elsewhere(next_packet());
  if (reaches_pause()) {
    move_to(IB_QPS_ERR);
    msleep(100);
    destroy_qp(&local);
    destroy_cq(&local);
    note(is_paused() ? "freed-in-use" : "waited");
  }
}

static void lookup(bool fault) {
  destroy_during_ack(fault, pause_after, "xa_load", local.qp);
}

static void queued_packet(bool fault) {
  destroy_during_ack(fault, pause_before, "rxe_sched_task", local.qp);
}

static void direct_completer(bool fault) {
  destroy_during_ack(fault, pause_before, "rxe_do_task", local.qp);
}

static void cq_tasklet(bool fault) {
  arm_cq();
  destroy_during_ack(fault, pause_before, "rxe_send_complete", local.cq);
}

const struct scenario rxe_scenarios[] = {
    {"rxe-lost-status", lost_status, "1:REM_ACCESS_ERR", "1:WR_FLUSH_ERR"},
    {"rxe-fenced-read", fenced_read, "1:SUCCESS", "nothing"},
    {"rxe-lost-acks", lost_acks, "1:SUCCESS", "nothing"},
    {"rxe-behind-local-error", behind_local_error, "1:SUCCESS 2:REM_ACCESS_ERR",
     "nothing"},
    {"rxe-empty-read", empty_read, "1:SUCCESS", "1:RETRY_EXC_ERR"},
    {"rxe-unset-compare", unset_compare, "sent-operands", "sent-old-memory"},
    {"rxe-datagram-drain", datagram_drain, "handled drained", "drained"},
    {"rxe-reset", reset, "1:SUCCESS sent-8-bytes", "sent-0-bytes"},
    {"rxe-reset-loses-data", reset_loses_data, "1:SUCCESS 2:SUCCESS written",
     "2:SUCCESS not-written"},
    {"rxe-reset-undone", reset_undone, "state-RESET", "state-ERR"},
    {"rxe-resume-from-sqd", resume_from_sqd, "1:SUCCESS", "nothing"},
    {"rxe-sq-drained", sq_drained, "1:SUCCESS SQ_DRAINED", "1:SUCCESS"},
    {"rxe-partly-resent", partly_resent, "1:SUCCESS",
     "sent-reused-buffer 1:SUCCESS"},
    {"rxe-flush-while-sending", flush_while_sending, "sent 1:WR_FLUSH_ERR",
     "1:WR_FLUSH_ERR sent"},
    {"rxe-nak-in-read", nak_in_read, "1:REM_ACCESS_ERR", "1:RETRY_EXC_ERR"},
    {"rxe-lookup", lookup, "waited", "freed-in-use"},
    {"rxe-queued-packet", queued_packet, "waited", "freed-in-use"},
    {"rxe-direct-completer", direct_completer, "waited", "freed-in-use"},
    {"rxe-cq-tasklet", cq_tasklet, "waited", "freed-in-use"},
    {}};
