// The two ends of rxe's connection.

#ifndef CQCHECK_KERNEL_HARNESSES_RXE_HOST_H_
#define CQCHECK_KERNEL_HARNESSES_RXE_HOST_H_

// clang-format off
#include "drivers/infiniband/sw/rxe/rxe.h"
#include "drivers/infiniband/sw/rxe/rxe_net.h"
#include "drivers/infiniband/sw/rxe/rxe_queue.h"
// clang-format on

#include <linux/version.h>

#include "kernel/guest/consumer.h"
#include "kernel/guest/network.h"

// rxe takes 7 retries to mean no limit.
enum { MTU = 256, RETRIES = 6, RNR_RETRIES = 1, RNR_DELAY_MS = 655 };
enum {
  REMOTE_ACCESS = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE |
                  IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC
};

struct host {
  struct net_device* interface;
  struct ib_device* device;
  struct ib_qp* qp;
  struct ib_ah* ah;  // Of the other end, for datagrams.
  struct ib_pd* ah_pd;
};

static struct host local, peer;
static int read_depth;

static void add_device(struct host* host) {
  cq_require_success("rxe_net_add()", rxe_net_add("rxe", host->interface));
  host->device = ib_device_get_by_netdev(host->interface, RDMA_DRIVER_RXE);
}

// Takes a QP from RESET to RTS. A `timeout` of 0 means that it never resends.
static int bring_up(const struct host* host, const struct host* other, u32 psn,
                    int timeout) {
  struct ib_qp_attr attr = {.port_num = 1,
                            .qkey = GSI_QKEY,
                            .qp_access_flags = REMOTE_ACCESS,
                            .ah_attr = cq_path_to(other->interface),
                            .path_mtu = IB_MTU_256,
                            .dest_qp_num = other->qp->qp_num,
                            .rq_psn = psn,
                            .sq_psn = psn,
                            .max_dest_rd_atomic = read_depth,
                            .max_rd_atomic = read_depth,
                            .min_rnr_timer = IB_RNR_TIMER_655_36,
                            .timeout = timeout,
                            .retry_cnt = RETRIES,
                            .rnr_retry = RNR_RETRIES};
  for (int state = IB_QPS_INIT; state <= IB_QPS_RTS; ++state) {
    attr.qp_state = state;
    const int error =
        ib_modify_qp(host->qp, &attr, cq_mask_for(host->qp, state));
    if (error != 0) {
      return error;
    }
  }
  return 0;
}

// The responder is task 0.
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 10, 0)
enum { TASKS = 2 };
static struct rxe_task* task_of(struct rxe_qp* qp, int task) {
  return task == 0 ? &qp->recv_task : &qp->send_task;
}
#else
enum { TASKS = 3 };
static struct rxe_task* task_of(struct rxe_qp* qp, int task) {
  return task == 0   ? &qp->resp.task
         : task == 1 ? &qp->req.task
                     : &qp->comp.task;
}
#endif

// Marks a task as stopped, so that rxe does not schedule it.
static void hold_task(struct rxe_task* task) {
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 4, 0)
  task->state = TASK_STATE_DRAINED;
#else
  task->destroyed = true;
#endif
}

// The headers of a packet on the wire, as rxe's accessors want them.
static struct rxe_pkt_info headers_of(const struct sk_buff* skb) {
  struct rxe_pkt_info packet = {.hdr = (u8*)(udp_hdr(skb) + 1)};
  packet.opcode = bth_opcode(&packet);
  packet.psn = bth_psn(&packet);
  packet.mask = rxe_opcode[packet.opcode].mask;
  return packet;
}

#endif  // CQCHECK_KERNEL_HARNESSES_RXE_HOST_H_
