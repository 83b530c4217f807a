#include "kernel/run/requests.h"

#include "kernel/guest/traps.h"
#include "properties/monitor.h"

namespace cq::kernel {
namespace {

class OutsideJudge {
 public:
  explicit OutsideJudge(Judgement& out) : out_(out) {}

  static bool Supplies(EventKinds kinds) { return kinds == 0; }

  void Exercise(Rule rule) const {
    out_.exercised |= uint32_t{1} << static_cast<int>(rule);
  }

  void Check(Rule rule, bool holds, const char* clause, const char* /*tag*/,
             Where /*where*/) const {
    Exercise(rule);
    if (!holds && Supplies(kRules[static_cast<int>(rule)].needs)) {
      out_.broken.emplace_back(rule, clause);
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

  Judgement& out_;
};

using OutsideMonitor = Monitor<FlatStorage, OutsideJudge>;

}  // namespace

int64_t JudgeEvent(FlatLedger& ledger, const Frame& frame, Judgement& out) {
  OutsideMonitor monitor(ledger, OutsideJudge(out));
  const WorkQueue queue{0, frame.b == 0 ? Side::kSend : Side::kRecv};
  switch (frame.a) {
    case CQ_EVENT_POSTED:
      return monitor.Posted(queue, frame.c != 0);
    case CQ_EVENT_REFUSED:
      monitor.Refused(queue);
      break;
    case CQ_EVENT_POLLED:
      monitor.Polled(0, {queue, frame.c}, static_cast<WcStatus>(frame.d));
      break;
    case CQ_EVENT_MODIFY_CALLED:
      monitor.ModifyCalled(0, static_cast<QpState>(frame.c));
      break;
    case CQ_EVENT_MODIFY_RETURNED:
      monitor.ModifyReturned(0, static_cast<QpState>(frame.c), frame.d != 0);
      break;
    case CQ_EVENT_DRAIN_CALLED:
      monitor.DrainCalled(queue);
      break;
    case CQ_EVENT_DRAIN_RETURNED:
      monitor.DrainReturned(queue);
      break;
    default:
      break;
  }
  monitor.Reduce(1);
  return 0;
}

void JudgeState(FlatLedger& ledger, Judgement& out) {
  OutsideMonitor(ledger, OutsideJudge(out)).Observe(1);
}

}  // namespace cq::kernel
