// The bounds, revisions and hardware assumption of the UMR model.

#ifndef CQCHECK_MODEL_MLX5_UMR_SETTINGS_H_
#define CQCHECK_MODEL_MLX5_UMR_SETTINGS_H_

#include <array>
#include <cstdint>

#include "core/kit.h"
#include "properties/contract.h"

namespace mlx5_umr {

inline constexpr int kMaxCallers = cq::Capacity(4, 16);
inline constexpr int kMaxForgeries = cq::Capacity(3, 64);
inline constexpr int kMaxRing = cq::Capacity(8, 128);
inline constexpr int kMaxUnpolled = kMaxCallers + kMaxForgeries;

// The UMR QP is the only one, and has a CQ of its own.
inline constexpr int kQp = 0;
inline constexpr int kCq = 0;
inline constexpr cq::WorkQueue kSendQueue = {kQp, cq::Side::kSend};

// A WQE counter, held as the number of WQEs posted since: 0 is the newest.
// Callers can repost for ever, and this keeps the states finite when they do.
using Age = uint16_t;

enum class Recovery : uint8_t { kNone, kReset, kBarrier };
inline constexpr std::array kRecoveryNames = {"none", "reset", "barrier"};

struct Settings {
  int callers = cq::Parameter(
      "callers", {.value = 2, .min = 1, .max = kMaxCallers, .fuzz = 8},
      "Threads that call mlx5r_umr_post_send_wait");
  int calls = cq::Parameter(
      "calls",
      {.value = 3, .min = 1, .max = cq::Capacity(16, 1000000), .fuzz = 1000},
      "Calls in a run, by all callers together");
  int ring = cq::Parameter("ring",
                           {.value = 4, .min = 1, .max = kMaxRing, .fuzz = 128},
                           "Send queue entries, and semaphore slots");
  int faults = cq::Parameter(
      "faults", {.value = 1, .max = cq::Capacity(3, 10000), .fuzz = 32},
      "WRs that fail with a status of their own");
  int failed_modifies = cq::Parameter("failed_modifies", {.value = 1, .max = 3},
                                      "QP transitions that fail");
  int forgeries =
      cq::Parameter("forgeries", {.value = 2, .max = kMaxForgeries, .fuzz = 4},
                    "CQEs that the NIC may forge without honest-nic");

  bool split_state_read = cq::Feature(
      "split_state_read", false,
      "A caller tests for ERR and for RECOVER with two loads, as the source "
      "is written");
  bool async_error = cq::Feature("async_error", false,
                                 "The QP may enter ERR once with no failed WR");
  bool fatal_error = cq::Feature(
      "fatal_error", false, "The device may die, which the health work sees");

  Recovery recovery =
      cq::Switch("recovery", Recovery::kNone, kRecoveryNames,
                 "After a failed WR: nothing, RESET at once, or RESET behind a "
                 "barrier WR");
  bool adversarial_mode =
      cq::Switch("adversarial_mode", false,
                 "Check each CQE against a shadow FIFO; ERR is terminal");
  bool poller_cmpxchg = cq::Switch(
      "poller_cmpxchg", false,
      "An error CQE is forged unless it moves the state from ACTIVE");
  bool recover_cmpxchg =
      cq::Switch("recover_cmpxchg", false,
                 "Recovery stores RECOVER and ACTIVE by compare-and-swap");

  bool honest_nic = cq::Assumption(
      "honest-nic", cq::Evidence::kInferred,
      "The NIC writes one CQE for each WR, in order, with its true status.",
      "It may add a CQE with any counter and status, or give the oldest WR any "
      "status.");

  int forgery_budget() const { return honest_nic ? 0 : forgeries; }

  // Each post follows a wake-up, so only a forgery lets one caller have a
  // second WR whose true CQE is still to be polled.
  int max_unpolled() const { return callers + forgery_budget(); }

  // A forged counter starts at most a lap back, and ages while it is unpolled.
  int max_age() const { return ring + 2 * max_unpolled(); }
};

inline void DeclareVariants() {
  cq::Variant("no-recovery", {},
              "Before Linux 6.0: any bad status is -EFAULT, and the QP stays "
              "in error");
  cq::Variant("no-barrier", {.switches = "recovery=reset"},
              "Linux 6.0, commit 158e71bb69e3: the failed caller resets the QP "
              "at once");
  cq::Variant("barrier", {.switches = "recovery=barrier"},
              "Linux 6.14, commit d97505baea64: a barrier WR completes before "
              "the RESET");
  cq::Variant("plain-stores",
              {.base = "barrier",
               .switches = "adversarial_mode=true poller_cmpxchg=true"},
              "Adversarial mode V1, less its patch that keeps the QP failed");
  cq::Variant("cmpxchg-v0",
              {.base = "barrier",
               .switches = "adversarial_mode=true recover_cmpxchg=true"},
              "Adversarial mode V0: recovery uses compare-and-swap, the poller "
              "does not");
  cq::Variant("cmpxchg",
              {.base = "cmpxchg-v0", .switches = "poller_cmpxchg=true"},
              "Adversarial mode V1 and V2: both use compare-and-swap");
}

inline void RequireConsistent(const Settings& settings) {
  cq::Require(
      !settings.adversarial_mode || settings.recovery == Recovery::kBarrier,
      "adversarial_mode needs recovery=barrier");
  cq::Require(settings.adversarial_mode ||
                  (!settings.poller_cmpxchg && !settings.recover_cmpxchg),
              "poller_cmpxchg and recover_cmpxchg need adversarial_mode");
  // Otherwise a WQE can be overwritten before its CQE is polled. It then stays
  // outstanding behind any number of others, which no bounded state can hold.
  cq::Require(settings.adversarial_mode || settings.forgery_budget() == 0 ||
                  settings.ring >= settings.max_unpolled(),
              "without honest-nic, this variant needs a ring of at least "
              "callers + forgeries");
}

}  // namespace mlx5_umr

#endif  // CQCHECK_MODEL_MLX5_UMR_SETTINGS_H_
