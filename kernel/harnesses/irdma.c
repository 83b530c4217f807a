// Runs irdma as RoCEv2, over the generic NIC: the second generation (E810), and
// the third where the tree has it. The harness stands in for the probe, the
// Ethernet driver and the device's context memory. It leaves out iWARP, the
// first generation, the scheduler's tree, deferred commands, user memory and
// removal.
//
// cqcheck-source: drivers/infiniband/hw/irdma/cm.c
// cqcheck-source: drivers/infiniband/hw/irdma/ctrl.c
// cqcheck-source: drivers/infiniband/hw/irdma/hw.c
// cqcheck-source: drivers/infiniband/hw/irdma/icrdma_hw.c
// cqcheck-source: drivers/infiniband/hw/irdma/ig3rdma_hw.c if present
// cqcheck-source: drivers/infiniband/hw/irdma/uda.c
// cqcheck-source: drivers/infiniband/hw/irdma/uk.c
// cqcheck-source: drivers/infiniband/hw/irdma/utils.c
// cqcheck-source: drivers/infiniband/hw/irdma/verbs.c
// cqcheck-source: drivers/infiniband/core/cq.c
// cqcheck-source: drivers/infiniband/core/verbs.c
// cqcheck-source: lib/bitmap.c
// cqcheck-source: lib/find_bit.c
//
// clang-format off
// cqcheck-extern: irdma_hmc_setup in drivers/infiniband/hw/irdma/hw.c
// cqcheck-shrink: IRDMA_CQP_SW_SQSIZE_2048 in drivers/infiniband/hw/irdma/main.h
// cqcheck-shrink: CQP_TIMEOUT_THRESHOLD in drivers/infiniband/hw/irdma/main.h
// clang-format on

#include "kernel/harnesses/irdma/host.h"

static struct irdma_device* device;

// This is all that the driver does when it is told of a reset, until it is
// removed.
static void handle_death(void) { device->rf->reset = true; }

static const struct cq_nic nic = {
    .read_wqe = read_wqe,
    .write_cqe = write_cqe,
    .write_event = write_event,
    .notices = {CQ_BY_MEMORY_WHEN_WOKEN, CQ_BY_MEMORY},
    .is_posted = is_posted,
    .flushes = CQ_FLUSHES_ON_REQUEST,
    .count_unpolled = count_unpolled,
    .write_qp_event = write_qp_event,
    .handle_death = handle_death,
    .assumes = {
        [CQ_MODIFY_STOPS] = {CQ_INFERRED,
                             "The driver starts its own flush's delay right "
                             "after the reply."},
        [CQ_RESET_STOPS] =
            {CQ_INFERRED, "The driver frees the rings right after the reply."},
        [CQ_ERROR_STOPS] =
            {CQ_INFERRED,
             "The verbs have an RC QP enter ERR with its first error."},
        [CQ_DEATH_STOPS] = {CQ_INFERRED,
                            "Once told of a reset, the driver frees the rings "
                            "with no command."},
        [CQ_EVENT_COMES_WITH_CQE] = {
            CQ_INFERRED,
            "irdma_destroy_cq() scrubs the CEQ once, after the reply."}}};

static void declare_assumptions(void) {
  flush_precedes_reply = cq_assumption(
      "flush-precedes-reply", CQ_INFERRED,
      "A flush command's CQEs are in memory by its reply", "write them later",
      "The reply says which queues were flushed, and a destroy cleans the CQs "
      "right after it.");
  tail_is_current = cq_assumption(
      "tail-is-current", CQ_INFERRED,
      "The second generation's shadow area shows each WQE that it has fetched",
      "leave an older tail there, as the third generation does",
      "Linux 6.12 skips a doorbell on the strength of it.");
  enabling_sees_events = cq_assumption(
      "enabling-sees-events", CQ_INFERRED,
      "An event that comes while its vector is masked interrupts afterwards",
      "forget the interrupt",
      "The tasklets enable the vector last, and do not look at the queue "
      "again.");
}

// Takes a CQ to its last slot, with CQEs such as a destroyed QP leaves.
static void use_up(struct ib_cq* cq) {
  struct cq_nic_cq* own = cq_nic_find_cq(to_iwcq(cq)->sc_cq.cq_uk.cq_id);
  struct ib_wc unused;
  while (own->written + 1 < own->ring.slots) {
    next_cqe(own);
    ib_poll_cq(cq, 1, &unused);
  }
}

static bool has_used_cqs;

static void connect(struct ib_qp* qp) {
  if (cq_consumer_setting("atomics") && !is_gen3) {
    cq_give_up("only the third generation has atomics; set gen3=true");
  }
  if (has_used_cqs) {
    use_up(qp->send_cq);
    use_up(qp->recv_cq);
  }
  cq_connect(qp);
}

#define UNPREEMPTED(settings) "preempt=false " settings
#define GEN3(settings) "gen3=true " settings

// On the second generation, a post that races with the polling of a flush CQE
// can complete without end, so only one small search lets the two meet. It has
// READs where the others have WRITEs, so that its causes hide none of theirs.
static const char* const searches[] = {
    "wrs=4 reads=false",
    "reads=false receives=true lists=true",
    "reads=false unsignaled=true poller=own",
    "reads=false receives=true posters=2",
    "wrs=1 writes=false posters=2 modify_to_err=true early_timers=1",
    "reads=false poller=softirq qps=2",
    "reads=false handler_posts=true poller=softirq",
    "reads=false receives=true drain=true poller=direct",
    "writes=false modify_to_err=true poller=direct",
    "wrs=1 reads=false receives=true modify_to_err=true early_timers=1",
    "wrs=1 reads=false receives=true destroy=true shared_cq=false poller=own",
    "wrs=1 reads=false receives=true failures=1 events=true",
    "wrs=0 faults=1 events=true destroy=true poller=own",
    "wrs=0 faults=1 drain=true",
    "sends=true receives=true qp_type=ud used_cqs=true",
    UNPREEMPTED("reads=false drain=true receives=true unsignaled=true"),
    UNPREEMPTED("wrs=1 writes=false drain=true receives=true shared_cq=false "
                "early_timers=1"),
    UNPREEMPTED("sends=true fences=true fenced_reads=true unsignaled=true"),
    UNPREEMPTED("sends=true receives=true immediates=true lengths=2 "
                "empty=false sges=2 used_cqs=true"),
    UNPREEMPTED("reads=false lengths=2 empty=false sges=2 modify_to_err=true "
                "poller=own"),
    UNPREEMPTED("reads=false registrations=true unsignaled=true"),
    UNPREEMPTED("reads=false bad_lkeys=true bad_rkeys=true unsignaled=true"),
    UNPREEMPTED("wrs=1 reads=false receives=true failures=1 drain=true"),
    UNPREEMPTED("sends=true receives=true malformed=true lists=true"),
    UNPREEMPTED("wrs=3 reads=false depth=2 unsignaled=true"),
    UNPREEMPTED("wrs=9 writes=false reads=false receives=true depth=1"),
    UNPREEMPTED("reads=false qps=2 modify_to_err=true poller=own"),
    UNPREEMPTED("reads=false qps=2 destroy=true poller=own"),
    UNPREEMPTED("wrs=1 reads=false modify_to_err=true destroy=true poller=own "
                "early_timers=1"),
    UNPREEMPTED("wrs=1 reads=false receives=true drain=true frees=true"),
    UNPREEMPTED("wrs=1 sends=true receives=true qp_type=gsi drain=true"),
    UNPREEMPTED("reads=false sends=true inlines=true signal_all=true"),
    UNPREEMPTED("wrs=1 modify_to_err=true queries=1 live_modify=true"),
    UNPREEMPTED("wrs=1 writes=false drain=true failed_allocations=1"),
    UNPREEMPTED("wrs=1 writes=false drain=true failed_commands=1"),
    UNPREEMPTED("wrs=1 writes=false drain=true death=true"),
    UNPREEMPTED("wrs=0 spares=true registrations=true destroy=true "
                "failed_allocations=1"),
    UNPREEMPTED("wrs=1 reads=false cq_pool=true"),
#if HAS_GEN3
    GEN3("reads=false drain=true"),
    GEN3("wrs=1 reads=false drain=true destroy=true poller=own"),
    GEN3(UNPREEMPTED("reads=false atomics=true fences=true")),
    GEN3(UNPREEMPTED("wrs=1 receives=true immediates=true failures=1")),
    GEN3(UNPREEMPTED("wrs=1 receives=true srq=true")),
#endif
};

// Tags keep the driver's bug with each of these from hiding other bugs.
static void tag_causes(void) {
  cq_tag_after("after an asynchronous event", event_queues[AEQ_VECTOR].written);
  if (cq_consumer_setting("srq")) {
    cq_tag_causes("with an SRQ");
  } else if (cq_consumer_setting("atomics")) {
    cq_tag_causes("with atomics");
  }
}

void cq_setup(void) {
  cq_summary("The tree's own irdma, on a simulated NIC");
  cq_leaves_out(
      "iWARP, the first generation, deferred commands, user memory, and "
      "removal");
  if (!cq_feature("preempt", "Switch threads as switch_at says", true, true)) {
    cq_no_preemption();
  }
  is_gen3 = HAS_GEN3 && cq_feature("gen3",
                                   "The device is of the third generation, "
                                   "which has atomics and SRQs",
                                   false, true);
  chunk = 1 << cq_bound("chunk_order",
                        "No WQE lies in two chunks of 2^this quanta; the "
                        "hardware has 3, and less brings padding sooner",
                        1, 3, 1, 3);
  has_used_cqs =
      cq_feature("used_cqs", "Each CQ is about to wrap", false, false);
  cq_shrink(IRDMA_CQP_SW_SQSIZE_2048, 8);
  cq_shrink(CQP_TIMEOUT_THRESHOLD, 2);
  cq_long_timeouts();
  cq_long_delays();
  cq_early_timers(0, 2);
  declare_assumptions();
  cq_start_nic(&nic);
  cq_failing_allocations(0, 1);
  device = add_device();
  cq_start_consumer_on_nic(&(struct cq_consumer){
      .device = &device->ibdev,
      .connect = connect,
      .lacks = CQ_RESET | (HAS_GEN3 ? 0 : CQ_SRQ | CQ_ATOMICS),
      .first_search = "drain=false",
      .own_searches = true});
  tag_causes();
  cq_daemon("firmware", work_off_backlog, NULL);
  for (int i = 0; i < ARRAY_SIZE(searches); ++i) {
    cq_default_search(searches[i]);
  }
  for (int i = 0; i < 4; ++i) {
    cq_worker("worker");
  }
}
