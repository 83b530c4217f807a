// A reduction: each field that nothing will read again gets one fixed value.
// Each rule applies only under the switches and assumptions that make it true.

#ifndef CQCHECK_MODEL_MANA_DEAD_FIELDS_H_
#define CQCHECK_MODEL_MANA_DEAD_FIELDS_H_

#include <algorithm>
#include <array>
#include <utility>

#include "core/kit.h"
#include "model/mana/config.h"
#include "model/mana/state.h"
#include "model/verbs/consumer.h"
#include "properties/contract.h"
#include "properties/records.h"

namespace mana {

class DeadFields {
 public:
  DeadFields(State& state, const Config& config,
             const verbs::Consumer& consumer)
      : state_(state),
        config_(config),
        consumer_(consumer),
        psns_keep_order_(config.PsnsKeepOrder()),
        offsets_are_relative_(config.OffsetsAreRelative()),
        sequences_are_relative_(config.SequencesAreRelative()),
        driver_honours_fences_(config.has.victim_retires_dependencies &&
                               config.has.keep_unsignaled_fence),
        device_honours_fences_(config.grants.fence_before_success &&
                               config.grants.fence_before_error),
        reads_fail_as_sends_(config.grants.one_error_cqe &&
                             config.grants.shared_queue_id &&
                             !config.swap_recv_rings) {}

  void Reduce() {
    ForgetFaults();
    for (int qp = 0; qp < config_.verbs.qps; ++qp) {
      ForgetFences(qp);
      ForgetRings(qp);
      if (!state_.device.qps[qp].Runs(kSreqRuns)) {
        ForgetWhatHasStopped(qp);
      }
      if (!consumer_.MayPost()) {
        ForgetNextPost(state_.driver.qps[qp]);
      }
    }
    for (int cq = 0; cq < config_.verbs.cqs(); ++cq) {
      cq::Count& armed_at = state_.driver.cqs[cq].armed_at;
      if (consumer_.pollers().EmptiesBeforeArming(cq) &&
          static_cast<int>(armed_at) <= state_.device.cqs[cq].ring.size()) {
        armed_at = 0;
      }
    }
  }

 private:
  // Upper bounds on what a QP's CQEs can still take from one send shadow.
  struct Reach {
    int successes = 0;
    int entries = 0;  // With the victims of errors.
  };

  auto& SendRecords(int qp) {
    return state_.contract.qps[qp].queues[static_cast<int>(cq::Side::kSend)];
  }

  // Faults that are left count only while something can still fail.
  void ForgetFaults() {
    for (int qp = 0; qp < config_.verbs.qps; ++qp) {
      const DeviceQp& hw = state_.device.qps[qp];
      const bool is_over = config_.verbs.connected() && hw.running == 0 &&
                           hw.state != HwState::kReset &&
                           !consumer_.MayRenew(qp);
      const bool stays_empty = config_.grants.errors_name_a_request &&
                               !consumer_.MayPost() && hw.sreq.empty() &&
                               hw.mmq.empty() && hw.rresp.empty();
      if (!is_over && !stays_empty) {
        return;
      }
    }
    state_.device.faults = config_.faults;
  }

  // A fence with nothing left before it waits for nothing. Where fences are
  // `honoured`, nor does one that waits for no more than an earlier one.
  template <typename Wqe>
  static void ForgetIdleFences(cq::Ring<Wqe>& ring, const cq::Ring<Wqe>& other,
                               bool honoured) {
    int before = 0;
    int awaited = 0;
    for (Wqe& wqe : ring) {
      if (wqe.fenced) {
        before = CountBefore(other, wqe.wr_id, before);
        wqe.fenced = before > awaited;
        awaited = honoured ? before : 0;
      }
    }
  }

  void ForgetFences(int qp) {
    DeviceQp& hw = state_.device.qps[qp];
    ForgetIdleFences(hw.sreq, hw.mmq, device_honours_fences_);
    ForgetIdleFences(hw.mmq, hw.sreq, device_honours_fences_);
    if (!psns_keep_order_) {
      return;
    }
    DriverQp& owner = state_.driver.qps[qp];
    ForgetIdleFences(owner.shadow_sq, owner.shadow_mmq, driver_honours_fences_);
    ForgetIdleFences(owner.shadow_mmq, owner.shadow_sq, driver_honours_fences_);
    owner.sq_fence_owed &= !owner.shadow_mmq.empty() || !hw.mmq.empty();
    owner.mmq_fence_owed &= !owner.shadow_sq.empty() || !hw.sreq.empty();
    if (driver_honours_fences_) {
      ForgetRecordedFences(qp);
    }
  }

  // A shadow is retired in order, so if the contract would fault the later of
  // two such fences, it has faulted the earlier one already.
  void ForgetRecordedFences(int qp) {
    std::array<bool, 2> is_awaited = {true, true};  // All of a lane, so far.
    for (cq::RequestRecord& record : SendRecords(qp).requests) {
      if (!record.open || record.handed_back() || record.released) {
        continue;
      }
      if (record.fenced_behind != 0 &&
          std::exchange(is_awaited[1 - record.lane], true)) {
        record.fenced_behind = 0;
      }
      is_awaited[record.lane] = false;
    }
  }

  // The driver asks only which side an error's ring is on, and a READ differs
  // from a SEND only in the rings on which it can fail.
  void ForgetRings(int qp) {
    const bool reads_matter =
        !config_.grants.disable_names_oldest ||
        (!reads_fail_as_sends_ &&
         static_cast<int>(state_.device.faults) < config_.faults);
    for (SendWqe& wqe : state_.device.qps[qp].sreq) {
      wqe.read &= reads_matter;
    }
    if (!config_.swap_recv_rings) {
      ForEachCqe(state_, config_, qp, [](Cqe& cqe) {
        if (IsError(cqe) && cqe.queue != HwQueue::kMmq) {
          cqe.queue = IsResponders(cqe) ? HwQueue::kRresp : HwQueue::kSreq;
        }
      });
    }
  }

  // SREQ ignores arms from here to the end of the QP's life.
  void ForgetWhatHasStopped(int qp) {
    DriverQp& owner = state_.driver.qps[qp];
    DeviceQp& hw = state_.device.qps[qp];
    if (config_.arm != Arming::kAtPost) {
      owner.arm_cursor = 0;
    }
    if (!sequences_are_relative_) {
      return;
    }
    owner.arm_cursor = 0;
    owner.arm_outstanding = false;
    DriverCq& send_cq = state_.driver.cqs[config_.verbs.CqOf(cq::Side::kSend)];
    if (send_cq.pending_cqe.qp == qp) {
      send_cq.poll.has_arm_psn = false;
      send_cq.poll.arm_psn = 0;
    }
    if (hw.running == 0) {
      hw.state = hw.state == HwState::kFailed ? HwState::kErr : hw.state;
      ForgetWhatIsOnlyFlushed(qp);
    }
  }

  // The device writes no more CQEs, so what those at hand do not reach can only
  // be flushed or discarded. A flush reads no mark, and always completes.
  void ForgetWhatIsOnlyFlushed(int qp) {
    const std::array<Reach, 2> reach = ReachOfCqes(qp);
    auto& records = SendRecords(qp);
    for (const bool mmq : {false, true}) {
      cq::Ring<ShadowWqe>& shadow = state_.driver.qps[qp].Shadow(mmq);
      for (int i = reach[mmq].successes; i < shadow.size(); ++i) {
        ShadowWqe& wqe = shadow[i];
        wqe.fenced &= i < reach[mmq].entries;
        wqe.signaled = ExpectFlush(
            records.requests[cq::records::PlaceOf(records, wqe.wr_id)]);
      }
    }
    // A RESET empties the shadows a step before the contract hears of it.
    if (state_.driver.qps[qp].Outstanding(cq::Side::kSend) == 0) {
      for (cq::RequestRecord& record : records.requests) {
        if (record.open && !record.handed_back()) {
          ExpectFlush(record);
        }
      }
    }
  }

  // All are owed a flush alike, except an unsignaled send that has finished.
  // Returns whether the request now counts as signaled.
  static bool ExpectFlush(cq::RequestRecord& record) {
    if (record.fate != cq::Fate::kFinished) {
      record.signaled = true;
    } else if (record.signaled) {
      record.fate = cq::Fate::kRunning;
    }
    return record.signaled;
  }

  // For the SQ shadow, then the MMQ's.
  std::array<Reach, 2> ReachOfCqes(int qp) {
    DriverQp& owner = state_.driver.qps[qp];
    std::array<Reach, 2> reach;
    const auto succeed = [&](bool mmq, int count) {
      reach[mmq].successes = std::max(reach[mmq].successes, count);
      reach[mmq].entries = std::max(reach[mmq].entries, count);
    };
    ForEachCqe(state_, config_, qp, [&](const Cqe& cqe) {
      if (IsResponders(cqe) || cqe.generation != owner.generation) {
        return;
      }
      const bool mmq = cqe.queue == HwQueue::kMmq;
      const cq::Ring<ShadowWqe>& shadow = owner.Shadow(mmq);
      const cq::Ring<ShadowWqe>& other = owner.Shadow(!mmq);
      int taken = CountUpTo(shadow, mmq, cqe.sequence - (IsError(cqe) ? 1 : 0),
                            config_.psn_mask());
      succeed(mmq, taken);
      if (IsError(cqe)) {
        taken = ++reach[mmq].entries;
        // The victim may be yet to be posted, or lie behind a flush under way.
        if (taken > shadow.size() || config_.split_poll) {
          reach[mmq].entries = shadow.size();
          succeed(!mmq, other.size());
          return;
        }
      }
      while (taken > 0 && !shadow[taken - 1].fenced) {
        --taken;
      }
      if (taken > 0) {
        succeed(!mmq, CountBefore(other, shadow[taken - 1].wr_id));
      }
    });
    return reach;
  }

  void ForgetNextPost(DriverQp& owner) const {
    owner.sq_fence_owed = owner.mmq_fence_owed = false;
    // Where they are relative, Numbering gives these one value already.
    if (!offsets_are_relative_) {
      owner.next_recv_offset = 0;
    }
    if (config_.verbs.connected() ? !sequences_are_relative_
                                  : !offsets_are_relative_) {
      owner.next_psn = owner.next_fsn = 0;
    }
  }

  State& state_;
  const Config& config_;
  const verbs::Consumer& consumer_;
  const bool psns_keep_order_;
  const bool offsets_are_relative_;
  const bool sequences_are_relative_;
  const bool driver_honours_fences_;
  const bool device_honours_fences_;
  const bool reads_fail_as_sends_;
};

}  // namespace mana

#endif  // CQCHECK_MODEL_MANA_DEAD_FIELDS_H_
