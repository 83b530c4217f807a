// The lower half of the driver: the send queue, the CQ poller in its trusting
// and its checking form, and the health work with its software flush.

#ifndef CQCHECK_MODEL_MLX5_UMR_QUEUE_H_
#define CQCHECK_MODEL_MLX5_UMR_QUEUE_H_

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/kit.h"
#include "model/mlx5_umr/nic.h"
#include "model/mlx5_umr/rules.h"
#include "model/mlx5_umr/settings.h"
#include "properties/contract.h"

namespace mlx5_umr {

enum class UmrState : uint8_t { kActive, kRecover, kErr };
inline constexpr std::array kUmrStateNames = {"ACTIVE", "RECOVER", "ERR"};

// struct mlx5r_umr_context. It is on the caller's stack, at the same address in
// each call.
struct Context {
  cq::WcStatus status = cq::WcStatus::kSuccess;
  uint8_t done = 0;  // A struct completion counts its wake-ups.

  void Fields(cq::Fields& fields, const Settings& settings) const {
    fields.Add("status", status, cq::kWcStatusNames);
    fields.Add("done", done, settings.ring + settings.max_unpolled());
  }
};

// A completion between the poll and the call of its handler.
struct Wc {
  uint8_t caller = 0;
  Age age = 0;
  cq::WcStatus status = cq::WcStatus::kSuccess;

  void Fields(cq::Fields& fields, const Settings& settings) const {
    fields.Add("caller", caller, settings.callers - 1);
    fields.Add("age", age, settings.max_age());
    fields.Add("status", status, cq::kWcStatusNames);
  }
};

struct QueueState {
  UmrState state = UmrState::kActive;
  bool polling_stopped = false;
  bool internal_error = false;
  uint8_t outstanding = 0;  // The ring's head less its tail.
  // Whose context each slot of the ring points to, newest last. Completing a
  // WQE leaves its slot as it is.
  cq::Ring<uint8_t, kMaxRing> wrid;
  // The shadow FIFO, whose last entry is the newest WQE.
  cq::Ring<uint8_t, kMaxCallers> pending;
  cq::Ring<Wc, 1> polled;
  std::array<Context, kMaxCallers> contexts{};

  void Fields(cq::Fields& fields, const Settings& settings) const {
    const int last_caller = settings.callers - 1;
    fields.Add("state", state, kUmrStateNames);
    fields.Add("polling_stopped", polling_stopped);
    fields.Add("internal_error", internal_error);
    fields.Add("outstanding", outstanding, settings.ring);
    fields.Add("wrid", wrid, settings.ring, last_caller);
    fields.Add("pending", pending,
               settings.adversarial_mode ? settings.callers : 0, last_caller);
    fields.Add("polled", polled, 1, settings);
    fields.Add("contexts", contexts, settings.callers, settings);
  }
};

class Queue {
 public:
  Queue(QueueState& state, const Settings& settings, Nic& nic,
        cq::Contract& contract, Rules& rules)
      : state_(state),
        settings_(settings),
        nic_(nic),
        contract_(contract),
        rules_(rules) {}

  void Actions(cq::Actions& actions) {
    const bool has_work = state_.internal_error
                              ? state_.outstanding > 0
                              : !state_.polling_stopped && nic_.HasCqe();
    actions.AddFair("poll_cq", "poller", state_.polled.empty() && has_work,
                    [&] { mlx5_ib_poll_cq(); });
    actions.AddFair("umr_done", "poller", !state_.polled.empty(),
                    [&] { mlx5r_umr_done(); });

    const bool may_be_forced =
        settings_.adversarial_mode && !settings_.honest_nic;
    actions.When(settings_.fatal_error || may_be_forced, [&] {
      actions.AddFair("health_work", "health",
                      !state_.internal_error &&
                          (state_.polling_stopped || nic_.LooksDead()),
                      [&] {
                        cq::Note("device = INTERNAL_ERROR");
                        state_.internal_error = true;
                      });
    });
  }

  UmrState state() const { return state_.state; }
  Context& context(int caller) { return state_.contexts[caller]; }

  void Store(UmrState value, cq::Where where = cq::Where::Here()) {
    static constexpr std::array kStores = {"state = ACTIVE", "state = RECOVER",
                                           "state = ERR"};
    const bool err = value == UmrState::kErr;
    state_.state = value;
    contract_.StateChanged(kQp, kStores[static_cast<int>(value)],
                           /*terminal=*/err && settings_.adversarial_mode,
                           where);
    if (err) {
      rules_.StoredErr();
    }
  }

  // Returns false for -EIO, on a failed device, and -ENOMEM, on a full ring.
  bool mlx5r_umr_post_send(int caller) {
    if (state_.internal_error || state_.outstanding == settings_.ring) {
      cq::Note("the post is refused");
      return false;
    }
    if constexpr (!cq::kWide) {
      // Only narration shows the numbers, and a search does not narrate.
      contract_.Renumber(kSendQueue);
    }
    contract_.Posted(kSendQueue);
    if (state_.wrid.size() == settings_.ring) {
      state_.wrid.PopFront();
    }
    state_.wrid.PushBack(caller);
    if (settings_.adversarial_mode) {
      state_.pending.PushBack(caller);
    }
    ++state_.outstanding;
    for (Wc& wc : state_.polled) {
      ++wc.age;
    }
    nic_.RingDoorbell();
    return true;
  }

  // `refuse` makes the firmware fail the command. With the device in error the
  // core fakes success for RESET, so that teardown can go on.
  bool ib_modify_qp(HardwareQp target, bool refuse) {
    const bool reset = target == HardwareQp::kReset;
    const bool succeeded =
        state_.internal_error ? reset : nic_.Modify(target, refuse);
    if (succeeded && reset) {
      rules_.Resetting();
      state_.outstanding = 0;
      nic_.DiscardCqes();
      // RESET does not touch the shadow FIFO.
      contract_.ModifyReturned(kQp, cq::QpState::kReset, true,
                               settings_.adversarial_mode
                                   ? cq::Leftovers::kKept
                                   : cq::Leftovers::kDiscarded);
    } else if (succeeded && target == HardwareQp::kRts) {
      contract_.ModifyReturned(kQp, cq::QpState::kRts);
    } else {
      cq::Note("modify to ", kHardwareQpNames[static_cast<int>(target)],
               succeeded ? " returns" : " fails");
    }
    return succeeded;
  }

  bool MayRefuseModify() const {
    return !state_.internal_error && nic_.MayRefuseModify();
  }

 private:
  void mlx5_ib_poll_cq() {
    if (state_.internal_error) {
      mlx5_ib_poll_sw_comp();
    } else if (settings_.adversarial_mode) {
      mlx5_ib_poll_one_umr(nic_.TakeCqe());
    } else {
      mlx5_poll_one(nic_.TakeCqe());
    }
  }

  // The CQE's counter picks the context, unchecked.
  void mlx5_poll_one(Cqe cqe) {
    if (cqe.status == cq::WcStatus::kError &&
        settings_.recovery != Recovery::kNone) {
      Store(UmrState::kRecover);
    }
    const int age = cqe.age % settings_.ring;
    if (age >= state_.wrid.size()) {
      cq::Note("the CQE names a slot that was never used");
      return;
    }
    state_.outstanding = age;
    Retire(CallerAt(age), age, cqe.status);
  }

  void mlx5_ib_poll_one_umr(Cqe cqe) {
    const bool error = cqe.status == cq::WcStatus::kError;
    const bool is_oldest = cqe.age == state_.pending.size() - 1;
    const bool loses_exchange =
        error && settings_.poller_cmpxchg && state_.state != UmrState::kActive;
    if (!is_oldest || loses_exchange) {
      cq::Note("the CQE is forged: stops polling, queues the health work");
      Store(UmrState::kErr);
      state_.polling_stopped = true;
      return;
    }
    if (error) {
      Store(UmrState::kRecover);
    }
    state_.outstanding = std::min<int>(state_.outstanding, cqe.age);
    Retire(state_.pending.PopFront(), cqe.age, cqe.status);
  }

  void mlx5_ib_poll_sw_comp() {
    const int age = --state_.outstanding;
    Retire(CallerAt(age), age, cq::WcStatus::kFlush);
  }

  void mlx5r_umr_done() {
    const Wc wc = state_.polled.PopFront();
    contract_.Polled(kCq, contract_.Recent(kSendQueue, wc.age), wc.status);
    cq::Note("wakes caller ", wc.caller);
    context(wc.caller).status = wc.status;
    ++context(wc.caller).done;
  }

  uint8_t CallerAt(int age) const {
    return state_.wrid[state_.wrid.size() - 1 - age];
  }

  void Retire(uint8_t caller, int age, cq::WcStatus status,
              cq::Where where = cq::Where::Here()) {
    contract_.Retired(contract_.Recent(kSendQueue, age), status,
                      /*completes=*/true, "", where);
    state_.polled.PushBack(
        {.caller = caller, .age = static_cast<Age>(age), .status = status});
  }

  QueueState& state_;
  const Settings& settings_;
  Nic& nic_;
  cq::Contract& contract_;
  Rules& rules_;
};

}  // namespace mlx5_umr

#endif  // CQCHECK_MODEL_MLX5_UMR_QUEUE_H_
