// When mthca sweeps a QP out of a CQ, each receive CQE that it removes gives a
// WQE back to the SRQ's free list. The sweep did so for send CQEs too, freeing
// SRQ WQEs that the QP did not hold, and so corrupting the list for other QPs.
// The fix tests the CQE's direction.
//
// Source: rdma-core 3035e72a7, "Only free SRQ WQEs for receive completions",
// 2005-12-15.

#include "model/verbs/driver.h"

namespace {

using enum cq::Side;

// To the contract, an SRQ WQE is a credit. The QP takes it when the device
// writes its CQE, and must give it back exactly once.
class Mthca : public verbs::Driver<> {
 public:
  Mthca() : Driver({.resets = 0, .destroy = true}) {
    cq::Summary("libmthca: a send CQE frees a WQE of the SRQ");
    cq::LeavesOut("Which QP gets a message: each receive is posted for one QP");
    cq::Variant("buggy", {}, "Every CQE that is swept frees an SRQ WQE");
    cq::Variant("fixed", {"buggy", "test_direction=true"},
                "Only a receive CQE does");
  }

  void write_cqe(int cq, const verbs::Cqe& cqe) override {
    if (cqe.side == kRecv) {
      contract.Took(cqe.qp);
    }
    hw.cqes(cq).PushBack(cqe);
  }

  int poll_cq(int cq, int budget) override {
    int polled = 0;
    for (; polled < budget && !hw.cqes(cq).empty(); ++polled) {
      const verbs::Cqe cqe = hw.cqes(cq).PopFront();
      if (cqe.side == kRecv) {
        mthca_free_srq_wqe(cqe);
      }
      CompleteUpTo(cqe);
    }
    return polled;
  }

  void clean_cq(int cq, int qp) override {
    for (const verbs::Cqe& cqe : hw.cqes(cq)) {
      if (cqe.qp == qp && (cqe.side == kRecv || !test_direction_)) {
        mthca_free_srq_wqe(cqe);
      }
    }
    Driver::clean_cq(cq, qp);
  }

 private:
  void mthca_free_srq_wqe(const verbs::Cqe& cqe) {
    cq::Note("frees an SRQ WQE for ", cq::Request{cqe.queue(), cqe.wr_id});
    contract.GaveBack(cqe.qp);
  }

  const bool test_direction_ = cq::Switch(
      "test_direction", false, "The sweep frees SRQ WQEs for receives only");
};

}  // namespace

CQCHECK_MODEL(Mthca)
