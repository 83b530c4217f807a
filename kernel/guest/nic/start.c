// Starting the NIC and the consumer together, and the faults that may come at
// any time.

#include <rdma/ib_mad.h>

#include "kernel/guest/network.h"

static struct cq_consumer given;
static int faults_left;
static bool may_die;

static struct net_device* far_end;
static struct ib_ah* far_end_handle;

void cq_start_nic(const struct cq_nic* description) {
  nic = description;
  if (nic->read_wqe == NULL || nic->write_cqe == NULL ||
      nic->write_event == NULL ||
      (nic->is_posted == NULL && (nic->notices[CQ_SEND] != CQ_BY_INDEX ||
                                  nic->notices[CQ_RECV] != CQ_BY_INDEX))) {
    cq_give_up(
        "a struct cq_nic needs read_wqe, write_cqe and write_event, and "
        "is_posted for a queue that is noticed by memory");
  }
  declare_assumptions();
  declare_rules();
  cq_watch_dma(is_in_use);
  failures_left =
      cq_bound("failures", "Requests that the NIC may fail", 0, 8, 0, 1);
  if (nic->write_qp_event != NULL) {
    faults_left =
        cq_bound("faults", "Faults that are no request's own", 0, 8, 0, 1);
  }
  may_die = nic->handle_death != NULL &&
            cq_feature("death", "The device may die", false, true);
  // The core warns when a drain's modify fails, whatever the reason.
  if (cq_failing_commands(0, 1) > 0) {
    cq_expect_warning("__ib_drain_sq");
    cq_expect_warning("__ib_drain_rq");
    cq_expect_warning("__ib_drain_srq");
  }
  // Many commands need memory, so keep the bugs that follow a failed allocation
  // apart from the others.
  cq_tag_failed_allocations();
}

// ---- Faults. Each thread may also choose that there is none. ----

static void cause_faults(void* argument) {
  struct cq_nic_qp* qp = argument;
  for (; faults_left > 0; --faults_left) {
    cq_yield("may fault");
    if (cq_nic_state(qp) != IB_QPS_RTS || cq_device_is_dead() ||
        !cq_maybe("faults")) {
      return;
    }
    cq_faulted(qp->qp);
    for_each_side(side) { stop_queue_now(qp, side); }
    nic->write_qp_event(qp, IB_EVENT_QP_FATAL);
  }
}

static void cause_death(void* unused) {
  cq_yield("may die");
  if (!cq_maybe("dies")) {
    return;
  }
  if (nic->warn_of_death != NULL) {
    for_each_nic_qp(qp) {
      if (qp->qp != NULL) {
        cq_will_die(qp->qp);
      }
    }
    nic->warn_of_death();
    cq_yield("dies");
  }
  cq_kill_device();
  for_each_nic_qp(qp) {
    abandon(qp, CQ_DEATH_STOPS);
    if (qp->qp != NULL) {
      cq_died(qp->qp);
    }
  }
  cq_yield("is found dead");
  nic->handle_death();
}

// ---- The consumer's callbacks. ----

void cq_connect(struct ib_qp* qp) {
  for (int state = IB_QPS_INIT; state <= IB_QPS_RTS; ++state) {
    struct ib_qp_attr attr = {
        .qp_state = state,
        .port_num = 1,
        .qkey = IB_QP1_QKEY,
        .qp_access_flags = IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ,
        .ah_attr = cq_path_to(far_end),
        .path_mtu = IB_MTU_256,
        .dest_qp_num = 2,
        .max_dest_rd_atomic = 1,
        .max_rd_atomic = 1,
        .min_rnr_timer = 1,
        .timeout = 14,
        .retry_cnt = 6};
    const int error = ib_modify_qp(qp, &attr, cq_mask_for(qp, state));
    if (error != 0) {
      return cq_not_connected(qp, "ib_modify_qp()", error);
    }
  }
}

static struct cq_nic_qp* nic_qp_of(struct ib_qp* qp) {
  return cq_nic_find_qp(nic->number_of != NULL ? nic->number_of(qp)
                                               : qp->qp_num);
}

// The AH has a PD of its own, since it outlives the consumer's.
static void make_far_end_handle(void) {
  struct rdma_ah_attr path = cq_path_to(far_end);
  struct ib_pd* pd = ib_alloc_pd(given.device, 0);
  cq_require_success("ib_alloc_pd()", PTR_ERR_OR_ZERO(pd));
  far_end_handle = rdma_create_ah(pd, &path, RDMA_CREATE_AH_SLEEPABLE);
  cq_require_success("rdma_create_ah()", PTR_ERR_OR_ZERO(far_end_handle));
}

static void connect_on_nic(struct ib_qp* qp) {
  (given.connect ?: cq_connect)(qp);
  if (cq_self() != CQ_MAX_THREADS) {
    return;
  }
  struct cq_nic_qp* own = nic_qp_of(qp);
  if (own == NULL || cq_nic_state(own) != IB_QPS_RTS) {
    cq_give_up(
        "the consumer's QP is connected, but the NIC has none of its number in "
        "RTS; call cq_nic_create_qp() and cq_nic_modify() from the firmware");
  }
  own->qp = qp;
  local_key = qp->pd->local_dma_lkey;
  cq_nic_serve(own);
  if (qp->qp_type != IB_QPT_RC && far_end_handle == NULL) {
    make_far_end_handle();
  }
}

static void prepare_on_nic(const struct cq_request* request,
                           struct ib_send_wr* wr) {
  if (request->qp->qp_type != IB_QPT_RC) {
    struct ib_ud_wr* datagram = container_of(wr, struct ib_ud_wr, wr);
    datagram->ah = far_end_handle;
    datagram->remote_qpn = 1;
    datagram->remote_qkey = IB_QP1_QKEY;
  }
  if (given.prepare != NULL) {
    given.prepare(request, wr);
  }
}

static void after_receives(struct ib_qp* qp, int waiting) {
  for_each_nic_qp(own) {
    if (own->qp == qp && own->exists) {
      require_receives(own, waiting);
    }
  }
}

static void unload_on_nic(void) {
  if (far_end_handle != NULL) {
    struct ib_pd* pd = far_end_handle->pd;
    rdma_destroy_ah(far_end_handle, RDMA_DESTROY_AH_SLEEPABLE);
    ib_dealloc_pd(pd);
  }
  if (given.unload != NULL) {
    given.unload();
  }
}

// ---- The set-up. ----

// The harness may have set the attributes itself.
static void finish_device(struct ib_device* device) {
  struct ib_udata no_udata = {};
  if (device->port_data == NULL) {
    ib_register_device(device, "nic", NULL);
  }
  if (device->node_type == RDMA_NODE_RNIC) {
    device->port_data[1].immutable.core_cap_flags = RDMA_CORE_PORT_IWARP;
  }
  if (device->attrs.max_cqe == 0 && device->ops.query_device != NULL) {
    cq_require_success(
        "query_device()",
        device->ops.query_device(device, &device->attrs, &no_udata));
  }
  spin_lock_init(&device->cq_pools_lock);
  for (int i = 0; i < ARRAY_SIZE(device->cq_pools); ++i) {
    INIT_LIST_HEAD(&device->cq_pools[i]);
  }
}

static void start_other_threads(void) {
  for_each_nic_cq(cq) {
    if (cq->exists && !assumes(CQ_EVENT_COMES_WITH_CQE)) {
      cq_daemon("nic_events", deliver_late_events, cq);
    }
  }
  for_each_nic_qp(qp) {
    if (qp->qp != NULL && faults_left > 0) {
      cq_thread("nic_fault", cause_faults, qp);
      break;
    }
  }
  if (may_die) {
    cq_thread("health", cause_death, NULL);
  }
}

void cq_start_consumer_on_nic(const struct cq_consumer* consumer) {
  if (nic == NULL) {
    cq_give_up("call cq_start_nic() first");
  }
  given = *consumer;
  far_end = cq_add_interface();
  finish_device(given.device);
  struct cq_consumer own = given;
  own.reports = CQ_HARDWARE_DEVICE;
  own.reports_cqes = true;
  own.connect = connect_on_nic;
  own.prepare = prepare_on_nic;
  own.after_receives = after_receives;
  own.unload = unload_on_nic;
  own.lacks |= CQ_SQD;
  cq_start_consumer_with(&own);
  if (!given.own_searches) {
    declare_searches(given.lacks);
  }
  start_other_threads();
  declare_watches();
  if (cq_consumer_setting("wrs") == 0) {
    cq_rule_out("wqe-is-valid");
    cq_rule_out("device-is-obeyed");
  }
  if (!cq_consumer_setting("destroy")) {
    cq_rule_out("no-free-before-stop");
  }
}
