// The generic consumer: it makes any legal verbs call at any time, within the
// bounds in Options, and reports each to the contract. It has no scenario, and
// it need never do anything but poll.
//
// It keeps to three rules. It makes one blocking call at a time on a QP; it
// does not post during a RESET or a destroy; and it moves a datagram QP from
// SQE back to RTS only after polling a send error, as the MAD layer does.

#ifndef CQCHECK_MODEL_VERBS_CONSUMER_H_
#define CQCHECK_MODEL_VERBS_CONSUMER_H_

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/kit.h"
#include "model/verbs/default_searches.h"
#include "model/verbs/lengths.h"
#include "model/verbs/options.h"
#include "model/verbs/poller.h"
#include "model/verbs/provider.h"
#include "properties/contract.h"

namespace verbs {

struct ConsumerQp {
  enum class Call : uint8_t { kNone, kToRts, kToErr, kToReset, kDestroy };
  static constexpr std::array kCallNames = {"none", "to_rts", "to_err",
                                            "to_reset", "destroy"};

  // The state that the consumer last asked for, and got.
  cq::QpState state = cq::QpState::kReset;
  Call call = Call::kNone;
  bool saw_send_error = false;
  bool destroyed = false;

  void Fields(cq::Fields& fields) const {
    fields.Add("state", state, cq::kQpStateNames);
    fields.Add("call", call, kCallNames);
    fields.Add("saw_send_error", saw_send_error);
    fields.Add("destroyed", destroyed);
  }
};

// The one drain of a run.
struct Drain {
  enum class Step : uint8_t { kNotBegun, kModify, kPost, kWait, kOver };
  static constexpr std::array kStepNames = {"not_begun", "modify", "post",
                                            "wait", "over"};

  Step step = Step::kNotBegun;
  uint8_t qp = 0;
  cq::Side side = cq::Side::kSend;
  cq::Count marker = 0;

  bool Holds(int index) const {
    return step != Step::kNotBegun && step != Step::kOver && qp == index;
  }

  // Whether `marker` is a request of that queue.
  bool Awaits(cq::WorkQueue queue) const {
    return step == Step::kWait && qp == queue.qp && side == queue.side;
  }

  void Fields(cq::Fields& fields, const Options& options) const {
    fields.Add("step", step, kStepNames);
    fields.Add("qp", qp, options.qps - 1);
    fields.Add("side", side, cq::kSideNames);
    fields.Add("marker", marker, options.drain ? options.requests() : 0);
  }
};

struct ConsumerState {
  cq::Count posts = 0;
  cq::Count resets = 0;
  bool has_destroyed = false;
  Drain drain;
  std::array<ConsumerQp, cq::kMaxQps> qps{};
  Pollers::State pollers{};

  void Fields(cq::Fields& fields, const Options& options) const {
    fields.Add("posts", posts, options.wrs);
    fields.Add("resets", resets, options.resets);
    fields.Add("has_destroyed", has_destroyed);
    fields.Add("drain", drain, options);
    fields.Add("qps", qps, options.qps);
    fields.Add("pollers", pollers, options.cqs(), options);
  }
};

class Consumer final : public Upcalls {
 public:
  Consumer(ConsumerState& state, const Options& options, cq::Contract& contract,
           Provider& provider)
      : state_(state),
        options_(options),
        contract_(contract),
        provider_(provider),
        pollers_(state.pollers, options, contract, provider) {
    options.Validate();
    for (int qp = 0; qp < options.qps; ++qp) {
      contract.Created(qp, options.CqOf(cq::Side::kSend),
                       options.CqOf(cq::Side::kRecv));
      contract.NumberFrom({qp, cq::Side::kSend}, options.first_wr_id);
      contract.NumberFrom({qp, cq::Side::kRecv}, options.first_wr_id);
    }
    if (!options.defaults.own_searches) {
      DeclareConsumerSearches(options);
    }
    cq::internal::AddReduction("the consumer's spent numbers", *this);
  }
  Consumer(const Consumer&) = delete;
  Consumer& operator=(const Consumer&) = delete;

  void Actions(cq::Actions& actions) {
    actions.ForEach("qp", options_.qps,
                    [&](int qp) { QpActions(actions, qp); });
    actions.When(options_.drain, [&] {
      actions.AddFair("drain_post_marker", "consumer",
                      state_.drain.step == Drain::Step::kPost,
                      [&] { PostMarker(); });
    });
    pollers_.Actions(actions);
  }

  void Observe() {
    contract_.Observe(
        options_.qps, [&](int cq) { return pollers_.NextCompletion(cq); },
        [&](int cq) { return provider_.HasUnreadCqe(cq); });
  }

  // A search calls this automatically.
  void Reduce() {
    for (int qp = 0; !MayPost() && qp < options_.qps; ++qp) {
      contract_.ForgetNextNumber({qp, cq::Side::kSend});
      contract_.ForgetNextNumber({qp, cq::Side::kRecv});
    }
  }

  // Whether anything can still be posted.
  bool MayPost() const {
    return state_.posts != static_cast<cq::Count>(options_.wrs) ||
           (options_.drain && state_.drain.step < Drain::Step::kWait);
  }

  // Whether a RESET or a destroy of the QP is under way, or can still be
  // called.
  bool MayRenew(int qp) const {
    const ConsumerQp::Call call = state_.qps[qp].call;
    return call == Call::kToReset || call == Call::kDestroy ||
           state_.resets != static_cast<cq::Count>(options_.resets) ||
           (options_.destroy && !state_.has_destroyed);
  }

  const Pollers& pollers() const { return pollers_; }

  void Complete(int cq, cq::Request request, cq::WcStatus status,
                cq::Where where) override {
    pollers_.CountCompletion(cq, status);
    contract_.Polled(cq, request, status, where);
    const int qp = request.queue.qp;
    state_.qps[qp].saw_send_error |= !options_.connected() &&
                                     request.queue.side == cq::Side::kSend &&
                                     status == cq::WcStatus::kError;
    const Drain& drain = state_.drain;
    if (drain.Awaits(request.queue) && drain.marker == request.number) {
      EndDrain(/*gave_up=*/false);
    }
  }

  void PollReturned(int cq, cq::Where where) override {
    pollers_.PollReturned(cq, where);
  }

  void ModifyReturned(int qp, bool succeeded) override {
    ConsumerQp& view = state_.qps[qp];
    const cq::QpState target = view.call == Call::kToRts ? cq::QpState::kRts
                               : view.call == Call::kToErr
                                   ? cq::QpState::kErr
                                   : cq::QpState::kReset;
    contract_.ModifyReturned(qp, target, succeeded);
    view = {.state = succeeded ? target : view.state};
    if (!state_.drain.Holds(qp)) {
      return;
    }
    if (!succeeded) {
      EndDrain(/*gave_up=*/true);
    } else if (provider_.drain_style() == DrainStyle::kNoMarker) {
      provider_.drain_posted(DrainedQueue());
      EndDrain(/*gave_up=*/false);
    } else {
      state_.drain.step = Drain::Step::kPost;
    }
  }

  void DestroyReturned(int qp, cq::Where where) override {
    contract_.DestroyReturned(qp, where);
    state_.qps[qp] = {.destroyed = true};
  }

  void comp_handler(int cq, cq::Where where) override {
    pollers_.Handle(cq, where);
  }

 private:
  using Call = ConsumerQp::Call;
  enum class Posted : uint8_t { kAccepted, kRefused, kRefusedAfterDoorbell };

  void QpActions(cq::Actions& actions, int qp) {
    const ConsumerQp& view = state_.qps[qp];
    const bool in_use = view.state != cq::QpState::kReset;
    const bool idle =
        view.call == Call::kNone && !view.destroyed && !state_.drain.Holds(qp);
    const bool may_modify = idle && provider_.CanModify(qp);
    const bool may_post = in_use && view.call != Call::kToReset &&
                          view.call != Call::kDestroy &&
                          state_.posts != static_cast<cq::Count>(options_.wrs);

    actions.Add("post_send", "consumer", may_post, [&] { PostSend(qp); });
    actions.Add("post_recv", "consumer", may_post,
                [&] { CountPost(PostRecv(qp)); });
    actions.Add("modify_to_rts", "consumer",
                may_modify && (!in_use || (view.saw_send_error &&
                                           view.state == cq::QpState::kRts)),
                [&] { ModifyToRts(qp); });
    actions.Add("modify_to_err", "consumer",
                may_modify && view.state == cq::QpState::kRts,
                [&] { Modify(qp, Call::kToErr, {cq::QpState::kErr}); });
    actions.When(options_.resets > 0, [&] {
      actions.Add("modify_to_reset", "consumer",
                  may_modify && in_use &&
                      state_.resets != static_cast<cq::Count>(options_.resets),
                  [&] {
                    ++state_.resets;
                    Modify(qp, Call::kToReset, {cq::QpState::kReset});
                  });
    });
    actions.When(options_.drain, [&] {
      actions.Add(
          "drain", "consumer",
          may_modify && in_use && state_.drain.step == Drain::Step::kNotBegun,
          [&] { BeginDrain(qp); });
    });
    actions.When(options_.destroy, [&] {
      actions.Add("destroy_qp", "consumer", idle && !state_.has_destroyed, [&] {
        state_.has_destroyed = true;
        state_.qps[qp].call = Call::kDestroy;
        contract_.DestroyCalled(qp);
        provider_.destroy_qp(qp);
      });
      actions.Add("create_qp", "consumer", view.destroyed, [&] {
        state_.qps[qp].destroyed = false;
        provider_.create_qp(qp);
      });
    });
  }

  void PostSend(int qp) {
    SendWr wr;
    if (options_.defaults.details) {
      wr.opcode = cq::ChooseEnum<Opcode>(
          "opcode", kOpcodeNames,
          options_.connected() ? ~0U : cq::SetOf(Opcode::kSend));
    }
    wr.signaled = options_.signal_all || cq::ChooseBool("signaled");
    wr.fence = options_.detailed() && cq::ChooseBool("fence");
    if (options_.detailed() && !IsLocal(wr.opcode)) {
      wr.length = ChooseLength(options_);
    }
    CountPost(Post(qp, wr));
  }

  // Each request that keeps its number counts towards the bound.
  void CountPost(Posted posted) {
    state_.posts += posted != Posted::kRefused ? 1 : 0;
  }

  Posted Post(int qp, SendWr& wr) {
    const cq::WorkQueue queue{qp, cq::Side::kSend};
    wr.wr_id = contract_.Posted(queue, wr.signaled);
    return Returned({queue, wr.wr_id}, provider_.post_send(qp, wr));
  }

  Posted PostRecv(int qp, cq::Count* number = nullptr) {
    const cq::WorkQueue queue{qp, cq::Side::kRecv};
    const cq::Count wr_id = contract_.Posted(queue);
    if (number != nullptr) {
      *number = wr_id;
    }
    return Returned({queue, wr_id}, provider_.post_recv(qp, wr_id));
  }

  Posted Returned(cq::Request request, bool accepted) {
    if (accepted) {
      return Posted::kAccepted;
    }
    if (provider_.DeviceHas(request)) {
      contract_.RefusedAfterDoorbell(request.queue);
      return Posted::kRefusedAfterDoorbell;
    }
    contract_.Refused(request.queue);
    return Posted::kRefused;
  }

  void ModifyToRts(int qp) {
    QpAttr attr{cq::QpState::kRts};
    if (options_.detailed()) {
      const uint32_t last = options_.psn_mask();
      attr.sq_psn = cq::ChooseSeq(
          "psn", 0, last,
          {.first = last,
           .count = std::min<int64_t>(options_.psn_starts, int64_t{last} + 1),
           .stride = -1});
    }
    Modify(qp, Call::kToRts, attr);
  }

  void Modify(int qp, Call call, const QpAttr& attr) {
    state_.qps[qp].call = call;
    contract_.ModifyCalled(qp, attr.state);
    provider_.modify_qp(qp, attr);
  }

  cq::WorkQueue DrainedQueue() const {
    return {state_.drain.qp, state_.drain.side};
  }

  void BeginDrain(int qp) {
    state_.drain = {.step = Drain::Step::kModify,
                    .qp = static_cast<uint8_t>(qp),
                    .side = cq::ChooseEnum<cq::Side>("side", cq::kSideNames)};
    contract_.DrainCalled(DrainedQueue());
    if (provider_.drain_style() == DrainStyle::kReturns) {
      EndDrain(/*gave_up=*/false);
    } else {
      Modify(qp, Call::kToErr, {cq::QpState::kErr});
    }
  }

  void PostMarker() {
    Drain& drain = state_.drain;
    drain.step = Drain::Step::kWait;
    bool accepted = false;
    if (drain.side == cq::Side::kRecv) {
      accepted = PostRecv(drain.qp, &drain.marker) == Posted::kAccepted;
    } else {
      // The core's marker is an empty WRITE, whatever the QP's type.
      const bool core = provider_.drain_style() == DrainStyle::kCore;
      SendWr wr{.opcode = core ? Opcode::kWrite : Opcode::kSend,
                .signaled = options_.signal_all};
      accepted = Post(drain.qp, wr) == Posted::kAccepted;
      drain.marker = wr.wr_id;
    }
    if (accepted) {
      provider_.drain_posted(DrainedQueue());
    } else {
      EndDrain(/*gave_up=*/true);
    }
  }

  void EndDrain(bool gave_up) {
    contract_.DrainReturned(DrainedQueue(), gave_up,
                            cq::Where::Here("ib_drain_qp"));
    state_.drain = {.step = Drain::Step::kOver};
  }

  ConsumerState& state_;
  const Options& options_;
  cq::Contract& contract_;
  Provider& provider_;
  Pollers pollers_;
};

}  // namespace verbs

#endif  // CQCHECK_MODEL_VERBS_CONSUMER_H_
