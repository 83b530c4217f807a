// The symbols of libibverbs that the preloaded library stands in for. They
// record what becomes of each object, and hook its tables of functions.

#include <dlfcn.h>

#include <cerrno>
#include <cstddef>
#include <cstring>
#include <utility>

#include "recordings/recorder/channel.h"
#include "recordings/recorder/shadows.h"

namespace cq::recorder {
namespace {

// Null if there is none. A plugin may have loaded libibverbs for itself alone,
// where RTLD_NEXT does not look.
void* FindOriginal(const char* name) {
  const int saved = errno;
  void* found = dlvsym(RTLD_NEXT, name, "IBVERBS_1.1");
  if (found == nullptr) {
    void* library = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
    found = dlsym(library != nullptr ? library : RTLD_NEXT, name);
  }
  errno = saved;
  return found;
}

// `kPlace` gives each caller a cache of its own.
template <int kPlace>
void* CachedOriginal(const char* name) {
  static constinit std::atomic<void*> found = nullptr;
  if (found == nullptr) {
    found = FindOriginal(name);
  }
  return found;
}

#define CQ_ORIGINAL(name) \
  reinterpret_cast<decltype(&(name))>(CachedOriginal<__LINE__>(#name))

template <typename Shadow>
uint32_t IdOf(const void* object) {
  return object == nullptr ? 0 : ShadowOf<Shadow>(object).id;
}

void AddCq(ibv_cq* cq) {
  auto& shadow = ShadowOf<CqShadow>(cq);
  shadow.id = ++Attach()->last_cq;
  Send({.verb = Verb::kCreateCq,
        .device = ShadowOf<ContextShadow>(cq->context).device,
        .cq = shadow.id,
        .count = static_cast<uint32_t>(cq->cqe)});
}

void AddSrq(ibv_srq* srq, uint32_t depth) {
  auto& shadow = ShadowOf<SrqShadow>(srq);
  shadow.id = ++Attach()->last_srq;
  Send({.verb = Verb::kCreateSrq, .srq = shadow.id, .count = depth});
}

template <typename Attributes>
void AddQp(ibv_qp* qp, const Attributes& attributes) {
  auto& shadow = ShadowOf<QpShadow>(qp);
  const auto& context = ShadowOf<ContextShadow>(qp->context);
  shadow.id = ++Attach()->last_qp;
  shadow.extended = false;
  Send({.verb = Verb::kCreateQp,
        .signaled = attributes.sq_sig_all != 0,
        .iwarp = context.iwarp,
        .device = context.device,
        .qp = shadow.id,
        .cq = IdOf<CqShadow>(attributes.send_cq),
        .recv_cq = IdOf<CqShadow>(attributes.recv_cq),
        .srq = IdOf<SrqShadow>(attributes.srq),
        .qp_num = static_cast<int32_t>(qp->qp_num),
        .code = static_cast<int32_t>(attributes.qp_type),
        .count = attributes.cap.max_send_wr,
        .recv_depth = attributes.cap.max_recv_wr});
}

ibv_qp* CreateQpEx(ibv_context* context, ibv_qp_init_attr_ex* attributes) {
  ibv_qp* qp =
      ShadowOf<ContextShadow>(context).create_qp_ex(context, attributes);
  if (qp != nullptr) {
    AddQp(qp, *attributes);
  }
  return qp;
}

ibv_cq_ex* CreateCqEx(ibv_context* context, ibv_cq_init_attr_ex* attributes) {
  const auto create = ShadowOf<ContextShadow>(context).create_cq_ex;
  // Without this flag, a completion need not say which QP it is for.
  const uint64_t flags = attributes->wc_flags;
  attributes->wc_flags |= IBV_WC_EX_WITH_QP_NUM;
  ibv_cq_ex* cq = create(context, attributes);
  attributes->wc_flags = flags;
  if (cq == nullptr && (flags & IBV_WC_EX_WITH_QP_NUM) == 0) {
    cq = create(context, attributes);
  }
  if (cq != nullptr) {
    AddCq(ibv_cq_ex_to_cq(cq));
    HookPolls(*cq, ShadowOf<CqShadow>(cq));
  }
  return cq;
}

ibv_srq* CreateSrqEx(ibv_context* context, ibv_srq_init_attr_ex* attributes) {
  ibv_srq* srq =
      ShadowOf<ContextShadow>(context).create_srq_ex(context, attributes);
  if (srq != nullptr) {
    AddSrq(srq, attributes->attr.max_wr);
  }
  return srq;
}

// Returns whether the context's calls are recorded. A vendor's library can open
// one without us, so each verb that makes an object asks again.
bool Watch(ibv_context* context) {
  if (context == nullptr || Attach() == nullptr) {
    return false;
  }
  static constinit QueueLock lock;
  const Holding holding(lock);
  auto& shadow = ShadowOf<ContextShadow>(context);
  if (const ibv_device* device = context->device) {
    shadow.device = DeviceIndex(device->name);
    shadow.iwarp = device->transport_type == IBV_TRANSPORT_IWARP;
  }
  HookPosts(*context, shadow);
  HookPolls(*context, shadow);
  if (verbs_context* extended = verbs_get_ctx(context)) {
    // The table grows towards lower addresses, and `sz` says how far it goes.
    if (extended->sz >=
        sizeof(*extended) - offsetof(verbs_context, create_cq_ex)) {
      Hook(extended->create_cq_ex, shadow.create_cq_ex, &CreateCqEx);
      Hook(extended->create_qp_ex, shadow.create_qp_ex, &CreateQpEx);
      Hook(extended->create_srq_ex, shadow.create_srq_ex, &CreateSrqEx);
    }
  }
  return true;
}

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
  Send({.verb = Verb::kModifyQp,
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
int Destroy(int (*destroy)(Object*), Object* object, uint32_t& id) {
  const uint32_t kept = std::exchange(id, 0);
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

ibv_cq* ibv_create_cq(ibv_context* context, int cqe, void* cq_context,
                      ibv_comp_channel* channel, int comp_vector) {
  ibv_cq* cq = CQ_ORIGINAL(ibv_create_cq)(context, cqe, cq_context, channel,
                                          comp_vector);
  if (cq != nullptr && Watch(context)) {
    AddCq(cq);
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
  ibv_qp* qp = CQ_ORIGINAL(ibv_create_qp)(pd, qp_init_attr);
  if (qp != nullptr && Watch(qp->context)) {
    AddQp(qp, *qp_init_attr);
  }
  return qp;
}

ibv_qp_ex* ibv_qp_to_qp_ex(ibv_qp* qp) {
  ibv_qp_ex* extended = CQ_ORIGINAL(ibv_qp_to_qp_ex)(qp);
  auto& shadow = ShadowOf<QpShadow>(qp);
  if (extended != nullptr && shadow.id != 0) {
    const Holding holding(shadow.sends);
    HookPosts(*extended, shadow);
    shadow.extended = true;
  } else if (extended != nullptr && Attach() != nullptr) {
    Send({.verb = Verb::kUnknownQp});
  }
  return extended;
}

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
  auto& shadow = ShadowOf<QpShadow>(qp);
  const bool recorded = shadow.id != 0 && (attr_mask & IBV_QP_STATE) != 0;
  if (recorded &&
      (attr->qp_state == IBV_QPS_ERR || attr->qp_state == IBV_QPS_RESET)) {
    Send({.verb = Verb::kStopping, .qp = shadow.id});
  }
  const int ret = CQ_ORIGINAL(ibv_modify_qp)(qp, attr, attr_mask);
  if (recorded) {
    const int saved = errno;
    SendModify(qp, *attr, attr_mask, ret);
    errno = saved;
  }
  // A provider may change these functions with the state.
  if (recorded && shadow.extended) {
    const Holding holding(shadow.sends);
    HookPosts(*reinterpret_cast<ibv_qp_ex*>(qp), shadow);
  }
  return ret;
}

int ibv_query_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask,
                 ibv_qp_init_attr* init_attr) {
  const int ret = CQ_ORIGINAL(ibv_query_qp)(qp, attr, attr_mask, init_attr);
  const uint32_t id = IdOf<QpShadow>(qp);
  if (id != 0 && ret == 0 && (attr_mask & IBV_QP_STATE) != 0) {
    Send({.verb = Verb::kQueryQp,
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
  Send({.verb = Verb::kStopping, .qp = id});
  const int ret = Destroy(CQ_ORIGINAL(ibv_destroy_qp), qp, shadow.id);
  Send({.verb = Verb::kDestroyQp, .qp = id, .ret = ret});
  return ret;
}

int ibv_destroy_cq(ibv_cq* cq) {
  auto& shadow = ShadowOf<CqShadow>(cq);
  const uint32_t id = shadow.id;
  const int ret = Destroy(CQ_ORIGINAL(ibv_destroy_cq), cq, shadow.id);
  if (id != 0 && ret == 0) {
    Send({.verb = Verb::kDestroyCq, .cq = id});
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
  Message message = {.verb = Verb::kAsync,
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

}  // extern "C"

}  // namespace cq::recorder
