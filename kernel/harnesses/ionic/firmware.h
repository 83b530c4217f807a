// ionic's firmware, in place of the admin queue's ring and the Ethernet driver.

enum { IDS = 32 };  // Of each kind of object.

static bool modify_may_flush;

static struct cq_ring ring_at(__le64 start, u8 depth_log2, u8 stride_log2) {
  return (struct cq_ring){le64_to_cpu(start), BIT(depth_log2),
                          BIT(stride_log2)};
}

static int create_cq(const struct ionic_admin_create_cq* command) {
  if (le32_to_cpu(command->eq_id) >= EQS) {
    return -EINVAL;
  }
  struct cq_nic_cq* cq = cq_nic_create_cq(le32_to_cpu(command->id_ver));
  cq->ring =
      ring_at(command->dma_addr, command->depth_log2, command->stride_log2);
  cq->data[EQ] = le32_to_cpu(command->eq_id);
  return 0;
}

static void create_qp(const struct ionic_admin_create_qp* command) {
  struct cq_nic_qp* qp = cq_nic_create_qp(le32_to_cpu(command->id_ver));
  qp->queues[CQ_SEND] = (struct cq_nic_queue){
      ring_at(command->sq_dma_addr, command->sq_depth_log2,
              command->sq_stride_log2),
      cq_nic_find_cq(le32_to_cpu(command->sq_cq_id))};
  qp->queues[CQ_RECV] = (struct cq_nic_queue){
      ring_at(command->rq_dma_addr, command->rq_depth_log2,
              command->rq_stride_log2),
      cq_nic_find_cq(le32_to_cpu(command->rq_cq_id))};
  qp->data[IS_CONNECTED] = command->type_state == IONIC_QPT_RC;
}

static int modify_qp(const struct ionic_admin_mod_qp* command) {
  struct cq_nic_qp* qp = cq_nic_find_qp(le32_to_cpu(command->id_ver));
  const int state = from_ionic_qp_state(command->type_state & 0xf);
  if (qp == NULL) {
    return -EINVAL;
  }
  if (!(be32_to_cpu(command->attr_mask) & IB_QP_STATE)) {
    return 0;
  }
  if (state == IB_QPS_RESET) {
    qp->data[MSN] = qp->data[OWES_ACK] = qp->data[STOPS_SILENTLY] = 0;
  } else if (state == IB_QPS_ERR && cq_nic_state(qp) != IB_QPS_ERR) {
    qp->data[STOPS_SILENTLY] = !modify_may_flush || !cq_maybe("flush_cqes");
  }
  cq_nic_modify(qp, state);
  if (qp->data[STOPS_SILENTLY]) {
    cq_nic_flush_now(qp, CQ_SEND);
    cq_nic_flush_now(qp, CQ_RECV);
  }
  return 0;
}

static int query_qp(const struct ionic_admin_query_qp* command) {
  const struct cq_nic_qp* qp = cq_nic_find_qp(le32_to_cpu(command->id_ver));
  struct ionic_v1_admin_query_qp_rq* reply =
      cq_dma(le64_to_cpu(command->rq_dma_addr), sizeof(*reply));
  if (qp == NULL) {
    return -EINVAL;
  }
  reply->state_pmtu = to_ionic_qp_state(cq_nic_state(qp)) << 4 | ilog2(256);
  return 0;
}

static int run_command(void* argument) {
  const struct ionic_v1_admin_wqe* wqe = argument;
  switch (wqe->op) {
    case IONIC_V1_ADMIN_CREATE_CQ:
      return create_cq(&wqe->cmd.create_cq);
    case IONIC_V1_ADMIN_DESTROY_CQ:
      cq_nic_destroy_cq(cq_nic_find_cq(le32_to_cpu(wqe->cmd.destroy_cq.cq_id)));
      break;
    case IONIC_V1_ADMIN_CREATE_QP:
      create_qp(&wqe->cmd.create_qp);
      break;
    case IONIC_V1_ADMIN_MODIFY_QP:
      return modify_qp(&wqe->cmd.mod_qp);
    case IONIC_V1_ADMIN_QUERY_QP:
      return query_qp(&wqe->cmd.query_qp);
    case IONIC_V1_ADMIN_DESTROY_QP:
      cq_nic_destroy_qp(cq_nic_find_qp(le32_to_cpu(wqe->cmd.destroy_qp.qp_id)));
  }
  return 0;
}

static bool is_killed(void* queue) {
  return ((struct ionic_aq*)queue)->admin_state.counter == IONIC_ADMIN_KILLED;
}

// A command that gets no reply ends once the driver has reset the LIF, as its
// watchdog asks it to.
static void answer(struct ionic_admin_wr* request) {
  cq_touch(request);
  struct ionic_aq* queue = request->aq;
  struct ionic_v1_admin_wqe wqe = request->wqe;
  const bool destroys = wqe.op == IONIC_V1_ADMIN_DESTROY_QP ||
                        wqe.op == IONIC_V1_ADMIN_DESTROY_CQ ||
                        wqe.op == IONIC_V1_ADMIN_DESTROY_MR ||
                        wqe.op == IONIC_V1_ADMIN_DESTROY_AH;
  int error = -ENODEV;
  if (queue->admin_state.counter == IONIC_ADMIN_ACTIVE) {
    error = (destroys ? cq_run_teardown : cq_run_command)(run_command, &wqe);
  }
  if (error == -ETIMEDOUT) {
    queue_work(ionic_evt_workq, &queue->dev->reset_work);
  }
  if (error == -ETIMEDOUT || error == -ENODEV) {
    cq_await("waits for the LIF's reset", is_killed, queue);
  }
  cq_touch(request);
  request->cqe.qid_type_flags = error ? cpu_to_be32(IONIC_V1_CQE_ERROR) : 0;
  request->status = queue->admin_state.counter;
  complete_all(&request->work);
}

static struct ionic_admin_wr* posted;

static bool has_command(void* unused) { return posted != NULL; }
static bool has_room(void* unused) { return posted == NULL; }

static void run_firmware(void* unused) {
  for (;;) {
    cq_await("takes a command", has_command, NULL);
    struct ionic_admin_wr* request = posted;
    posted = NULL;
    answer(request);
  }
}

// The driver's own ionic_admin_wait() waits for the outcome.
CQ_DEFINE(void, ionic_admin_post,
          (struct ionic_ibdev * device, struct ionic_admin_wr* request)) {
  request->aq = device->aq_vec[0];
  if (cq_self() == CQ_MAX_THREADS) {
    return answer(request);
  }
  cq_await("posts a command", has_room, NULL);
  posted = request;
}

// Nothing makes the LIF's queues again, so the device is as good as dead.
static void reset_lif(void) {
  cq_yield("resets the LIF");
  if (cq_self() != CQ_MAX_THREADS && !cq_device_is_dead()) {
    cq_kill_device();
    for (u32 number = 0; number < IDS; ++number) {
      const struct cq_nic_qp* qp = cq_nic_find_qp(number);
      if (qp != NULL && qp->qp != NULL) {
        cq_died(qp->qp);
      }
    }
  }
  cq_yield("has reset the LIF");
}

CQ_DEFINE(int, ionic_adminq_post_wait,
          (void* lif, const struct ionic_admin_ctx* context)) {
  const struct ionic_rdma_queue_cmd* command = &context->cmd.rdma_queue;
  might_sleep();
  if (command->opcode == IONIC_CMD_RDMA_RESET_LIF) {
    reset_lif();
  } else if (command->opcode == IONIC_CMD_RDMA_CREATE_EQ) {
    eqs[le32_to_cpu(command->qid_ver)] = (struct event_queue){
        ring_at(command->dma_addr, command->depth_log2, command->stride_log2),
        .vector = le32_to_cpu(command->cid)};
  }
  return 0;
}
