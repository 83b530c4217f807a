// The supplied device: an RC adapter that runs each work queue in order, at any
// pace, and may fail any request. It tells the contract the truth, and the
// driver only what CQEs and interrupts say.
//
// It promises little. A receive may never be matched, a RESET leaves old CQEs
// where they are, and arming raises no interrupt for a CQE already written.

#ifndef CQCHECK_MODEL_VERBS_DEVICE_H_
#define CQCHECK_MODEL_VERBS_DEVICE_H_

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/kit.h"
#include "model/verbs/entries.h"  // IWYU pragma: export
#include "model/verbs/options.h"
#include "model/verbs/setup.h"
#include "properties/contract.h"

namespace verbs {

struct DeviceQueue {
  enum class Mode : uint8_t { kReset, kRunning, kStopped };
  static constexpr std::array kModeNames = {"reset", "running", "stopped"};

  Mode mode = Mode::kReset;
  // How many of the oldest WQEs the device is going to flush.
  cq::Count to_flush = 0;
  bool may_ignore_newest = false;  // Only without flushes-late-posts.
  cq::Ring<Wqe, cq::kMaxWindow> wqes;

  void Fields(cq::Fields& fields, const Options& options) const {
    fields.Add("mode", mode, kModeNames);
    fields.Add("to_flush", to_flush, options.most_wqes());
    fields.Add("may_ignore_newest", may_ignore_newest);
    fields.Add("wqes", wqes, std::min(options.most_wqes() + 1, cq::kMaxWindow),
               options);
  }
};

struct DeviceQp {
  std::array<DeviceQueue, 2> queues{};
  bool event_pending = false;

  void Fields(cq::Fields& fields, const Options& options) const {
    fields.Add("queues", queues, 2, options);
    fields.Add("event_pending", event_pending);
  }
};

struct DeviceCq {
  CqRing cqes;
  bool armed = false;
  bool interrupt_pending = false;

  void Fields(cq::Fields& fields, const Options& options) const {
    fields.Add("cqes", cqes,
               std::min(2 * (options.requests() +
                             options.qps * options.defaults.own_wqes),
                        2 * cq::kMaxWindow),
               options);
    fields.Add("armed", armed);
    fields.Add("interrupt_pending", interrupt_pending);
  }
};

struct DeviceState {
  std::array<DeviceQp, cq::kMaxQps> qps{};
  std::array<DeviceCq, kMaxCqs> cqs{};
  cq::Count faults = 0;
  bool dead = false;

  void Fields(cq::Fields& fields, const Config& config) const {
    fields.Add("qps", qps, config.options.qps, config.options);
    fields.Add("cqs", cqs, config.options.cqs(), config.options);
    fields.Add("faults", faults, config.faults);
    fields.Add("dead", dead);
  }
};

// How the device reaches the driver.
class DeviceClient {
 public:
  // Puts a CQE in the CQ's memory.
  virtual void write_cqe(int cq, const Cqe& cqe) = 0;
  // Some time after an armed CQ has had a CQE.
  virtual void interrupt(int cq) = 0;
  // Some time after a request has failed: the asynchronous error event.
  virtual void qp_event(int qp) = 0;

 protected:
  ~DeviceClient() = default;
};

class Device {
 public:
  Device(DeviceState& state, const Config& config, cq::Contract& contract,
         DeviceClient& client)
      : state_(state), config_(config), contract_(contract), client_(client) {}

  // ---- For the driver. ----

  // Hands a WQE over.
  void Doorbell(cq::WorkQueue queue, const Wqe& wqe,
                cq::Where where = cq::Where::Here()) {
    DeviceQueue& hw = Queue(queue);
    cq::Assert(!wqe.own || config_.setup.own_wqes > 0,
               "a driver with WQEs of its own must set Setup::own_wqes", where);
    if (state_.dead ||
        (hw.mode == Mode::kStopped && config_.setup.flush == Flush::kNever)) {
      return;
    }
    within_depth_.Check(hw.wqes.size() < config_.options.depth,
                        "a doorbell overfills a work queue", "", where);
    hw.wqes.PushBack(wqe);
    if (hw.mode == Mode::kStopped && FlushesLatePosts()) {
      hw.to_flush = hw.wqes.size();
      hw.may_ignore_newest = !config_.grants.flushes_late_posts;
    }
  }

  // The firmware's modify to RTS. Only RESET restarts a QP that has stopped.
  void Start(int qp) {
    for (DeviceQueue& hw : state_.qps[qp].queues) {
      hw.mode = hw.mode == Mode::kReset ? Mode::kRunning : hw.mode;
    }
  }

  // The modify to ERR. On return the device touches none of the QP's buffers.
  void Stop(int qp) {
    StopQueue({qp, cq::Side::kSend});
    StopQueue({qp, cq::Side::kRecv});
  }

  // The modify to RESET: the device forgets the QP's WQEs.
  void Reset(int qp) {
    Stop(qp);
    state_.qps[qp] = {};
  }

  // The next CQE raises one interrupt.
  void Arm(int cq) { state_.cqs[cq].armed = true; }

  // The CQEs that the driver has not consumed, oldest first.
  CqRing& cqes(int cq) { return state_.cqs[cq].cqes; }

  // As a health check would find.
  bool dead() const { return state_.dead; }

  // ---- For an action of the model's that stands for the device. ----

  // It stops for good, with no further CQE, interrupt or event. The driver must
  // flush in software, and may do so even for a request that failed.
  void Die() {
    cq::Note("the device dies");
    state_.dead = true;
    state_.qps = {};
    for (int qp = 0; qp < config_.options.qps; ++qp) {
      contract_.Died(qp);
    }
    for (DeviceCq& cq : state_.cqs) {
      cq.interrupt_pending = false;
    }
  }

  // ---- For the supplied parts. ----

  Cqe MakeCqe(cq::WorkQueue queue, const Wqe& wqe, cq::WcStatus status) const {
    return {static_cast<uint8_t>(queue.qp), queue.side, wqe.wr_id, status,
            contract_.Life(queue.qp),       wqe.own,    wqe.cookie};
  }

  bool Has(cq::Request request) {
    for (const Wqe& wqe : Queue(request.queue).wqes) {
      if (!wqe.own && wqe.wr_id == request.number) {
        return true;
      }
    }
    return false;
  }

  // Whether the device is still waiting to run one of the QP's WQEs.
  bool HasWork(int qp) {
    return HasWork({qp, cq::Side::kSend}) || HasWork({qp, cq::Side::kRecv});
  }

  void Actions(cq::Actions& actions) {
    actions.ForEach("qp", config_.options.qps, [&](int qp) {
      RunActions(actions, qp);
      actions.When(config_.setup.flush != Flush::kNever,
                   [&] { FlushActions(actions, qp); });
    });
    actions.When(config_.options.may_sleep(), [&] {
      actions.ForEach("cq", config_.options.cqs(), [&](int cq) {
        bool& pending = state_.cqs[cq].interrupt_pending;
        actions.AddFair("hw_interrupt", "device", pending, [&] {
          pending = false;
          client_.interrupt(cq);
        });
      });
    });
  }

 private:
  using Mode = DeviceQueue::Mode;

  DeviceQueue& Queue(cq::WorkQueue queue) {
    return state_.qps[queue.qp].queues[static_cast<int>(queue.side)];
  }

  bool HasWork(cq::WorkQueue queue) {
    return Queue(queue).mode == Mode::kRunning && !Queue(queue).wqes.empty();
  }

  bool FlushesLatePosts() const {
    return config_.setup.flush == Flush::kEach ||
           config_.setup.flush == Flush::kRange;
  }

  void RunActions(cq::Actions& actions, int qp) {
    const cq::WorkQueue sq{qp, cq::Side::kSend};
    const cq::WorkQueue rq{qp, cq::Side::kRecv};
    actions.AddFair("hw_send", "device", HasWork(sq), [&] { Finish(sq); });
    actions.Add("hw_receive", "device", HasWork(rq), [&] { Finish(rq); });
    actions.When(config_.faults > 0, [&] {
      const bool may_fail =
          state_.faults != static_cast<cq::Count>(config_.faults);
      actions.Add("hw_fail_send", "device", may_fail && HasWork(sq),
                  [&] { Fail(sq); });
      actions.Add("hw_fail_recv", "device", may_fail && HasWork(rq),
                  [&] { Fail(rq); });
      bool& pending = state_.qps[qp].event_pending;
      actions.AddFair("hw_error_event", "device", pending, [&] {
        pending = false;
        client_.qp_event(qp);
      });
    });
  }

  void FlushActions(cq::Actions& actions, int qp) {
    const cq::WorkQueue sq{qp, cq::Side::kSend};
    const cq::WorkQueue rq{qp, cq::Side::kRecv};
    actions.AddFair("hw_flush_send", "device", Queue(sq).to_flush > 0,
                    [&] { FlushOldest(sq); });
    actions.AddFair("hw_flush_recv", "device", Queue(rq).to_flush > 0,
                    [&] { FlushOldest(rq); });
    actions.When(FlushesLatePosts() && !config_.grants.flushes_late_posts, [&] {
      actions.Add("hw_ignore_send", "device", Queue(sq).may_ignore_newest,
                  [&] { IgnoreNewest(sq); });
      actions.Add("hw_ignore_recv", "device", Queue(rq).may_ignore_newest,
                  [&] { IgnoreNewest(rq); });
    });
  }

  void Finish(cq::WorkQueue queue) {
    const Wqe wqe = Queue(queue).wqes.PopFront();
    if (!wqe.own) {
      contract_.Finished({queue, wqe.wr_id}, cq::Where::Here("the device"));
    }
    if (wqe.signaled || queue.side == cq::Side::kRecv ||
        (!config_.grants.unsignaled_gives_no_cqe && cq::ChooseBool("cqe"))) {
      Report(queue, wqe, cq::WcStatus::kSuccess);
    }
  }

  void Fail(cq::WorkQueue queue) {
    ++state_.faults;
    const Wqe wqe = Queue(queue).wqes.PopFront();
    if (wqe.own) {
      contract_.Faulted(queue.qp);
    } else {
      contract_.Failed({queue, wqe.wr_id}, cq::Where::Here("the device"));
    }
    Report(queue, wqe, cq::WcStatus::kError);
    if (!config_.grants.error_stops_qp && cq::ChooseBool("other_queue_runs")) {
      StopQueue(queue);
    } else {
      Stop(queue.qp);
    }
    state_.qps[queue.qp].event_pending = true;
  }

  void StopQueue(cq::WorkQueue queue) {
    DeviceQueue& hw = Queue(queue);
    hw.mode = Mode::kStopped;
    contract_.Stopped(queue);
    if (config_.setup.flush == Flush::kNever) {
      hw.wqes.Clear();
    }
    hw.to_flush = hw.wqes.size();
    hw.may_ignore_newest = false;
  }

  void IgnoreNewest(cq::WorkQueue queue) {
    --Queue(queue).to_flush;
    Queue(queue).may_ignore_newest = false;
  }

  void FlushOldest(cq::WorkQueue queue) {
    DeviceQueue& hw = Queue(queue);
    Wqe wqe;
    do {
      wqe = hw.wqes.PopFront();
    } while (--hw.to_flush > 0 && config_.setup.flush == Flush::kRange);
    hw.may_ignore_newest &= hw.to_flush > 0;
    Report(queue, wqe, cq::WcStatus::kFlush);
  }

  void Report(cq::WorkQueue queue, const Wqe& wqe, cq::WcStatus status) {
    const int cq = config_.options.CqOf(queue.side);
    if (wqe.own) {
      cq::Note("writes a CQE for the driver's own WQE: ", status);
    } else {
      cq::Note("writes a CQE: ", cq::Request{queue, wqe.wr_id}, " ", status);
    }
    contract_.WroteCqe(queue.qp);
    client_.write_cqe(cq, MakeCqe(queue, wqe, status));
    DeviceCq& hw = state_.cqs[cq];
    hw.interrupt_pending |= hw.armed;
    hw.armed = false;
  }

  DeviceState& state_;
  const Config& config_;
  cq::Contract& contract_;
  DeviceClient& client_;
  const cq::Property within_depth_{
      "no-queue-overflow",
      {.rule = "The driver never gives the device more WQEs than the work "
               "queue holds.",
       .situation = "a doorbell is rung",
       .ruled_out = config_.options.wrs == 0}};
};

}  // namespace verbs

#endif  // CQCHECK_MODEL_VERBS_DEVICE_H_
