// The send side of one RC QP in rxe (Soft-RoCE), from early 2022 to Linux 6.12.
// README.md has the verdicts. This file joins the parts, and says when each may
// run:
//
//   application.h                          the consumer
//   driver.h, requester.h, completer.h     the code under test
//   network.h                              the NIC and the peer
//   truth.h                                what really became of each request

#include <algorithm>
#include <cstdint>

#include "core/kit.h"
#include "model/rxe/application.h"
#include "model/rxe/completer.h"
#include "model/rxe/driver.h"
#include "model/rxe/network.h"
#include "model/rxe/qp_state.h"
#include "model/rxe/requester.h"
#include "model/rxe/settings.h"
#include "model/rxe/truth.h"
#include "properties/contract.h"

namespace rxe {
namespace {

using cq::Rule;

constexpr uint32_t kRulesOfFences =
    cq::SetOf(Rule::kFencedOrder, Rule::kUnsignaledIsSilent);
constexpr uint32_t kRules =
    kRulesOfFences | cq::SetOf(Rule::kNoSuccessBeforeAck,
                               Rule::kNoFlushBeforeStop, Rule::kInOrder,
                               Rule::kAtMostOnce, Rule::kErrorHasCause,
                               Rule::kFailureIsReported, Rule::kErrorIsFinal,
                               Rule::kEventuallyCompletes);

struct State {
  cq::Count posted = 0;
  Qp qp;
  NetworkState network;
  TruthState truth;
  cq::Ledger ledger;
};

class Rxe {
 public:
  Rxe() {
    cq::Summary("Soft-RoCE's requester and completer: pauses, errors, retries");
    cq::LeavesOut("The receive side, UD and UC, atomics and memory windows");
    cq::LeavesOut("SQD, RESET, destroy, arming and CQ overrun");
    cq::LeavesOut("Payloads, and the order of opcodes in a READ's responses");
    cq::LeavesOut("Races inside one call of the requester or the completer");
    cq::LeavesOut("Reordered packets, and failures to allocate or transmit");
    DeclareVariants();
    cq::DefaultSearch("wrs<=2 fences=true");
    cq::DefaultSearch("wrs<=2 rnr=true");
    cq::DefaultSearch("wrs<=1 losses=2");
    sizes_.RequireConsistent();
  }

  void Fields(cq::Fields& fields) const {
    fields.Add("posted", state.posted, sizes_.wrs);
    fields.Add("qp", state.qp, sizes_);
    fields.Add("network", state.network, sizes_);
    fields.Add("truth", state.truth, sizes_);
    fields.Add("contract", state.ledger,
               cq::LedgerBounds{.requests = sizes_.wrs,
                                .window = std::min(sizes_.ring, sizes_.wrs)});
  }

  void Actions(cq::Actions& actions) {
    application_.Actions(actions);
    TaskActions(actions);
    NetworkActions(actions);
    TimerActions(actions);
  }

  void Observe() {
    contract_.Observe(/*qps=*/1);
    truth_.Observe(state.posted);
  }

  // PSNs are not rotated: some error paths may read those of a WQE that was
  // never sent, which are 0 wherever the sequence stands.
  void Reduce() {
    if (state.network.peer.silent) {
      state.network.peer = {.silent = true};
    }
    // ERR is final here, and a flush reads nothing but each wr_id.
    if (state.qp.state == cq::QpState::kErr) {
      state.qp.req = {};
      state.qp.comp = {};
      state.qp.resp_pkts.Clear();
      state.network.losses_left = 0;
      state.network.peer = {};
      for (Wqe& wqe : state.qp.sq) {
        wqe = {.wr_id = wqe.wr_id};
      }
    }
  }

  State state;

 private:
  // One step is one call of a task's function.
  void TaskActions(cq::Actions& actions) {
    Qp& qp = state.qp;
    actions.When(!switches_.one_task, [&] {
      actions.AddFair("rxe_requester", "requester", qp.req_task, [&] {
        do_task(qp.req_task, [&] { return requester_.rxe_requester(); });
      });
      actions.AddFair("rxe_completer", "completer", qp.comp_task, [&] {
        do_task(qp.comp_task, [&] { return completer_.rxe_completer(); });
      });
    });
    actions.When(switches_.one_task, [&] { SenderActions(actions); });
  }

  // rxe_sender() calls the requester and then the completer, and holds no lock
  // between them. So the completer can find the answer to the packet that was
  // just sent. `rxe_sender` is a run in which nothing happens between the two.
  void SenderActions(cq::Actions& actions) {
    const Qp& qp = state.qp;
    const bool may_begin = qp.req_task && !qp.mid_sender;
    actions.AddFair("rxe_sender", "sender", may_begin, [&] {
      BeginSender();
      EndSender();
    });
    actions.Add("rxe_sender_begins", "sender", may_begin,
                [&] { BeginSender(); });
    actions.AddFair("rxe_sender_ends", "sender", qp.mid_sender,
                    [&] { EndSender(); });
  }

  void BeginSender() {
    do_task(state.qp.req_task, [&] { return requester_.rxe_requester(); });
    state.qp.mid_sender = true;
  }

  // The task runs again if either call asks, or if it was woken meanwhile.
  void EndSender() {
    state.qp.mid_sender = false;
    FinishCall(state.qp.req_task, completer_.rxe_completer());
  }

  template <typename Function>
  void do_task(bool& scheduled, Function function) {
    scheduled = false;
    FinishCall(scheduled, function());
  }

  void FinishCall(bool& scheduled, Task next) {
    scheduled |= next == Task::kAgain;
    driver_.EndRun();
    application_.Poll();
  }

  bool CanReceive() const {
    return network_.HasResponse() && state.qp.resp_pkts.size() < sizes_.link;
  }

  void NetworkActions(cq::Actions& actions) {
    actions.AddFair("deliver_request", "network", network_.CanTransmit(), [&] {
      network_.Transmit();
      driver_.rxe_skb_tx_dtor();
    });
    actions.AddFair("deliver_response", "network", CanReceive(), [&] {
      driver_.rxe_comp_queue_pkt(network_.TakeResponse());
    });
    actions.When(sizes_.losses > 0, [&] {
      actions.Add("lose_request", "network",
                  network_.CanLose() && network_.skb_out() > 0, [&] {
                    network_.LoseRequest();
                    driver_.rxe_skb_tx_dtor();
                  });
      actions.Add("lose_response", "network",
                  network_.CanLose() && network_.HasResponse(),
                  [&] { network_.LoseResponse(); });
    });
  }

  // The timeout is long, so it ends only when nothing else is going on. One
  // that ends sooner spends a loss, or any request could run out of retries.
  void TimerActions(cq::Actions& actions) {
    const Qp& qp = state.qp;
    const bool quiet = !qp.req_task && !qp.comp_task && !qp.mid_sender &&
                       !qp.rnr_nak_timer && !network_.CanTransmit() &&
                       !CanReceive();
    actions.AddFair("retransmit_timer", "timer", qp.retrans_timer && quiet,
                    [&] { driver_.retransmit_timer(); });
    actions.When(sizes_.losses > 0, [&] {
      actions.Add("early_timeout", "timer",
                  qp.retrans_timer && !quiet && network_.CanLose(), [&] {
                    network_.SpendLoss();
                    driver_.retransmit_timer();
                  });
    });
    actions.When(sizes_.rnr, [&] {
      actions.AddFair("rnr_nak_timer", "timer", qp.rnr_nak_timer,
                      [&] { driver_.rnr_nak_timer(); });
    });
  }

  const Sizes sizes_;
  const Switches switches_;
  cq::Contract contract_{
      state.ledger,
      {.rules = kRules, .set_aside = sizes_.fences ? 0 : kRulesOfFences}};
  Truth truth_{state.truth, contract_};
  Network network_{state.network, sizes_, truth_};
  const Parts parts_{state.qp, sizes_, switches_, network_, truth_, contract_};
  Driver driver_{parts_};
  Completer completer_{parts_};
  Requester requester_{parts_, completer_};
  Application application_{state.posted, parts_, driver_};
};

}  // namespace
}  // namespace rxe

CQCHECK_MODEL(rxe::Rxe)
