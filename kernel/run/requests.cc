#include "kernel/run/requests.h"

#include "kernel/run/cause_tags.h"
#include "properties/probing_monitor.h"

namespace cq::kernel {
namespace {

// Reducing only makes states equal, which is no use at sizes that no search can
// reach. Its cost grows with the square of the open requests.
constexpr int kMostReducedRequests = 64;

class OutcomeRecorder {
 public:
  OutcomeRecorder(const ReportedEvents& reported, ContractOutcome& out)
      : reported_(reported), out_(out) {}

  bool Supplies(EventKinds kinds) const {
    return kinds == 0 || (kinds == kDeviceEvents && reported_.has_device);
  }

  void Exercise(Rule rule) const {
    if (reported_.Decides(rule)) {
      out_.exercised |= uint32_t{1} << static_cast<int>(rule);
    }
  }

  void Check(Rule rule, bool holds, const char* clause, const char* /*tag*/,
             Where /*where*/) const {
    Exercise(rule);
    if (!holds && reported_.Decides(rule)) {
      out_.broken.push_back({rule, clause, ""});
    }
  }

  void Pending(Wait wait) const {
    out_.pending |= uint32_t{1} << static_cast<int>(wait);
  }

  template <typename... Parts>
  void Note(Parts... parts) const {
    if (out_.notes != nullptr) {
      std::string& text = out_.notes->emplace_back();
      (Append(text, parts), ...);
    }
  }

 private:
  static void Append(std::string& text, const char* part) { text += part; }
  static void Append(std::string& text, auto part) { AppendText(text, part); }

  const ReportedEvents& reported_;
  ContractOutcome& out_;
};

using HarnessMonitor = ProbingMonitor<FlatStorage, OutcomeRecorder>;

void TellOfDevice(HarnessMonitor& monitor, Request request,
                  const Frame& frame) {
  const WorkQueue queue = request.queue;
  switch (frame.a) {
    case CQ_EVENT_ACCEPTED:
      return monitor.Accepted(request, static_cast<uint8_t>(frame.d),
                              static_cast<Lanes>(frame.d >> 8));
    case CQ_EVENT_USED:
      return monitor.Used(request, frame.d != 0);
    case CQ_EVENT_FINISHED:
      return monitor.FinishedRemotely(request);
    case CQ_EVENT_FAILED:
      return monitor.FailedRemotely(request);
    case CQ_EVENT_FAULTED:
      return monitor.Faulted(queue.qp);
    case CQ_EVENT_PREEMPTED:
      return monitor.Preempted(queue);
    case CQ_EVENT_STOPPED:
      return monitor.Stopped(queue, static_cast<Lanes>(frame.c));
    case CQ_EVENT_DIED:
      return monitor.Died(queue.qp);
    case CQ_EVENT_WROTE_CQE:
      return monitor.WroteCqe(queue.qp);
    default:
      throw std::logic_error("it reports an event that does not exist");
  }
}

void TellOfProbe(HarnessMonitor& monitor, WorkQueue queue, const Frame& frame) {
  switch (frame.a) {
    case CQ_EVENT_SHOWS_ERROR:
      return monitor.ShowsError(queue.qp, frame.c != 0);
    case CQ_EVENT_QUERIED_UNUSED:
      return monitor.QueriedUnused(frame.c != 0);
    case CQ_EVENT_EMPTIED:
      return monitor.Emptied(queue);
    case CQ_EVENT_WOKEN:
      return monitor.WokenFor(queue);
    case CQ_EVENT_SLEPT_FOR_EVER:
      return monitor.SleptForEver(frame.c != 0);
    default:
      return TellOfDevice(monitor, {queue, frame.c}, frame);
  }
}

void Tell(HarnessMonitor& monitor, WorkQueue queue, const Frame& frame) {
  switch (frame.a) {
    case CQ_EVENT_CREATED:
      return monitor.Created(queue.qp, static_cast<int>(frame.c),
                             static_cast<int>(frame.d));
    case CQ_EVENT_REFUSED:
      return monitor.Refused(queue);
    case CQ_EVENT_POLLED:
      return monitor.Polled(static_cast<uint8_t>(frame.d >> 8),
                            {queue, frame.c},
                            static_cast<WcStatus>(frame.d & 0xff));
    case CQ_EVENT_POLLED_REFUSED:
      return monitor.PolledRefused();
    case CQ_EVENT_POLL_RETURNED:
      return monitor.PollReturned(static_cast<int>(frame.c),
                                  static_cast<int>(frame.d));
    case CQ_EVENT_MODIFY_CALLED:
      if (static_cast<QpState>(frame.c) == QpState::kReset) {
        monitor.MayLeaveError(queue.qp);
      }
      return monitor.ModifyCalled(queue.qp, static_cast<QpState>(frame.c));
    case CQ_EVENT_MODIFY_RETURNED:
      return monitor.ModifyReturned(queue.qp, static_cast<QpState>(frame.c),
                                    frame.d != 0);
    case CQ_EVENT_DRAIN_CALLED:
      return monitor.DrainCalled(queue);
    case CQ_EVENT_DRAIN_RETURNED:
      return monitor.DrainReturned(queue, /*gave_up=*/frame.c != 0);
    case CQ_EVENT_DESTROY_CALLED:
      return monitor.DestroyCalled(queue.qp);
    case CQ_EVENT_DESTROY_RETURNED:
      return monitor.DestroyReturned(queue.qp);
    default:
      return TellOfProbe(monitor, queue, frame);
  }
}

void NoteStart(FlatLedger& ledger, const Frame& frame) {
  uint16_t* const traits = ledger.TraitsOf(frame.b, frame.c);
  if (traits == nullptr) {
    return;
  }
  if (frame.a == CQ_EVENT_USED) {
    *traits |= FlatLedger::kStarted;
  } else if (frame.a == CQ_EVENT_POLLED || frame.a == CQ_EVENT_REFUSED) {
    *traits &= ~FlatLedger::kStarted;
  }
}

// Whether the device has yet to start the oldest send that is running.
bool AwaitsStart(const FlatLedger& ledger, int qp) {
  const auto& queue = ledger.qps[qp].queues[static_cast<int>(Side::kSend)];
  for (int place = 0; place < queue.requests.size(); ++place) {
    const RequestRecord& record = queue.requests[place];
    if (record.open && !record.released && record.fate == Fate::kRunning) {
      return (*ledger.TraitsOf(uint64_t{2} * qp,
                               records::NumberAt(queue, place)) &
              FlatLedger::kStarted) == 0;
    }
  }
  return false;
}

}  // namespace

void FlatLedger::MakeRoom(uint64_t entries, uint64_t requests) {
  capacity = requests;
  traits = entries;
  entries += kQueues * requests * sizeof(uint16_t);
  for (auto& qp : qps) {
    for (auto& queue : qp.queues) {
      queue.requests = {entries, requests};
      entries += requests * sizeof(RequestRecord);
    }
  }
}

bool ReportedEvents::Decides(Rule rule) const {
  const RuleInfo& info = kRules[static_cast<int>(rule)];
  switch (rule) {
    case Rule::kPollWithinBudget:
      return (sees & CQ_SEES_POLLS) != 0;
    case Rule::kNoLostWakeup:
      return (sees & CQ_SEES_SLEEP) != 0;
    case Rule::kQuietWhenUnsignaled:
      return (sees & CQ_SEES_CQES) != 0;
    case Rule::kTerminalIsFinal:
      return (sees & CQ_SEES_STATES) != 0;
    case Rule::kResetIsClean:
      return (sees & CQ_SEES_RESETS) != 0;
    default:
      return has_consumer && info.kind == PropertyKind::kSafety &&
             (info.needs == 0 || (info.needs == kDeviceEvents && has_device));
  }
}

int64_t JudgeEvent(FlatLedger& ledger, const ReportedEvents& reported,
                   const Frame& frame, ContractOutcome& out) {
  HarnessMonitor monitor(ledger, OutcomeRecorder(reported, out));
  if (frame.b / 2 >= kLedgerQps) {
    throw std::logic_error("it reports an event of a QP that does not exist");
  }
  const WorkQueue queue{static_cast<int>(frame.b / 2),
                        static_cast<Side>(frame.b % 2)};
  if (frame.a == CQ_EVENT_POSTED) {
    const int64_t number = monitor.Posted(queue, frame.c != 0);
    NoteTraits(ledger, frame, number);
    monitor.NoteQuietStretch(queue.qp);
    return number;
  }
  if (frame.a == CQ_EVENT_ENTERED_SQD) {
    ledger.has_been_in_sqd = true;
    return 0;
  }
  Tell(monitor, queue, frame);
  if (queue.side == Side::kSend) {
    NoteStart(ledger, frame);
  }
  if (reported.has_device) {
    NoteTraits(ledger, frame, 0);
    for (BrokenRule& broken : out.broken) {
      broken.tag = TagOfEvent(ledger, frame);
    }
  }
  if (ledger.capacity <= kMostReducedRequests) {
    monitor.Reduce(kLedgerQps);
  }
  return 0;
}

void JudgeState(FlatLedger& ledger, const ReportedEvents& reported,
                ContractOutcome& out) {
  HarnessMonitor(ledger, OutcomeRecorder(reported, out)).Observe(kLedgerQps);
  const uint32_t send = uint32_t{1} << static_cast<int>(Wait::kSignaledSend);
  for (int qp = 0; reported.has_device && qp < kLedgerQps; ++qp) {
    if ((out.pending & send) != 0 && AwaitsStart(ledger, qp)) {
      out.pending &= ~send;
      out.awaits_start = true;
    }
  }
}

}  // namespace cq::kernel
