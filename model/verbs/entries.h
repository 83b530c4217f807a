// What a driver and the supplied device exchange: WQEs and CQEs.

#ifndef CQCHECK_MODEL_VERBS_ENTRIES_H_
#define CQCHECK_MODEL_VERBS_ENTRIES_H_

#include <cstdint>

#include "core/kit.h"
#include "model/verbs/options.h"
#include "properties/contract.h"

namespace verbs {

// The wr_id of an entry that nobody has filled in. No request has it.
inline constexpr cq::Count kNoRequest = cq::kMaxWindow + 1;

// A posted request. A receive is always signaled.
struct Wqe {
  cq::Count wr_id = kNoRequest;
  bool signaled = false;
  // The driver's own WQE, such as padding, and not a request. See
  // Setup::own_wqes.
  bool own = false;
  // For the driver's use. The device copies it to the CQE.
  cq::Count cookie = 0;

  void Fields(cq::Fields& fields, const Options& options) const {
    fields.Add("wr_id", wr_id, kNoRequest);
    fields.Add("signaled", signaled);
    fields.Add("own", own);
    fields.Add("cookie", cookie, options.defaults.max_cookie);
  }
};

struct Cqe {
  uint8_t qp = 0;
  cq::Side side = cq::Side::kSend;
  cq::Count wr_id = kNoRequest;
  cq::WcStatus status = cq::WcStatus::kSuccess;
  // For the contract, which tells a stale CQE by it. A driver cannot see it.
  cq::Count life = 0;
  // These two are copied from the WQE.
  bool own = false;
  cq::Count cookie = 0;

  cq::WorkQueue queue() const { return {qp, side}; }

  bool IsFor(const Wqe& wqe) const {
    return own == wqe.own && (own ? wqe.cookie == cookie : wqe.wr_id == wr_id);
  }

  void Fields(cq::Fields& fields, const Options& options) const {
    fields.Add("qp", qp, options.qps - 1);
    fields.Add("side", side, cq::kSideNames);
    fields.Add("wr_id", wr_id, kNoRequest);
    fields.Add("status", status, cq::kWcStatusNames);
    fields.Add("life", life, options.last_life());
    fields.Add("own", own);
    fields.Add("cookie", cookie, options.defaults.max_cookie);
  }
};

// A CQ has room for two CQEs for every request of a run, so that a driver which
// flushes what the device also reports gets a verdict.
using CqRing = cq::Ring<Cqe, 2 * cq::kMaxWindow>;

}  // namespace verbs

#endif  // CQCHECK_MODEL_VERBS_ENTRIES_H_
