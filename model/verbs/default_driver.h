// A correct driver for the supplied device, for a model to override function by
// function. Include driver.h, not this.
//
// Each function runs as one step, as if under a lock. What happens later, such
// as queued work or the rest of a long call, is an action in DriverActions().

#ifndef CQCHECK_MODEL_VERBS_DEFAULT_DRIVER_H_
#define CQCHECK_MODEL_VERBS_DEFAULT_DRIVER_H_

#include <array>
#include <concepts>
#include <cstdint>
#include <utility>

#include "core/kit.h"
#include "model/verbs/consumer.h"
#include "model/verbs/device.h"
#include "model/verbs/provider.h"
#include "model/verbs/setup.h"
#include "properties/contract.h"

namespace verbs {

// How a modify or a destroy leaves its first step.
enum class Call : uint8_t {
  kDone,
  kFailed,      // A modify only.
  kUnfinished,  // One of the driver's actions ends it, with FinishCall().
};

// The state of everything that is supplied.
struct SuppliedState {
  ConsumerState consumer;
  DeviceState device;
  cq::Ledger contract;
  std::array<std::array<cq::Ring<Wqe>, 2>, cq::kMaxQps> shadows{};

  void Fields(cq::Fields& fields, const Config& config) const {
    const Options& options = config.options;
    fields.Add("consumer", consumer, options);
    fields.Add("device", device, config);
    // Room for a reference or a credit for each request, and a few besides.
    fields.Add("contract", contract,
               options.ledger_bounds(options.requests() + 4));
    fields.Add("shadows", shadows, options.qps, 2, options.ring_length(),
               options);
  }
};

class DefaultDriver : protected DeviceClient {
 public:
  // ---- The verbs. ----

  // These return false to refuse the request.
  virtual bool post_send(int qp, const SendWr& wr) {
    return Post({qp, cq::Side::kSend}, {wr.wr_id, wr.signaled});
  }
  virtual bool post_recv(int qp, cq::Count wr_id) {
    return Post({qp, cq::Side::kRecv}, {wr_id, true});
  }

  // Returns how many times it called Complete().
  virtual int poll_cq(int cq, int budget) {
    CqRing& cqes = hw.cqes(cq);
    int polled = 0;
    while (polled < budget && !cqes.empty()) {
      const Cqe cqe = cqes.front();
      cq::Ring<Wqe>& queue = shadow(cqe.queue());
      if (cqe.status != cq::WcStatus::kFlush || PlaceOf(cqe) <= 0 ||
          config_.setup.flush != Flush::kRange) {
        CompleteUpTo(cqes.PopFront());
        polled += cqe.own ? 0 : 1;
      } else if (const Wqe wqe = queue.PopFront(); !wqe.own) {
        Complete(cqe, wqe.wr_id, cqe.status);
        ++polled;
      }
    }
    return polled;
  }

  // Returns true if the consumer should poll again instead of sleeping.
  virtual bool req_notify_cq(int cq) {
    hw.Arm(cq);
    return !hw.cqes(cq).empty();
  }

  virtual Call modify_qp(int qp, const QpAttr& attr) {
    if (attr.state == cq::QpState::kRts) {
      hw.Start(qp);
    } else if (attr.state == cq::QpState::kErr) {
      hw.Stop(qp);
    } else {
      hw.Reset(qp);
      for (int cq = 0; cq < options.cqs(); ++cq) {
        clean_cq(cq, qp);
      }
      supplied_.shadows[qp] = {};
    }
    return Call::kDone;
  }

  virtual Call destroy_qp(int qp) {
    return modify_qp(qp, {cq::QpState::kReset});
  }
  virtual void create_qp(int /*qp*/) {}

  // drain_qp() is called only in the styles that say drain_posted().
  virtual DrainStyle drain_style() const { return DrainStyle::kCore; }
  virtual void drain_qp(cq::WorkQueue /*queue*/) {}

  // For a RESET: removes the QP's CQEs, and keeps the others in order.
  virtual void clean_cq(int cq, int qp) {
    CqRing& cqes = hw.cqes(cq);
    for (int i = cqes.size() - 1; i >= 0; --i) {
      if (cqes[i].qp == qp) {
        cqes.Erase(i);
      }
    }
  }

  // ---- Calls from the device: see DeviceClient. ----

  void write_cqe(int cq, const Cqe& cqe) override { hw.cqes(cq).PushBack(cqe); }
  void interrupt(int cq) override { CallHandler(cq); }
  void qp_event(int /*qp*/) override {}

  // ---- The model's own Actions(), Observe() and Reduce(). ----

  virtual void DriverActions(cq::Actions& /*actions*/) {}
  virtual void DriverObserve() {}
  virtual void DriverReduce() {
    if (overrides_reduce_ != nullptr) {
      *overrides_reduce_ = false;
    }
  }

 protected:
  DefaultDriver(SuppliedState& supplied, const Setup& setup)
      : supplied_(supplied), config_(setup) {}
  ~DefaultDriver() = default;

  // ---- Giving requests back. Pass the CQE that prompts it, if one does. ----

  // Within poll_cq(): frees the request's slot, and writes a work completion.
  void Complete(cq::WorkQueue queue, cq::Count wr_id, cq::WcStatus status,
                cq::Where where = cq::Where::Here()) {
    cq::Assert(polled_cq_ >= 0, "only poll_cq() may write a completion", where);
    contract.Retired({queue, wr_id}, status, /*completes=*/true, "", where);
    consumer_.Complete(polled_cq_, {queue, wr_id}, status, where);
  }
  // A template, so that `{qp, side}` can only mean a queue.
  template <std::same_as<Cqe> Entry>
  void Complete(const Entry& cqe, cq::Count wr_id, cq::WcStatus status,
                cq::Where where = cq::Where::Here()) {
    const cq::Contract::Prompt prompt(contract, cq::Origin::kCqe, cqe.life);
    Complete(cqe.queue(), wr_id, status, where);
  }

  // Frees the request's slot, with no completion.
  void Retire(cq::WorkQueue queue, cq::Count wr_id, cq::WcStatus status,
              cq::Where where = cq::Where::Here()) {
    contract.Retired({queue, wr_id}, status, /*completes=*/false, "", where);
  }
  template <std::same_as<Cqe> Entry>
  void Retire(const Entry& cqe, cq::Count wr_id, cq::WcStatus status,
              cq::Where where = cq::Where::Here()) {
    const cq::Contract::Prompt prompt(contract, cq::Origin::kCqe, cqe.life);
    Retire(cqe.queue(), wr_id, status, where);
  }

  // ---- Calls on the core. ----

  void CallHandler(int cq, cq::Where where = cq::Where::Here()) {
    consumer_.comp_handler(cq, where);
  }

  // Returns from the modify or the destroy that is under way.
  void FinishCall(int qp, Call result = Call::kDone,
                  cq::Where where = cq::Where::Here()) {
    const ConsumerQp::Call call = supplied_.consumer.qps[qp].call;
    cq::Assert(call != ConsumerQp::Call::kNone, "no call is under way", where);
    if (result == Call::kUnfinished) {
      return;
    }
    if (call == ConsumerQp::Call::kDestroy) {
      cq::Assert(result == Call::kDone, "a destroy cannot fail", where);
      consumer_.DestroyReturned(qp, where);
    } else {
      consumer_.ModifyReturned(qp, result == Call::kDone);
    }
  }

  // ---- For a model that keeps the default driver's queues. ----

  // The requests that have been posted and not given back, oldest first.
  cq::Ring<Wqe>& shadow(cq::WorkQueue queue) {
    return supplied_.shadows[queue.qp][static_cast<int>(queue.side)];
  }

  // Adds a request to its shadow queue and rings the doorbell, if it has room.
  bool Post(cq::WorkQueue queue, const Wqe& wqe) {
    if (shadow(queue).size() == options.depth) {
      return false;
    }
    shadow(queue).PushBack(wqe);
    hw.Doorbell(queue, wqe);
    return true;
  }

  // Completes the request that `cqe` names. Those before it in its shadow queue
  // gave no CQE, and so are retired as silent successes. The driver's own WQEs
  // are just removed.
  void CompleteUpTo(const Cqe& cqe, cq::Where where = cq::Where::Here()) {
    for (int earlier = PlaceOf(cqe); earlier >= 0; --earlier) {
      const Wqe wqe = shadow(cqe.queue()).PopFront();
      if (earlier > 0 && !wqe.own) {
        Retire(cqe, wqe.wr_id, cq::WcStatus::kSuccess, where);
      }
    }
    if (!cqe.own) {
      Complete(cqe, cqe.wr_id, cqe.status, where);
    }
  }

  // Software makes a flush CQE, which raises no interrupt.
  void WriteFlushCqe(cq::WorkQueue queue, cq::Count wr_id) {
    cq::Note("makes a flush CQE for ", cq::Request{queue, wr_id});
    write_cqe(options.CqOf(queue.side),
              hw.MakeCqe(queue, {wr_id}, cq::WcStatus::kFlush));
  }

  // Does so for each request that no CQE covers yet. Returns how many.
  int WriteFlushCqes(cq::WorkQueue queue) {
    int covered = 0;
    for (const Cqe& cqe : hw.cqes(options.CqOf(queue.side))) {
      if (cqe.qp == queue.qp && cqe.side == queue.side && PlaceOf(cqe) >= 0) {
        covered = PlaceOf(cqe) + 1;
      }
    }
    for (int i = covered; i < shadow(queue).size(); ++i) {
      if (const Wqe& wqe = shadow(queue)[i]; wqe.own) {
        write_cqe(options.CqOf(queue.side),
                  hw.MakeCqe(queue, wqe, cq::WcStatus::kFlush));
      } else {
        WriteFlushCqe(queue, wqe.wr_id);
      }
    }
    return shadow(queue).size() - covered;
  }

 private:
  template <typename State>
  friend class Driver;

  // Adapts the driver to Provider, whose calls each end with an upcall.
  class Bridge final : public Provider {
   public:
    explicit Bridge(DefaultDriver& driver) : driver_(driver) {}

    bool post_send(int qp, const SendWr& wr) override {
      return driver_.post_send(qp, wr);
    }
    bool post_recv(int qp, cq::Count wr_id) override {
      return driver_.post_recv(qp, wr_id);
    }
    void poll_cq(int cq, int budget) override { driver_.RunPoll(cq, budget); }
    bool req_notify_cq(int cq) override { return driver_.req_notify_cq(cq); }
    void modify_qp(int qp, const QpAttr& attr) override {
      driver_.FinishCall(qp, driver_.modify_qp(qp, attr));
    }
    void destroy_qp(int qp) override {
      driver_.FinishCall(qp, driver_.destroy_qp(qp));
    }
    void create_qp(int qp) override { driver_.create_qp(qp); }
    DrainStyle drain_style() const override { return driver_.drain_style(); }
    void drain_posted(cq::WorkQueue queue) override { driver_.drain_qp(queue); }
    bool DeviceHas(cq::Request request) const override {
      return driver_.hw.Has(request);
    }
    bool HasUnreadCqe(int cq) const override {
      return !driver_.hw.cqes(cq).empty();
    }
    int MostCompletions(int /*cq*/) const override {
      return driver_.Outstanding();
    }
    bool ContractBoundsCompletions() const override { return true; }

   private:
    DefaultDriver& driver_;
  };

  // Where the CQE's request is in its shadow queue, or -1.
  int PlaceOf(const Cqe& cqe) {
    const cq::Ring<Wqe>& queue = shadow(cqe.queue());
    for (int i = 0; i < queue.size(); ++i) {
      if (cqe.IsFor(queue[i])) {
        return i;
      }
    }
    return -1;
  }

  int Outstanding() {
    int count = 0;
    for (int qp = 0; qp < options.qps; ++qp) {
      count += contract.Outstanding({qp, cq::Side::kSend}) +
               contract.Outstanding({qp, cq::Side::kRecv});
    }
    return count;
  }

  void RunPoll(int cq, int budget) {
    polled_cq_ = cq;
    const int returned = poll_cq(cq, budget);
    polled_cq_ = -1;
    cq::Assert(
        std::cmp_equal(returned, supplied_.consumer.pollers[cq].completions),
        "poll_cq() must return how many times it called Complete()");
    consumer_.PollReturned(cq, cq::Where::Here("poll_cq"));
  }

  SuppliedState& supplied_;
  const Config config_;

 protected:
  // The values of the parameters: `options.depth`, `options.CqOf(side)`.
  const Options& options = config_.options;
  // For the events that the functions above do not report: see monitor.h.
  cq::Contract contract{supplied_.contract, config_.Terms()};
  Device hw{supplied_.device, config_, contract, *this};

 private:
  Bridge bridge_{*this};
  Consumer consumer_{supplied_.consumer, options, contract, bridge_};
  int polled_cq_ = -1;                // Set only within a step.
  bool* overrides_reduce_ = nullptr;  // Only within Driver::OverridesReduce().
};

}  // namespace verbs

#endif  // CQCHECK_MODEL_VERBS_DEFAULT_DRIVER_H_
