// Takes note of new verbs objects, whichever function has made them.

#ifndef CQCHECK_RECORDINGS_RECORDER_OBJECTS_H_
#define CQCHECK_RECORDINGS_RECORDER_OBJECTS_H_

#include <infiniband/verbs.h>

#include <cstdint>

#include "recordings/recorder/channel.h"
#include "recordings/recorder/shadows.h"

namespace cq::recorder {

// Returns whether the context's calls are recorded. A vendor's library can open
// one without us, so each verb that makes an object asks again.
bool Watch(ibv_context* context);

// The functions below need the context to be watched.

void AddCq(ibv_cq* cq, bool extended);
// The shadow of a CQ. One that an unknown function has made is added now.
CqShadow& AdoptCq(ibv_cq* cq);
void AddSrq(ibv_srq* srq, uint32_t depth);
void AddQp(ibv_qp* qp, const ibv_qp_init_attr& attributes);
void AddQp(ibv_qp* qp, const ibv_qp_init_attr_ex& attributes);

// Says what the log will lack, and for which QP or CQ, if either is known.
void SendBlindSpot(BlindSpot spot, ibv_qp* qp = nullptr, ibv_cq* cq = nullptr);

// How many calls of RecordQp() this thread is in.
inline constinit thread_local int qps_being_made = 0;

// `create` makes a QP with these attributes.
template <typename Attributes, typename Create>
ibv_qp* RecordQp(const Attributes* attributes, Create create) {
  ++qps_being_made;
  ibv_qp* qp = create();
  if (--qps_being_made == 0 && qp != nullptr && Watch(qp->context)) {
    AddQp(qp, *attributes);
  }
  return qp;
}

// `create` makes an extended CQ with these attributes.
template <typename Create>
ibv_cq_ex* RecordCq(ibv_context* context, ibv_cq_init_attr_ex* attributes,
                    Create create) {
  if (!Watch(context)) {
    return create();
  }
  // Without this flag, a completion need not say which QP it is for.
  const uint64_t flags = attributes->wc_flags;
  attributes->wc_flags |= IBV_WC_EX_WITH_QP_NUM;
  ibv_cq_ex* cq = create();
  attributes->wc_flags = flags;
  if (cq == nullptr && (flags & IBV_WC_EX_WITH_QP_NUM) == 0) {
    cq = create();
  }
  if (cq != nullptr) {
    AddCq(ibv_cq_ex_to_cq(cq), /*extended=*/true);
  }
  return cq;
}

}  // namespace cq::recorder

#endif  // CQCHECK_RECORDINGS_RECORDER_OBJECTS_H_
