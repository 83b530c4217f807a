// The symbols of libibverbs that the preloaded library stands in for. They
// record what becomes of each object, and hook its tables of functions.

#include <array>
#include <cerrno>
#include <cstring>

#include "recordings/recorder/channel.h"
#include "recordings/recorder/objects.h"
#include "recordings/recorder/originals.h"
#include "recordings/recorder/shadows.h"

namespace cq::recorder {
namespace {

// Another host's QP may well have the same number as one of ours.
bool IsOwnAddress(ibv_context* context, const ibv_ah_attr& address) {
  if (address.is_global != 0) {
    const auto query = CQ_ORIGINAL(ibv_query_gid);
    ibv_gid own;
    return query != nullptr &&
           query(context, address.port_num, address.grh.sgid_index, &own) ==
               0 &&
           std::memcmp(own.raw, address.grh.dgid.raw, sizeof(own.raw)) == 0;
  }
  const auto query = CQ_ORIGINAL(ibv_query_port);
  ibv_port_attr port = {};
  return query != nullptr &&
         query(context, address.port_num,
               reinterpret_cast<_compat_ibv_port_attr*>(&port)) == 0 &&
         port.lid == address.dlid;
}

void SendModify(ibv_qp* qp, const ibv_qp_attr& attributes, int mask, int ret) {
  const auto given = [&](int flag, int value) {
    return (mask & flag) != 0 ? value : kAbsent;
  };
  const bool has_peer = ret == 0 && (mask & IBV_QP_DEST_QPN) != 0 &&
                        (mask & IBV_QP_AV) != 0 &&
                        IsOwnAddress(qp->context, attributes.ah_attr);
  Send({.kind = MessageKind::kModifyQp,
        .device = ShadowOf<ContextShadow>(qp->context).device,
        .qp = IdOf<QpShadow>(qp),
        .qp_num =
            has_peer ? static_cast<int32_t>(attributes.dest_qp_num) : kAbsent,
        .code = static_cast<int32_t>(attributes.qp_state),
        .ret = ret,
        .timeout =
            static_cast<int8_t>(given(IBV_QP_TIMEOUT, attributes.timeout)),
        .retries =
            static_cast<int8_t>(given(IBV_QP_RETRY_CNT, attributes.retry_cnt)),
        .rnr_retries = static_cast<int8_t>(
            given(IBV_QP_RNR_RETRY, attributes.rnr_retry))});
}

// The id is cleared first, since another thread may be given the same address
// as soon as the object has gone.
template <typename Object>
int Destroy(int (*destroy)(Object*), Object* object,
            std::atomic<uint32_t>& id) {
  const uint32_t kept = id.exchange(0);
  const int ret = destroy(object);
  if (ret != 0) {
    id = kept;
  }
  return ret;
}

}  // namespace

extern "C" {

ibv_context* ibv_open_device(ibv_device* device) {
  ibv_context* context = CQ_ORIGINAL(ibv_open_device)(device);
  Watch(context);
  return context;
}

ibv_context* ibv_import_device(int cmd_fd) {
  ibv_context* context = CQ_ORIGINAL(ibv_import_device)(cmd_fd);
  Watch(context);
  return context;
}

// Every QP needs a PD, so no context can make a QP without being watched.
ibv_pd* ibv_alloc_pd(ibv_context* context) {
  Watch(context);
  return CQ_ORIGINAL(ibv_alloc_pd)(context);
}

ibv_cq* ibv_create_cq(ibv_context* context, int cqe, void* cq_context,
                      ibv_comp_channel* channel, int comp_vector) {
  ibv_cq* cq = CQ_ORIGINAL(ibv_create_cq)(context, cqe, cq_context, channel,
                                          comp_vector);
  if (cq != nullptr && Watch(context)) {
    AddCq(cq, /*extended=*/false);
  }
  return cq;
}

ibv_srq* ibv_create_srq(ibv_pd* pd, ibv_srq_init_attr* srq_init_attr) {
  ibv_srq* srq = CQ_ORIGINAL(ibv_create_srq)(pd, srq_init_attr);
  if (srq != nullptr && Watch(srq->context)) {
    AddSrq(srq, srq_init_attr->attr.max_wr);
  }
  return srq;
}

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
  return RecordQp(qp_init_attr,
                  [&] { return CQ_ORIGINAL(ibv_create_qp)(pd, qp_init_attr); });
}

ibv_qp_ex* ibv_qp_to_qp_ex(ibv_qp* qp) {
  ibv_qp_ex* extended = CQ_ORIGINAL(ibv_qp_to_qp_ex)(qp);
  auto& shadow = ShadowOf<QpShadow>(qp);
  if (extended != nullptr && shadow.id != 0) {
    const QueueGuard guard(shadow.sends);
    HookPosts(*extended, shadow);
    shadow.extended = true;
  } else if (extended != nullptr) {
    SendBlindSpot(BlindSpot::kUnknownQp);
  }
  return extended;
}

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
  auto& shadow = ShadowOf<QpShadow>(qp);
  if (shadow.id == 0) {
    SendBlindSpot(BlindSpot::kUnknownQp, qp);
  }
  const bool recorded = shadow.id != 0 && (attr_mask & IBV_QP_STATE) != 0;
  if (recorded &&
      (attr->qp_state == IBV_QPS_ERR || attr->qp_state == IBV_QPS_RESET)) {
    Send({.kind = MessageKind::kStopping, .qp = shadow.id});
  }
  const int ret = CQ_ORIGINAL(ibv_modify_qp)(qp, attr, attr_mask);
  if (recorded) {
    const int saved = errno;
    SendModify(qp, *attr, attr_mask, ret);
    errno = saved;
  }
  // A provider may change these functions with the state.
  if (recorded && shadow.extended) {
    const QueueGuard guard(shadow.sends);
    HookPosts(*reinterpret_cast<ibv_qp_ex*>(qp), shadow);
  }
  return ret;
}

int ibv_query_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask,
                 ibv_qp_init_attr* init_attr) {
  const int ret = CQ_ORIGINAL(ibv_query_qp)(qp, attr, attr_mask, init_attr);
  const uint32_t id = IdOf<QpShadow>(qp);
  if (id != 0 && ret == 0 && (attr_mask & IBV_QP_STATE) != 0) {
    Send({.kind = MessageKind::kQueryQp,
          .qp = id,
          .code = static_cast<int32_t>(attr->qp_state)});
  }
  return ret;
}

int ibv_destroy_qp(ibv_qp* qp) {
  auto& shadow = ShadowOf<QpShadow>(qp);
  const uint32_t id = shadow.id;
  if (id == 0) {
    return CQ_ORIGINAL(ibv_destroy_qp)(qp);
  }
  // The shadow may be another QP's by the time that the call returns.
  const std::array<CqShadow*, 2> cqs = shadow.cqs;
  Send({.kind = MessageKind::kDestroying, .qp = id});
  const int ret = Destroy(CQ_ORIGINAL(ibv_destroy_qp), qp, shadow.id);
  Send({.kind = MessageKind::kDestroyQp, .qp = id, .ret = ret});
  for (CqShadow* cq : cqs) {
    if (cq != nullptr) {
      ++cq->destroys;
    }
  }
  return ret;
}

int ibv_destroy_cq(ibv_cq* cq) {
  auto& shadow = ShadowOf<CqShadow>(cq);
  const uint32_t id = shadow.id;
  const int ret = Destroy(CQ_ORIGINAL(ibv_destroy_cq), cq, shadow.id);
  if (id != 0 && ret == 0) {
    Send({.kind = MessageKind::kDestroyCq, .cq = id});
  }
  return ret;
}

int ibv_destroy_srq(ibv_srq* srq) {
  return Destroy(CQ_ORIGINAL(ibv_destroy_srq), srq,
                 ShadowOf<SrqShadow>(srq).id);
}

int ibv_get_async_event(ibv_context* context, ibv_async_event* event) {
  const int ret = CQ_ORIGINAL(ibv_get_async_event)(context, event);
  if (ret != 0 || Attach() == nullptr) {
    return ret;
  }
  Message message = {.kind = MessageKind::kAsync,
                     .code = static_cast<int32_t>(event->event_type)};
  switch (event->event_type) {
    case IBV_EVENT_CQ_ERR:
      message.cq = IdOf<CqShadow>(event->element.cq);
      break;
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR:
    case IBV_EVENT_COMM_EST:
    case IBV_EVENT_SQ_DRAINED:
    case IBV_EVENT_PATH_MIG:
    case IBV_EVENT_PATH_MIG_ERR:
    case IBV_EVENT_QP_LAST_WQE_REACHED:
      message.qp = IdOf<QpShadow>(event->element.qp);
      break;
    default:
      break;
  }
  Send(message);
  return ret;
}

// Every provider makes its QPs by one of these, which are private to
// libibverbs. So they show a QP that is made by a function which we do not
// know, or which the program found with dlsym(). Their arguments differ between
// releases, but are at most ten words, and passing on too many does no harm.
#define CQ_WATCH_COMMAND(name)                                            \
  int name(void* a, void* b, void* c, void* d, void* e, void* f, void* g, \
           void* h, void* i, void* j) {                                   \
    const int ret = CQ_ORIGINAL(name)(a, b, c, d, e, f, g, h, i, j);      \
    if (ret == 0 && qps_being_made == 0) {                                \
      SendBlindSpot(BlindSpot::kUnknownQp);                               \
    }                                                                     \
    return ret;                                                           \
  }

CQ_WATCH_COMMAND(ibv_cmd_create_qp)
CQ_WATCH_COMMAND(ibv_cmd_create_qp_ex)
CQ_WATCH_COMMAND(ibv_cmd_create_qp_ex2)

}  // extern "C"

}  // namespace cq::recorder
