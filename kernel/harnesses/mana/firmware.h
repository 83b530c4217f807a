// mana's firmware, in place of the Ethernet driver's hw_channel.c.

#ifndef CQCHECK_KERNEL_HARNESSES_MANA_FIRMWARE_H_
#define CQCHECK_KERNEL_HARNESSES_MANA_FIRMWARE_H_

#include "kernel/harnesses/mana/queues.h"

// A QP's or a CQ's handle is this much more than its number.
enum { HANDLES = 0x1000, MAX_CQS = 16 };

static bool err_is_silent, reset_keeps_positions;

// ---- DMA regions. A handle is the address of one. ----

struct region {
  u32 bytes;
  bool is_available;  // It is neither destroyed nor a queue's.
  u64 pages[];
};

static u64 create_region(const struct gdma_create_dma_region_req* request) {
  const u32 count = request->page_addr_list_len;
  struct region* region =
      kzalloc(struct_size(region, pages, count), GFP_KERNEL);
  region->bytes = request->length;
  region->is_available = true;
  memcpy(region->pages, request->page_addr_list, count * sizeof(u64));
  return (u64)region;
}

// A region may be given to a queue or destroyed only once. That is not required
// after a failed command, when the driver cannot know who owns the region.
static const struct region* take_region(u64 handle) {
  struct region* region = (struct region*)handle;
  cq_touch(region);
  cq_nic_require(region->is_available || cq_device_has_failed(),
                 "a command names a DMA region that is gone, or is a queue's");
  region->is_available = false;
  return region;
}

static struct cq_ring ring_in(u64 handle, u32 slot_bytes) {
  const struct region* region = take_region(handle);
  return (struct cq_ring){0, region->bytes / slot_bytes, slot_bytes,
                          region->pages, MANA_PAGE_SIZE};
}

// ---- Queues. No id is used twice. ----

static u32 create_eq(const struct gdma_create_queue_req* request) {
  static u32 count;
  if (count == ARRAY_SIZE(eqs)) {
    cq_give_up("the NIC has two EQs");
  }
  eqs[count] =
      (struct event_queue){ring_in(request->gdma_region, GDMA_EQE_SIZE),
                           request->eq_pci_msix_index, .exists = true};
  return count++;
}

static void create_cq(const struct mana_rnic_create_cq_req* request,
                      struct mana_rnic_create_cq_resp* reply) {
  static u32 count;
  struct cq_nic_cq* cq = cq_nic_create_cq(++count);
  cq->ring = ring_in(request->gdma_region, GDMA_CQE_SIZE);
  cq->data[EQ_ID] = request->eq_id;
  cq->data[LAP_OF_DOORBELL] = lap_of(&cq->ring, 0);
  reply->cq_id = cq->number;
  reply->cq_handle = cq->number + HANDLES;
}

// The low two bits of an id tell the queues of one QP apart.
static void create_qp(const struct mana_rnic_create_udqp_req* request,
                      struct mana_rnic_create_udqp_resp* reply) {
  static u32 count;
  struct cq_nic_qp* qp = cq_nic_create_qp(
      MANA_GSI_QPN + (request->qp_type == IB_QPT_GSI ? 0 : 4 * ++count));
  qp->queues[CQ_SEND] = (struct cq_nic_queue){
      ring_in(request->dma_region[MANA_UD_SEND_QUEUE], GDMA_WQE_BU_SIZE),
      cq_nic_find_cq(request->send_cq_handle - HANDLES)};
  qp->queues[CQ_RECV] = (struct cq_nic_queue){
      ring_in(request->dma_region[MANA_UD_RECV_QUEUE], GDMA_WQE_BU_SIZE),
      cq_nic_find_cq(request->recv_cq_handle - HANDLES)};
  reply->queue_ids[MANA_UD_SEND_QUEUE] = qp->number + SEND_IDS;
  reply->queue_ids[MANA_UD_RECV_QUEUE] = qp->number;
  reply->qp_handle = qp->number + HANDLES;
}

static struct cq_nic_qp* qp_of(u64 handle) {
  struct cq_nic_qp* qp = cq_nic_find_qp(handle - HANDLES);
  cq_nic_require(qp != NULL, "a command names no QP");
  return qp;
}

static void modify_qp(const struct mana_rnic_set_qp_state_req* request) {
  struct cq_nic_qp* qp = qp_of(request->qp_handle);
  if (qp == NULL || !(request->attr_mask & IB_QP_STATE)) {
    return;
  }
  if (request->qp_state == IB_QPS_ERR && cq_nic_state(qp) != IB_QPS_ERR &&
      !err_is_silent && cq_maybe("reports_receive")) {
    cq_nic_flush_one(qp, CQ_RECV);
  }
  cq_nic_modify(qp, request->qp_state);
  if (request->qp_state == IB_QPS_RESET && !reset_keeps_positions &&
      cq_maybe("rewinds")) {
    qp->queues[CQ_SEND].progress = qp->queues[CQ_RECV].progress =
        (struct cq_progress){};
  }
}

// ---- Commands. ----

static void describe_adapter(struct mana_ib_query_adapter_caps_resp* reply) {
  enum { MAX_WRS = 8192 };
  reply->max_qp_count = reply->max_cq_count = MAX_CQS;
  reply->max_mr_count = reply->max_pd_count = 16;
  reply->max_requester_sq_size = MAX_WRS * GDMA_MAX_SQE_SIZE;
  reply->max_requester_rq_size = MAX_WRS * GDMA_MAX_RQE_SIZE;
  reply->max_send_sge_count = MAX_TX_WQE_SGL_ENTRIES;
  reply->max_recv_sge_count = MAX_RX_WQE_SGL_ENTRIES;
  reply->feature_flags = MANA_IB_FEATURE_CLIENT_ERROR_CQE_SUPPORT;
}

static void create_adapter(const struct mana_rnic_create_adapter_req* request) {
  fatal_eq_id = request->notify_eq_id;
  gives_error_cqes =
      request->feature_flags & MANA_IB_FEATURE_CLIENT_ERROR_CQE_REQUEST;
}

struct command {
  const struct gdma_req_hdr* request;
  void* reply;
};

#define REQUEST(type) ((const struct type*)request)
#define REPLY(type) ((struct type*)reply)

static int run_command(void* argument) {
  const void* request = ((struct command*)argument)->request;
  void* reply = ((struct command*)argument)->reply;
  struct event_queue* eq = NULL;
  switch (REQUEST(gdma_req_hdr)->req.msg_type) {
    case MANA_IB_GET_ADAPTER_CAP:
      describe_adapter(reply);
      break;
    case MANA_IB_CREATE_ADAPTER:
      create_adapter(request);
      break;
    case GDMA_CREATE_DMA_REGION:
      REPLY(gdma_create_dma_region_resp)->dma_region_handle =
          create_region(request);
      break;
    case GDMA_DESTROY_DMA_REGION:
      take_region(REQUEST(gdma_destroy_dma_region_req)->dma_region_handle);
      break;
    case GDMA_CREATE_QUEUE:
      REPLY(gdma_create_queue_resp)->queue_index = create_eq(request);
      break;
    case GDMA_GENERATE_TEST_EQE:
      write_eqe(REQUEST(gdma_generate_test_event_req)->queue_index,
                GDMA_EQE_TEST_EVENT, 0);
      break;
    case GDMA_DISABLE_QUEUE:
      eq = find_eq(REQUEST(gdma_disable_queue_req)->queue_index);
      if (eq != NULL) {
        eq->exists = false;
      }
      break;
    case MANA_IB_CREATE_CQ:
      create_cq(request, reply);
      break;
    case MANA_IB_DESTROY_CQ:
      cq_nic_destroy_cq(cq_nic_find_cq(
          REQUEST(mana_rnic_destroy_cq_req)->cq_handle - HANDLES));
      break;
    case MANA_IB_CREATE_UD_QP:
      create_qp(request, reply);
      break;
    case MANA_IB_SET_QP_STATE:
      modify_qp(request);
      break;
    case MANA_IB_DESTROY_UD_QP:
      cq_nic_destroy_qp(qp_of(REQUEST(mana_rnic_destroy_udqp_req)->qp_handle));
  }
  return 0;
}

static bool destroys(u32 type) {
  return type == GDMA_DESTROY_DMA_REGION || type == GDMA_DISABLE_QUEUE ||
         type == GDMA_DESTROY_PD || type == GDMA_DESTROY_MR ||
         type == MANA_IB_DESTROY_CQ || type == MANA_IB_DESTROY_UD_QP ||
         type == MANA_IB_DESTROY_ADAPTER;
}

CQ_DEFINE(int, mana_hwc_send_request,
          (void* channel, u32 bytes, const struct gdma_req_hdr* request,
           u32 reply_bytes, void* reply)) {
  struct command command = {request, reply};
  might_sleep();
  return (destroys(request->req.msg_type) ? cq_run_teardown : cq_run_command)(
      run_command, &command);
}

#endif  // CQCHECK_KERNEL_HARNESSES_MANA_FIRMWARE_H_
