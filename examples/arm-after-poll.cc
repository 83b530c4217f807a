// A consumer polls until its CQ is empty, arms it and sleeps. A device need
// only interrupt for a CQE that comes after the arm, so one that lands between
// the last poll and the arm wakes nobody. The fix has the arm call say that
// entries may be waiting.
//
// Source: "IB: Return "maybe missed event" hint from ib_req_notify_cq()", a
// list post of 2007-04-26.

#include "model/verbs/driver.h"

namespace {

class Core : public verbs::Driver<> {
 public:
  Core() {
    cq::Summary("ib_core: a CQE lands between the last poll and the arm");
    cq::Variant("buggy", {}, "The arm call reports nothing");
    cq::Variant("fixed", {"buggy", "report_missed_events=true"},
                "It reports a CQ that is not empty");
  }

  bool req_notify_cq(int cq) override {
    hw.Arm(cq);
    return report_missed_events_ && !hw.cqes(cq).empty();
  }

 private:
  const bool report_missed_events_ = cq::Switch(
      "report_missed_events", false, "Arming says whether to poll again");
};

}  // namespace

CQCHECK_MODEL(Core)
