// In place of the RDMA core's device.c and cache.c. A device has one port, and
// is never unregistered, so references to it and to its GID are not counted.
// It has one GID, and registering it calls none of the driver's callbacks.

#include <rdma/ib_cache.h>
#include <rdma/ib_verbs.h>
#include <rdma/lag.h>

#include "kernel/guest/harness.h"

// The GID of each interface. Its `device` is null until one is bound there.
static struct ib_gid_attr gids[MAX_INTERFACES];

static struct ib_gid_attr* gid_of_device(const struct ib_device* device) {
  for (int i = 0; i < interface_count; ++i) {
    if (gids[i].device == device) {
      return &gids[i];
    }
  }
  return NULL;
}

// This is defined only if the harness compiles the core's restrack.c.
__weak int rdma_restrack_init(struct ib_device* device);

CQ_DEFINE(struct ib_device*, _ib_alloc_device, (size_t bytes)) {
  struct ib_device* device = kzalloc(bytes, GFP_KERNEL);
  if (rdma_restrack_init != NULL && rdma_restrack_init(device) != 0) {
    return NULL;
  }
  return device;
}

// A driver may give its operations in several tables, and the first entry wins.
void ib_set_device_ops(struct ib_device* device,
                       const struct ib_device_ops* ops) {
  unsigned long* words = (unsigned long*)&device->ops;
  for (size_t i = 0; i < sizeof(*ops) / sizeof(*words); ++i) {
    words[i] = words[i] ?: ((const unsigned long*)ops)[i];
  }
}

int ib_device_set_netdev(struct ib_device* device, struct net_device* interface,
                         unsigned port) {
  for (int i = 0; i < interface_count; ++i) {
    if (interface == &interfaces[i]->device) {
      gids[i] = (struct ib_gid_attr){.ndev = interface,
                                     .device = device,
                                     .gid = gid_of(interface),
                                     .gid_type = IB_GID_TYPE_ROCE_UDP_ENCAP,
                                     .port_num = port};
    }
  }
  return 0;
}

int ib_register_device(struct ib_device* device, const char* name,
                       struct device* dma_device) {
  // Ports are numbered from 1.
  device->port_data = allocate_for_good(2 * sizeof(*device->port_data));
  if (gid_of_device(device) != NULL) {
    device->port_data[1].immutable = (struct ib_port_immutable){
        .pkey_tbl_len = 1,
        .gid_tbl_len = 1,
        .core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP};
  }
  device->dma_device = dma_device;
  device->refcount = (refcount_t)REFCOUNT_INIT(1);
  return 0;
}

struct ib_device* ib_device_get_by_netdev(struct net_device* interface,
                                          enum rdma_driver_id driver) {
  for (int i = 0; i < interface_count; ++i) {
    if (gids[i].ndev == interface) {
      return gids[i].device;
    }
  }
  return NULL;
}

void ib_device_put(struct ib_device* device) {}

const struct ib_gid_attr* rdma_get_gid_attr(struct ib_device* device, u32 port,
                                            int index) {
  const struct ib_gid_attr* gid = gid_of_device(device);
  return gid != NULL && port == 1 && index == 0 ? gid : ERR_PTR(-EINVAL);
}

const struct ib_gid_attr* rdma_find_gid_by_port(struct ib_device* device,
                                                const union ib_gid* wanted,
                                                enum ib_gid_type type, u32 port,
                                                struct net_device* interface) {
  const struct ib_gid_attr* gid = rdma_get_gid_attr(device, port, 0);
  const bool matches =
      !IS_ERR(gid) && gid->gid_type == type &&
      (interface == NULL || interface == gid->ndev) &&
      ipv6_addr_equal((const void*)&gid->gid, (const void*)wanted);
  return matches ? gid : ERR_PTR(-ENOENT);
}

struct net_device* rdma_read_gid_attr_ndev_rcu(const struct ib_gid_attr* gid) {
  return gid->ndev;
}

void rdma_hold_gid_attr(const struct ib_gid_attr* gid) {}
void rdma_put_gid_attr(const struct ib_gid_attr* gid) {}

// A kernel consumer's regions have no user memory.
CQ_DEFINE(void, ib_umem_release, (void* memory)) {
  if (memory != NULL) {
    cq_give_up("ib_umem_release() is defined only for a null pointer");
  }
}

// No interface is part of a bond.
struct net_device* rdma_lag_get_ah_roce_slave(struct ib_device* device,
                                              struct rdma_ah_attr* path,
                                              gfp_t flags) {
  return NULL;
}

void rdma_lag_put_ah_roce_slave(struct net_device* slave) {}

// No interface has a VLAN.
int rdma_read_gid_l2_fields(const struct ib_gid_attr* gid, u16* vlan, u8* mac) {
  if (vlan != NULL) {
    *vlan = U16_MAX;
  }
  if (mac != NULL) {
    ether_addr_copy(mac, gid->ndev->dev_addr);
  }
  return 0;
}

// A probe that fails gets to return its errno. No consumer hears of the
// device's own events.
CQ_IGNORE(ib_dealloc_device);
CQ_IGNORE(ib_dispatch_event);

CQ_DEFINE(void, ib_unregister_device, (void)) {
  if (cq_self() != CQ_MAX_THREADS) {
    cq_give_up("ib_unregister_device() is defined only for a probe that fails");
  }
}

int cq_mask_for(const struct ib_qp* qp, enum ib_qp_state state) {
  static const int connected_masks[] = {
      [IB_QPS_INIT] = IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
      [IB_QPS_RTR] = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
                     IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
      [IB_QPS_RTS] = IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
                     IB_QP_SQ_PSN | IB_QP_MAX_QP_RD_ATOMIC};
  static const int datagram_masks[] = {
      [IB_QPS_INIT] = IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_QKEY,
      [IB_QPS_RTS] = IB_QP_SQ_PSN};
  const int* masks =
      qp->qp_type == IB_QPT_RC ? connected_masks : datagram_masks;
  // A GSI QP is its port's already.
  return IB_QP_STATE |
         (masks[state] & ~(qp->qp_type == IB_QPT_GSI ? IB_QP_PORT : 0));
}
