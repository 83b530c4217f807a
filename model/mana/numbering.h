// One way to number what is in flight, whatever has passed before it.
//
// Request numbers and ring offsets are rotated. So are the PSNs that are still
// to be acknowledged. Of other PSNs, and of FSNs, driver and device ask only
// which comes first, so the gaps between them are closed as well: the length of
// a message no longer matters once it is acknowledged, or never will be.

#ifndef CQCHECK_MODEL_MANA_NUMBERING_H_
#define CQCHECK_MODEL_MANA_NUMBERING_H_

#include <algorithm>
#include <cstdint>

#include "core/kit.h"
#include "model/mana/config.h"
#include "model/mana/state.h"
#include "model/verbs/consumer.h"

namespace mana {

class Numbering {
 public:
  Numbering(State& state, const Config& config, const verbs::Consumer& consumer)
      : state_(state),
        config_(config),
        consumer_(consumer),
        mask_(config.psn_mask()),
        rotates_offsets_(config.OffsetsAreRelative()),
        ranks_sequences_(config.SequencesAreRelative()) {}

  void Reduce(int qp) {
    RenumberSends(qp);
    RenumberReceives(qp);
    if (rotates_offsets_) {
      RotateOffsets(qp);
    }
    if (ranks_sequences_) {
      RankSequences(qp);
    }
  }

 private:
  void RenumberSends(int qp) {
    DriverQp& owner = state_.driver.qps[qp];
    DeviceQp& hw = state_.device.qps[qp];
    Renumber({qp, cq::Side::kSend}, owner.shadow_sq, owner.shadow_mmq, hw.sreq,
             hw.mmq);
  }

  void RenumberReceives(int qp) {
    Renumber({qp, cq::Side::kRecv}, state_.driver.qps[qp].shadow_rq,
             state_.device.qps[qp].rresp);
  }

  // The oldest request that anyone remembers becomes number 0.
  void Renumber(cq::WorkQueue queue, auto&... rings) {
    auto& records =
        state_.contract.qps[queue.qp].queues[static_cast<int>(queue.side)];
    // The consumer forgets a number that no request will get.
    const bool spent = records.requests.empty() && !consumer_.MayPost();
    cq::Count oldest = spent ? UINT32_MAX : records.first;
    if (oldest == 0) {
      return;
    }
    const auto for_each_number = [&](auto visit) {
      const auto visit_ring = [&](auto& ring) {
        for (auto& wqe : ring) {
          visit(wqe.wr_id);
        }
      };
      (visit_ring(rings), ...);
      if (!spent) {
        visit(records.first);
      }
      for (cq::Count& number : records.stragglers) {
        visit(number);
      }
      if (state_.consumer.drain.Awaits(queue)) {
        visit(state_.consumer.drain.marker);
      }
    };
    for_each_number(
        [&](cq::Count number) { oldest = std::min(oldest, number); });
    for_each_number([&](cq::Count& number) { number -= oldest; });
  }

  // A shadow's offsets run without a gap up to the next one to be used.
  cq::Rotation RotationOf(cq::Seq next, int outstanding) const {
    return {next - static_cast<uint32_t>(outstanding), mask_};
  }

  void RotateOffsets(int qp) {
    DriverQp& owner = state_.driver.qps[qp];
    DeviceQp& hw = state_.device.qps[qp];
    const cq::Rotation receives =
        RotationOf(owner.next_recv_offset, owner.shadow_rq.size());
    const cq::Rotation datagrams =
        RotationOf(owner.next_psn, owner.shadow_sq.size());
    receives.Turn(owner.next_recv_offset);
    for (RecvWqe& wqe : owner.shadow_rq) {
      receives.Turn(wqe.offset);
    }
    for (RecvWqe& wqe : hw.rresp) {
      receives.Turn(wqe.offset);
    }
    if (!config_.verbs.connected()) {
      datagrams.Turn(owner.next_psn);
      for (ShadowWqe& wqe : owner.shadow_sq) {
        datagrams.Turn(wqe.psn);
      }
      for (SendWqe& wqe : hw.sreq) {
        datagrams.Turn(wqe.sequence);
      }
    }
    ForEachCqe(state_, config_, qp, [&](Cqe& cqe) {
      // Such a CQE is dropped, or blames the oldest datagram whatever it names.
      if (owner.freed || cqe.generation != owner.generation ||
          (IsError(cqe) && !config_.verbs.connected())) {
        cqe.sequence = 0;
      } else if (cqe.type == CqeType::kRecv) {
        receives.Turn(cqe.sequence);
      } else if (cqe.type == CqeType::kUdSend) {
        datagrams.Turn(cqe.sequence);
      }
    });
  }

  // The number of a shadow's entry at `place`, counting from 1. The oldest
  // has the last before the wrap, so that comparisons still cross it.
  cq::Seq NumberAt(int place) const {
    return (mask_ - 1 + static_cast<uint32_t>(place)) & mask_;
  }

  // The shadows are renumbered last, since all else is ranked against them.
  void RankSequences(int qp) {
    DriverQp& owner = state_.driver.qps[qp];
    DeviceQp& hw = state_.device.qps[qp];
    const bool sending = hw.Runs(kSreqRuns);
    const int settled =
        sending ? CountUpTo(owner.shadow_sq, false, hw.acked_psn, mask_)
                : owner.shadow_sq.size();
    // The acknowledged PSN gets a number of its own, since a CQE for an earlier
    // one leads to an arm that is due.
    const cq::Seq acked = NumberAt(settled + 1);
    const cq::Rotation ahead(hw.acked_psn, acked, mask_);
    const auto is_ahead = [&](cq::Seq psn) {
      return sending && cq::SerialLessEqual(hw.acked_psn, psn, mask_);
    };
    const auto rank = [&](bool mmq, cq::Seq sequence) {
      return CountUpTo(owner.Shadow(mmq), mmq, sequence, mask_);
    };
    const auto arm_target = [&](cq::Seq psn) {
      return is_ahead(psn) ? ahead.Of(psn) : acked;
    };

    ForEachCqe(state_, config_, qp, [&](Cqe& cqe) {
      if (IsResponders(cqe) || owner.freed ||
          cqe.generation != owner.generation) {
        return;
      }
      const bool mmq = cqe.queue == HwQueue::kMmq;
      cqe.sequence = IsError(cqe) ? NumberAt(rank(mmq, cqe.sequence - 1) + 1)
                     : !mmq && is_ahead(cqe.sequence)
                         ? ahead.Of(cqe.sequence)
                         : NumberAt(rank(mmq, cqe.sequence));
    });
    DriverCq& send_cq = state_.driver.cqs[config_.verbs.CqOf(cq::Side::kSend)];
    if (send_cq.poll.has_arm_psn && send_cq.pending_cqe.qp == qp) {
      send_cq.poll.arm_psn = arm_target(send_cq.poll.arm_psn);
    }
    if (hw.armed) {
      hw.arm_psn = arm_target(hw.arm_psn);
    }
    for (SendWqe& wqe : hw.sreq) {
      wqe.sequence = sending ? ahead.Of(wqe.sequence) : 0;
    }
    for (SendWqe& wqe : hw.mmq) {
      wqe.sequence = NumberAt(rank(true, wqe.sequence));
    }
    hw.acked_psn = sending ? acked : 0;
    owner.next_psn = sending ? ahead.Of(owner.next_psn) : acked;
    RankShadows(owner, settled, ahead);
  }

  // The first `settled` entries of the SQ shadow need no acknowledgement.
  void RankShadows(DriverQp& owner, int settled,
                   const cq::Rotation& ahead) const {
    int sends = 0;
    int memory_wrs = 0;
    for (ShadowWqe& wqe : owner.shadow_sq) {
      memory_wrs = CountBefore(owner.shadow_mmq, wqe.wr_id, memory_wrs);
      wqe.psn = ++sends <= settled ? NumberAt(sends) : ahead.Of(wqe.psn);
      wqe.fsn = NumberAt(memory_wrs);
    }
    sends = memory_wrs = 0;
    for (ShadowWqe& wqe : owner.shadow_mmq) {
      sends = CountBefore(owner.shadow_sq, wqe.wr_id, sends);
      wqe.psn = sends == 0 ? NumberAt(0) : owner.shadow_sq[sends - 1].psn;
      wqe.fsn = NumberAt(++memory_wrs);
    }
    owner.next_fsn = NumberAt(memory_wrs + 1);
  }

  State& state_;
  const Config& config_;
  const verbs::Consumer& consumer_;
  const uint32_t mask_;
  const bool rotates_offsets_;
  const bool ranks_sequences_;
};

}  // namespace mana

#endif  // CQCHECK_MODEL_MANA_NUMBERING_H_
