// Scenarios that reproduce siw's bugs. bench/findings/README.md lists the bugs.

#include "confirm.h"

// The READ's response is delayed. In the control, the WRITE is fenced.
static void overtaken_read(bool fault) {
  hold_packets(true);
  add(IB_WR_RDMA_READ, 8);
  add(IB_WR_RDMA_WRITE, 8)->wr.send_flags |= fault ? 0 : IB_SEND_FENCE;
  post();
  msleep(100);
  settle(2);
}

// The modify races with the transmit thread, and in the control waits for it.
static void flushed_twice(bool fault) {
  hold_packets(true);
  add(IB_WR_RDMA_READ, 8);
  post();
  if (!fault) {
    lose(next_packet());
  }
  move_to(IB_QPS_ERR);
  collect();
}

// A READ needs one SGE. In the control it is unsignaled, so it sets no flag.
static void refused_completes(bool fault) {
  struct ib_rdma_wr* read = add(IB_WR_RDMA_READ, 8);
  read->wr.num_sge = 0;
  read->wr.send_flags = fault ? IB_SEND_SIGNALED : 0;
  post();
  move_to(IB_QPS_ERR);
  collect();
}

static void fenced_read(bool fault) {
  add(IB_WR_RDMA_READ, 8)->wr.send_flags |= fault ? IB_SEND_FENCE : 0;
  post();
  settle(1);
}

// The transmit thread meets the fenced READ, while the first awaits its data.
static void fenced_read_later(bool fault) {
  hold_packets(true);
  add(IB_WR_RDMA_READ, 8);
  add(IB_WR_RDMA_READ, 8)->wr.send_flags |= fault ? IB_SEND_FENCE : 0;
  post();
  msleep(100);
  settle(2);
}

// In the control, the consumer moves the QP to ERR itself.
static void left_in_rts(bool fault) {
  spoil_key(&add(IB_WR_RDMA_WRITE, MTU)->wr.sg_list->lkey);
  add(IB_WR_RDMA_WRITE, 8);
  post();
  settle(1);
  if (!fault) {
    move_to(IB_QPS_ERR);
  }
  settle(1);
}

// In the control, the modify comes just before the message is begun.
static void modify_while_sending(bool fault) {
  pause_before(fault ? "siw_tx_hdt" : "siw_qp_sq_process", local.qp);
  add(IB_WR_RDMA_WRITE, BUFFER_BYTES);
  post();
  reaches_pause();
  move_to(IB_QPS_ERR);
  settle(1);
  if (test_bit(IB_EVENT_QP_FATAL, &local.events)) {
    note("QP_FATAL");
  }
}

// In the control, the bad key is the local one.
static void terminate(bool fault) {
  struct ib_rdma_wr* read = add(IB_WR_RDMA_READ, 8);
  spoil_key(fault ? &read->rkey : &read->wr.sg_list->lkey);
  post();
  settle(1);
}

// A WRITE is posted once the READ's error has been polled. In the control, the
// receive path has gone on by then.
static void success_after_error(bool fault) {
  hold_packets(true);
  pause_before("siw_qp_cm_drop", local.qp);
  spoil_key(&add(IB_WR_RDMA_READ, 8)->wr.sg_list->lkey);
  post();
  while (eventually(is_paused() || wire_has_packet()) && !is_paused()) {
    deliver_elsewhere(next_packet());
    msleep(50);
  }
  collect();
  if (!fault) {
    resume();
    msleep(100);
  }
  add(IB_WR_RDMA_WRITE, 8);
  post();
  msleep(100);
  resume();
  settle(1);
}

// A TERMINATE closes the connection. In the control, the post follows the
// flush.
static void post_during_close(bool fault) {
  pause_before("siw_sq_flush", local.qp);
  spoil_key(&add(IB_WR_RDMA_READ, 8)->rkey);
  post();
  reaches_pause();
  if (!fault) {
    resume();
    settle(1);
  }
  add(IB_WR_RDMA_WRITE, 8);
  post();
  resume();
  settle(fault ? 2 : 1);
}

// The transmit thread is paused in the handler, for the WRITE, when the READ's
// response arrives. In the control, it has left by then.
static void two_handlers(bool fault) {
  hold_packets(true);
  pause_before("handle_notification", local.cq);
  arm_cq();
  add(IB_WR_RDMA_READ, 8);
  add(IB_WR_RDMA_WRITE, 8);
  post();
  reaches_pause();
  if (!fault) {
    resume();
  }
  arm_cq();
  while (local.notifications < (fault ? 1 : 2) &&
         eventually(wire_has_packet())) {
    deliver(next_packet());
  }
  note("returned-%d", local.notifications);
  note(is_paused() ? "within-another" : "in-turn");
}

// Modifies race with the transmit thread, and in the control wait for it.
static void live_modify(bool fault) {
  struct ib_qp_attr attr = {.qp_access_flags = IB_ACCESS_REMOTE_WRITE};
  add(IB_WR_RDMA_WRITE, 8);
  post();
  if (!fault) {
    msleep(100);
  }
  for (int i = 0; i < 10000; ++i) {
    ib_modify_qp(local.qp, &attr, IB_QP_ACCESS_FLAGS);
  }
  settle(1);
}

// The control shows that the QP is in RTS.
static void query(bool fault) {
  add(IB_WR_RDMA_WRITE, 8);
  post();
  settle(1);
  if (fault) {
    note_state();
  }
}

const struct scenario siw_scenarios[] = {
    {"siw-overtaken-read", overtaken_read, "1:SUCCESS 2:SUCCESS",
     "2:SUCCESS 1:SUCCESS"},
    {"siw-flushed-twice", flushed_twice, "1:WR_FLUSH_ERR",
     "1:WR_FLUSH_ERR 1:WR_FLUSH_ERR", .retries = 20},
    {"siw-refused-completes", refused_completes, "refused",
     "refused 1:WR_FLUSH_ERR"},
    {"siw-fenced-read", fenced_read, "1:SUCCESS", "refused-without-bad_wr"},
    {"siw-fenced-read-later", fenced_read_later, "1:SUCCESS 2:SUCCESS",
     "nothing"},
    {"siw-left-in-rts", left_in_rts, "1:LOC_QP_OP_ERR 2:WR_FLUSH_ERR",
     "1:LOC_QP_OP_ERR"},
    {"siw-modify-while-sending", modify_while_sending, "1:WR_FLUSH_ERR",
     "1:LOC_QP_OP_ERR QP_FATAL"},
    {"siw-terminate", terminate, "1:LOC_PROT_ERR", "1:WR_FLUSH_ERR"},
    {"siw-success-after-error", success_after_error,
     "1:LOC_PROT_ERR 2:WR_FLUSH_ERR", "1:LOC_PROT_ERR 2:SUCCESS"},
    {"siw-post-during-close", post_during_close,
     "1:WR_FLUSH_ERR 2:WR_FLUSH_ERR", "2:WR_FLUSH_ERR 1:WR_FLUSH_ERR"},
    {"siw-two-handlers", two_handlers, "returned-2 in-turn",
     "returned-1 within-another"},
    {"siw-live-modify", live_modify, "1:SUCCESS", "nothing", .retries = 50},
    {"siw-query", query, "1:SUCCESS", "1:SUCCESS state-unset"},
    {}};
