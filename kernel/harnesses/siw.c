// Runs siw (Soft-iWARP) on an established connection: both queues, the transmit
// thread, the receive path, closing, flushing, polling and destroying. The
// harness stands in for siw_main.c, the TCP socket and the peer. It leaves out
// making a connection, a peer that closes it, CRCs, the contents of messages,
// and sending without a copy.
//
// cqcheck-source: drivers/infiniband/sw/siw/siw_verbs.c
// cqcheck-source: drivers/infiniband/sw/siw/siw_qp.c
// cqcheck-source: drivers/infiniband/sw/siw/siw_qp_tx.c
// cqcheck-source: drivers/infiniband/sw/siw/siw_qp_rx.c
// cqcheck-source: drivers/infiniband/sw/siw/siw_cq.c
// cqcheck-source: drivers/infiniband/sw/siw/siw_cm.c
// cqcheck-source: drivers/infiniband/sw/siw/siw_mem.c
// cqcheck-source: drivers/infiniband/core/verbs.c
// cqcheck-source: drivers/infiniband/core/cq.c
// cqcheck-source: drivers/infiniband/core/restrack.c
// cqcheck-source: lib/xarray.c

#include "drivers/infiniband/sw/siw/siw.h"

#include <linux/kthread.h>
#include <linux/tcp.h>

#include "drivers/infiniband/core/restrack.h"
#include "drivers/infiniband/sw/siw/siw_cm.h"
#include "drivers/infiniband/sw/siw/siw_verbs.h"
#include "kernel/guest/consumer.h"
#include "kernel/harnesses/siw/peer.c"

// ---- In place of siw_main.c. ----

const bool zcopy_tx = true;
const bool siw_tcp_nagle = false;
// Newer trees define these two themselves.
__weak struct task_struct* siw_tx_thread[NR_CPUS];
__weak int siw_create_tx_threads(void);

CQ_IGNORE(siw_get_tx_cpu);
CQ_IGNORE(siw_put_tx_cpu);

static struct siw_device device = {
    .base_dev.ops = {.alloc_mr = siw_alloc_mr,
                     .alloc_pd = siw_alloc_pd,
                     .create_cq = siw_create_cq,
                     .create_qp = siw_create_qp,
                     .create_srq = siw_create_srq,
                     .dealloc_pd = siw_dealloc_pd,
                     .dereg_mr = siw_dereg_mr,
                     .destroy_cq = siw_destroy_cq,
                     .destroy_qp = siw_destroy_qp,
                     .destroy_srq = siw_destroy_srq,
                     .get_dma_mr = siw_get_dma_mr,
                     .modify_qp = siw_verbs_modify_qp,
                     .poll_cq = siw_poll_cq,
                     .post_recv = siw_post_receive,
                     .post_send = siw_post_send,
                     .post_srq_recv = siw_post_srq_recv,
                     .query_qp = siw_query_qp,
                     .req_notify_cq = siw_req_notify_cq,
                     .size_ib_cq = sizeof(struct siw_cq),
                     .size_ib_pd = sizeof(struct siw_pd),
                     .size_ib_qp = sizeof(struct siw_qp),
                     .size_ib_srq = sizeof(struct siw_srq)},
    .attrs.max_cqe = SIW_MAX_CQE,
    .cep_list = LIST_HEAD_INIT(device.cep_list),
    .qp_list = LIST_HEAD_INIT(device.qp_list)};

// siw_query_qp() reads the interface's MTU.
static struct net_device interface = {.dev_refcnt = REFCOUNT_INIT(1)};

CQ_DEFINE(struct net_device*, ib_device_get_netdev, (void)) {
  dev_hold(&interface);
  return &interface;
}

// ---- In place of the exchange that makes a connection. ----

static struct connection* connections[2];
static int connection_count;
static int ord;
static struct ib_mr* inbound_region;

// The QP and the socket each hold a reference to the endpoint, which holds one
// to the QP.
static void make_endpoint(struct connection* connection) {
  struct siw_cep* endpoint = kzalloc(sizeof(*endpoint), GFP_KERNEL);
  struct sock* sock = sock_of(connection);
  *endpoint = (struct siw_cep){.sdev = &device,
                               .ref = KREF_INIT(2),
                               .state = SIW_EPSTATE_RDMA_MODE,
                               .qp = connection->qp,
                               .sock = &connection->socket,
                               .sk_write_space = has_room};
  spin_lock_init(&endpoint->lock);
  init_waitqueue_head(&endpoint->waitq);
  list_add(&endpoint->devq, &device.cep_list);
  INIT_LIST_HEAD(&endpoint->work_freelist);
  for (int i = 0; i < 2; ++i) {
    struct siw_cm_work* work = kzalloc(sizeof(*work), GFP_KERNEL);
    work->cep = endpoint;
    list_add(&work->list, &endpoint->work_freelist);
  }
  siw_qp_get(connection->qp);
  connection->qp->cep = endpoint;
  connection->tcp.mss_cache = SEGMENT_BYTES;
  connection->socket.sk = sock;
  rwlock_init(&sock->sk_callback_lock);
  sock->sk_socket = &connection->socket;
  sock->sk_user_data = endpoint;
  sock->sk_write_space = siw_qp_llp_write_space;
}

static void open_to_peer(struct ib_pd* pd) {
  inbound_region =
      siw_get_dma_mr(pd, IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ |
                             IB_ACCESS_REMOTE_WRITE);
  cq_require_success("siw_get_dma_mr()", PTR_ERR(inbound_region));
  inbound_region->device = pd->device;
  inbound_key = inbound_region->rkey;
  inbound_length = cq_consumer_setting("lengths") > 1 ? MTU : 0;
}

static void watch(struct siw_qp* qp) {
  cq_watch("qp.state", qp->attrs.state);
  cq_watch("qp.sq_put", qp->sq_put);
  cq_watch("qp.sq_get", qp->sq_get);
  cq_watch("qp.orq_put", qp->orq_put);
  cq_watch("qp.orq_get", qp->orq_get);
  cq_watch("qp.wr_status", tx_wqe(qp)->wr_status);
  cq_watch("cq.cq_put", qp->scq->cq_put);
  cq_watch("cq.cq_get", qp->scq->cq_get);
}

static void connect(struct ib_qp* base) {
  struct connection* connection = connections[connection_count++];
  struct siw_qp_attrs attrs = {.state = SIW_QP_STATE_RTS,
                               .orq_size = ord,
                               .irq_size = inbound_rdma ? ird : 0,
                               .sk = &connection->socket};
  connection->qp = to_siw_qp(base);
  make_endpoint(connection);
  cq_require_success(
      "siw_qp_modify()",
      siw_qp_modify(connection->qp, &attrs,
                    SIW_QP_ATTR_STATE | SIW_QP_ATTR_LLP_HANDLE |
                        SIW_QP_ATTR_MPA | SIW_QP_ATTR_ORD | SIW_QP_ATTR_IRD));
  if (connection_count == 1) {
    watch(connection->qp);
    if (inbound_rdma) {
      open_to_peer(base->pd);
    }
  }
}

static void disconnect(struct ib_qp* base) {
  for (int i = 0; i < connection_count; ++i) {
    connections[i]->is_destroying |= connections[i]->qp == to_siw_qp(base);
  }
}

static void unload(void) {
  siw_cm_exit();
  if (inbound_region != NULL) {
    siw_dereg_mr(inbound_region, NULL);
  }
}

// ---- The set-up. ----

static void read_settings(void) {
  ord = cq_bound("ord", "READs that may be outstanding", 1, MAX_READS, 1, 2);
  ird = cq_bound("ird", "The peer's READs that may be outstanding", 1, 8, 1, 2);
  inbound =
      cq_bound("inbound", "Requests that the peer may send", 0, 100, 0, 4);
  inbound_rdma =
      cq_feature("inbound_rdma",
                 "They may be WRITEs and READs, as well as SENDs", false, true);
  stalls =
      cq_bound("stalls", "Times that the socket may be full", 0, 100, 0, 2);
  splits =
      cq_bound("splits", "Frames that may arrive in two pieces", 0, 100, 0, 2);
  socket_may_fail =
      cq_feature("socket_fails", "Sending may fail, for good", false, true);
  peer_may_err = cq_feature(
      "bad_frames", "One of the peer's messages may be malformed or too long",
      false, true);
}

// These are added to the consumer's own default searches.
static void declare_searches(void) {
  cq_default_search("wrs=2 fences=true");
  cq_default_search("wrs=3 fences=true ord=2 drain=false");
  cq_default_search("wrs=1 writes=false receives=true inbound=1 lengths=2");
  cq_default_search("wrs=1 inbound=1 inbound_rdma=true lengths=2 empty=false");
  cq_default_search("wrs=2 stalls=1 lengths=2 empty=false drain=false");
  cq_default_search("wrs=2 socket_fails=true drain=false");
  cq_default_search(
      "wrs=1 writes=false receives=true inbound=1 lengths=2 splits=1 "
      "drain=false");
  cq_default_search(
      "wrs=1 writes=false receives=true inbound=1 lengths=2 bad_frames=true "
      "drain=false");
  cq_default_search(
      "wrs=1 writes=false reads=false receives=true inbound=1 bad_lkeys=true");
  cq_default_search(
      "wrs=1 writes=false reads=false receives=true inbound=1 srq=true");
  cq_default_search("wrs=2 poller=own drain=false");
  cq_default_search("wrs=1 stalls=1 destroy=true drain=false");
  cq_default_search("wrs=2 ord=2 writes=false bad_lkeys=true drain=false");
  cq_default_search(
      "wrs=1 reads=false stalls=1 inbound=1 inbound_rdma=true "
      "bad_frames=true drain=false");
}

void cq_setup(void) {
  static const struct ib_port_data ports[2] = {[1].immutable.core_cap_flags =
                                                   RDMA_CORE_PORT_IWARP};
  cq_require_success("rdma_restrack_init()",
                     rdma_restrack_init(&device.base_dev));
  device.base_dev.port_data = (struct ib_port_data*)ports;
  xa_init_flags(&device.qp_xa, XA_FLAGS_ALLOC1);
  xa_init_flags(&device.mem_xa, XA_FLAGS_ALLOC1);
  spin_lock_init(&device.lock);
#ifndef SIW_PORT  // Trees that define this have no `netdev` member.
  device.netdev = &interface;
#endif
  cq_require_success("siw_cm_init()", siw_cm_init());

  cq_summary("The tree's own siw, with the core's drain and CQ code");
  cq_leaves_out("Making a connection, and a peer that closes it");
  cq_leaves_out("CRCs, the contents of messages, and sending without a copy");
  read_settings();
  for (int i = 0; i < ARRAY_SIZE(connections); ++i) {
    connections[i] = kzalloc(sizeof(struct connection), GFP_KERNEL);
  }
  socket_is_open =
      cq_property("socket-is-open", "A socket is not used after its release.",
                  "something is sent");
  cq_rule_out("socket-is-open");  // The consumer may send nothing.
  cq_start_consumer_with(&(struct cq_consumer){
      .device = &device.base_dev,
      .connect = connect,
      .disconnect = disconnect,
      .unload = unload,
      .reports = CQ_SOFTWARE_DEVICE,
      // iWARP has none of these but the pool, which the core harness runs.
      .lacks = CQ_IMMEDIATES | CQ_ATOMICS | CQ_RESET | CQ_DATAGRAMS | CQ_SQD |
               CQ_POOL,
      .mtu = MTU,
      .bad_lkey_statuses = BIT(IB_WC_LOC_QP_OP_ERR) | BIT(IB_WC_GENERAL_ERR)});
  declare_searches();
  // siw starts its transmit threads when it loads, long before there is a QP.
  cq_start_kthreads_early();
  if (siw_create_tx_threads != NULL) {
    siw_create_tx_threads();
  } else {
    kthread_run(siw_run_sq, NULL, "siw_tx");
  }
  for (int i = 0; i < connection_count; ++i) {
    cq_daemon("tcp_rx", peer, connections[i]);
    if (stalls > 0) {
      cq_daemon("tcp_ack", acknowledge, connections[i]);
    }
  }
  cq_worker("siw_cm");
}
