// In place of the rest of mlx5_core.

#ifndef CQCHECK_KERNEL_HARNESSES_MLX5_HOST_H_
#define CQCHECK_KERNEL_HARNESSES_MLX5_HOST_H_

#include "drivers/net/ethernet/mellanox/mlx5/core/lib/eq.h"

// ---- Notifiers and interrupts. Only the set-up changes a chain. ----

CQ_DEFINE(int, atomic_notifier_chain_register,
          (struct atomic_notifier_head * chain, struct notifier_block* block)) {
  block->next = chain->head;
  chain->head = block;
  return 0;
}

CQ_DEFINE(int, atomic_notifier_call_chain,
          (struct atomic_notifier_head * chain, unsigned long action,
           void* data)) {
  for (struct notifier_block* at = chain->head; at != NULL; at = at->next) {
    at->notifier_call(at, action, data);
  }
  return NOTIFY_OK;
}

static struct atomic_notifier_head firmware_events, vectors[2];

int mlx5_notifier_register(struct mlx5_core_dev* dev,
                           struct notifier_block* block) {
  return atomic_notifier_chain_register(&firmware_events, block);
}

static int forward_event(struct notifier_block* block, unsigned long type,
                         void* eqe) {
  return atomic_notifier_call_chain(&firmware_events, type, eqe);
}

static irqreturn_t handle_interrupt(int irq, void* vector) {
  atomic_notifier_call_chain(vector, 0, NULL);
  return IRQ_HANDLED;
}

// A struct mlx5_irq is opaque, so it can be the vector's chain.
static void* request_vector(int index) {
  cq_require_success("request_irq()", request_irq(index, handle_interrupt, 0,
                                                  "mlx5", &vectors[index]));
  return &vectors[index];
}

CQ_DEFINE(void*, mlx5_ctrl_irq_request, (void)) { return request_vector(0); }
CQ_DEFINE(void*, mlx5_irq_request_vector, (void)) { return request_vector(1); }
CQ_DEFINE(int, mlx5_irq_get_index, (struct atomic_notifier_head * vector)) {
  return vector - vectors;
}
CQ_ALIAS(mlx5_irq_attach_nb, atomic_notifier_chain_register);
CQ_DEFINE(int, get_num_eqs, (void)) { return 1; }

// Older trees schedule an EQ's tasklet after each interrupt. It serves only the
// CQs of user space, and to run it with no work would multiply the states.
CQ_IGNORE(__tasklet_schedule);
CQ_DEFINE(void, mlx5_add_cq_to_tasklet, (void)) {
  cq_give_up("a kernel CQ uses the EQ's tasklet, which the harness leaves out");
}

// The driver asks this for the size of an EQ, and adds 128.
CQ_DEFINE(int, devl_param_driverinit_value_get,
          (void* devlink, u32 parameter, u32* value)) {
  *value = 0;
  return 0;
}

// ---- Doorbell records. Each is an allocation, so that its free is seen. ----

static struct dma_pool* records;

CQ_DEFINE(int, mlx5_db_alloc_node, (void* dev, struct mlx5_db* db)) {
  db->db = dma_pool_zalloc(records, GFP_KERNEL, &db->dma);
  return db->db != NULL ? 0 : -ENOMEM;
}

CQ_DEFINE(void, mlx5_db_free, (void* dev, struct mlx5_db* db)) {
  dma_pool_free(records, db->db, db->dma);
}

// ---- What has no part in completions. ----

CQ_IGNORE(alloc_rmap);
CQ_IGNORE(cmd_status_log);
CQ_IGNORE(ib_find_cached_pkey);
CQ_IGNORE(mlx5_cmd_allowed_opcode);
CQ_IGNORE(mlx5_cmd_dealloc_pd);
CQ_IGNORE(mlx5_cmd_use_events);
CQ_IGNORE(mlx5_core_create_mkey);
CQ_IGNORE(mlx5_core_destroy_mkey);
CQ_IGNORE(mlx5_debug_cq_add);
CQ_IGNORE(mlx5_debug_cq_remove);
CQ_IGNORE(mlx5_debug_eq_add);
CQ_IGNORE(mlx5_debug_qp_add);
CQ_IGNORE(mlx5_debug_qp_remove);
CQ_IGNORE(mlx5_eq_debugfs_init);
CQ_IGNORE(mlx5_get_flow_namespace);
CQ_IGNORE(mlx5_ib_get_counters_id);
CQ_IGNORE(mlx5_irq_get_affinity_mask);
CQ_IGNORE(mlx5_irq_table_get);
CQ_IGNORE(mlx5_is_roce_on);
CQ_IGNORE(mlx5_lag_is_active);
CQ_IGNORE(mlx5_qp_debugfs_init);
CQ_IGNORE(priv_to_devlink);

// No QP has a rate limit.
CQ_DEFINE(bool, mlx5_rl_are_equal, (void)) { return true; }

CQ_DEFINE(void*, ib_port_immutable_read, (struct ib_device * verbs, int port)) {
  return &verbs->port_data[port].immutable;
}

// ---- The set-up. ----

enum { LOG_MAX_QUEUE = 15 };

static struct mlx5_uars_page uar;

static void set_capabilities(void) {
  static const struct mlx5_hca_cap none;
  static struct mlx5_hca_cap general;
  for (int i = 0; i < MLX5_CAP_NUM; ++i) {
    core.caps.hca[i] = i == MLX5_CAP_GENERAL ? &general : (void*)&none;
  }
#define CAPABILITY(name, value) MLX5_SET(cmd_hca_cap, general.cur, name, value)
  CAPABILITY(port_type, MLX5_CAP_PORT_TYPE_ETH);
  CAPABILITY(roce, true);
  CAPABILITY(page_request_disable, true);
  CAPABILITY(log_max_qp_sz, LOG_MAX_QUEUE);
  CAPABILITY(log_max_cq_sz, LOG_MAX_QUEUE);
  CAPABILITY(log_max_srq_sz, LOG_MAX_QUEUE);
  CAPABILITY(max_wqe_sz_sq, MAX_SEGMENTS * SEGMENT_BYTES);
  CAPABILITY(max_wqe_sz_rq, MAX_SEGMENTS * SEGMENT_BYTES);
  CAPABILITY(log_bf_reg_size, 9);
#undef CAPABILITY
}

// Only newer trees have this function.
__weak int mlx5_frag_buf_pools_init(struct mlx5_core_dev* dev);

static void add_core_device(void) {
  static const struct cq_registers registers = {.write = write_register};
  static struct mlx5_nb forwarder = {{forward_event},
                                     MLX5_EVENT_TYPE_NOTIFY_ANY};
  core.pdev = cq_add_pci_device(ARRAY_SIZE(vectors));
  core.device = &core.pdev->dev;
  core.state = MLX5_DEVICE_STATE_UP;
  set_capabilities();
  uar.map = cq_add_registers(PAGE_SIZE, &registers);
  core.priv.bfreg.up = &uar;
  records = dma_pool_create("records", core.device, 2 * sizeof(__be32), 8, 0);
  mutex_init(&core.priv.alloc_mutex);
  if (mlx5_frag_buf_pools_init != NULL) {
    cq_require_success("mlx5_frag_buf_pools_init()",
                       mlx5_frag_buf_pools_init(&core));
  }
  cq_require_success("mlx5_eq_table_init()", mlx5_eq_table_init(&core));
  mlx5_eq_notifier_register(&core, &forwarder);
  cq_require_success("mlx5_eq_table_create()", mlx5_eq_table_create(&core));
}

#endif  // CQCHECK_KERNEL_HARNESSES_MLX5_HOST_H_
