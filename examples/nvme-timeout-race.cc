// A block request goes from in flight to complete, and then to idle. The
// timeout handler stopped the queue and aborted the request unless it was
// complete. One whose real completion had meanwhile taken it all the way to
// idle passed that test, and completed twice. The fix also requires that the
// request has been started.
//
// Source: Linux fdf58e02adec, "nvme-rdma: avoid repeated request completion",
// 2020-10-22.

#include "model/verbs/one_queue.h"

namespace {

using enum cq::WcStatus;

enum Rq : uint8_t { kIdle, kInFlight, kComplete };
constexpr std::array kRqNames = {"idle", "in_flight", "complete"};

// What the timeout handler does next.
enum Handler : uint8_t { kNotFired, kStopQueue, kAbort, kReturned };
constexpr std::array kHandlerNames = {"not_fired", "stop_queue", "abort",
                                      "returned"};

// One tag, which requests use one after another.
struct State {
  cq::Count request = 0;
  Rq rq = kIdle;
  cq::WcStatus status = kSuccess;
  Handler handler = kNotFired;
  bool at_target = false;
  bool has_cqe = false;

  void Fields(cq::Fields& fields, int wrs) const {
    fields.Add("request", request, wrs);
    fields.Add("rq", rq, kRqNames);
    fields.Add("status", status, cq::kWcStatusNames);
    fields.Add("handler", handler, kHandlerNames);
    fields.Add("at_target", at_target);
    fields.Add("has_cqe", has_cqe);
  }
};

class NvmeRdma : public verbs::OneQueue<State> {
 public:
  NvmeRdma() : OneQueue(/*wrs=*/2, cq::SetOf(kNoFlushBeforeStop)) {
    cq::Summary("nvme-rdma: a timeout completes a request a second time");
    cq::LeavesOut("Reconnection: nothing is queued once a timeout has fired");
    cq::Variant("buggy", {}, "The handler spares only a complete request");
    cq::Variant("fixed", {"buggy", "test_started=true"}, "And an idle one");
  }

  void Actions(cq::Actions& actions) {
    const bool live = state.handler == kNotFired;
    const bool may_queue = live && state.rq == kIdle && MayPost();
    actions.Add("queue_rq", "block", may_queue, [&] {
      state.request = Post();
      state.rq = kInFlight;
      state.at_target = true;
    });
    actions.AddFair("hw_respond", "device", state.at_target, [&] {
      Finished(state.request);
      state.at_target = false;
      state.has_cqe = true;
    });
    actions.AddFair("recv_done", "driver", state.has_cqe, [&] {
      state.has_cqe = false;
      complete_request(kSuccess);
    });
    actions.AddFair("end_request", "block", state.rq == kComplete,
                    [&] { end_request(); });
    actions.Add("timeout", "timer", live && state.rq == kInFlight,
                [&] { state.handler = kStopQueue; });
    // Stopping a queue drains it, and so waits for a CQE to be handled.
    const bool may_stop = state.handler == kStopQueue && !state.has_cqe;
    actions.AddFair("stop_queue", "timer", may_stop, [&] {
      state.at_target = false;
      Stopped();
      state.handler = kAbort;
    });
    actions.AddFair("abort", "timer", state.handler == kAbort, [&] {
      if (state.rq != kComplete && (state.rq != kIdle || !test_started_)) {
        complete_request(kFlush);
      }
      state.handler = kReturned;
    });
  }

 private:
  void complete_request(cq::WcStatus status) {
    Retired(state.request, status);
    state.rq = kComplete;
    state.status = status;
  }

  void end_request() {
    Polled(state.request, state.status);
    state.rq = kIdle;
  }

  const bool test_started_ = cq::Switch(
      "test_started", false, "The handler leaves an idle request alone");
};

}  // namespace

CQCHECK_MODEL(NvmeRdma)
