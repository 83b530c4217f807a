// Runs mlx5's umr.c, with its recovery, under callers that revoke memory
// regions. The harness stands in for the QP, the CQ, and a NIC on which a
// request may fail. It leaves out the rest of mlx5, transitions that fail,
// asynchronous errors and a dead device.
//
// cqcheck-source: drivers/infiniband/hw/mlx5/umr.c
// cqcheck-source: drivers/infiniband/core/verbs.c
// cqcheck-source: drivers/infiniband/core/cq.c

#include "drivers/infiniband/hw/mlx5/mlx5_ib.h"
#include "drivers/infiniband/hw/mlx5/umr.h"
#include "kernel/guest/harness.h"

enum { MAX_CALLERS = 4, RING = 2 * MAX_CALLERS };

struct request {
  u64 wr_id;
  u8 caller;
  u8 status;
};

// The requests that have not been polled, oldest first. The first `done` have
// their CQE.
static struct request ring[RING];
static int posted;
static int done;
static struct request written;
static enum ib_qp_state qp_state;
static bool armed;
static int faults_left;
static int calls;
static struct {
  bool executed;
  bool failed;
} outcomes[MAX_CALLERS];

static struct mlx5_ib_dev device;
static int posts_when_ready, idle_at_reset, acknowledged, isolated;

// ---- In place of wr.c. ----

CQ_DEFINE(int, mlx5r_begin_wqe,
          (struct mlx5_ib_qp * qp, void** segment, void** control,
           unsigned* index, int* size, void** edge, int count, __be32 mkey)) {
  static char wqe[256];
  written.caller = be32_to_cpu(mkey);
  *segment = *control = wqe;
  *edge = wqe + sizeof(wqe);
  *index = *size = 0;
  return posted < RING ? 0 : -ENOMEM;
}

CQ_DEFINE(void, mlx5r_finish_wqe,
          (struct mlx5_ib_qp * qp, void* control, void* segment, u8 size,
           void* edge, unsigned index, u64 wr_id)) {
  memset(control, 0, edge - control);
  written.wr_id = wr_id;
}

CQ_DEFINE(void, mlx5r_ring_db, (void)) {
  cq_yield("rings the doorbell");
  const bool ready = qp_state == IB_QPS_RTS || qp_state == IB_QPS_ERR;
  cq_check(posts_when_ready, ready,
           "a doorbell rings while the QP is being brought back to RTS");
  if (ready) {
    ring[posted++] = written;
  }
  written = (struct request){};
}

// ---- In place of qp.c and cq.c. ----

static int create_qp(struct ib_qp* qp, struct ib_qp_init_attr* attr,
                     struct ib_udata* udata) {
  static u32 wr_data[1];
  to_mqp(qp)->sq.wr_data = wr_data;
  return 0;
}

static int modify_qp(struct ib_qp* qp, struct ib_qp_attr* attr, int mask,
                     struct ib_udata* udata) {
  static const char* const names[] = {"to RESET", "to INIT", "to RTR",
                                      "to RTS"};
  cq_yield("modifies the QP");
  qp_state = attr->qp_state;
  if (qp_state < ARRAY_SIZE(names)) {
    cq_note(names[qp_state]);
  }
  if (qp_state == IB_QPS_RESET) {
    cq_check(idle_at_reset, posted == 0,
             "the QP is reset under a WR that has not completed");
    memset(ring, 0, sizeof(ring));
    posted = done = 0;
  }
  return 0;
}

static int poll_cq(struct ib_cq* cq, int budget, struct ib_wc* wc) {
  cq_yield("polls the CQ");
  const int count = min(budget, done);
  for (int i = 0; i < count; ++i) {
    wc[i] = (struct ib_wc){.wr_id = ring[i].wr_id, .status = ring[i].status};
  }
  memmove(ring, ring + count, (RING - count) * sizeof(ring[0]));
  memset(ring + RING - count, 0, count * sizeof(ring[0]));
  posted -= count;
  done -= count;
  return count;
}

static int req_notify_cq(struct ib_cq* cq, enum ib_cq_notify_flags flags) {
  cq_yield("arms the CQ");
  armed = true;
  return 0;
}

// ---- The NIC. ----

static bool has_request(void* unused) { return done < posted; }

static void nic(void* unused) {
  for (;;) {
    cq_await("runs a WR", has_request, NULL);
    struct request* request = &ring[done++];
    if (qp_state == IB_QPS_ERR) {
      cq_note("flushes it");
      request->status = IB_WC_WR_FLUSH_ERR;
    } else if (faults_left > 0 && cq_maybe("fails")) {
      --faults_left;
      qp_state = IB_QPS_ERR;
      request->status = IB_WC_MW_BIND_ERR;
      outcomes[request->caller].failed = true;
    } else {
      outcomes[request->caller].executed = true;
    }
  }
}

// Arming a CQ that holds a CQE raises the interrupt at once.
static bool has_interrupt(void* unused) { return armed && done > 0; }

static void interrupt(void* unused) {
  for (;;) {
    cq_await("interrupts", has_interrupt, NULL);
    armed = false;
    device.umrc.cq->comp_handler(device.umrc.cq, NULL);
  }
}

// ---- The callers. ----

static void caller(void* argument) {
  struct mlx5_ib_mr* mr = argument;
  typeof(outcomes[0])* outcome = &outcomes[mr->mmkey.key];
  for (int call = 0; call < calls; ++call) {
    const bool succeeded = mlx5r_umr_revoke_mr(mr) == 0;
    cq_note(succeeded ? "the call succeeds" : "the call fails");
    if (succeeded) {
      cq_check(acknowledged, outcome->executed,
               "a call succeeds whose WR the NIC has not executed");
    }
    cq_check(isolated, succeeded || outcome->failed,
             "a call fails although its own WR was good");
    outcome->executed = outcome->failed = false;
  }
}

static void declare(void) {
  cq_summary("The tree's own umr.c, with the core's CQ code");
  cq_leaves_out("The rest of mlx5: the harness is the QP, the CQ and the NIC");
  cq_leaves_out(
      "Transitions that fail, asynchronous errors, and a dead device");
  cq_expect_warning("mlx5r_umr_post_send_wait");
  acknowledged = cq_contract_property("no-success-before-ack");
  posts_when_ready =
      cq_property("posts-when-ready", "No WR is posted between RESET and RTS.",
                  "a doorbell rings");
  idle_at_reset = cq_property(
      "idle-at-reset", "The QP is reset only when every posted WR was polled.",
      "the QP is reset");
  isolated =
      cq_property("failure-is-isolated", "A bad WR fails only its own caller.",
                  "a call returns");
  cq_watch("umrc.state", device.umrc.state);
  cq_watch("qp.state", qp_state);
  cq_watch("qp.posted", posted);
  cq_watch("qp.done", done);
}

// Newer trees allocate the PD in this separate function.
__weak int mlx5r_umr_init(struct mlx5_ib_dev* dev);

static int accept(void) { return 0; }

void cq_setup(void) {
  static const char* const names[] = {"caller1", "caller2", "caller3",
                                      "caller4"};
  static const struct mlx5_hca_cap no_capabilities;
  static const struct ib_port_data ports[2];
  static const struct mlx5_core_dev core = {
      .caps.hca = {[0 ... MLX5_CAP_NUM - 1] = (void*)&no_capabilities}};
  const int callers =
      cq_bound("callers", "Threads that use the queue", 1, MAX_CALLERS, 2, 4);
  calls = cq_bound("calls", "Calls by each thread", 1, 100, 1, 8);
  faults_left = cq_bound("faults", "WRs that may fail", 0, 100, 1, 4);
  declare();
  if (faults_left == 0) {
    cq_rule_out("idle-at-reset");
  }

  device.mdev = (struct mlx5_core_dev*)&core;
  device.ib_dev.port_data = (struct ib_port_data*)ports;
  device.ib_dev.attrs.kernel_cap_flags = IBK_LOCAL_DMA_LKEY;
  device.ib_dev.ops =
      (struct ib_device_ops){.alloc_pd = (void*)accept,
                             .create_cq = (void*)accept,
                             .create_qp = create_qp,
                             .modify_qp = modify_qp,
                             .poll_cq = poll_cq,
                             .req_notify_cq = req_notify_cq,
                             .size_ib_pd = sizeof(struct mlx5_ib_pd),
                             .size_ib_cq = sizeof(struct ib_cq),
                             .size_ib_qp = sizeof(struct mlx5_ib_qp)};
  if ((mlx5r_umr_init != NULL && mlx5r_umr_init(&device) != 0) ||
      mlx5r_umr_resource_init(&device) != 0) {
    cq_give_up("umr.c does not make its QP");
  }
  for (int i = 0; i < callers; ++i) {
    struct mlx5_ib_mr* mr = kzalloc(sizeof(*mr), GFP_KERNEL);
    mr->ibmr.device = &device.ib_dev;
    mr->mmkey.key = i;
    cq_thread(names[i], caller, mr);
  }
  cq_daemon("nic", nic, NULL);
  cq_daemon("irq", interrupt, NULL);
  cq_worker("softirq");
}
