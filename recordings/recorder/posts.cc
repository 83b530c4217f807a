// Records posts, which programs make through tables of functions and not by any
// symbol: the context's for lists, and the QP's for ibv_wr_*.

#include <type_traits>
#include <utility>

#include "recordings/recorder/channel.h"
#include "recordings/recorder/objects.h"
#include "recordings/recorder/shadows.h"

namespace cq::recorder {
namespace {

const ibv_context_ops& OpsOf(const ibv_context* context) {
  return ShadowOf<ContextShadow>(context).ops;
}

Message SendOf(uint32_t qp, uint64_t wr_id, int opcode, unsigned flags) {
  return {.kind = MessageKind::kPostSend,
          .signaled = (flags & IBV_SEND_SIGNALED) != 0,
          .fenced = (flags & IBV_SEND_FENCE) != 0,
          .qp = qp,
          .opcode = opcode,
          .wr_id = wr_id};
}

void Announce(const Message& queue, const ibv_send_wr& wr) {
  Send(SendOf(queue.qp, wr.wr_id, wr.opcode, wr.send_flags));
}

void Announce(Message queue, const ibv_recv_wr& wr) {
  queue.wr_id = wr.wr_id;
  Send(queue);
}

// `accepted` counts only if `ret` is not 0.
void Conclude(Message queue, int ret, uint32_t accepted = 0) {
  queue.post = queue.kind;
  queue.kind = MessageKind::kOutcome;
  queue.ret = ret;
  queue.count = accepted;
  Send(queue);
}

template <typename Object, typename Wr>
int PostList(int (*post)(Object*, Wr*, Wr**), Object* object, Wr* list,
             Wr** bad, QueueLock& lock, const Message& queue) {
  const QueueGuard guard(lock);
  if (lock.nested()) {
    return post(object, list, bad);
  }
  if (queue.qp == 0 && queue.srq == 0) {
    SendBlindSpot(queue.kind == MessageKind::kPostSrqRecv
                      ? BlindSpot::kOtherReceives
                      : BlindSpot::kUnknownQp);
    return post(object, list, bad);
  }
  for (const Wr* wr = list; wr != nullptr; wr = wr->next) {
    Announce(queue, *wr);
  }
  // A provider may refuse a list without naming a request, and what the caller
  // left in `bad` must not be taken for one.
  Wr unnamed;
  Wr* refused = &unnamed;
  const int ret = post(object, list, bad == nullptr ? nullptr : &refused);
  if (bad != nullptr && refused != &unnamed) {
    *bad = refused;
  }
  uint32_t accepted = 0;
  const Wr* wr = list;
  for (; ret != 0 && wr != nullptr && wr != refused; wr = wr->next) {
    ++accepted;
  }
  Conclude(queue, ret, wr == nullptr ? 0 : accepted);
  return ret;
}

int PostSend(ibv_qp* qp, ibv_send_wr* list, ibv_send_wr** bad) {
  auto& shadow = ShadowOf<QpShadow>(qp);
  return PostList(OpsOf(qp->context).post_send, qp, list, bad, shadow.sends,
                  {.kind = MessageKind::kPostSend, .qp = shadow.id});
}

int PostRecv(ibv_qp* qp, ibv_recv_wr* list, ibv_recv_wr** bad) {
  auto& shadow = ShadowOf<QpShadow>(qp);
  return PostList(OpsOf(qp->context).post_recv, qp, list, bad, shadow.receives,
                  {.kind = MessageKind::kPostRecv, .qp = shadow.id});
}

int PostSrqRecv(ibv_srq* srq, ibv_recv_wr* list, ibv_recv_wr** bad) {
  auto& shadow = ShadowOf<SrqShadow>(srq);
  return PostList(OpsOf(srq->context).post_srq_recv, srq, list, bad,
                  shadow.receives,
                  {.kind = MessageKind::kPostSrqRecv, .srq = shadow.id});
}

// Binding a window of type 1 posts a send.
int BindWindow(ibv_qp* qp, ibv_mw* window, ibv_mw_bind* bind) {
  auto& shadow = ShadowOf<QpShadow>(qp);
  const QueueGuard guard(shadow.sends);
  const Message post =
      SendOf(shadow.id, bind->wr_id, IBV_WR_BIND_MW, bind->send_flags);
  if (post.qp != 0) {
    Send(post);
  } else {
    SendBlindSpot(BlindSpot::kUnknownQp);
  }
  const int ret = OpsOf(qp->context).bind_mw(qp, window, bind);
  Conclude(post, ret);
  return ret;
}

void StartBatch(ibv_qp_ex* qp) {
  auto& shadow = ShadowOf<QpShadow>(qp);
  shadow.sends.Lock();
  shadow.batch_is_empty = true;
  shadow.original.wr_start(qp);
}

// The provider posts all of the batch, or none.
int CompleteBatch(ibv_qp_ex* qp) {
  auto& shadow = ShadowOf<QpShadow>(qp);
  // A program sets a new wr_id only to build a request.
  if (std::exchange(shadow.last_wr_id, qp->wr_id) != qp->wr_id &&
      shadow.batch_is_empty) {
    SendBlindSpot(BlindSpot::kUnknownBuilder, &qp->qp_base);
  }
  const int ret = shadow.original.wr_complete(qp);
  Conclude({.kind = MessageKind::kPostSend, .qp = shadow.id}, ret);
  shadow.sends.Unlock();
  return ret;
}

void AbortBatch(ibv_qp_ex* qp) {
  auto& shadow = ShadowOf<QpShadow>(qp);
  shadow.last_wr_id = qp->wr_id;
  shadow.original.wr_abort(qp);
  Conclude({.kind = MessageKind::kPostSend, .withdrawn = true, .qp = shadow.id},
           0);
  shadow.sends.Unlock();
}

template <auto kBuilder, int kOpcode, typename... Arguments>
void Build(ibv_qp_ex* qp, Arguments... arguments) {
  AnnounceBuilt(qp, kOpcode);
  (ShadowOf<QpShadow>(qp).original.*kBuilder)(qp, arguments...);
}

template <auto kBuilder, int kOpcode>
void HookBuilder(ibv_qp_ex& qp, QpShadow& shadow) {
  // The pointer's type gives Build its arguments.
  const std::remove_reference_t<decltype(qp.*kBuilder)> ours =
      Build<kBuilder, kOpcode>;
  Hook(qp.*kBuilder, shadow.original.*kBuilder, ours);
}

}  // namespace

void AnnounceBuilt(ibv_qp_ex* qp, int opcode) {
  auto& shadow = ShadowOf<QpShadow>(qp);
  shadow.batch_is_empty = false;
  Send(SendOf(shadow.id, qp->wr_id, opcode, qp->wr_flags));
}

void HookPosts(ibv_context& context, ContextShadow& shadow) {
  Hook(context.ops.post_send, shadow.ops.post_send, &PostSend);
  Hook(context.ops.post_recv, shadow.ops.post_recv, &PostRecv);
  Hook(context.ops.post_srq_recv, shadow.ops.post_srq_recv, &PostSrqRecv);
  Hook(context.ops.bind_mw, shadow.ops.bind_mw, &BindWindow);
}

void HookPosts(ibv_qp_ex& qp, QpShadow& shadow) {
  using Qp = ibv_qp_ex;
  Hook(qp.wr_start, shadow.original.wr_start, &StartBatch);
  Hook(qp.wr_complete, shadow.original.wr_complete, &CompleteBatch);
  Hook(qp.wr_abort, shadow.original.wr_abort, &AbortBatch);
  HookBuilder<&Qp::wr_atomic_cmp_swp, IBV_WR_ATOMIC_CMP_AND_SWP>(qp, shadow);
  HookBuilder<&Qp::wr_atomic_fetch_add, IBV_WR_ATOMIC_FETCH_AND_ADD>(qp,
                                                                     shadow);
  HookBuilder<&Qp::wr_atomic_write, IBV_WR_ATOMIC_WRITE>(qp, shadow);
  HookBuilder<&Qp::wr_bind_mw, IBV_WR_BIND_MW>(qp, shadow);
  HookBuilder<&Qp::wr_local_inv, IBV_WR_LOCAL_INV>(qp, shadow);
  HookBuilder<&Qp::wr_rdma_read, IBV_WR_RDMA_READ>(qp, shadow);
  HookBuilder<&Qp::wr_rdma_write, IBV_WR_RDMA_WRITE>(qp, shadow);
  HookBuilder<&Qp::wr_rdma_write_imm, IBV_WR_RDMA_WRITE_WITH_IMM>(qp, shadow);
  HookBuilder<&Qp::wr_send, IBV_WR_SEND>(qp, shadow);
  HookBuilder<&Qp::wr_send_imm, IBV_WR_SEND_WITH_IMM>(qp, shadow);
  HookBuilder<&Qp::wr_send_inv, IBV_WR_SEND_WITH_INV>(qp, shadow);
  HookBuilder<&Qp::wr_send_tso, IBV_WR_TSO>(qp, shadow);
}

}  // namespace cq::recorder
