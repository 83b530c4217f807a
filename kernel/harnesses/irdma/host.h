// In place of the Ethernet driver, and of the parts of irdma that no request
// passes through.

#ifndef CQCHECK_KERNEL_HARNESSES_IRDMA_HOST_H_
#define CQCHECK_KERNEL_HARNESSES_IRDMA_HOST_H_

#include "kernel/guest/network.h"
#include "kernel/harnesses/irdma/firmware.h"

CQ_IGNORE(i40iw_init_hw);
CQ_IGNORE(irdma_add_ip);
CQ_IGNORE(irdma_hmc_init_pble);
CQ_IGNORE(irdma_ieq_cleanup_qp);
CQ_IGNORE(irdma_setup_cm_core);
CQ_IGNORE(irdma_vsi_stats_init);
CQ_IGNORE(irdma_ws_add);
CQ_IGNORE(irdma_ws_remove);

CQ_IGNORE(irdma_vchnl_req_add_vport);
CQ_IGNORE(irdma_vchnl_req_aeq_vec_map);
CQ_IGNORE(irdma_vchnl_req_ceq_vec_map);
CQ_IGNORE(irdma_vchnl_req_del_vport);
CQ_IGNORE(irdma_vchnl_req_get_hmc_fcn);
CQ_IGNORE(irdma_vchnl_req_get_reg_layout);

// No path here reads the clock, and each of its steps would add states.
const unsigned long cq_no_clock asm("jiffies") = INITIAL_JIFFIES;
const u8 cq_priorities[16] asm("ip_tos2prio") = {};

CQ_DEFINE(int, irdma_get_rdma_features, (struct irdma_sc_dev * device)) {
#if HAS_GEN3
  device->hw_attrs.uk_attrs.feature_flags |=
      is_gen3 ? IRDMA_FEATURE_ATOMIC_OPS : 0;
#endif
  return 0;
}

// The host memory in which the device keeps its objects. There are few of each.
CQ_DEFINE(int, irdma_hmc_setup, (struct irdma_pci_f * function)) {
  enum { OBJECTS = 16 };
  struct irdma_sc_dev* device = &function->sc_dev;
  for (int i = 0; i < IRDMA_HMC_IW_MAX; ++i) {
    device->hmc_info->hmc_obj[i].cnt = OBJECTS;
    device->hmc_info->hmc_obj[i].max_cnt = OBJECTS;
  }
  device->hmc_fpm_misc.max_ceqs = 1;
  device->hw_attrs.max_hw_pds = OBJECTS;
  device->hw_attrs.uk_attrs.max_hw_sq_chunk = chunk;
  return 0;
}

// A region's list of pages, which would lie in that memory.
CQ_DEFINE(int, irdma_get_pble,
          (void* pool, struct irdma_pble_alloc* list, u32 pages)) {
  list->level = PBLE_LEVEL_1;
  list->level1.addr = kcalloc(pages, sizeof(u64), GFP_KERNEL);
  return 0;
}

CQ_DEFINE(void, irdma_free_pble, (void* pool, struct irdma_pble_alloc* list)) {
  kfree(list->level1.addr);
}

static void request_reset(struct irdma_pci_f* function) {}

// As the probe does, with what the Ethernet driver would tell it.
static struct irdma_device* add_device(void) {
  static const struct cq_registers registers = {read_register, write_register};
  static struct msix_entry vectors[] = {{0, 0}, {1, 1}, {2, 2}};
  struct irdma_device* device = ib_alloc_device(irdma_device, ibdev);
  struct irdma_pci_f* function = kzalloc(sizeof(*function), GFP_KERNEL);
  device->rf = function;
  device->netdev = cq_add_interface();
  device->roce_mode = true;
  function->iwdev = device;
  function->pcidev = cq_add_pci_device(ARRAY_SIZE(vectors));
  function->hw.hw_addr = cq_add_registers(SZ_8M, &registers);
  function->sc_dev.hw = &function->hw;
  // With one more than it has CPUs, the driver gives the AEQ its own.
  function->msix_count = ARRAY_SIZE(vectors);
  function->msix_entries = vectors;
  function->protocol_used = IRDMA_ROCE_PROTOCOL_ONLY;
  function->gen_ops.request_reset = request_reset;
  function->rdma_ver = IRDMA_GEN_2;
#if HAS_GEN3
  function->rdma_ver += is_gen3;
  function->sc_dev.hw_attrs.uk_attrs.hw_rev = function->rdma_ver;
  function->sc_dev.is_pf = true;
  function->sc_dev.privileged = !is_gen3;
  if (is_gen3) {
    // The third generation is told where its registers are, so it can use the
    // second's offsets.
    icrdma_init_hw(&function->sc_dev);
  }
#endif
  cq_require_success("irdma_ctrl_init_hw()", irdma_ctrl_init_hw(function));
  cq_require_success(
      "irdma_rt_init_hw()",
      irdma_rt_init_hw(device, &(struct irdma_l2params){.mtu = ETH_DATA_LEN}));
  cq_require_success("irdma_ib_register_device()",
                     irdma_ib_register_device(device));
  return device;
}

#endif  // CQCHECK_KERNEL_HARNESSES_IRDMA_HOST_H_
