#include "recordings/recorder/objects.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>

namespace cq::recorder {
namespace {

// The builders that posts.cc hooks.
constexpr uint64_t kKnownBuilders =
    IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
    IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM |
    IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
    IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_LOCAL_INV |
    IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_SEND_WITH_INV | IBV_QP_EX_WITH_TSO |
    IBV_QP_EX_WITH_ATOMIC_WRITE;

// Held while a context or a CQ is hooked.
constinit QueueLock hooking;

template <typename Function>
bool IsCode(Function* function) {
  auto address = reinterpret_cast<uintptr_t>(function);
  const auto has_address = [](dl_phdr_info* object, size_t, void* wanted) {
    for (int i = 0; i < object->dlpi_phnum; ++i) {
      const ElfW(Phdr)& segment = object->dlpi_phdr[i];
      const uintptr_t start = object->dlpi_addr + segment.p_vaddr;
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
          *static_cast<uintptr_t*>(wanted) - start < segment.p_memsz) {
        return 1;
      }
    }
    return 0;
  };
  return dl_iterate_phdr(has_address, &address) != 0;
}

// A CQ does not say whether it is an ibv_cq_ex. It is taken for one if there
// are functions in all four places where every ibv_cq_ex has them.
bool IsExtended(ibv_cq* cq) {
  auto* extended = reinterpret_cast<ibv_cq_ex*>(cq);
  char* last = reinterpret_cast<char*>(&extended->read_opcode);
  char* page = last - reinterpret_cast<uintptr_t>(last) % getpagesize();
  const int saved = errno;
  const bool mapped = msync(page, 1, MS_ASYNC) == 0;
  errno = saved;
  return mapped && IsCode(extended->start_poll) &&
         IsCode(extended->next_poll) && IsCode(extended->end_poll) &&
         IsCode(extended->read_opcode);
}

// A vendor's own destroy leaves the shadow to the next CQ at that address.
bool IsKnown(const ibv_cq& cq, const CqShadow& shadow) {
  return shadow.id != 0 && shadow.handle == cq.handle;
}

void Register(ibv_cq* cq, bool extended, bool adopted) {
  auto& shadow = ShadowOf<CqShadow>(cq);
  const uint32_t id = ++Attach()->last_cq;
  Send({.kind = MessageKind::kCreateCq,
        .adopted = adopted,
        .device = ShadowOf<ContextShadow>(cq->context).device,
        .cq = id,
        .count = static_cast<uint32_t>(cq->cqe)});
  shadow.destroys = 0;
  shadow.destroys_when_empty = kAbsent;
  shadow.handle = cq->handle;
  if (extended) {
    HookPolls(*reinterpret_cast<ibv_cq_ex*>(cq), shadow);
  }
  shadow.id = id;
}

template <typename Attributes>
void Register(ibv_qp* qp, const Attributes& attributes) {
  auto& shadow = ShadowOf<QpShadow>(qp);
  const auto& context = ShadowOf<ContextShadow>(qp->context);
  // An XRC QP ignores some of these, so they may be anything.
  const bool receives_xrc = attributes.qp_type == IBV_QPT_XRC_RECV;
  const bool sends_xrc = attributes.qp_type == IBV_QPT_XRC_SEND;
  ibv_cq* send_cq = receives_xrc ? nullptr : attributes.send_cq;
  ibv_cq* recv_cq = receives_xrc || sends_xrc ? send_cq : attributes.recv_cq;
  ibv_srq* srq = receives_xrc || sends_xrc ? nullptr : attributes.srq;
  shadow.cqs[0] = send_cq != nullptr ? &AdoptCq(send_cq) : nullptr;
  shadow.cqs[1] =
      recv_cq != nullptr && recv_cq != send_cq ? &AdoptCq(recv_cq) : nullptr;
  shadow.id = ++Attach()->last_qp;
  shadow.extended = false;
  shadow.last_wr_id = 0;
  Send({.kind = MessageKind::kCreateQp,
        .signaled = attributes.sq_sig_all != 0,
        .iwarp = context.iwarp,
        .device = context.device,
        .qp = shadow.id,
        .cq = IdOf<CqShadow>(send_cq),
        .recv_cq = IdOf<CqShadow>(recv_cq),
        .srq = IdOf<SrqShadow>(srq),
        .qp_num = static_cast<int32_t>(qp->qp_num),
        .code = static_cast<int32_t>(attributes.qp_type),
        .count = attributes.cap.max_send_wr,
        .recv_depth = attributes.cap.max_recv_wr});
  if (receives_xrc || (srq != nullptr && IdOf<SrqShadow>(srq) == 0)) {
    SendBlindSpot(BlindSpot::kOtherReceives, qp);
  }
}

ibv_qp* CreateQpEx(ibv_context* context, ibv_qp_init_attr_ex* attributes) {
  return RecordQp(attributes, [&] {
    return ShadowOf<ContextShadow>(context).create_qp_ex(context, attributes);
  });
}

ibv_cq_ex* CreateCqEx(ibv_context* context, ibv_cq_init_attr_ex* attributes) {
  return RecordCq(context, attributes, [&] {
    return ShadowOf<ContextShadow>(context).create_cq_ex(context, attributes);
  });
}

ibv_srq* CreateSrqEx(ibv_context* context, ibv_srq_init_attr_ex* attributes) {
  ibv_srq* srq =
      ShadowOf<ContextShadow>(context).create_srq_ex(context, attributes);
  if (srq == nullptr) {
    return srq;
  }
  if ((attributes->comp_mask & IBV_SRQ_INIT_ATTR_TYPE) == 0 ||
      attributes->srq_type == IBV_SRQT_BASIC) {
    AddSrq(srq, attributes->attr.max_wr);
  } else {
    SendBlindSpot(BlindSpot::kOtherReceives);
  }
  return srq;
}

ibv_wq* CreateWq(ibv_context* context, ibv_wq_init_attr* attributes) {
  ibv_wq* wq = ShadowOf<ContextShadow>(context).create_wq(context, attributes);
  if (wq != nullptr) {
    SendBlindSpot(BlindSpot::kOtherReceives);
  }
  return wq;
}

}  // namespace

bool Watch(ibv_context* context) {
  if (context == nullptr || Attach() == nullptr) {
    return false;
  }
  const QueueGuard guard(hooking);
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
    if (extended->sz >=
        sizeof(*extended) - offsetof(verbs_context, create_wq)) {
      Hook(extended->create_wq, shadow.create_wq, &CreateWq);
    }
  }
  return true;
}

void AddCq(ibv_cq* cq, bool extended) {
  Register(cq, extended, /*adopted=*/false);
}

CqShadow& AdoptCq(ibv_cq* cq) {
  auto& shadow = ShadowOf<CqShadow>(cq);
  if (!IsKnown(*cq, shadow)) {
    // This takes the loader's lock, so ours must not be held yet.
    const bool extended = IsExtended(cq);
    const QueueGuard guard(hooking);
    if (!IsKnown(*cq, shadow)) {
      Register(cq, extended, /*adopted=*/true);
    }
  }
  return shadow;
}

void AddSrq(ibv_srq* srq, uint32_t depth) {
  auto& shadow = ShadowOf<SrqShadow>(srq);
  shadow.id = ++Attach()->last_srq;
  Send({.kind = MessageKind::kCreateSrq, .srq = shadow.id, .count = depth});
}

void AddQp(ibv_qp* qp, const ibv_qp_init_attr& attributes) {
  Register(qp, attributes);
}

void AddQp(ibv_qp* qp, const ibv_qp_init_attr_ex& attributes) {
  // A QP that spreads packets over WQs has no queues of its own.
  if ((attributes.comp_mask & IBV_QP_INIT_ATTR_IND_TABLE) != 0) {
    Register(qp, ibv_qp_init_attr{.qp_type = attributes.qp_type});
    SendBlindSpot(BlindSpot::kOtherReceives, qp);
    return;
  }
  Register(qp, attributes);
  if ((attributes.comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) != 0 &&
      (attributes.send_ops_flags & ~kKnownBuilders) != 0) {
    SendBlindSpot(BlindSpot::kUnknownBuilder, qp);
  }
}

void SendBlindSpot(BlindSpot spot, ibv_qp* qp, ibv_cq* cq) {
  if (Attach() == nullptr) {
    return;
  }
  Message message = {.kind = MessageKind::kBlindSpot,
                     .qp = IdOf<QpShadow>(qp),
                     .code = static_cast<int32_t>(spot)};
  if (cq != nullptr && Watch(cq->context)) {
    message.cq = AdoptCq(cq).id;
  }
  if (qp != nullptr && message.qp == 0 && Watch(qp->context)) {
    message.device = ShadowOf<ContextShadow>(qp->context).device;
    message.qp_num = static_cast<int32_t>(qp->qp_num);
  }
  Send(message);
}

}  // namespace cq::recorder
