// mana_ib's kernel completion handling, revision by revision: the generic
// consumer, the driver and the device, joined together. See README.md.

#include <array>
#include <cstdint>

#include "core/kit.h"
#include "model/mana/config.h"
#include "model/mana/dead_fields.h"
#include "model/mana/device.h"
#include "model/mana/device_actions.h"
#include "model/mana/driver.h"
#include "model/mana/driver_cq.h"
#include "model/mana/driver_qp.h"
#include "model/mana/driver_wr.h"
#include "model/mana/numbering.h"
#include "model/mana/state.h"
#include "model/verbs/consumer.h"
#include "properties/contract.h"

namespace mana {
namespace {

cq::ContractTerms Terms(const Config& config) {
  const verbs::Options& options = config.verbs;
  using enum cq::Rule;
  return {.rules = cq::kAllRules & ~cq::SetOf(kTerminalIsFinal),
          .set_aside = cq::SetIf(!options.drain, kDrainIsComplete) |
                       cq::SetIf(!options.may_sleep(), kNoLostWakeup),
          .ruled_out = options.RuledOut() |
                       cq::SetIf(config.faults == 0, kFailureIsReported)};
}

class Mana {
 public:
  Mana() {
    cq::Summary("mana_ib: kernel RC, UD and GSI completion and error handling");
    DeclareRevisions();
    cq::DefaultSearch("wrs<=2 split_poll=true lengths=1 resets=0");
    cq::DefaultSearch("wrs<=2 firmware_refuses=true lengths=1");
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
    dead_fields_.Reduce();
    for (int qp = 0; qp < config_.verbs.qps; ++qp) {
      numbering_.Reduce(qp);
    }
    cq::SortAlike("qp", config_.verbs.qps,
                  [&](cq::Alike& qps) { ListQps(qps); });
  }

  State state;

 private:
  void ListQps(cq::Alike& qps) {
    qps.Owned(state.consumer.qps);
    qps.Owned(state.driver.qps);
    qps.Owned(state.device.qps);
    qps.Owned(state.contract.qps);
    qps.OrderBy([&](int qp) {
      const DriverQp& owner = state.driver.qps[qp];
      return std::array{owner.shadow_sq.size(), owner.shadow_mmq.size(),
                        owner.shadow_rq.size()};
    });
    if (verbs::Drain& drain = state.consumer.drain; drain.Holds(drain.qp)) {
      qps.Id(drain.qp);
    }
    ForEachCqe(state, config_, [&](Cqe& cqe) { qps.Id(cqe.qp); });
    for (DriverCq& cq : state.driver.cqs) {
      for (DriverCq::QpList& list : cq.err_qp_lists) {
        for (uint8_t& qp : list) {
          qps.Id(qp);
        }
      }
    }
  }

  const Config config_;
  cq::Contract contract_{state.contract, Terms(config_)};
  RunningDevice device_{state.device, config_, contract_, consumer_};
  Driver driver_{state.driver, config_, contract_, device_, consumer_};
  verbs::Consumer consumer_{state.consumer, config_.verbs, contract_, driver_};
  DeadFields dead_fields_{state, config_, consumer_};
  Numbering numbering_{state, config_, consumer_};
};

}  // namespace
}  // namespace mana

CQCHECK_MODEL(mana::Mana)
