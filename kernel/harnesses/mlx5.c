// Runs mlx5's verbs and mlx5_core's CQs and EQs over the generic NIC, with one
// RoCE port and RC, UD or GSI QPs. The harness stands in for the probe, the
// command queue, the health poll and the rest of mlx5_core. It leaves out
// umr.c, user memory, removal, InfiniBand and bonded ports, UC, XRC,
// signatures, LSO, resizing a CQ, and the state SQE.
//
// cqcheck-source: drivers/infiniband/hw/mlx5/ah.c
// cqcheck-source: drivers/infiniband/hw/mlx5/cq.c
// cqcheck-source: drivers/infiniband/hw/mlx5/gsi.c
// cqcheck-source: drivers/infiniband/hw/mlx5/main.c
// cqcheck-source: drivers/infiniband/hw/mlx5/mr.c
// cqcheck-source: drivers/infiniband/hw/mlx5/qp.c
// cqcheck-source: drivers/infiniband/hw/mlx5/qpc.c
// cqcheck-source: drivers/infiniband/hw/mlx5/srq.c
// cqcheck-source: drivers/infiniband/hw/mlx5/srq_cmd.c
// cqcheck-source: drivers/infiniband/hw/mlx5/wr.c
// cqcheck-source: drivers/net/ethernet/mellanox/mlx5/core/alloc.c
// cqcheck-source: drivers/net/ethernet/mellanox/mlx5/core/cmd.c
// cqcheck-source: drivers/net/ethernet/mellanox/mlx5/core/cq.c
// cqcheck-source: drivers/net/ethernet/mellanox/mlx5/core/eq.c
// cqcheck-source: drivers/infiniband/core/cq.c
// cqcheck-source: drivers/infiniband/core/verbs.c
// cqcheck-source: lib/bitmap.c
// cqcheck-source: lib/find_bit.c
//
// clang-format off
// cqcheck-extern: mlx5_ib_dev_ops mlx5_ib_handle_internal_error in drivers/infiniband/hw/mlx5/main.c
// cqcheck-extern: cmd_exec cmd_status_log in drivers/net/ethernet/mellanox/mlx5/core/cmd.c
// cqcheck-extern: get_num_eqs alloc_rmap in drivers/net/ethernet/mellanox/mlx5/core/eq.c
// clang-format on

#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
#error "The harness mlx5 needs Linux 6.12 or later."
#endif

#include "drivers/infiniband/hw/mlx5/mlx5_ib.h"
#include "drivers/infiniband/hw/mlx5/qp.h"
#include "kernel/guest/network.h"
#include "kernel/guest/nic.h"

static struct mlx5_core_dev core;
static struct mlx5_ib_dev* device;

// clang-format off
#include "kernel/harnesses/mlx5/queues.h"
#include "kernel/harnesses/mlx5/firmware.h"
#include "kernel/harnesses/mlx5/host.h"
// clang-format on

extern const struct ib_device_ops mlx5_ib_dev_ops;
void mlx5_ib_handle_internal_error(struct mlx5_ib_dev* device);

// The health poll marks the device, and a work item then tells mlx5_ib.
static void handle_death(void) {
  core.state = MLX5_DEVICE_STATE_INTERNAL_ERROR;
  cq_yield("reports the internal error");
  mlx5_ib_handle_internal_error(device);
}

// A GSI QP is a wrapper around the QP that the device knows.
static struct mlx5_ib_qp* inner_qp(struct ib_qp* qp) {
  return to_mqp(qp->qp_type == IB_QPT_GSI ? to_mqp(qp)->gsi.rx_qp : qp);
}

static u32 number_of(struct ib_qp* qp) {
  return inner_qp(qp)->trans_qp.base.mqp.qpn;
}

// Makes two kinds of send that the driver refuses: an atomic, and a GSI send
// with too many SGEs. The consumer cannot size that one, since a GSI QP reports
// no limit.
static void prepare(const struct cq_request* request, struct ib_send_wr* wr) {
  if (request->flaw == CQ_BAD_OPCODE && request->qp->qp_type == IB_QPT_RC &&
      cq_maybe("atomic")) {
    wr->opcode = IB_WR_ATOMIC_FETCH_AND_ADD;
  }
  if (request->flaw == CQ_TOO_MANY_SGES && request->qp->qp_type == IB_QPT_GSI) {
    wr->num_sge = inner_qp(request->qp)->sq.max_gs + 1;
  }
}

static const struct cq_nic nic = {
    .read_wqe = read_wqe,
    .write_cqe = write_cqe,
    .write_event = write_event,
    .write_qp_event = write_qp_event,
    .notices = {[CQ_SEND] = CQ_BY_MEMORY_WHEN_WOKEN, [CQ_RECV] = CQ_BY_MEMORY},
    .is_posted = is_posted,
    .flushes = CQ_FLUSHES_ALL,
    .count_unpolled = count_unpolled,
    .handle_death = handle_death,
    .number_of = number_of,
    .assumes = {
        [CQ_MODIFY_STOPS] = {CQ_INFERRED,
                             "The verbs have a QP be in ERR once that modify "
                             "returns, and the driver waits for nothing else."},
        [CQ_RESET_STOPS] = {CQ_STATED,
                            "A comment in __mlx5_ib_cq_clean() says that a QP "
                            "in RESET gets no new CQE."},
        [CQ_ERROR_STOPS] =
            {CQ_INFERRED,
             "The verbs have an RC QP enter ERR with its first error."},
        [CQ_DEATH_STOPS] = {CQ_INFERRED,
                            "mlx5_ib_poll_cq() flushes in software as soon as "
                            "the device is marked."},
        [CQ_ARM_SEES_UNPOLLED] = {CQ_INFERRED,
                                  "The doorbell has the consumer index, and "
                                  "mlx5_ib_arm_cq() never looks for a CQE."},
        [CQ_EVENT_COMES_WITH_CQE] = {
            CQ_UNKNOWN, "None. The handler drops an event whose CQ is gone."}}};

// In place of the stages of mlx5_ib's probe.
static void add_ib_device(void) {
  device = ib_alloc_device(mlx5_ib_dev, ib_dev);
  device->mdev = &core;
  device->num_ports = device->pkey_table_len = 1;
  device->port = kzalloc(sizeof(*device->port), GFP_KERNEL);
  device->bfreg.map = uar.map + MLX5_BF_OFFSET;
  device->umr_fence = MLX5_FENCE_MODE_STRONG_ORDERING;
  device->mkeys.terminate_scatter_list_mkey = MLX5_TERMINATE_SCATTER_LIST_LKEY;
  INIT_LIST_HEAD(&device->qp_list);
  spin_lock_init(&device->reset_flow_resource_lock);
  mutex_init(&device->devr.cq_lock);
  mutex_init(&device->devr.srq_lock);

  struct ib_device* verbs = &device->ib_dev;
  verbs->dev.parent = core.device;
  verbs->local_dma_lkey = 0x2200;
  verbs->node_type = RDMA_NODE_IB_CA;
  verbs->phys_port_cnt = verbs->num_comp_vectors = 1;
  verbs->attrs =
      (struct ib_device_attr){.max_qp_wr = BIT(LOG_MAX_QUEUE),
                              .max_cqe = SZ_4K - 1,
                              .max_send_sge = MAX_SEGMENTS / 2,
                              .max_recv_sge = MAX_SEGMENTS,
                              .kernel_cap_flags = IBK_LOCAL_DMA_LKEY};
  ib_set_device_ops(verbs, &mlx5_ib_dev_ops);
  ib_device_set_netdev(verbs, cq_add_interface(), 1);
  ib_register_device(verbs, "mlx5_0", core.device);
  mlx5_init_qp_table(device);
  mlx5_init_srq_table(device);
  cq_require_success("mlx5_ib_qp_event_init()", mlx5_ib_qp_event_init());
  // The first QP would make these, and they last as long as the device.
  cq_require_success("mlx5_ib_dev_res_srq_init()",
                     mlx5_ib_dev_res_srq_init(device));
}

// The generic NIC's searches try each feature alone, and these mix them.
static void declare_searches(void) {
  static const char* const searches[] = {
      // After a death the driver walks its own rings.
      "wrs<=2 reads=false registrations=true death=true drain=false",
      "wrs<=2 reads=false unsignaled=true failures=1 death=true drain=false",
      "wrs<=1 reads=false poller=softirq death=true",
      "wrs<=1 reads=false poller=direct death=true drain=false",
      "wrs<=1 reads=false destroy=true death=true drain=false",
      // A destroy takes a QP's CQEs from among the others.
      "wrs<=2 reads=false qps=2 destroy=true drain=false",
      // WQEs of several blocks wrap, and an SRQ's are used again.
      "wrs=3 reads=false registrations=true depth=1 drain=false",
      "wrs<=2 qp_type=ud depth=1 lengths=2 inlines=true drain=false",
      "wrs=3 writes=false reads=false receives=true srq=true depth=1 "
      "drain=false",
      // A shared receive fails, or is refused.
      "wrs<=2 writes=false reads=false receives=true srq=true failures=1 "
      "malformed=true lists=true drain=false",
      // GSI has a second ring and a second CQ.
      "wrs<=2 receives=true qp_type=gsi qps=2 drain=false",
      "wrs=3 qp_type=gsi depth=1 malformed=true drain=false",
      "wrs<=2 qp_type=gsi modify_to_err=true drain=false",
      "wrs<=1 qp_type=gsi destroy=true drain=false",
      "wrs<=1 receives=true qp_type=gsi death=true drain=false",
      // Each modify, QP event and GSI completion allocates.
      "wrs<=1 reads=false receives=true failed_allocations=1",
      "wrs<=1 reads=false faults=1 events=true failed_allocations=1 "
      "drain=false",
      "wrs<=1 reads=false resets=1 destroy=true failed_allocations=1 "
      "drain=false",
      "wrs<=1 qp_type=gsi failed_allocations=1 drain=false",
      "wrs=0 spares=true registrations=true srq=true destroy=true "
      "failed_allocations=1 drain=false"};
  for (int i = 0; i < ARRAY_SIZE(searches); ++i) {
    cq_default_search(searches[i]);
  }
}

void cq_setup(void) {
  cq_summary("The tree's own mlx5, on a simulated NIC");
  cq_leaves_out(
      "The probe, the command queue, umr.c, user memory, and removal");
  cq_leaves_out(
      "InfiniBand and bonded ports, where GSI has QPs of its own to send on");
  cq_leaves_out("UC, XRC, signatures, LSO, resizing a CQ, and the state SQE");
  ignores_stale_arms = cq_assumption(
      "stale-arm-is-ignored", CQ_INFERRED,
      "An arm does nothing unless its sequence number counts the CQ's events",
      "arm the CQ all the same",
      "mlx5_eq_comp_int() counts each event in arm_sn, for the next doorbell.");
  cq_failing_allocations(0, 2);
  cq_start_nic(&nic);
  // As the core's drains do, these warn whenever their modify fails.
  if (cq_commands_may_fail()) {
    cq_expect_warning("mlx5_ib_drain_sq");
    cq_expect_warning("mlx5_ib_drain_rq");
  }
  add_core_device();
  add_ib_device();
  cq_start_consumer_on_nic(&(struct cq_consumer){
      .device = &device->ib_dev, .lacks = CQ_ATOMICS, .prepare = prepare});
  // Tags keep the driver's bugs in these two settings from hiding other bugs.
  if (cq_consumer_setting("malformed") && cq_consumer_setting("lists")) {
    cq_tag_causes("with malformed lists");
  } else if (device->devr.ports[0].gsi != NULL) {
    cq_tag_causes("on a GSI QP");
  }
  declare_searches();
}
