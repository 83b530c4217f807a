// Runs rxe (Soft-RoCE) from its verbs down to ip_local_out(), with one QP, and
// a second rxe device as its peer. The harness stands in for the wire between
// them and for the peer's consumer. It leaves out CRCs, IPv6, loopback, user
// memory, unloading the module, and packets that are reordered, doubled or
// damaged.
//
// cqcheck-source: drivers/infiniband/sw/rxe/rxe.c
// cqcheck-source: drivers/infiniband/sw/rxe/rxe_av.c
// cqcheck-source: drivers/infiniband/sw/rxe/rxe_comp.c
// cqcheck-source: drivers/infiniband/sw/rxe/rxe_cq.c
// cqcheck-source: drivers/infiniband/sw/rxe/rxe_mmap.c
// cqcheck-source: drivers/infiniband/sw/rxe/rxe_mr.c
// cqcheck-source: drivers/infiniband/sw/rxe/rxe_mw.c
// cqcheck-source: drivers/infiniband/sw/rxe/rxe_net.c
// cqcheck-source: drivers/infiniband/sw/rxe/rxe_opcode.c
// cqcheck-source: drivers/infiniband/sw/rxe/rxe_pool.c
// cqcheck-source: drivers/infiniband/sw/rxe/rxe_qp.c
// cqcheck-source: drivers/infiniband/sw/rxe/rxe_queue.c
// cqcheck-source: drivers/infiniband/sw/rxe/rxe_recv.c
// cqcheck-source: drivers/infiniband/sw/rxe/rxe_req.c
// cqcheck-source: drivers/infiniband/sw/rxe/rxe_resp.c
// cqcheck-source: drivers/infiniband/sw/rxe/rxe_srq.c
// cqcheck-source: drivers/infiniband/sw/rxe/rxe_task.c
// cqcheck-source: drivers/infiniband/sw/rxe/rxe_verbs.c
// cqcheck-source: drivers/infiniband/core/cq.c
// cqcheck-source: drivers/infiniband/core/verbs.c
// cqcheck-source: drivers/infiniband/core/restrack.c
// cqcheck-source: lib/xarray.c
//
// clang-format off
// cqcheck-shrink: RXE_INFLIGHT_SKBS_PER_QP_HIGH in drivers/infiniband/sw/rxe/rxe.h
// cqcheck-shrink: RXE_INFLIGHT_SKBS_PER_QP_LOW in drivers/infiniband/sw/rxe/rxe.h
// cqcheck-shrink: RXE_MAX_ITERATIONS in drivers/infiniband/sw/rxe/rxe.h
// cqcheck-shrink: RXE_MAX_PKT_PER_ACK in drivers/infiniband/sw/rxe/rxe.h
// cqcheck-shrink: RXE_MAX_UNACKED_PSNS in drivers/infiniband/sw/rxe/rxe.h
// clang-format on

#include "kernel/harnesses/rxe/host.h"
#include "kernel/harnesses/rxe/messages.h"
#include "kernel/harnesses/rxe/peer.h"
#include "kernel/harnesses/rxe/wire.h"

// ---- In place of rxe_icrc.c, and of rxe_ns.c in newer trees. ----

CQ_IGNORE(rxe_icrc_init);
CQ_IGNORE(rxe_icrc_check);
CQ_IGNORE(rxe_ns_pernet_sk4);
CQ_IGNORE(rxe_ns_pernet_set_sk4);

// This is the last call on the way out that can tell a packet's request.
void rxe_icrc_generate(struct sk_buff* skb, struct rxe_pkt_info* packet) {
  if ((packet->mask & RXE_REQ_MASK) && skb->dev == local.interface) {
    note_request(skb, packet);
  }
}

// ---- Time. ----

// rxe waits long for an object's last reference, and then frees the object
// anyway. Here it waits for ever, so a lost reference shows as a hang.
unsigned long wait_for_completion_timeout(struct completion* completion,
                                          unsigned long timeout) {
  if (timeout < HZ / 2) {
    return wait_for_completion_interruptible_timeout(completion, timeout);
  }
  wait_for_completion(completion);
  return timeout;
}

// rxe counts each task's runs, but only compares the counts. Rebase them here,
// or a timer that keeps firing would make new states for ever.
static void time_out(struct timer_list* timer) {
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 4, 0)
  struct rxe_qp* qp = container_of(timer, struct rxe_qp, retrans_timer);
  for (int i = 1; i < TASKS; ++i) {
    struct rxe_task* task = task_of(qp, i);
    unsigned long flags;
    spin_lock_irqsave(&task->lock, flags);
    task->num_sched -= task->num_done;
    task->num_done = 0;
    spin_unlock_irqrestore(&task->lock, flags);
  }
#endif
  retransmit_timer(timer);
}

// ---- The set-up. ----

// Older trees have no work queue, and their rxe_net_init() has no parameter.
__weak int rxe_alloc_wq(void);
int start_network(struct net_device* interface) asm("rxe_net_init");

static void connect(struct ib_qp* qp) {
  // The first request's PSNs wrap. After a RESET the PSNs jump ahead, so that
  // packets from before it are stale.
  static u32 psn = BTH_PSN_MASK;
  if (local.qp != NULL) {
    await_nic();
  }
  local.qp = qp;
  forget_messages();
  connect_peer(psn);
  const int error = bring_up(&local, &peer, psn, /*timeout=*/14);
  if (error != 0) {
    cq_not_connected(qp, "ib_modify_qp()", error);
  }
  psn = (psn + 0x1000) & BTH_PSN_MASK;
}

// A datagram from before a RESET could fill any receive after it.
static void disconnect(struct ib_qp* qp) {
  stop_peer_sending();
  if (has_datagrams() && cq_consumer_setting("resets") > 0) {
    cq_await("the wire empties", wire_is_idle, NULL);
  }
}

// Frees what the peer has allocated, so that it is not reported as a leak.
static void unload(void) {
  cq_await("the wire empties", wire_is_idle, NULL);
  cq_require_success("ib_destroy_qp()", ib_destroy_qp(peer.qp));
  destroy_ah(&peer);
  rcu_barrier();
}

static void shrink_constants(void) {
  const int window = cq_bound("window", "PSNs that may await an ACK, less one",
                              0, 128, 128, 2);
  const int skbs =
      cq_bound("skbs", "Packets that the NIC may hold, less one", 0, 64, 64, 1);
  const int iterations = cq_bound(
      "iterations", "Steps of a task before it requeues itself, less one", 0,
      1024, 1024, 2);
  cq_shrink(RXE_MAX_UNACKED_PSNS, window);
  // A full window must hold a packet that asks for an ACK.
  cq_shrink(RXE_MAX_PKT_PER_ACK, window - 1);
  cq_shrink(RXE_INFLIGHT_SKBS_PER_QP_HIGH, skbs);
  cq_shrink(RXE_INFLIGHT_SKBS_PER_QP_LOW, skbs / 4 + 1);
  cq_shrink(RXE_MAX_ITERATIONS, iterations);
}

#define UNPREEMPTED(settings) "preempt=false " settings

// Short runs with preemption look for races. Longer runs without it look for
// bugs in the protocol.
static const char* const searches[] = {
    "wrs=2 drain=false",
    "wrs=2 drain=false reads=false receives=true",
    "drain=false writes=false reads=false receives=true eager_peer=true",
    "drain=false bad_lkeys=true bad_rkeys=true",
    "drain=false reads=false modify_to_err=true",
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 10, 0)
    "drain=false reads=false resets=1 iterations=0 bad_rkeys=true",
    "drain=false reads=false destroy=true",
#else
    "drain=false reads=false destroy=true reorderings=0",
#endif
    UNPREEMPTED("wrs=2 drain=true fences=true"),
    UNPREEMPTED("wrs=2 drain=false losses=1 fences=true fenced_reads=true"),
    UNPREEMPTED("wrs=2 drain=false losses=1 lengths=2 empty=false"),
    UNPREEMPTED("drain=false losses=2 lengths=3 empty=false sends=true"),
    UNPREEMPTED("wrs=2 drain=false early_timers=1"),
    UNPREEMPTED("wrs=2 drain=false window=0 lengths=2"),
    UNPREEMPTED("wrs=2 drain=false reads=false skbs=0 slow_nic=true lengths=2"),
    UNPREEMPTED(
        "wrs=2 drain=false bad_lkeys=true bad_rkeys=true unsignaled=true"),
    UNPREEMPTED("wrs=3 drain=false reads=false bad_lkeys=true"),
    UNPREEMPTED("drain=false revoke=true lengths=3"),
    UNPREEMPTED("drain=false outage=true drops=1 lengths=2"),
    UNPREEMPTED(
        "wrs=2 drain=false reads=false writes=false sends=true rnr_naks=2"),
    UNPREEMPTED(
        "wrs=2 drain=false reads=false registrations=true unsignaled=true"),
    UNPREEMPTED("wrs=2 drain=false reads=false registrations=true losses=1"),
    UNPREEMPTED("drain=false atomics=true immediates=true sends=true losses=1"),
    UNPREEMPTED("wrs=2 drain=false reads=false lists=true malformed=true"),
    UNPREEMPTED(
        "drain=true sends=true receives=true lengths=2 sges=2 frees=true"),
    UNPREEMPTED("wrs=2 drain=false reads=false modify_to_err=true"),
    UNPREEMPTED("wrs=2 drain=false reads=false resets=1 bad_rkeys=true"),
    UNPREEMPTED(
        "drain=false reads=false destroy=true early_timers=1 iterations=0"),
    UNPREEMPTED(
        "drain=true receives=true srq=true events=true shared_cq=false"),
    UNPREEMPTED("wrs=3 drain=false reads=false depth=2 unsignaled=true"),
    UNPREEMPTED("wrs=2 drain=false reads=false posters=2 poller=softirq"),
    UNPREEMPTED("drain=false reads=false poller=direct"),
    UNPREEMPTED("drain=false sends=true failed_allocations=1"),
    "wrs=2 drain=false reads=false poller=own",
    UNPREEMPTED("wrs=2 drain=false reads=false sends=true inlines=true "
                "handler_posts=true poller=softirq"),
    UNPREEMPTED("wrs=2 drain=false reads=false receives=true poller=own"),
    UNPREEMPTED("drain=false reads=false resets=1 queries=1 poller=own"),
    UNPREEMPTED("drain=false reads=false modify_to_err=true queries=1 "
                "live_modify=true signal_all=true"),
    UNPREEMPTED("drain=false reads=false sqd=true queries=1"),
    UNPREEMPTED("wrs=0 drain=false sqd=true live_modify=true inbound_reads=1"),
    UNPREEMPTED("wrs=0 drain=false spares=true destroy=true registrations=true "
                "failed_allocations=1"),
    "wrs=2 drain=false sends=true receives=true qp_type=ud",
    UNPREEMPTED("wrs=2 drain=true sends=true receives=true qp_type=gsi"),
    UNPREEMPTED("wrs=2 drain=false sends=true qp_type=ud bad_lkeys=true "
                "malformed=true drops=1 more_lengths=1"),
    UNPREEMPTED("drain=false sends=true receives=true qp_type=ud resets=1 "
                "destroy=true"),
};

void cq_setup(void) {
  cq_summary("The tree's own rxe, at both ends of a wire");
  cq_leaves_out("A destroy that tires of waiting for the last reference");
  cq_leaves_out("CRCs, IPv6, loopback, user memory, and unloading the module");
  const bool preempts =
      cq_feature("preempt", "Switch threads as switch_at says", true, true);
  if (!preempts) {
    cq_no_preemption();
  }
  read_depth = cq_bound("ord", "READs that may be outstanding", 1, 8, 1, 2);
  shrink_constants();
  local.interface = cq_add_interface();
  peer.interface = cq_add_interface();
  if (rxe_alloc_wq != NULL) {
    cq_require_success("rxe_alloc_wq()", rxe_alloc_wq());
  }
  cq_require_success("rxe_net_init()", start_network(local.interface));
  add_device(&local);
  make_peer();
  start_wire();
  cq_start_consumer_with(&(struct cq_consumer){
      .device = local.device,
      .connect = connect,
      .disconnect = disconnect,
      .unload = unload,
      .prepare = aim_at_peer,
      .reports = CQ_SOFTWARE_DEVICE,
      .lacks = CQ_TWO_QPS | CQ_POOL,
      .mtu = MTU,
      .bad_lkey_statuses = BIT(IB_WC_LOC_QP_OP_ERR),
      // With the three tasks of older trees, a drain has too many states.
      .first_search = TASKS == 2 ? "wrs=1" : "wrs=1 drain=false",
      .own_searches = true});
  to_rqp(local.qp)->retrans_timer.function = time_out;
  declare_rules();
  start_peer();
  // Even when idle, the responder's task would multiply the states.
  if (preempts && !cq_consumer_setting("receives") && inbound_reads == 0) {
    hold_task(task_of(to_rqp(local.qp), 0));
    cq_caveat(
        "With preemption and no receives, the local responder's task is not "
        "scheduled before a RESET.");
  }
  for (int i = 0; i < ARRAY_SIZE(searches); ++i) {
    cq_default_search(searches[i]);
  }
}
