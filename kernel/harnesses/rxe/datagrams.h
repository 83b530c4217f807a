// The address handles that a UD or GSI QP needs in place of a connection.

#ifndef CQCHECK_KERNEL_HARNESSES_RXE_DATAGRAMS_H_
#define CQCHECK_KERNEL_HARNESSES_RXE_DATAGRAMS_H_

#include "kernel/harnesses/rxe/host.h"

static int (*driver_dealloc_pd)(struct ib_pd*, struct ib_udata*);

static bool has_datagrams(void) { return local.qp->qp_type != IB_QPT_RC; }

static void destroy_ah(struct host* host) {
  if (host->ah != NULL) {
    rdma_destroy_ah(host->ah, RDMA_DESTROY_AH_SLEEPABLE);
  }
}

// The AH has to outlive every request, and to go before the consumer's PD.
static int dealloc_pd(struct ib_pd* pd, struct ib_udata* udata) {
  if (pd == local.ah_pd) {
    destroy_ah(&local);
  }
  return driver_dealloc_pd(pd, udata);
}

static void make_ah(struct host* host, const struct host* other) {
  struct rdma_ah_attr path = cq_path_to(other->interface);
  host->ah_pd = host->qp->pd;
  host->ah = rdma_create_ah(host->ah_pd, &path, RDMA_CREATE_AH_SLEEPABLE);
  cq_require_success("rdma_create_ah()", PTR_ERR_OR_ZERO(host->ah));
}

static void make_ahs(void) {
  make_ah(&local, &peer);
  make_ah(&peer, &local);
  driver_dealloc_pd = local.device->ops.dealloc_pd;
  local.device->ops.dealloc_pd = dealloc_pd;
}

static void address_datagram(struct ib_send_wr* wr, const struct host* from,
                             const struct host* to) {
  struct ib_ud_wr* datagram = container_of(wr, struct ib_ud_wr, wr);
  datagram->ah = from->ah;
  datagram->remote_qpn = to->qp->qp_num;
  datagram->remote_qkey = GSI_QKEY;
}

#endif  // CQCHECK_KERNEL_HARNESSES_RXE_DATAGRAMS_H_
