// What the MANA device does by itself: finish work, fire arms and fail.
//
// SREQ and MMQ run independently, except that a fenced WR waits for all earlier
// WRs of the other ring. What a dropped assumption adds is never fair, so it
// can cause a hang but never cure one.

#ifndef CQCHECK_MODEL_MANA_DEVICE_ACTIONS_H_
#define CQCHECK_MODEL_MANA_DEVICE_ACTIONS_H_

#include <algorithm>
#include <cstdint>

#include "core/kit.h"
#include "model/mana/device.h"

namespace mana {

class RunningDevice final : public Device {
 public:
  using Device::Device;

  void Actions(cq::Actions& actions) {
    actions.ForEach("qp", config_.verbs.qps, [&](int qp) {
      const DeviceQp& hw = state_.qps[qp];
      actions.When(config_.verbs.connected(),
                   [&] { ConnectedActions(actions, qp); });
      actions.When(!config_.verbs.connected(), [&] {
        actions.AddFair("hw_send_datagram", "device",
                        hw.Runs(kSreqRuns) && !hw.sreq.empty(),
                        [&] { FinishOldest(qp, /*mmq=*/false); });
      });
      actions.Add("hw_receive", "device", IsReceiving(hw),
                  [&] { Receive(qp); });
      actions.When(config_.faults > 0, [&] { FaultActions(actions, qp); });
    });
  }

 private:
  using Wqes = cq::Ring<SendWqe>;

  bool FaultsLeft() const {
    return state_.faults != static_cast<cq::Count>(config_.faults);
  }

  static bool IsReceiving(const DeviceQp& hw) {
    return hw.Runs(kRecvRuns) && !hw.rresp.empty();
  }

  static bool IsHeldBack(const SendWqe& wqe, const Wqes& other_ring) {
    return wqe.fenced && !other_ring.empty() &&
           other_ring.front().wr_id < wqe.wr_id;
  }

  // How many WRs at the front of `ring` no fence holds back.
  static int Unfenced(const Wqes& ring, const Wqes& other_ring) {
    int count = other_ring.empty() ? ring.size() : 0;
    while (count < ring.size() && !IsHeldBack(ring[count], other_ring)) {
      ++count;
    }
    return count;
  }

  void ConnectedActions(cq::Actions& actions, int qp) {
    DeviceQp& hw = state_.qps[qp];
    const bool sending = hw.Runs(kSreqRuns) && !hw.sreq.empty();
    const bool managing = hw.Runs(kMmqRuns) && !hw.mmq.empty();
    const Assumptions& grants = config_.grants;

    actions.AddFair("hw_ack", "device",
                    sending && !IsHeldBack(hw.sreq.front(), hw.mmq),
                    [&] { Ack(qp, Unfenced(hw.sreq, hw.mmq)); });
    actions.AddFair("hw_execute_mmq", "device",
                    managing && !IsHeldBack(hw.mmq.front(), hw.sreq),
                    [&] { FinishOldest(qp, /*mmq=*/true); });
    actions.AddFair("hw_fire_late_arm", "device", ArmIsDue(hw),
                    [&] { FireArm(qp, hw.acked_psn); });

    actions.When(!grants.fence_before_success, [&] {
      actions.Add("hw_ack_early", "device",
                  sending && Unfenced(hw.sreq, hw.mmq) < hw.sreq.size(),
                  [&] { Ack(qp, hw.sreq.size()); });
      actions.Add("hw_execute_mmq_early", "device",
                  managing && IsHeldBack(hw.mmq.front(), hw.sreq),
                  [&] { FinishOldest(qp, /*mmq=*/true); });
    });
    actions.When(!grants.late_arm_fires || !grants.arm_masks_psn, [&] {
      actions.Add("hw_ignore_arm", "device", hw.arm_may_be_lost,
                  [&] { Disarm(hw); });
    });
    actions.When(!grants.armed_cqe_is_ack, [&] {
      const cq::Seq next = (hw.acked_psn + 1) & config_.psn_mask();
      actions.Add("hw_report_nak", "device",
                  sending && hw.armed && hw.arm_psn == next,
                  [&] { FireArm(qp, next); });
    });
  }

  void FaultActions(cq::Actions& actions, int qp) {
    const DeviceQp& hw = state_.qps[qp];
    const bool may_fail = FaultsLeft() && hw.running != 0;
    actions.Add("hw_fail_send", "device",
                may_fail && hw.Runs(kSreqRuns) && CanFail(hw.sreq, hw.mmq),
                [&] { FailSendSide(qp, kSreqRuns); });
    actions.When(config_.verbs.connected(), [&] {
      actions.Add("hw_fail_mmq", "device",
                  may_fail && hw.Runs(kMmqRuns) && CanFail(hw.mmq, hw.sreq),
                  [&] { FailSendSide(qp, kMmqRuns); });
    });
    actions.Add("hw_fail_recv", "device", may_fail && IsReceiving(hw), [&] {
      FailReceive(qp, "on");
      StopAfterError(qp, kRecvRuns);
    });
    actions.When(!config_.grants.errors_name_a_request, [&] {
      actions.Add("hw_fail_responder", "device", may_fail && hw.Runs(kRecvRuns),
                  [&] {
                    contract_.Faulted(qp);
                    ReportResponderError(qp, "on");
                    StopAfterError(qp, kRecvRuns);
                  });
    });
  }

  // One acknowledgement covers some of the first `eligible` requests in whole,
  // and perhaps some packets of the next.
  void Ack(int qp, int eligible) {
    DeviceQp& hw = state_.qps[qp];
    const int fewest = hw.sreq.front().partial_acks_left > 0 ? 0 : 1;
    const int requests = cq::Choose(
        "requests", fewest, eligible,
        {.first = eligible, .count = eligible - fewest + 1, .stride = -1});
    for (int i = 0; i < requests; ++i) {
      FinishOldest(qp, /*mmq=*/false);
    }
    if (requests < eligible && hw.sreq.front().partial_acks_left > 0) {
      AckPartOfOldest(hw, /*fewest=*/requests == 0 ? 1 : 0);
    }
    if (ArmIsDue(hw)) {
      FireArm(qp, hw.acked_psn);
    }
  }

  void AckPartOfOldest(DeviceQp& hw, uint32_t fewest) const {
    SendWqe& wqe = hw.sreq.front();
    const cq::Seq most = (wqe.sequence - hw.acked_psn - 1) & config_.psn_mask();
    const cq::Seq packets = cq::ChooseSeq("more_packets", fewest, most);
    if (packets != 0) {
      hw.acked_psn = (hw.acked_psn + packets) & config_.psn_mask();
      wqe.partial_acks_left = packets == most ? 0 : wqe.partial_acks_left - 1;
    }
  }

  void FinishOldest(int qp, bool mmq) {
    DeviceQp& hw = state_.qps[qp];
    const SendWqe wqe = (mmq ? hw.mmq : hw.sreq).PopFront();
    contract_.Finished({{qp, cq::Side::kSend}, wqe.wr_id});
    if (!mmq && config_.verbs.connected()) {
      hw.acked_psn = wqe.sequence;
    }
    if (wqe.wants_cqe) {
      WriteCqe(qp, mmq ? CqeType::kLwr : CqeType::kUdSend,
               mmq ? HwQueue::kMmq : HwQueue::kSreq, wqe.sequence);
    }
  }

  void FireArm(int qp, cq::Seq psn) {
    Disarm(state_.qps[qp]);
    WriteCqe(qp, CqeType::kArmedCmpl, HwQueue::kRreq, psn);
  }

  void Receive(int qp) {
    const RecvWqe wqe = state_.qps[qp].rresp.PopFront();
    contract_.Finished({{qp, cq::Side::kRecv}, wqe.wr_id});
    WriteCqe(qp, CqeType::kRecv, HwQueue::kRresp, wqe.offset);
  }

  bool CanFail(const Wqes& ring, const Wqes& other_ring) const {
    return !ring.empty() && (!config_.grants.fence_before_error ||
                             !IsHeldBack(ring.front(), other_ring));
  }

  // Picks the WR that fails, counting from the oldest that is unfinished.
  int ChooseVictim(const Wqes& ring, const Wqes& other_ring) const {
    const int reached = Unfenced(ring, other_ring) +
                        (config_.grants.fence_before_error ? 0 : 1);
    return cq::Choose("behind", 0, std::min(reached, ring.size()) - 1);
  }

  // The two sides run independently, and need only have stopped once an ERROR
  // CQE is visible. So a receive can fail too, and either CQE can come first.
  void FailSendSide(int qp, uint8_t part) {
    enum class Recv : uint8_t { kNo, kAfter, kBefore };
    static constexpr std::array kRecvNames = {"no", "after", "before"};
    const Recv recv = config_.both_sides_fail && IsReceiving(state_.qps[qp])
                          ? cq::ChooseEnum<Recv>("recv_fails", kRecvNames)
                          : Recv::kNo;
    if (recv == Recv::kBefore) {
      FailReceive(qp, "recv_on");
    }
    if (part == kMmqRuns) {
      FailMemory(qp);
    } else {
      FailSend(qp);
    }
    if (recv == Recv::kAfter) {
      FailReceive(qp, "recv_on");
    }
    StopAfterError(qp, recv == Recv::kNo ? part : part | kRecvRuns);
  }

  void FailSend(int qp) {
    DeviceQp& hw = state_.qps[qp];
    if (!config_.verbs.connected()) {
      contract_.Failed({{qp, cq::Side::kSend}, hw.sreq.PopFront().wr_id});
      WriteCqe(qp, CqeType::kError, HwQueue::kSreq, 0);
      return;
    }
    const int behind = ChooseVictim(hw.sreq, hw.mmq);
    const SendWqe victim = hw.sreq[behind];
    const cq::Seq before =
        behind == 0 ? hw.acked_psn : hw.sreq[behind - 1].sequence;
    // The error CQE is then the only sign that the earlier WRs succeeded.
    if (behind > 0 &&
        (config_.grants.error_acks_earlier || !cq::ChooseBool("unacked"))) {
      for (int i = 0; i < behind; ++i) {
        FinishOldest(qp, /*mmq=*/false);
      }
    }
    contract_.Failed({{qp, cq::Side::kSend}, victim.wr_id});
    const uint32_t mask = config_.psn_mask();
    const cq::Seq packet =
        cq::ChooseSeq("packet", 0, (victim.sequence - before - 1) & mask);
    ReportSendError(qp, victim.read, (before + 1 + packet) & mask);
  }

  void ReportSendError(int qp, bool read, cq::Seq psn) {
    enum class On : uint8_t { kSreq, kRreq, kBoth, kUnknownId };
    static constexpr std::array kOnNames = {"SREQ", "RREQ", "both",
                                            "unknown_id"};
    const On on = cq::ChooseEnum<On>(
        "on", kOnNames,
        cq::SetOf(On::kSreq) | cq::SetIf(read, On::kRreq) |
            cq::SetIf(read && !config_.grants.one_error_cqe, On::kBoth) |
            cq::SetIf(read && !config_.grants.shared_queue_id, On::kUnknownId));
    if (on == On::kSreq || on == On::kBoth) {
      WriteCqe(qp, CqeType::kError, HwQueue::kSreq, psn);
    }
    if (on == On::kRreq || on == On::kBoth) {
      WriteCqe(qp, CqeType::kError, HwQueue::kRreq, psn);
    }
    if (on == On::kUnknownId) {
      Write(qp, cq::Side::kSend, Cqe());
    }
  }

  void FailMemory(int qp) {
    const DeviceQp& hw = state_.qps[qp];
    const SendWqe victim = hw.mmq[config_.grants.error_acks_earlier
                                      ? 0
                                      : ChooseVictim(hw.mmq, hw.sreq)];
    contract_.Failed({{qp, cq::Side::kSend}, victim.wr_id});
    WriteCqe(qp, CqeType::kError, HwQueue::kMmq, victim.sequence);
  }

  void FailReceive(int qp, const char* ring_choice) {
    contract_.Failed(
        {{qp, cq::Side::kRecv}, state_.qps[qp].rresp.PopFront().wr_id});
    ReportResponderError(qp, ring_choice);
  }

  void ReportResponderError(int qp, const char* ring_choice) {
    const HwQueue queue = cq::ChooseEnum<HwQueue>(
        ring_choice, kHwQueueNames,
        cq::SetOf(HwQueue::kRresp) |
            cq::SetIf(config_.verbs.connected(), HwQueue::kSresp));
    WriteCqe(qp, CqeType::kError, queue, 0,
             /*on_send_cq=*/queue == HwQueue::kSresp &&
                 !config_.grants.responder_errors_on_recv_cq &&
                 cq::ChooseBool("on_send_cq"));
  }

  void StopAfterError(int qp, uint8_t failed_parts) {
    ++state_.faults;
    const bool others_run =
        !config_.grants.error_stops_dma && cq::ChooseBool("others_run");
    Stop(qp, HwState::kFailed, others_run ? failed_parts : kAllRun);
  }
};

}  // namespace mana

#endif  // CQCHECK_MODEL_MANA_DEVICE_ACTIONS_H_
