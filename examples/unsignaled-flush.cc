// One qedr CQE stands for a whole range of WRs. The function that walks the
// range passes over unsignaled WRs unless it is forced to report them, and the
// flush case did not force it. A flushed WR then never completes.
//
// Source: rdma-core f6f7465a4, "libqedr: generate WC with IBV_WC_WR_FLUSH_ERR
// status even WR is unsignaled", 2018-12-14.

#include "model/verbs/driver.h"

namespace {

using enum cq::WcStatus;

class Qedr : public verbs::Driver<> {
 public:
  Qedr() : Driver({.flush = verbs::Flush::kRange}) {
    cq::Summary("libqedr: a flushed unsignaled WR gives no completion");
    cq::Variant("buggy", {}, "A flush reports only signaled WRs");
    cq::Variant("fixed", {"buggy", "force_on_flush=true"},
                "A flush reports every WR");
  }

  int poll_cq(int cq, int budget) override {
    int polled = 0;
    while (polled < budget && !hw.cqes(cq).empty()) {
      const verbs::Cqe cqe = hw.cqes(cq).front();
      if (cqe.status == kFlush) {
        polled += process_range(cqe, budget - polled, force_on_flush_);
      } else {
        CompleteUpTo(cqe);
        ++polled;
      }
      // The CQE stays for the next poll if its range outlasts the budget.
      if (!covers_oldest(cqe)) {
        hw.cqes(cq).PopFront();
      }
    }
    return polled;
  }

 private:
  bool covers_oldest(const verbs::Cqe& cqe) {
    const cq::Ring<verbs::Wqe>& wq = shadow(cqe.queue());
    return !wq.empty() && wq.front().wr_id <= cqe.wr_id;
  }

  int process_range(const verbs::Cqe& cqe, int budget, bool force) {
    int polled = 0;
    while (polled < budget && covers_oldest(cqe)) {
      const verbs::Wqe wqe = shadow(cqe.queue()).PopFront();
      if (wqe.signaled || force) {
        Complete(cqe, wqe.wr_id, cqe.status);
        ++polled;
      } else {
        Retire(cqe, wqe.wr_id, cqe.status);
      }
    }
    return polled;
  }

  const bool force_on_flush_ =
      cq::Switch("force_on_flush", false, "A flush reports unsignaled WRs too");
};

}  // namespace

CQCHECK_MODEL(Qedr)
