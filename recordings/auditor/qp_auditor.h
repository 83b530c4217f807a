// Follows one QP through a log: it turns the QP's lines into the monitor's
// events, in every matching, and reports what they all break. A "life" of a QP
// lasts from its creation or a RESET to the next RESET or its destruction.

#ifndef CQCHECK_RECORDINGS_AUDITOR_QP_AUDITOR_H_
#define CQCHECK_RECORDINGS_AUDITOR_QP_AUDITOR_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "recordings/auditor/findings.h"
#include "recordings/auditor/matching_set.h"
#include "recordings/auditor/posts.h"
#include "recordings/auditor/shared_queue.h"
#include "recordings/log/event.h"

namespace cq::recordings {

class QpAuditor {
 public:
  // `shared` is its SRQ, or null.
  QpAuditor(const Event& creation, SharedQueue* shared, Findings& findings,
            MatchingBudget& budget);

  // ---- In qp_auditor.cc: what the consumer does. ----

  void Posted(const Event& post);
  void Modified(const Event& modify);
  void Destroyed();
  // The consumer has asked for something that flushes.
  void AskedToStop();
  // Something has gone wrong that may explain a flush.
  void Faulted();
  // A query or an event says that the QP is in ERR.
  void ShownInError(const Event& event);
  // The program has read every event so far.
  void CaughtUp() { events_may_be_old_ = false; }
  // Stops judging the queues that complete on `cq`.
  void StopJudging(Id cq);
  // Stops judging the QP at all, and forgets its requests.
  void Abandon();

  // The peer has connected to this QP, or has been reset on its own.
  void ConnectedFrom(Id peer) { peer_ = peer_.value_or(peer); }
  void LoseStep() { in_step_ = in_step_ && state_ < State::kRtr; }

  // ---- In qp_completions.cc. ----

  // Returns an earlier QP with its number, if the completion may be that one's.
  std::optional<Id> Completed(const Event& completion);

  // ---- In qp_inheritance.cc: sharing a number with destroyed QPs. ----

  // Takes over the requests that `old` has on `cq`, if its own queues suit
  // them. It must have had no event yet.
  bool Inherit(QpAuditor& old, Id cq);
  void DropInherited(Id cq);
  bool MayCompleteOn(Id cq) const;
  // Whether the completion could be its own without breaking the contract.
  bool Fits(const Event& completion);
  // This QP may have been given another QP's completion, or have lost one to
  // it.
  void DoubtOwnership() { ownership_in_doubt_ = true; }

  // ---- In qp_silences.cc: what can be judged only after waiting. ----

  // At a `quiesce` or an `idle`. `peer` is null if the log does not have it.
  // Returns whether it learnt something that bears on what the peer owes.
  bool JudgeSilence(const Event& silence, const QpAuditor* peer);
  // The longest that a healthy device may take to give up on a send.
  uint64_t PatienceMs() const;

  // How much of what could explain a flush the log has shown.
  enum class Seen : uint8_t { kAll, kWhatWasPolled, kPart };
  // Returns as JudgeSilence() does.
  bool JudgeFlushes(Seen seen);

  Id id() const { return id_; }
  std::optional<uint64_t> number() const { return number_; }
  const BySide<Id>& cqs() const { return cqs_; }
  bool Uses(Id cq) const { return cqs_.send == cq || cqs_.recv == cq; }
  const SharedQueue* shared() const { return shared_; }
  bool abandoned() const { return abandoned_; }
  std::optional<Id> peer() const { return peer_; }
  bool destroyed() const { return destroyed_; }
  bool via_cm() const { return via_cm_; }
  // About how many requests' worth of memory it holds.
  size_t weight() const;

 private:
  void Reset();
  void EndLife(bool destroyed);
  void Sweep(Side side);

  void AddMatches(Matching& matching, Side side, const Event& completion,
                  std::vector<Match>& matches) const;
  void FindMatches(Matching& matching, const Event& completion,
                   std::vector<Match>& matches) const;
  bool Knows(Side side, uint64_t wr_id) const;
  bool IsExcused(Matching& matching, const Match& match,
                 const Event& completion);
  void Apply(Matching& matching, const Match& match, const Event& completion);
  void TakeWhatAllHaveUsed(uint64_t wr_id);
  bool PrecedesRecovery(const Match& match) const;
  void InferFromBadStatus(Matching& matching, const Event& completion,
                          bool was_in_error);

  bool CanInherit(const QpAuditor& old, Id cq) const;
  std::optional<Id> EarlierOwner(const Match& match) const;

  bool IsPairedWith(const QpAuditor* peer) const;
  bool IsDown() const;
  const Matching& LeastDelivered() const;
  std::optional<uint64_t> ReceivesForSends(const Event& silence,
                                           const QpAuditor* peer) const;
  void FindOverdue(Matching& matching, Side side,
                   std::optional<uint64_t> receives);
  void FinishReceives(Matching& matching, uint64_t delivered);
  void JudgeSharedReceives(const Event& silence, const Matching& sender);

  // Whether what its matchings break is only in doubt.
  bool InDoubt() const { return matchings_.thinned() || ownership_in_doubt_; }

  // Passes on what every matching has broken at `line`, and drops the matchings
  // that broke more. The caller then settles them.
  void Report(uint64_t line,
              absl::FunctionRef<Excerpt(const RuleViolation&)> quote);

  const Id id_;
  const std::optional<uint64_t> number_;
  const ServiceType transport_;
  const BySide<Id> cqs_;
  const bool signals_all_;
  SharedQueue* const shared_;
  Findings& findings_;

  BySide<Posts> posts_;
  MatchingSet matchings_;
  BySide<bool> unjudged_;
  bool abandoned_ = false;

  // Requests with lower numbers are those of destroyed QPs.
  BySide<uint64_t> inherited_;
  std::optional<Id> predecessor_;
  // A destroyed QP whose receives from the SRQ would pass for this one's.
  std::optional<Id> earlier_srq_user_;
  bool gave_up_receives_ = false;  // A later QP has inherited them.
  bool ownership_in_doubt_ = false;

  State state_ = State::kReset;  // As the consumer last set it.
  bool was_reset_ = false;       // Ever.
  // An event may be read late, and then be about an earlier life.
  bool events_may_be_old_ = false;
  bool reasons_are_old_ = false;
  bool destroyed_ = false;
  uint64_t resumed_at_ = 0;  // The first send since the latest move to RTS.
  EventSummary stop_;        // The first sign of ERR in this life.

  std::optional<Id> peer_;
  // Whether the ordinals of its requests can be compared with the peer's.
  bool in_step_ = true;
  bool via_cm_ = false;
  std::optional<uint64_t> timeout_;
  std::optional<uint64_t> retries_;
  std::optional<uint64_t> rnr_retries_;
  uint64_t shared_receives_ = 0;  // Completed in this life.
};

using QpTable = absl::flat_hash_map<Id, std::unique_ptr<QpAuditor>>;

// Null if it was never made, or has been forgotten.
inline QpAuditor* FindQp(const QpTable& qps, std::optional<Id> qp) {
  ++work_done;
  const auto found = qp ? qps.find(*qp) : qps.end();
  return found == qps.end() ? nullptr : found->second.get();
}

}  // namespace cq::recordings

#endif  // CQCHECK_RECORDINGS_AUDITOR_QP_AUDITOR_H_
