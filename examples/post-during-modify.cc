// An hns device flushes only the WQEs that it has when it is told to, so a post
// to a QP in error must ask again. The library moved the device to ERR under
// the queue locks, but updated its own copy of the state after dropping them. A
// post in that gap asks for no flush, and never completes.
//
// Source: rdma-core 886cf76ed, "libhns: Bugfix for wrong timing of modifying
// ibv_qp state to err", 2023-12-08.

#include "model/verbs/driver.h"

namespace {

using enum cq::QpState;

struct State {
  std::array<cq::QpState, cq::kMaxQps> qp_state;  // The library's copy.
  // A modify to ERR has dropped the locks, and has yet to return.
  std::array<bool, cq::kMaxQps> unlocked;

  void Fields(cq::Fields& fields, const verbs::Options& options) const {
    fields.Add("qp_state", qp_state, options.qps, cq::kQpStateNames);
    fields.Add("unlocked", unlocked, options.qps);
  }
};

class Hns : public verbs::Driver<State> {
 public:
  Hns() : Driver({.flush = verbs::Flush::kWhenAsked}) {
    cq::Summary("libhns: a post slips into a modify to ERR");
    cq::Variant("buggy", {}, "The state is copied after the locks are dropped");
    cq::Variant("fixed", {"buggy", "copy_under_locks=true"},
                "It is copied under them");
  }

  bool post_send(int qp, const verbs::SendWr& wr) override {
    const bool accepted = Driver::post_send(qp, wr);
    flush_if_in_error(qp);
    return accepted;
  }

  bool post_recv(int qp, cq::Count wr_id) override {
    const bool accepted = Driver::post_recv(qp, wr_id);
    flush_if_in_error(qp);
    return accepted;
  }

  // This step is the part that holds the queue locks.
  verbs::Call modify_qp(int qp, const verbs::QpAttr& attr) override {
    Driver::modify_qp(qp, attr);
    if (attr.state != kErr || copy_under_locks_) {
      state.qp_state[qp] = attr.state;
    }
    state.unlocked[qp] = attr.state == kErr;
    return state.unlocked[qp] ? verbs::Call::kUnfinished : verbs::Call::kDone;
  }

  void qp_event(int qp) override {
    state.qp_state[qp] = kErr;
    flush_if_in_error(qp);
  }

  void DriverActions(cq::Actions& actions) override {
    actions.ForEach("qp", options.qps, [&](int qp) {
      actions.AddFair("modify_returns", "driver", state.unlocked[qp], [&] {
        state.unlocked[qp] = false;
        state.qp_state[qp] = kErr;
        FinishCall(qp);
      });
    });
  }

 private:
  void flush_if_in_error(int qp) {
    if (state.qp_state[qp] == kErr) {
      cq::Note("asks the device for a flush");
      hw.Stop(qp);
    }
  }

  const bool copy_under_locks_ = cq::Switch(
      "copy_under_locks", false, "The state is copied under the queue locks");
};

}  // namespace

CQCHECK_MODEL(Hns)
