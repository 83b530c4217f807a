// The whole state of the mana model, and what the reductions ask of it.

#ifndef CQCHECK_MODEL_MANA_STATE_H_
#define CQCHECK_MODEL_MANA_STATE_H_

#include "core/kit.h"
#include "model/mana/config.h"
#include "model/mana/device.h"
#include "model/mana/driver.h"
#include "model/mana/hardware.h"
#include "model/verbs/consumer.h"
#include "properties/contract.h"

namespace mana {

struct State {
  verbs::ConsumerState consumer;
  DriverState driver;
  DeviceState device;
  cq::Ledger contract;
};

// Calls `visit(Cqe&)` for each CQE that names a QP and that the driver has yet
// to finish with, in the order in which it reads each CQ.
template <typename Visit>
void ForEachCqe(State& state, const Config& config, Visit visit) {
  for (int cq = 0; cq < config.verbs.cqs(); ++cq) {
    auto& ring = state.device.cqs[cq].ring;
    for (int place = -1; place < ring.size(); ++place) {
      Cqe& cqe = place < 0 ? state.driver.cqs[cq].pending_cqe : ring[place];
      if (cqe.type != CqeType::kNoQp) {
        visit(cqe);
      }
    }
  }
}

template <typename Visit>
void ForEachCqe(State& state, const Config& config, int qp, Visit visit) {
  ForEachCqe(state, config, [&](Cqe& cqe) {
    if (cqe.qp == qp) {
      visit(cqe);
    }
  });
}

// How many entries of a shadow lie at or before a PSN, or for the MMQ an FSN.
inline int CountUpTo(const cq::Ring<ShadowWqe>& shadow, bool mmq,
                     cq::Seq sequence, uint32_t mask) {
  int count = 0;
  for (const ShadowWqe& wqe : shadow) {
    if (!cq::SerialLessEqual(wqe.Key(mmq), sequence, mask)) {
      break;
    }
    ++count;
  }
  return count;
}

// How many entries of a ring were posted before `wr_id`; at least `known`.
template <typename Wqe>
int CountBefore(const cq::Ring<Wqe>& ring, cq::Count wr_id, int known = 0) {
  while (known < ring.size() && ring[known].wr_id < wr_id) {
    ++known;
  }
  return known;
}

}  // namespace mana

#endif  // CQCHECK_MODEL_MANA_STATE_H_
