// The mlx5 UMR queue: one kernel QP through which threads change memory keys,
// its recovery from a failed WR, and its defence against a NIC that forges
// CQEs. README.md has the verdicts.
//
// callers.h uses the driver, which is umr.h and queue.h; that uses nic.h. This
// file joins them, and has the reductions.

#include <algorithm>
#include <cstdint>

#include "core/kit.h"
#include "model/mlx5_umr/callers.h"
#include "model/mlx5_umr/nic.h"
#include "model/mlx5_umr/queue.h"
#include "model/mlx5_umr/rules.h"
#include "model/mlx5_umr/settings.h"
#include "model/mlx5_umr/umr.h"
#include "properties/contract.h"

namespace mlx5_umr {
namespace {

struct State {
  cq::Count calls_left = 0;
  ThreadsState threads;
  QueueState driver;
  NicState nic;
  RulesState rules;
  cq::Ledger ledger;
};

class Mlx5Umr {
 public:
  Mlx5Umr() {
    cq::Summary("The mlx5 UMR queue: error recovery, and a NIC that lies");
    cq::LeavesOut("Creating the QP on first use, teardown and unload");
    cq::LeavesOut("What a UMR does to a memory key, and WQEs of several slots");
    cq::LeavesOut("Interrupts and arming; a poll takes one CQE at a time");
    cq::LeavesOut("CQEs with a foreign QP number or opcode");
    cq::LeavesOut("Weak memory order: a post and its doorbell are one step");
    DeclareVariants();
    RequireConsistent(settings_);
  }

  void Fields(cq::Fields& fields) const {
    const int window = settings_.max_unpolled() + 1;
    fields.Add("calls_left", state.calls_left, settings_.calls);
    fields.Add("threads", state.threads, settings_);
    fields.Add("driver", state.driver, settings_);
    fields.Add("nic", state.nic, settings_);
    fields.Add("rules", state.rules, settings_);
    fields.Add("contract", state.ledger,
               cq::LedgerBounds{
                   .requests = cq::Capacity(window, INT32_MAX),
                   .window = window,
                   .last_life = settings_.faults + settings_.forgery_budget()});
  }

  void Actions(cq::Actions& actions) {
    callers_.Actions(actions);
    queue_.Actions(actions);
    nic_.Actions(actions);
  }

  void Observe() { callers_.Observe(); }

  void Reduce() {
    ForgetHistory();
    ForgetContexts();
    if (!settings_.honest_nic) {
      ForgetUnreadCqes();
    }
    ForgetOldSlots();
    cq::SortAlike("caller", settings_.callers,
                  [&](cq::Alike& callers) { ListCallers(callers); });
  }

  State state;

 private:
  // No listed rule asks which life it is. Without honest-nic, none asks about
  // earlier errors either.
  void ForgetHistory() {
    contract_.Renumber(kSendQueue);
    auto& qp = state.ledger.qps[kQp];
    qp.life = 0;
    if (!settings_.honest_nic) {
      auto& sends = qp.queues[static_cast<int>(kSendQueue.side)];
      qp.faulted = sends.in_error = sends.error_reported = false;
      for (cq::RequestRecord& record : sends.requests) {
        record.follows_error = record.error_is_over = false;
      }
    }
  }

  // A status is read only after a wake-up, which writes it.
  void ForgetContexts() {
    for (int me = 0; me < settings_.callers; ++me) {
      Context& context = state.driver.contexts[me];
      if (context.done == 0 || !umr_.InCall(me)) {
        context = {};
      }
    }
  }

  // Nothing after the first CQE that the shadow FIFO rejects is ever read, and
  // all such CQEs are alike. Once polling has ended, no CQE matters.
  void ForgetUnreadCqes() {
    NicState& nic = state.nic;
    if (state.driver.polling_stopped || state.driver.internal_error) {
      nic.cq.Clear();
      nic.unfinished = 0;
      nic.forgeries_left = 0;
      nic.faults_left = 0;
      // The driver can leave either only through RESET.
      nic.qp = nic.qp == HardwareQp::kRts ? HardwareQp::kErr : nic.qp;
      nic.had_async_error = false;
      return;
    }
    if (!settings_.adversarial_mode) {
      // The trusting poller sees only the slot.
      for (Cqe& cqe : nic.cq) {
        cqe.age %= settings_.ring;
      }
      return;
    }
    const int pending = state.driver.pending.size();
    for (int i = 0; i < nic.cq.size(); ++i) {
      if (nic.cq[i].age != pending - 1 - i) {
        nic.cq[i] = {.age = static_cast<Age>(pending)};
        while (nic.cq.size() > i + 1) {
          nic.cq.Erase(i + 1);
        }
      }
    }
  }

  // A slot behind the ring's tail matters only while a CQE can name it.
  void ForgetOldSlots() {
    int live = state.driver.outstanding;
    if (!settings_.adversarial_mode) {
      if (state.nic.forgeries_left > 0) {
        return;
      }
      live = std::max<int>(live, state.nic.unfinished);
      for (const Cqe& cqe : state.nic.cq) {
        live = std::max(live, cqe.age + 1);
      }
    }
    while (state.driver.wrid.size() > live) {
      state.driver.wrid.PopFront();
    }
  }

  void ListCallers(cq::Alike& callers) {
    callers.Owned(state.threads.next);
    callers.Owned(state.driver.contexts);
    callers.Id(state.threads.mutex);
    for (uint8_t& caller : state.driver.wrid) {
      callers.Id(caller);
    }
    for (uint8_t& caller : state.driver.pending) {
      callers.Id(caller);
    }
    for (Wc& wc : state.driver.polled) {
      callers.Id(wc.caller);
    }
  }

  const Settings settings_;
  cq::Contract contract_{state.ledger, TermsOf(settings_)};
  Rules rules_{state.rules, state.nic, settings_, contract_};
  Nic nic_{state.nic, settings_, contract_};
  Queue queue_{state.driver, settings_, nic_, contract_, rules_};
  Umr umr_{state.threads, settings_, queue_, rules_};
  Callers callers_{state.calls_left, settings_, umr_, contract_};
};

}  // namespace
}  // namespace mlx5_umr

CQCHECK_MODEL(mlx5_umr::Mlx5Umr)
