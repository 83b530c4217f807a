// The upper half of the driver: mlx5r_umr_post_send_wait() and the recovery
// that it runs. A call is a thread, and each of its steps makes at most one
// access to the software state, which the poller writes without the mutex.

#ifndef CQCHECK_MODEL_MLX5_UMR_UMR_H_
#define CQCHECK_MODEL_MLX5_UMR_UMR_H_

#include <array>
#include <cstdint>

#include "core/kit.h"
#include "model/mlx5_umr/nic.h"
#include "model/mlx5_umr/queue.h"
#include "model/mlx5_umr/rules.h"
#include "model/mlx5_umr/settings.h"
#include "properties/contract.h"

namespace mlx5_umr {

// What a thread does next. From kRecover on, it is in mlx5r_umr_recover().
enum class Next : uint8_t {
  kIdle,
  kTestState,
  kTestRecover,
  kPost,
  kWait,
  kRecover,
  kStoreRecover,
  kPostBarrier,
  kWaitBarrier,
  kToReset,
  kToInit,
  kToRtr,
  kToRts,
  kStoreActive,
  kStoreErr,
};
inline constexpr std::array kNextNames = {
    "idle",    "test_state",    "test_recover", "post_send",    "wake",
    "recover", "store_recover", "post_barrier", "wake_barrier", "to_reset",
    "to_init", "to_rtr",        "to_rts",       "store_active", "store_err"};

struct ThreadsState {
  uint8_t slots_held = 0;  // Of the semaphore.
  cq::Lock mutex;
  std::array<Next, kMaxCallers> next{};

  void Fields(cq::Fields& fields, const Settings& settings) const {
    fields.Add("slots_held", slots_held, settings.callers);
    fields.Add("mutex", mutex, settings.callers);
    fields.Add("next", next, settings.callers, kNextNames);
  }
};

class Umr {
 public:
  Umr(ThreadsState& state, const Settings& settings, Queue& queue, Rules& rules)
      : state_(state), settings_(settings), queue_(queue), rules_(rules) {}

  bool InCall(int me) const { return state_.next[me] != Next::kIdle; }
  bool HasSlot() const { return state_.slots_held < settings_.ring; }

  // Starts a call, which the thread's actions then carry on.
  void Enter(int me) {
    ++state_.slots_held;
    queue_.context(me) = {};
    state_.next[me] = recovers() ? Next::kTestState : Next::kPost;
  }

  void Actions(cq::Actions& actions, int me, const char* actor) {
    const Next next = state_.next[me];
    const bool woken = queue_.context(me).done > 0;
    const auto at = [&](const char* name, Next step, bool ready = true,
                        cq::Where where = cq::Where::Here()) {
      actions.AddFair(
          name, actor, next == step && ready,
          [&] {
            step < Next::kRecover ? mlx5r_umr_post_send_wait(me)
                                  : mlx5r_umr_recover(me);
          },
          where);
    };
    const bool may_lock = state_.mutex.MayTry(me);
    const bool modifying = next >= Next::kToReset && next <= Next::kToRts;

    actions.When(recovers(),
                 [&] { at("test_state", Next::kTestState, may_lock); });
    actions.When(recovers() && settings_.split_state_read,
                 [&] { at("test_recover", Next::kTestRecover); });
    at("post_send", Next::kPost);
    at("wake", Next::kWait, woken);
    actions.When(recovers(), [&] { at("recover", Next::kRecover, may_lock); });
    actions.When(has_barrier(), [&] {
      at("store_recover", Next::kStoreRecover);
      at("post_barrier", Next::kPostBarrier);
      at("wake_barrier", Next::kWaitBarrier, woken);
    });
    actions.When(recovers(), [&] {
      actions.AddFair("modify_qp", actor, modifying,
                      [&] { Modify(me, /*refuse=*/false); });
      actions.Add("modify_qp_fails", actor,
                  modifying && queue_.MayRefuseModify(),
                  [&] { Modify(me, /*refuse=*/true); });
      at("store_active", Next::kStoreActive);
      at("store_err", Next::kStoreErr);
    });
  }

 private:
  bool recovers() const { return settings_.recovery != Recovery::kNone; }
  bool has_barrier() const { return settings_.recovery == Recovery::kBarrier; }

  // In adversarial mode a caller with a real error gives up on reading ERR.
  bool FailedForGood() const {
    return settings_.adversarial_mode && queue_.state() == UmrState::kErr;
  }

  bool Lock(int me) {
    const bool locked = state_.mutex.Acquire(me);
    if (!locked) {
      cq::Note("waits for the mutex");
    }
    return locked;
  }

  void UnlockIfHeld(int me) {
    if (state_.mutex.HeldBy(me)) {
      state_.mutex.Release(me);
    }
  }

  void Return(int me, const char* result) {
    cq::Note("returns ", result);
    UnlockIfHeld(me);
    --state_.slots_held;
    state_.next[me] = Next::kIdle;
  }

  void mlx5r_umr_post_send_wait(int me) {
    Next& next = state_.next[me];
    if (next == Next::kTestState) {
      if (!Lock(me)) {
        return;
      }
      cq::Note("reads ", kUmrStateNames[static_cast<int>(queue_.state())]);
      if (queue_.state() == UmrState::kErr) {
        rules_.EndedStateTest(/*passed=*/false);
        rules_.InnocentReturned(/*succeeded=*/false);
        return Return(me, "-EFAULT");
      }
      rules_.SawNoErr(queue_.state() == UmrState::kActive);
      next = Next::kTestRecover;
      if (settings_.split_state_read) {
        return;
      }
    }
    if (next == Next::kTestRecover) {
      const bool passed = queue_.state() != UmrState::kRecover;
      rules_.EndedStateTest(passed);
      if (!passed) {
        state_.mutex.Release(me);
      }
      next = passed ? Next::kPost : Next::kTestState;
    } else if (next == Next::kPost) {
      if (!queue_.mlx5r_umr_post_send(me)) {
        rules_.InnocentReturned(/*succeeded=*/false);
        return Return(me, "the post's error");
      }
      UnlockIfHeld(me);
      next = Next::kWait;
    } else {
      --queue_.context(me).done;
      const cq::WcStatus status = queue_.context(me).status;
      const bool succeeded = status == cq::WcStatus::kSuccess;
      if (status == cq::WcStatus::kError && recovers() && !FailedForGood()) {
        next = Next::kRecover;
      } else if (status == cq::WcStatus::kFlush && recovers()) {
        cq::Note("was flushed, so tries again");
        next = Next::kTestState;
      } else {
        if (status != cq::WcStatus::kError) {
          rules_.InnocentReturned(succeeded);
        }
        Return(me, succeeded ? "0" : "-EFAULT");
      }
    }
  }

  void mlx5r_umr_recover(int me) {
    Next& next = state_.next[me];
    switch (next) {
      case Next::kRecover:
        if (!Lock(me)) {
          return;
        }
        if (FailedForGood()) {
          return Return(me, "-EFAULT");
        }
        rules_.EnteredRecovery();
        // With no barrier, the mutex is held to the last store.
        next = has_barrier() ? Next::kStoreRecover : Next::kToReset;
        return;
      case Next::kStoreRecover:
        if (queue_.state() != UmrState::kRecover &&
            !mlx5r_umr_move_state(UmrState::kActive, UmrState::kRecover)) {
          break;
        }
        state_.mutex.Release(me);
        next = Next::kPostBarrier;
        return;
      case Next::kPostBarrier:
        next = queue_.mlx5r_umr_post_send(me) ? Next::kWaitBarrier
                                              : Next::kStoreErr;
        return;
      case Next::kWaitBarrier:
        --queue_.context(me).done;
        next = Next::kToReset;
        return;
      case Next::kStoreActive:
        mlx5r_umr_move_state(UmrState::kRecover, UmrState::kActive);
        break;
      default:
        queue_.Store(UmrState::kErr);
        break;
    }
    rules_.LeftRecovery();
    Return(me, "-EFAULT");
  }

  // Returns false if it finds ERR and leaves it. A plain store never does.
  bool mlx5r_umr_move_state(UmrState from, UmrState to,
                            cq::Where where = cq::Where::Here()) {
    const UmrState found = queue_.state();
    if (!settings_.recover_cmpxchg || found == from) {
      queue_.Store(to, where);
      return true;
    }
    cq::Note("cmpxchg finds ", kUmrStateNames[static_cast<int>(found)]);
    return found != UmrState::kErr;
  }

  // One of RESET, then mlx5r_umr_qp_rst2rts()'s INIT, RTR and RTS.
  void Modify(int me, bool refuse) {
    Next& next = state_.next[me];
    const int stage = static_cast<int>(next) - static_cast<int>(Next::kToReset);
    next = queue_.ib_modify_qp(static_cast<HardwareQp>(stage), refuse)
               ? static_cast<Next>(static_cast<int>(next) + 1)
               : Next::kStoreErr;
  }

  ThreadsState& state_;
  const Settings& settings_;
  Queue& queue_;
  Rules& rules_;
};

}  // namespace mlx5_umr

#endif  // CQCHECK_MODEL_MLX5_UMR_UMR_H_
