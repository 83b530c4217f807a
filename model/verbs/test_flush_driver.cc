// For driver_test.sh: a driver that uses every option of the supplied parts. It
// pads its send queue, finds requests by a cookie, survives its device's death,
// and takes two locks to flush.

#include "model/verbs/driver.h"

namespace {

using enum cq::Side;

enum Mistake : uint8_t {
  kNone,
  kHidesPadding,
  kWrongCookie,
  kIgnoresDeath,
  kWrongLock,
  kNoLock,
  kLocksBackwards,
  kKeepsLock,
};
constexpr std::array kMistakeNames = {
    "none",       "hides_padding", "wrong_cookie",    "ignores_death",
    "wrong_lock", "no_lock",       "locks_backwards", "keeps_lock"};

struct State {
  bool padded;
  bool flushing;

  void Fields(cq::Fields& fields, const verbs::Options& /*options*/) const {
    fields.Add("padded", padded);
    fields.Add("flushing", flushing);
  }
};

class FlushDriver : public verbs::Driver<State> {
 public:
  FlushDriver()
      : Driver({.wrs = 2,
                .resets = 0,
                .depth = 3,
                .own_wqes = 1,
                .max_cookie = 9}) {
    cq::Require(options.qps == 1 && options.shared_cq && !options.drain,
                "it has one QP on one CQ, and no drain");
    flush_lock_.Guards("flushing", state.flushing);
  }

  bool post_send(int qp, const verbs::SendWr& wr) override {
    if (!state.padded && !hw.dead()) {
      state.padded = true;
      Post({qp, kSend}, {.wr_id = 0, .own = mistake_ != kHidesPadding});
    }
    return !state.flushing &&
           Post({qp, kSend}, {.wr_id = wr.wr_id,
                              .signaled = wr.signaled,
                              .cookie = wr.wr_id + kCookieBase});
  }

  bool post_recv(int qp, cq::Count wr_id) override {
    return !state.flushing && Driver::post_recv(qp, wr_id);
  }

  int poll_cq(int cq, int budget) override {
    for (verbs::Cqe& cqe : hw.cqes(cq)) {
      if (cqe.cookie != 0) {
        cqe.wr_id = cqe.cookie - kCookieBase + (mistake_ == kWrongCookie);
      }
    }
    return Driver::poll_cq(cq, budget);
  }

  void DriverActions(cq::Actions& actions) override {
    actions.Add("hw_die", "device", !hw.dead(), [&] { hw.Die(); });
    actions.AddFair("health_work", "driver",
                    hw.dead() && !state.flushing && mistake_ != kIgnoresDeath,
                    [&] { health_work(); });
  }

 private:
  static constexpr cq::Count kCookieBase = 5;

  void health_work() {
    const bool backwards = mistake_ == kLocksBackwards;
    if (mistake_ == kNoLock) {
      state.flushing = true;
    } else {
      const cq::Hold outer(backwards ? flush_lock_ : cq_lock_);
      state.flushing = mistake_ == kWrongLock;
      const cq::Hold inner(backwards ? cq_lock_ : flush_lock_);
      state.flushing = true;
    }
    if (mistake_ == kKeepsLock) {
      cq_lock_.Acquire();
    }
    WriteFlushCqes({0, kSend});
    WriteFlushCqes({0, kRecv});
    if (options.may_sleep()) {
      CallHandler(0);
    }
  }

  const Mistake mistake_ =
      cq::Switch("mistake", kNone, kMistakeNames, "What the driver gets wrong");
  const cq::Spinlock cq_lock_{"cq_lock"};
  const cq::Spinlock flush_lock_{"flush_lock"};
};

}  // namespace

CQCHECK_MODEL(FlushDriver)
