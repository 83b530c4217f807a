// Runs hns from its client's init on, over the generic NIC, as a HIP09 or a
// HIP08. The harness stands in for the command queue, the firmware's
// capabilities, context memory and the Ethernet driver. It leaves out user
// memory, XRC, bonding, HIP08's loopback QPs, removal, and the restart after a
// reset.
//
// cqcheck-source: drivers/infiniband/hw/hns/hns_roce_ah.c
// cqcheck-source: drivers/infiniband/hw/hns/hns_roce_alloc.c
// cqcheck-source: drivers/infiniband/hw/hns/hns_roce_cmd.c
// cqcheck-source: drivers/infiniband/hw/hns/hns_roce_cq.c
// cqcheck-source: drivers/infiniband/hw/hns/hns_roce_db.c
// cqcheck-source: drivers/infiniband/hw/hns/hns_roce_hem.c
// cqcheck-source: drivers/infiniband/hw/hns/hns_roce_hw_v2.c
// cqcheck-source: drivers/infiniband/hw/hns/hns_roce_main.c
// cqcheck-source: drivers/infiniband/hw/hns/hns_roce_mr.c
// cqcheck-source: drivers/infiniband/hw/hns/hns_roce_pd.c
// cqcheck-source: drivers/infiniband/hw/hns/hns_roce_qp.c
// cqcheck-source: drivers/infiniband/hw/hns/hns_roce_srq.c
// cqcheck-source: drivers/infiniband/core/cq.c
// cqcheck-source: drivers/infiniband/core/verbs.c
// cqcheck-source: lib/bitmap.c
// cqcheck-source: lib/find_bit.c
// cqcheck-source: lib/math/int_pow.c
//
// clang-format off
// cqcheck-extern: hns_roce_hw_v2_init_instance hns_roce_hw_v2_reset_notify in drivers/infiniband/hw/hns/hns_roce_hw_v2.c
// cqcheck-extern: hns_roce_v2_cmq_init hns_roce_v2_profile hns_roce_v2_init in drivers/infiniband/hw/hns/hns_roce_hw_v2.c
// cqcheck-extern: hns_roce_v2_set_mac hns_roce_v2_dereg_mr in drivers/infiniband/hw/hns/hns_roce_hw_v2.c
// cqcheck-extern: hns_roce_cmd_mbox_poll hns_roce_cmd_mbox_wait in drivers/infiniband/hw/hns/hns_roce_cmd.c
// clang-format on

#include <linux/dmapool.h>

#include "kernel/guest/network.h"
#include "kernel/guest/nic.h"

// clang-format off
#include "drivers/infiniband/hw/hns/hns_roce_common.h"
#include "drivers/infiniband/hw/hns/hns_roce_device.h"
#include "drivers/infiniband/hw/hns/hns_roce_cmd.h"
#include "drivers/infiniband/hw/hns/hns_roce_hw_v2.h"

#include "kernel/harnesses/hns/queues.h"
#include "kernel/harnesses/hns/doorbells.h"
#include "kernel/harnesses/hns/reset.h"
#include "kernel/harnesses/hns/mailbox.h"
#include "kernel/harnesses/hns/searches.h"
// clang-format on

static struct hns_roce_dev* device;
static bool is_hip08, has_owner_mode, has_records;

// In place of the queries of the firmware. Queues are as short as is asked for,
// so that they fill and wrap, and one table lists all the pages of a buffer.
CQ_DEFINE(int, hns_roce_v2_profile, (struct hns_roce_dev * probed)) {
  const u64 records = HNS_ROCE_CAP_FLAG_CQ_RECORD_DB |
                      HNS_ROCE_CAP_FLAG_QP_RECORD_DB |
                      (is_hip08 ? 0 : HNS_ROCE_CAP_FLAG_SRQ_RECORD_DB);
  const u64 sends = is_hip08         ? 0
                    : has_owner_mode ? HNS_ROCE_CAP_FLAG_SDI_MODE
                                     : HNS_ROCE_CAP_FLAG_DIRECT_WQE;
  struct hns_roce_caps* caps = &probed->caps;
  caps->flags = HNS_ROCE_CAP_FLAG_ROCE_V1_V2 | HNS_ROCE_CAP_FLAG_SRQ |
                HNS_ROCE_CAP_FLAG_FRMR | HNS_ROCE_CAP_FLAG_ATOMIC | sends |
                (has_records ? records : 0);
  caps->num_qps = MAX_QPS;
  caps->num_srqs = ARRAY_SIZE(srq_wqes);
  caps->num_cqs = caps->num_pds = caps->num_mtpts = caps->num_uars = 32;
  caps->reserved_qps = HNS_ROCE_V2_RSV_QPS;
  caps->gid_table_len[0] = caps->pkey_table_len[0] = caps->sl_num = 1;
  caps->num_comp_vectors = caps->num_aeq_vectors = 1;
  caps->ceqe_depth = caps->aeqe_depth = 64;
  caps->min_wqes = caps->min_cqes = 1;
  caps->max_wqes = caps->max_srq_wrs = 4096;
  caps->max_cqes = 16384;
  caps->max_sq_sg = caps->max_rq_sg = caps->max_srq_sges = 16;
  caps->max_sq_inline = 1024;
  caps->max_qp_init_rdma = caps->max_qp_dest_rdma = 16;
  caps->max_mtu = IB_MTU_4096;
  caps->max_sq_desc_sz = SEND_WQE_BYTES;
  caps->max_rq_desc_sz = HNS_ROCE_SGE_SIZE;
  caps->qpc_sz = context_bytes =
      is_hip08 ? HNS_ROCE_V2_QPC_SZ : HNS_ROCE_V3_QPC_SZ;
  caps->cqe_sz = is_hip08 ? HNS_ROCE_V2_CQE_SIZE : HNS_ROCE_V3_CQE_SIZE;
  caps->ceqe_size = is_hip08 ? HNS_ROCE_CEQE_SIZE : HNS_ROCE_V3_EQE_SIZE;
  caps->aeqe_size = is_hip08 ? HNS_ROCE_AEQE_SIZE : HNS_ROCE_V3_EQE_SIZE;
  caps->page_size_cap = HNS_ROCE_V2_PAGE_SIZE_SUPPORTED;
  caps->wqe_sq_hop_num = caps->wqe_sge_hop_num = caps->wqe_rq_hop_num = 1;
  caps->cqe_hop_num = caps->eqe_hop_num = caps->pbl_hop_num = 1;
  caps->srqwqe_hop_num = caps->idx_hop_num = 1;
  caps->reserved_lkey = 0x2200;
  return 0;
}

// The NIC keeps its contexts itself, and not in the host's memory.
CQ_IGNORE(hns_roce_init_hem_table);
CQ_IGNORE(hns_roce_table_get);
CQ_IGNORE(hns_roce_table_put);
CQ_DEFINE(void*, hns_roce_table_find,
          (void* device, void* table, long number, dma_addr_t* address)) {
  *address = 0;
  return table;
}

CQ_IGNORE(hns_roce_v2_cmq_init);
CQ_IGNORE(hns_roce_v2_init);
CQ_IGNORE(hns_roce_v2_set_mac);
CQ_IGNORE(hns_roce_v2_dereg_mr);
CQ_IGNORE(hns_roce_register_debugfs);
CQ_IGNORE(hns_roce_bond_suspend);

// The first entry in the driver's table is a physical function.
CQ_DEFINE(const void*, pci_match_id, (const void* table)) { return table; }

CQ_IGNORE(get_random_u16);

static struct cq_nic nic = {
    .read_wqe = read_wqe,
    .write_cqe = write_cqe,
    .write_event = write_event,
    .write_qp_event = write_qp_event,
    .notices = {CQ_BY_INDEX, CQ_BY_MEMORY},
    .is_posted = is_posted,
    .flushes = CQ_FLUSHES_ON_REQUEST,
    .count_unpolled = count_unpolled,
    .warn_of_death = begin_reset,
    .handle_death = end_reset,
    .assumes = {
        [CQ_MODIFY_STOPS] = {CQ_INFERRED,
                             "Only the device flushes, and the same command "
                             "tells it how far."},
        [CQ_RESET_STOPS] = {CQ_INFERRED,
                            "The driver cleans the CQs and frees the rings "
                            "right after the reply."},
        [CQ_ERROR_STOPS] = {CQ_INFERRED,
                            "The verbs have an RC QP enter ERR with its first "
                            "error."},
        [CQ_DEATH_STOPS] = {CQ_STATED,
                            "hns_roce_v2_poll_cq() says that the hardware has "
                            "no more CQEs once the reset is over."},
        [CQ_ARM_SEES_UNPOLLED] = {CQ_INFERRED,
                                  "The doorbell carries the consumer index, "
                                  "and the driver never reports a missed "
                                  "event of a live device."},
        [CQ_EVENT_COMES_WITH_CQE] = {
            CQ_UNKNOWN, "None. The handler drops an event whose CQ is gone."}}};

int hns_roce_hw_v2_init_instance(struct hnae3_handle* handle);

static struct ib_device* probe(void) {
  static const struct cq_registers common = {.write = write_register};
  static const struct cq_registers per_qp = {.write = write_qp_page};
  handle.pdev = cq_add_pci_device(VECTORS);
  handle.pdev->revision =
      is_hip08 ? PCI_REVISION_ID_HIP08 : PCI_REVISION_ID_HIP09;
  handle.rinfo.netdev = cq_add_interface();
  handle.rinfo.num_vectors = VECTORS;
  handle.rinfo.roce_io_base = cq_add_registers(SZ_1M, &common);
  handle.rinfo.roce_mem_base =
      cq_add_registers(MAX_QPS * HNS_ROCE_DWQE_SIZE, &per_qp);
  cq_require_success("hns_roce_hw_v2_init_instance()",
                     hns_roce_hw_v2_init_instance(&handle));
  device = handle.priv;
  // Each flush takes a mailbox, and whole pages would soon use up the heap.
  device->cmd.pool =
      dma_pool_create("mailboxes", device->dev, 2 * context_bytes, 8, 0);
  return &device->ib_dev;
}

// Lets events' work items finish, so that their memory is not taken for a leak.
static void unload(void) { device->hw->cleanup_eq(device); }

// Tags keep a bug that the tree already has from hiding one in other settings.
static void tag_causes(void) {
  const bool has_immediates = cq_consumer_setting("immediates");
  if (has_owner_mode) {
    cq_tag_causes("in owner mode");
  } else if (cq_first_qp()->qp_type == IB_QPT_GSI) {
    cq_tag_causes("on a GSI QP");
  } else if (cq_consumer_setting("destroy") &&
             cq_first_qp()->send_cq->poll_ctx == IB_POLL_DIRECT) {
    cq_tag_causes("with a direct CQ");
  } else if (has_immediates != cq_consumer_setting("registrations")) {
    cq_tag_causes(has_immediates ? "with immediate data" : "with a region");
  }
}

void cq_setup(void) {
  cq_summary("The tree's own hns, on a simulated NIC");
  cq_leaves_out(
      "The command queue, context memory, user memory, XRC, bonding, HIP08's "
      "loopback QPs, removal, and the new start after a reset");
  is_hip08 = cq_feature("hip08", "The device is a HIP08, and not a HIP09",
                        false, false);
  has_owner_mode =
      cq_feature("owner_mode", "A HIP09 finds its sends by their owner bits",
                 false, false) &&
      !is_hip08;
  has_records =
      cq_feature("records", "The device reads doorbell records", true, true);
  if (!cq_feature("preempt", "Switch threads as switch_at says", true, true)) {
    cq_no_preemption();
  }
  if (has_owner_mode) {
    nic.notices[CQ_SEND] = CQ_BY_MEMORY_WHEN_WOKEN;
  }
  // Each modify allocates, so only some searches and runs let that fail.
  cq_failing_allocations(0, 0);
  cq_start_nic(&nic);
  cq_start_consumer_on_nic(&(struct cq_consumer){
      .device = probe(), .own_searches = true, .unload = unload});
  declare_searches();
  tag_causes();
  start_ethernet_driver();
  declare_direct_wqes();
  cq_worker("work");
  cq_worker("work");
}
