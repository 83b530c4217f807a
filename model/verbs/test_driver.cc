// For driver_test.sh: the default driver, with one mistake at a time.

#include "model/verbs/driver.h"

namespace {

enum Mistake : uint8_t {
  kNone,
  kKeepsCqes,
  kNeverStops,
  kIgnoresErr,
  kRepeatsCqe,
  kNeverReturns,
  kMiscounts,
  kCompletesInPost,
  kOverfills,
  kBreaksUnlistedRule,
};
constexpr std::array kMistakeNames = {
    "none",        "keeps_cqes",          "never_stops", "ignores_err",
    "repeats_cqe", "never_returns",       "miscounts",   "completes_in_post",
    "overfills",   "breaks_unlisted_rule"};

class TestDriver : public verbs::Driver<> {
 public:
  TestDriver()
      : Driver({.flush = cq::Option("range", false, "One CQE flushes a range")
                             ? verbs::Flush::kRange
                             : verbs::Flush::kEach}) {}

  bool post_recv(int qp, cq::Count wr_id) override {
    const cq::WorkQueue queue{qp, cq::Side::kRecv};
    if (mistake_ == kCompletesInPost) {
      Complete(queue, wr_id, cq::WcStatus::kFlush);
    } else if (mistake_ == kOverfills) {
      hw.Doorbell(queue, {wr_id, true});
      return true;
    } else if (mistake_ == kBreaksUnlistedRule) {
      contract.Touched(/*valid=*/false, "qp");
    }
    return Driver::post_recv(qp, wr_id);
  }

  int poll_cq(int cq, int budget) override {
    if (mistake_ == kRepeatsCqe && !hw.cqes(cq).empty()) {
      for (int i = 0; i < budget; ++i) {
        CompleteUpTo(hw.cqes(cq).front());
      }
      return budget;
    }
    return Driver::poll_cq(cq, budget) + (mistake_ == kMiscounts ? 1 : 0);
  }

  verbs::Call modify_qp(int qp, const verbs::QpAttr& attr) override {
    if (mistake_ == kNeverStops && attr.state == cq::QpState::kErr) {
      WriteFlushCqes({qp, cq::Side::kRecv});
      return verbs::Call::kDone;
    }
    if (mistake_ != kIgnoresErr || attr.state != cq::QpState::kErr) {
      Driver::modify_qp(qp, attr);
    }
    return mistake_ == kNeverReturns ? verbs::Call::kUnfinished
                                     : verbs::Call::kDone;
  }

  void clean_cq(int cq, int qp) override {
    if (mistake_ != kKeepsCqes) {
      Driver::clean_cq(cq, qp);
    }
  }

 private:
  const Mistake mistake_ =
      cq::Option("mistake", kNone, kMistakeNames, "What the driver gets wrong");
};

}  // namespace

CQCHECK_MODEL(TestDriver)
