// A base for a system that is not a verbs driver, but has one queue of requests
// that each complete: a block queue, a virtqueue. It keeps the contract and
// bounds the run. The model writes Actions() for every party, the device too.
//
//   class Ring : public verbs::OneQueue<State> {
//    public:
//     Ring() : OneQueue(/*wrs=*/3, cq::SetOf(cq::Rule::kInOrder)) {}
//     void Actions(cq::Actions& actions) {
//       actions.Add("submit", "user", MayPost(), [&] { submit(Post()); });
//     }
//   };
//
// State::Fields() is given `wrs`, which no request's number exceeds.

#ifndef CQCHECK_MODEL_VERBS_ONE_QUEUE_H_
#define CQCHECK_MODEL_VERBS_ONE_QUEUE_H_

#include <cstdint>
#include <optional>
#include <utility>

#include "core/kit.h"             // IWYU pragma: export
#include "properties/contract.h"  // IWYU pragma: export

namespace verbs {

template <typename State>
class OneQueue {
 public:
  struct Supplied {
    cq::Ledger contract;
    cq::Count posts = 0;

    void Fields(cq::Fields& fields, int wrs) const {
      fields.Add("contract", contract,
                 cq::LedgerBounds{.requests = wrs, .window = wrs});
      fields.Add("posts", posts, wrs);
    }
  };

  struct Whole : State {
    Supplied supplied;
  } state{};

  // Final, because a model that hid one would lose the contract, and pass.
  virtual void Fields(cq::Fields& fields) const final {
    fields.Add("driver", static_cast<const State&>(state), wrs_);
    fields.Add("queue", state.supplied, wrs_);
  }

  virtual void Observe() final {
    contract_.Observe(/*qps=*/1, [&](int /*cq*/) {
      return CanPoll() ? std::optional(cq::WcStatus::kSuccess) : std::nullopt;
    });
  }

 protected:
  using enum cq::Rule;

  // `wrs` is the default of that parameter. `more_rules` is in-order if the
  // queue promises it; the others go with the calls that name them below.
  OneQueue(int wrs, uint32_t more_rules)
      : wrs_(cq::Parameter(
            "wrs", {.value = wrs, .max = cq::kMaxWindow - 1, .fuzz = 200},
            "Requests posted in one run")),
        contract_(state.supplied.contract,
                  {.rules = more_rules |
                            cq::SetOf(kNoSuccessBeforeAck, kAtMostOnce, kNoLeak,
                                      kMemorySafe, kEventuallyCompletes),
                   .unexpected = cq::SetOf(kNoFlushBeforeStop),
                   .ruled_out = wrs_ == 0 ? cq::kAllRules
                                          : cq::SetIf(wrs_ < 2, kInOrder),
                   .may_never_arise = cq::SetOf(kMemorySafe)}) {}
  ~OneQueue() = default;

  // ---- The consumer. Requests are numbered from 0. ----

  bool MayPost() const { return std::cmp_less(state.supplied.posts, wrs_); }

  cq::Count Post() {
    ++state.supplied.posts;
    return contract_.Posted(kQueue);
  }

  void Polled(cq::Count request, cq::WcStatus status = cq::WcStatus::kSuccess,
              cq::Where where = cq::Where::Here()) {
    contract_.Polled(0, {kQueue, request}, status, where);
  }

  // These are for no-lost-wakeup.
  void Sleep(cq::Where where = cq::Where::Here()) {
    cq::Assert(contract_.property(kNoLostWakeup).checked(),
               "a model that sleeps must list no-lost-wakeup", where);
    contract_.Slept(0);
  }
  void Wake() { contract_.Woke(0); }
  bool asleep() const { return state.supplied.contract.cqs[0].asleep; }
  // Whether a poll would return a completion.
  virtual bool CanPoll() const {
    cq::Fail("a model that sleeps must override CanPoll()");
  }

  // ---- The driver. ----

  // Frees the request's slot, and makes its completion.
  void Retired(cq::Count request, cq::WcStatus status = cq::WcStatus::kSuccess,
               cq::Where where = cq::Where::Here()) {
    contract_.Retired({kQueue, request}, status, /*completes=*/true, "", where);
  }

  // ---- The device. ----

  void Finished(cq::Count request, cq::Where where = cq::Where::Here()) {
    contract_.Finished({kQueue, request}, where);
  }

  // The device will run nothing more. This is for no-flush-before-stop.
  void Stopped() {
    contract_.Faulted(kQueue.qp);
    contract_.Stopped(kQueue);
  }

 private:
  static constexpr cq::WorkQueue kQueue{};

  const int wrs_;
  cq::Contract contract_;
};

}  // namespace verbs

#endif  // CQCHECK_MODEL_VERBS_ONE_QUEUE_H_
