// Runs ionic from its probe on, over the generic NIC. The harness stands in for
// the Ethernet driver, and for the admin queue's ring and watchdog. It leaves
// out user memory, packet headers, statistics, removal, a reset of the LIF that
// fails, and SGEs of length 0.
//
// cqcheck-source: drivers/infiniband/hw/ionic/ionic_admin.c
// cqcheck-source: drivers/infiniband/hw/ionic/ionic_controlpath.c
// cqcheck-source: drivers/infiniband/hw/ionic/ionic_datapath.c
// cqcheck-source: drivers/infiniband/hw/ionic/ionic_ibdev.c
// cqcheck-source: drivers/infiniband/hw/ionic/ionic_pgtbl.c
// cqcheck-source: drivers/infiniband/hw/ionic/ionic_queue.c
// cqcheck-source: drivers/infiniband/core/cq.c
// cqcheck-source: drivers/infiniband/core/verbs.c
//
// clang-format off
// cqcheck-extern: ionic_admin_post in drivers/infiniband/hw/ionic/ionic_admin.c
// cqcheck-extern: ionic_aux_probe in drivers/infiniband/hw/ionic/ionic_ibdev.c
// cqcheck-shrink: IONIC_EQ_ISR_BUDGET PAGE_SHIFT in drivers/infiniband/hw/ionic/ionic_ibdev.h
// clang-format on

#include <linux/pci.h>

#include "drivers/infiniband/hw/ionic/ionic_ibdev.h"
#include "kernel/guest/network.h"
#include "kernel/guest/nic.h"

// clang-format off
#include "kernel/harnesses/ionic/wqes.h"
#include "kernel/harnesses/ionic/registers.h"
#include "kernel/harnesses/ionic/firmware.h"
#include "kernel/harnesses/ionic/searches.h"
// clang-format on

static struct ionic_ibdev* device;
static struct net_device* interface;
static int udmas;
static bool has_old_cqs;

// ---- In place of the Ethernet driver. ----

CQ_DEFINE(void, ionic_fill_lif_cfg, (void* lif, struct ionic_lif_cfg* config)) {
  static const struct cq_registers doorbells = {.write = ring_doorbell};
  static const struct cq_registers interrupts = {.write = control_interrupt};
  *config =
      (struct ionic_lif_cfg){.hwdev = &cq_add_pci_device(EQS)->dev,
                             .dbid_count = 1,
                             .dbpage = cq_add_registers(PAGE_SIZE, &doorbells),
                             .intr_ctrl = cq_add_registers(
                                 EQS * sizeof(struct ionic_intr), &interrupts),
                             .page_size_supported = IONIC_PAGE_SIZE_SUPPORTED,
                             .npts_per_lif = 1024,
                             .nmrs_per_lif = IDS,
                             .nahs_per_lif = IDS,
                             .aq_count = 1,
                             .eq_count = EQS,
                             .cq_count = IDS,
                             .qp_count = IDS,
                             .aq_qtype = ADMIN_DOORBELL,
                             .sq_qtype = SEND_DOORBELL,
                             .rq_qtype = RECEIVE_DOORBELL,
                             .cq_qtype = CQ_DOORBELL,
                             .udma_count = udmas,
                             .udma_qgrp_shift = udmas == 2 ? 2 : 0,
                             .rdma_version = 2,
                             .admin_opcodes = IONIC_V1_ADMIN_OPCODES_MAX,
                             .max_stride = ilog2(MAX_WQE_BYTES)};
}

CQ_DEFINE(int, ionic_intr_alloc, (void* lif, struct ionic_intr_info* info)) {
  static int count;
  info->index = info->vector = count++;
  return 0;
}

CQ_DEFINE(struct net_device*, ionic_lif_netdev, (void)) {
  dev_hold(interface);
  return interface;
}

CQ_IGNORE(ionic_error_to_errno);
CQ_IGNORE(ionic_lif_asic_rev);
CQ_IGNORE(ionic_request_rdma_reset);
CQ_IGNORE(ionic_stats_init);

// ---- In place of the RDMA core. No packet is made, so no header is read. ----

CQ_ALIAS(ib_device_get_netdev, ionic_lif_netdev);
CQ_IGNORE(ib_ud_header_init);

CQ_DEFINE(int, ib_ud_header_pack, (void)) {
  return IB_ETH_BYTES + IB_IP4_BYTES + IB_UDP_BYTES + IB_BTH_BYTES +
         IB_DETH_BYTES;
}

// ---- The set-up. ----

// Takes a CQ to its last slot, with CQEs of no QP, which the driver skips.
static void age_cq(struct cq_nic_cq* cq, struct ib_cq* verbs_cq) {
  struct ib_wc wc;
  while (cq->written < cq->ring.slots - 1) {
    add_cqe(cq, IONIC_MAX_QPID, IONIC_V1_CQE_TYPE_RECV, IB_WC_SUCCESS);
  }
  ib_poll_cq(verbs_cq, 1, &wc);
  // Tell the NIC the consumer index. No CQE is solicited, so no event follows.
  ib_req_notify_cq(verbs_cq, IB_CQ_SOLICITED);
}

static void connect(struct ib_qp* qp) {
  cq_connect(qp);
  if (cq_self() != CQ_MAX_THREADS) {
    return;
  }
  merges_repeated_events =
      qp->send_cq->wc != NULL && qp->send_cq->poll_ctx == IB_POLL_SOFTIRQ;
  if (has_old_cqs) {
    const struct cq_nic_qp* own = cq_nic_find_qp(qp->qp_num);
    age_cq(own->queues[CQ_SEND].cq, qp->send_cq);
    age_cq(own->queues[CQ_RECV].cq, qp->recv_cq);
  }
}

// To this driver an SGE of length 0 means 2 GiB, so an empty request has none.
static void prepare(const struct cq_request* request, struct ib_send_wr* wr) {
  if (request->length == 0 && request->flaw != CQ_TOO_MANY_SGES) {
    wr->num_sge = 0;
  }
}

// Queues the reset work, as the admin queue's watchdog does. The NIC may be
// dead by the time that the work runs, or may go on until the work resets the
// LIF.
static void ask_for_reset(void) {
  queue_work(ionic_evt_workq, &device->reset_work);
}

// The driver learns of a dead device only through ask_for_reset().
static void ignore_death(void) {}

static const struct cq_nic nic = {
    .read_wqe = read_wqe,
    .write_cqe = write_cqe,
    .write_event = write_event,
    .write_qp_event = write_qp_event,
    .count_unpolled = count_unpolled,
    .warn_of_death = ask_for_reset,
    .handle_death = ignore_death,
    .flushes = CQ_FLUSHES_BY_MARKER,
    .signals_all = true,
    .assumes = {
        [CQ_MODIFY_STOPS] = {CQ_INFERRED,
                             "ionic_modify_qp() begins to flush in software "
                             "right after the reply."},
        [CQ_RESET_STOPS] =
            {CQ_INFERRED,
             "The driver rewinds or frees the rings right after the reply."},
        [CQ_ERROR_STOPS] = {CQ_UNKNOWN,
                            "None. The driver waits for each queue's own CQE."},
        [CQ_DEATH_STOPS] = {CQ_STATED,
                            "The comment in ionic_kill_rdma_admin(), for a "
                            "reset of the LIF that succeeds."},
        [CQ_ARM_SEES_UNPOLLED] = {CQ_STATED,
                                  "The comment in ionic_req_notify_vcq_cq()."},
        [CQ_EVENT_COMES_WITH_CQE] = {
            CQ_UNKNOWN, "None. The handler drops an event whose CQ is gone."}}};

int ionic_aux_probe(struct auxiliary_device* auxiliary, const void* id);

void cq_setup(void) {
  static struct ionic_aux_dev auxiliary;
  cq_summary("The tree's own ionic, on a simulated NIC");
  cq_leaves_out(
      "The admin queue's ring and watchdog, the Ethernet driver, user memory, "
      "statistics, and removal");
  cq_leaves_out("SGEs of length 0, which the driver takes for 2 GiB");
  udmas = cq_bound("udmas", "DMA engines, each with its own half of every CQ",
                   1, 2, 1, 2);
  delays_acks = cq_feature(
      "late_acks", "A send's CQE may come after a later one's, or be merged",
      false, true);
  modify_may_flush = cq_feature(
      "flush_cqes", "A move to ERR may write flush CQEs, as a failure does",
      false, true);
  has_old_cqs =
      cq_feature("old_cqs", "Each CQ begins at its last slot", true, false);
  cq_shrink(PAGE_SHIFT,
            cq_bound("page_shift", "The logarithm of a ring's least size", 7,
                     PAGE_SHIFT, 7, PAGE_SHIFT));
  cq_shrink(IONIC_EQ_ISR_BUDGET,
            cq_bound("eq_budget", "Events that an interrupt's handler takes", 1,
                     IONIC_EQ_ISR_BUDGET, IONIC_EQ_ISR_BUDGET, 2));
  keeps_masked_interrupts = cq_assumption(
      "mask-defers", CQ_INFERRED,
      "An interrupt that comes while it is masked is raised when it is "
      "unmasked",
      "drop it", "ionic_poll_eq_isr() does not poll again after it unmasks.");
  cq_start_nic(&nic);
  interface = cq_add_interface();
  ionic_evt_workq = create_workqueue("ionic-evt");
  cq_require_success("ionic_aux_probe()",
                     ionic_aux_probe(&auxiliary.adev, NULL));
  device = auxiliary_get_drvdata(&auxiliary.adev);
  cq_start_consumer_on_nic(&(struct cq_consumer){.device = &device->ibdev,
                                                 .connect = connect,
                                                 .prepare = prepare,
                                                 .lacks = CQ_SRQ,
                                                 .own_searches = true});
  cq_daemon("firmware", run_firmware, NULL);
  if (merges_repeated_events) {
    cq_caveat(
        "With poller=softirq, arming raises at most one event for the same "
        "CQEs.");
  }
  for (int i = 0; i < ARRAY_SIZE(searches); ++i) {
    cq_default_search(searches[i]);
  }
}
