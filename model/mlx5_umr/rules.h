// What the UMR model is judged by: the part of the completion contract that
// applies, and four rules of its own. The driver reports events here, and never
// reads anything back.

#ifndef CQCHECK_MODEL_MLX5_UMR_RULES_H_
#define CQCHECK_MODEL_MLX5_UMR_RULES_H_

#include <array>
#include <cstdint>

#include "core/kit.h"
#include "model/mlx5_umr/nic.h"
#include "model/mlx5_umr/settings.h"
#include "properties/contract.h"

namespace mlx5_umr {

inline cq::ContractTerms TermsOf(const Settings& settings) {
  using enum cq::Rule;
  cq::ContractTerms terms = {
      .rules = cq::SetOf(kNoSuccessBeforeAck, kNoFlushBeforeStop, kInOrder,
                         kAtMostOnce, kErrorHasCause, kFailureIsReported,
                         kErrorIsFinal, kTerminalIsFinal, kEventuallyCompletes),
      .set_aside = cq::SetIf(!settings.adversarial_mode, kTerminalIsFinal)};
  if (!settings.honest_nic) {
    // A hostile NIC can claim any status for the oldest WR, or stay silent.
    terms.events = cq::kDriverEvents;
    terms.set_aside |= cq::SetOf(kErrorIsFinal, kEventuallyCompletes);
  }
  return terms;
}

struct RulesState {
  bool err_stored = false;
  uint8_t recoveries = 0;
  // The caller's first load saw ACTIVE before any ERR. The mutex is held from
  // then on, so one flag serves all callers.
  bool admitted = false;

  void Fields(cq::Fields& fields, const Settings& settings) const {
    fields.Add("err_stored", err_stored);
    fields.Add("recoveries", recoveries, settings.callers);
    fields.Add("admitted", admitted);
  }
};

class Rules {
 public:
  Rules(RulesState& state, const NicState& nic, const Settings& settings,
        cq::Contract& contract)
      : state_(state), nic_(nic), settings_(settings), contract_(contract) {}

  void StoredErr() { state_.err_stored = true; }

  void SawNoErr(bool active) { state_.admitted = active && !state_.err_stored; }

  // A caller that saw ACTIVE in time may post once, whatever is stored since.
  void EndedStateTest(bool passed, cq::Where where = cq::Where::Here()) {
    if (state_.err_stored) {
      closed_.Check(!passed || state_.admitted,
                    "a caller passes the state test after ERR was stored", "",
                    where);
    }
    state_.admitted = false;
  }

  void EnteredRecovery(cq::Where where = cq::Where::Here()) {
    single_.Check(state_.recoveries == 0,
                  "a recovery starts while another is under way", "", where);
    ++state_.recoveries;
  }

  void LeftRecovery() { --state_.recoveries; }

  void Resetting(cq::Where where = cq::Where::Here()) const {
    idle_.Check(contract_.Outstanding(kSendQueue) == 0,
                "the QP is reset under a WR that has not completed", "", where);
  }

  // A call returns, and its own WR did not fail.
  void InnocentReturned(bool succeeded,
                        cq::Where where = cq::Where::Here()) const {
    const bool only_wrs_failed =
        !nic_.dead && !nic_.had_async_error &&
        nic_.failed_modifies_left == settings_.failed_modifies;
    const bool a_wr_failed =
        static_cast<int>(nic_.faults_left) < settings_.faults;
    if (only_wrs_failed && (a_wr_failed || !succeeded)) {
      isolated_.Check(succeeded, "a call fails although its own WR was good",
                      "", where);
    }
  }

 private:
  bool recovers() const { return settings_.recovery != Recovery::kNone; }

  RulesState& state_;
  const NicState& nic_;
  const Settings& settings_;
  cq::Contract& contract_;

  const cq::Property closed_{
      "closed-after-err",
      {.rule = "Once ERR has been stored, no caller passes the state test.",
       .situation = "a caller tests the state after ERR was stored",
       .checked = recovers()}};
  const cq::Property single_{
      "one-recovery-at-a-time",
      {.rule = "At most one recovery is between its entry test and its last "
               "store.",
       .situation = "a recovery starts",
       .checked = recovers()}};
  const cq::Property idle_{
      "idle-at-reset",
      {.rule = "The QP is reset only when every posted WR has completed to its "
               "caller.",
       .situation = "the QP is reset",
       .checked = recovers()}};
  const cq::Property isolated_{
      "failure-is-isolated",
      {.rule = "While the device and its QP transitions work, a bad WR fails "
               "only its own caller.",
       .situation = "a call with a good WR returns after another WR has failed",
       .checked = settings_.honest_nic}};
};

}  // namespace mlx5_umr

#endif  // CQCHECK_MODEL_MLX5_UMR_RULES_H_
