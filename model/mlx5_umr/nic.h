// The NIC: it runs the UMR QP's WRs in order, and writes a CQE for each. After
// a failure it flushes the rest. Without honest-nic it may also forge CQEs.
//
// It knows nothing of callers, and only it reports device events.

#ifndef CQCHECK_MODEL_MLX5_UMR_NIC_H_
#define CQCHECK_MODEL_MLX5_UMR_NIC_H_

#include <array>
#include <cstdint>

#include "core/kit.h"
#include "model/mlx5_umr/settings.h"
#include "properties/contract.h"

namespace mlx5_umr {

// In the order in which a QP is brought up.
enum class HardwareQp : uint8_t { kReset, kInit, kRtr, kRts, kErr };
inline constexpr std::array kHardwareQpNames = {"RESET", "INIT", "RTR", "RTS",
                                                "ERR"};

struct Cqe {
  Age age = 0;
  cq::WcStatus status = cq::WcStatus::kSuccess;

  void Fields(cq::Fields& fields, const Settings& settings) const {
    fields.Add("age", age, settings.max_age());
    fields.Add("status", status, cq::kWcStatusNames);
  }
};

struct NicState {
  HardwareQp qp = HardwareQp::kRts;
  bool dead = false;
  bool had_async_error = false;
  // How many of the newest WQEs have no true CQE yet.
  uint8_t unfinished = 0;
  uint8_t failed_modifies_left = 0;
  uint8_t forgeries_left = 0;
  cq::Count faults_left = 0;
  cq::Ring<Cqe, kMaxUnpolled> cq;

  void Fields(cq::Fields& fields, const Settings& settings) const {
    fields.Add("qp", qp, kHardwareQpNames);
    fields.Add("dead", dead);
    fields.Add("had_async_error", had_async_error);
    fields.Add("unfinished", unfinished, settings.max_unpolled());
    fields.Add("failed_modifies_left", failed_modifies_left,
               settings.failed_modifies);
    fields.Add("forgeries_left", forgeries_left, settings.forgery_budget());
    fields.Add("faults_left", faults_left, settings.faults);
    fields.Add("cq", cq, settings.max_unpolled(), settings);
  }
};

class Nic {
 public:
  Nic(NicState& state, const Settings& settings, cq::Contract& contract)
      : state_(state), settings_(settings), contract_(contract) {
    state_.failed_modifies_left = settings.failed_modifies;
    state_.forgeries_left = settings.forgery_budget();
    state_.faults_left = settings.faults;
  }

  void Actions(cq::Actions& actions) {
    const bool alive = !state_.dead;
    const bool busy = alive && state_.unfinished > 0;
    const bool ready = state_.qp == HardwareQp::kRts;
    const bool may_forge = alive && state_.forgeries_left > 0;

    actions.AddFair("nic_execute", "nic", busy && ready, [&] { Execute(); });
    actions.Add("nic_fail", "nic", busy && MayFail(), [&] { Fail(); });
    actions.AddFair("nic_flush", "nic", busy && state_.qp == HardwareQp::kErr,
                    [&] { Flush(); });
    actions.When(settings_.async_error, [&] {
      actions.Add("nic_async_error", "nic",
                  alive && ready && !state_.had_async_error,
                  [&] { RaiseAsyncError(); });
    });
    actions.When(settings_.fatal_error,
                 [&] { actions.Add("nic_die", "nic", alive, [&] { Die(); }); });
    actions.When(!settings_.honest_nic, [&] {
      actions.Add("nic_forge_status", "nic", may_forge && busy,
                  [&] { ForgeStatus(); });
      actions.Add("nic_forge_cqe", "nic", may_forge, [&] { ForgeCqe(); });
    });
  }

  // ---- What the driver can do to the NIC, and see of it. ----

  void RingDoorbell() {
    ++state_.unfinished;
    for (Cqe& cqe : state_.cq) {
      ++cqe.age;
    }
  }

  bool HasCqe() const { return !state_.cq.empty(); }
  Cqe TakeCqe() { return state_.cq.PopFront(); }
  void DiscardCqes() { state_.cq.Clear(); }

  // What the health sensors read. A NIC that lies looks healthy.
  bool LooksDead() const { return state_.dead; }

  bool MayRefuseModify() const { return state_.failed_modifies_left > 0; }

  // A transition that fails leaves the QP where it was.
  bool Modify(HardwareQp target, bool refuse) {
    if (refuse) {
      --state_.failed_modifies_left;
      return false;
    }
    const bool follows =
        static_cast<int>(target) == static_cast<int>(state_.qp) + 1;
    if (state_.dead || (target != HardwareQp::kReset && !follows)) {
      return false;
    }
    state_.qp = target;
    if (target == HardwareQp::kReset) {
      // This drops the flushes that are not written yet.
      state_.unfinished = 0;
    }
    return true;
  }

 private:
  bool MayFail() const {
    return state_.qp == HardwareQp::kRts && state_.faults_left > 0;
  }

  cq::Request Oldest() const {
    return contract_.Recent(kSendQueue, state_.unfinished - 1);
  }

  void CompleteOldest(cq::WcStatus status) {
    --state_.unfinished;
    state_.cq.PushBack({.age = state_.unfinished, .status = status});
  }

  void Execute() {
    if (settings_.honest_nic) {
      contract_.Finished(Oldest());
    } else {
      cq::Note("finishes ", Oldest());
    }
    CompleteOldest(cq::WcStatus::kSuccess);
  }

  void Fail() {
    --state_.faults_left;
    if (settings_.honest_nic) {
      contract_.Failed(Oldest());
    } else {
      cq::Note("fails ", Oldest());
    }
    CompleteOldest(cq::WcStatus::kError);
    state_.qp = HardwareQp::kErr;
    ReportStop();
  }

  void Flush() {
    cq::Note("flushes ", Oldest());
    CompleteOldest(cq::WcStatus::kFlush);
  }

  void RaiseAsyncError() {
    state_.had_async_error = true;
    state_.qp = HardwareQp::kErr;
    ReportStop();
  }

  void Die() {
    state_.dead = true;
    ReportStop();
  }

  // A NIC that may forge CQEs reports no device events.
  void ReportStop() {
    if (settings_.honest_nic) {
      contract_.Faulted(kQp);
      contract_.Stopped(kSendQueue);
    }
  }

  cq::WcStatus ChooseForgedStatus() {
    --state_.forgeries_left;
    return cq::ChooseEnum<cq::WcStatus>("status", cq::kWcStatusNames);
  }

  // The lie can also cover up a real failure.
  void ForgeStatus() {
    const cq::WcStatus status = ChooseForgedStatus();
    if (MayFail() && cq::ChooseBool("fails")) {
      --state_.faults_left;
      state_.qp = HardwareQp::kErr;
    }
    cq::Note("claims ", status, " for ", Oldest());
    CompleteOldest(status);
  }

  // An age of a whole ring names the newest WQE's slot with the wrong counter.
  void ForgeCqe() {
    const cq::WcStatus status = ChooseForgedStatus();
    const int age = cq::Choose("age", 0, settings_.ring);
    state_.cq.PushBack({.age = static_cast<Age>(age), .status = status});
  }

  NicState& state_;
  const Settings& settings_;
  cq::Contract& contract_;
};

}  // namespace mlx5_umr

#endif  // CQCHECK_MODEL_MLX5_UMR_NIC_H_
