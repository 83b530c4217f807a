// A user-space program with one RC QP. It connects, posts what it likes, and
// may ask for ERR. None of that is certain to happen: a program that had to
// post again, or to ask for ERR, would hide the driver's hangs.
//
// It polls each CQE as soon as it is written. The driver never reads the CQ, so
// a slower poller would only be able to post less.

#ifndef CQCHECK_MODEL_RXE_APPLICATION_H_
#define CQCHECK_MODEL_RXE_APPLICATION_H_

#include <cstdint>

#include "core/kit.h"
#include "model/rxe/driver.h"
#include "model/rxe/packets.h"
#include "model/rxe/qp_state.h"
#include "model/rxe/truth.h"
#include "properties/contract.h"

namespace rxe {

class Application {
 public:
  Application(cq::Count& posted, const Parts& parts, Driver& driver)
      : posted_(posted),
        qp_(parts.qp),
        sizes_(parts.sizes),
        network_(parts.network),
        contract_(parts.contract),
        driver_(driver) {}

  void Actions(cq::Actions& actions) {
    const char* const actor = "application";
    const bool ready = qp_.state == cq::QpState::kRts;
    const bool may_post =
        (ready || (sizes_.post_in_err && qp_.state == cq::QpState::kErr)) &&
        HasRoom();

    actions.Add("modify_to_rts", actor, qp_.state == cq::QpState::kReset,
                [&] { Connect(); });
    actions.Add("post_send", actor, may_post, [&] { Post(GoodOpcodes()); });
    // An action of its own, so that a weighted walk can go long without one.
    actions.When(sizes_.bad_requests, [&] {
      actions.Add("post_bad_send", actor, may_post, [&] {
        Post(cq::SetOf(Opcode::kBadOpcode, Opcode::kBadLkey, Opcode::kBadRkey));
      });
    });
    actions.When(sizes_.modify_to_err, [&] {
      actions.Add("modify_to_err", actor, ready, [&] { ModifyToErr(); });
    });
  }

  void Poll() {
    while (!qp_.scq.empty()) {
      const Cqe cqe = driver_.rxe_poll_cq();
      contract_.Polled(/*cq=*/0, RequestOf(cqe.wr_id), KindOf(cqe.status));
    }
  }

 private:
  bool HasRoom() const {
    return static_cast<int>(posted_) < sizes_.wrs &&
           qp_.sq.size() < sizes_.ring;
  }

  uint32_t GoodOpcodes() const {
    return cq::SetOf(Opcode::kWrite) |
           cq::SetIf(sizes_.max_read > 0, Opcode::kRead) |
           cq::SetIf(sizes_.rnr, Opcode::kSend) |
           cq::SetIf(sizes_.fences, Opcode::kRegMr) |
           cq::SetIf(sizes_.fences, Opcode::kLocalInv);
  }

  void Connect() {
    const cq::Seq psn = cq::ChooseSeq(
        "sq_psn", 0, sizes_.psn_mask,
        {int64_t{sizes_.psn_mask} + 1 - sizes_.start_psns, sizes_.start_psns});
    contract_.ModifyCalled(kSendQueue.qp, cq::QpState::kRts);
    network_.Connect(psn);
    driver_.rxe_qp_from_attr(psn);
    contract_.ModifyReturned(kSendQueue.qp, cq::QpState::kRts);
  }

  void Post(uint32_t opcodes) {
    Wqe wqe{.opcode = cq::ChooseEnum<Opcode>("opcode", kOpcodeNames, opcodes),
            .length = 1};
    if (wqe.opcode == Opcode::kWrite || wqe.opcode == Opcode::kRead) {
      wqe.length = cq::ChooseSeq(
          "packets", 1,
          wqe.opcode == Opcode::kRead ? sizes_.max_read : sizes_.max_write);
    }
    wqe.resid = wqe.length;
    wqe.signaled = !(sizes_.fences && cq::ChooseBool("unsignaled"));
    wqe.fence = sizes_.fences && cq::ChooseBool("fence");
    wqe.wr_id = contract_.Posted(kSendQueue, wqe.signaled);
    ++posted_;
    driver_.rxe_post_send(wqe);
  }

  void ModifyToErr() {
    contract_.ModifyCalled(kSendQueue.qp, cq::QpState::kErr);
    driver_.rxe_qp_error();
    contract_.ModifyReturned(kSendQueue.qp, cq::QpState::kErr);
  }

  cq::Count& posted_;
  const Qp& qp_;
  const Sizes& sizes_;
  Network& network_;
  cq::Contract& contract_;
  Driver& driver_;
};

}  // namespace rxe

#endif  // CQCHECK_MODEL_RXE_APPLICATION_H_
