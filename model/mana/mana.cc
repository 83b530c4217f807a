// mana_ib's kernel completion handling, revision by revision: the generic
// consumer, the driver and the device, joined together. See docs/mana.md.

#include "core/kit.h"
#include "model/mana/config.h"
#include "model/mana/device.h"
#include "model/mana/device_actions.h"
#include "model/mana/driver.h"
#include "model/mana/driver_cq.h"
#include "model/mana/driver_qp.h"
#include "model/mana/driver_wr.h"
#include "model/verbs/consumer.h"
#include "properties/contract.h"

namespace mana {
namespace {

struct State {
  verbs::ConsumerState consumer;
  DriverState driver;
  DeviceState device;
  cq::Ledger contract;
};

cq::ContractTerms Terms(const Config& config) {
  const verbs::Options& options = config.verbs;
  using enum cq::Rule;
  return {.rules = cq::kAllRules & ~cq::SetOf(kTerminalIsFinal),
          .set_aside = cq::SetIf(!options.drain, kDrainIsComplete) |
                       cq::SetIf(!options.may_sleep(), kNoLostWakeup)};
}

class Mana {
 public:
  Mana() {
    cq::Summary("mana_ib: kernel RC, UD and GSI completion and error handling");
    DeclareRevisions();
    cq::LeavesOut(
        "User QPs, UC, posts in INIT and RTR, SGE and length checks, and "
        "chains of WRs");
    cq::LeavesOut("CQ overflow, device removal and servicing");
    cq::LeavesOut("Retransmission: a packet is acknowledged or its WR fails");
    cq::LeavesOut(
        "Weak memory ordering, and posts between a flush's two loads");
  }

  void Fields(cq::Fields& fields) const {
    fields.Add("consumer", state.consumer, config_.verbs);
    fields.Add("driver", state.driver, config_);
    fields.Add("device", state.device, config_);
    fields.Add("contract", state.contract,
               config_.verbs.ledger_bounds(DriverQp::kMostReferences));
  }

  void Actions(cq::Actions& actions) {
    consumer_.Actions(actions);
    driver_.PollActions(actions);
    actions.ForEach("qp", config_.verbs.qps,
                    [&](int qp) { driver_.QpActions(actions, qp); });
    device_.Actions(actions);
  }

  void Observe() {
    consumer_.Observe();
    for (int qp = 0; qp < config_.verbs.qps; ++qp) {
      driver_.ObserveWaits(qp);
    }
  }

  void Reduce() {
    consumer_.Reduce();
    device_.Reduce(consumer_.MayPost());
    for (int qp = 0; qp < config_.verbs.qps; ++qp) {
      ReduceQp(qp);
    }
    for (int cq = 0; cq < config_.verbs.cqs(); ++cq) {
      cq::Count& armed_at = state.driver.cqs[cq].armed_at;
      if (consumer_.pollers().EmptiesBeforeArming(cq) &&
          static_cast<int>(armed_at) <= device_.CqRing(cq).size()) {
        armed_at = 0;
      }
    }
  }

  State state;

 private:
  void ReduceQp(int index) {
    DriverQp& qp = state.driver.qps[index];
    // A fenced mark with nothing left before it pulls nothing along.
    for (const bool mmq : {false, true}) {
      const cq::Ring<ShadowWqe>& other = qp.Shadow(!mmq);
      for (ShadowWqe& wqe : qp.Shadow(mmq)) {
        wqe.fenced =
            wqe.fenced && (!psns_keep_order_ ||
                           (!other.empty() && other.front().wr_id < wqe.wr_id));
      }
    }
    if (device_.IgnoresArms(index) && config_.arm != Arming::kAtPost) {
      qp.arm_cursor = 0;
    }
    if (!consumer_.MayPost()) {
      qp.next_psn = qp.next_fsn = qp.next_recv_offset = 0;
      qp.sq_fence_owed = qp.mmq_fence_owed = false;
    }
  }

  const Config config_;
  const bool psns_keep_order_ = config_.PsnsKeepOrder();
  cq::Contract contract_{state.contract, Terms(config_)};
  RunningDevice device_{state.device, config_, contract_, consumer_};
  Driver driver_{state.driver, config_, contract_, device_, consumer_};
  verbs::Consumer consumer_{state.consumer, config_.verbs, contract_, driver_};
};

}  // namespace
}  // namespace mana

CQCHECK_MODEL(mana::Mana)
