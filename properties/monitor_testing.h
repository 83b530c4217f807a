// Runs a monitor from a script, and records what it says.
//
//   Script<GrowableStorage> script;
//   script.Run("post; finish 0; retire 0 ok; poll 0 ok");
//
// An event is a verb, then numbers and words in any order. It concerns the send
// queue of QP 0, on CQ 0, unless it says `recv`, `qp1` or `cq1`. A status is
// `ok`, `flush` or `error`. The monitor observes the state after each event.

#ifndef CQCHECK_PROPERTIES_MONITOR_TESTING_H_
#define CQCHECK_PROPERTIES_MONITOR_TESTING_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "properties/contract.h"

namespace cq {
inline namespace CQCHECK_PROFILE {
namespace testing {

// A log has consumer events alone.
inline constexpr EventKinds kLog = 0;

// Each is "RULE: CLAUSE", then " (TAG)" if there is one.
using Findings = std::set<std::string>;

inline const RuleInfo& InfoOf(Rule rule) {
  return kRules[static_cast<int>(rule)];
}

inline std::string FindingOf(Rule rule, const std::string& clause) {
  return InfoOf(rule).name + (": " + clause);
}

struct Outputs {
  Findings violations;
  std::set<Wait> pending;  // In the latest state.
  std::set<Rule> exercised;

  bool operator==(const Outputs&) const = default;

  // What is wrong if the run ends here.
  Findings AtEnd() const {
    Findings findings = violations;
    for (const Wait wait : pending) {
      const WaitInfo& info = kWaits[static_cast<int>(wait)];
      if (InfoOf(info.rule).kind == PropertyKind::kLiveness) {
        findings.insert(FindingOf(info.rule, info.clause));
      }
    }
    return findings;
  }
};

struct RecordingJudge {
  bool Supplies(EventKinds kinds) const { return (events & kinds) == kinds; }

  void Exercise(Rule rule) const {
    if (Supplies(InfoOf(rule).needs)) {
      outputs->exercised.insert(rule);
    }
  }

  void Check(Rule rule, bool holds, const std::string& clause,
             const std::string& tag, Where /*where*/) const {
    Exercise(rule);
    if (!holds && Supplies(InfoOf(rule).needs)) {
      outputs->violations.insert(
          FindingOf(rule, tag.empty() ? clause : clause + " (" + tag + ")"));
    }
  }

  void Pending(Wait wait) const {
    const Rule rule = kWaits[static_cast<int>(wait)].rule;
    Exercise(rule);
    if (Supplies(InfoOf(rule).needs)) {
      outputs->pending.insert(wait);
    }
  }

  template <typename... Parts>
  void Note(Parts... /*parts*/) const {}

  EventKinds events;
  Outputs* outputs;
};

struct Event {
  explicit Event(absl::string_view text)
      : words(absl::StrSplit(text, ' ', absl::SkipEmpty())) {
    for (const absl::string_view word : words) {
      if (int number = 0; absl::SimpleAtoi(word, &number)) {
        numbers.push_back(number);
      }
    }
  }

  bool Is(absl::string_view verb) const { return words.at(0) == verb; }
  bool Has(absl::string_view word) const {
    return std::find(words.begin() + 1, words.end(), word) != words.end();
  }

  int qp() const { return Has("qp1") ? 1 : 0; }
  int cq() const { return Has("cq1") ? 1 : 0; }
  WorkQueue queue() const {
    return {qp(), Has("recv") ? Side::kRecv : Side::kSend};
  }
  Request request() const {
    return {queue(), static_cast<uint64_t>(numbers.at(0))};
  }
  WcStatus status() const {
    return Has("flush")   ? WcStatus::kFlush
           : Has("error") ? WcStatus::kError
                          : WcStatus::kSuccess;
  }
  QpState target() const {
    return Has("RESET") ? QpState::kReset
           : Has("ERR") ? QpState::kErr
                        : QpState::kRts;
  }
  Origin origin() const {
    return Has("by_cqe")     ? Origin::kCqe
           : Has("by_work")  ? Origin::kWork
           : Has("by_timer") ? Origin::kTimer
                             : Origin::kCall;
  }

  std::vector<absl::string_view> words;
  std::vector<int> numbers;
};

template <typename Storage>
class Script {
 public:
  using Subject = Monitor<Storage, RecordingJudge>;
  static constexpr int kQps = 2;

  explicit Script(EventKinds events = kAllEvents)
      : monitor(*ledger, {events, &outputs}) {}

  void Run(absl::string_view script) {
    for (const auto text :
         absl::StrSplit(script, ';', absl::SkipWhitespace())) {
      const Event event(text);
      // What is `stale` comes from the QP's previous life.
      const typename Subject::Prompt prompt(
          monitor, event.origin(),
          monitor.Life(event.qp()) - (event.Has("stale") ? 1 : 0));
      if (!Consumer(event) && !Driver(event) && !Device(event)) {
        throw std::invalid_argument("no such event: " + std::string(text));
      }
      outputs.pending.clear();
      monitor.Observe(
          kQps, [&](int /*cq*/) { return next_completion_; },
          [&](int /*cq*/) { return unread_; });
    }
  }

  const std::unique_ptr<BasicLedger<Storage>> ledger =
      std::make_unique<BasicLedger<Storage>>();
  Outputs outputs;
  Subject monitor;

 private:
  bool Consumer(const Event& event) {
    const int qp = event.qp();
    if (event.Is("split_cqs")) {
      monitor.Created(qp, /*send_cq=*/0, /*recv_cq=*/1);
    } else if (event.Is("post")) {
      monitor.Posted(event.queue(), !event.Has("unsignaled"));
    } else if (event.Is("refuse")) {
      monitor.Refused(event.queue());
    } else if (event.Is("not_owed")) {
      monitor.NotOwed(event.request());
    } else if (event.Is("poll")) {
      monitor.Polled(event.cq(), event.request(), event.status());
    } else if (event.Is("budget_and_count")) {
      monitor.PollReturned(event.numbers.at(0), event.numbers.at(1));
    } else if (event.Is("call") || event.Is("return") || event.Is("modify")) {
      if (!event.Is("return")) {
        monitor.ModifyCalled(qp, event.target());
      }
      if (!event.Is("call")) {
        monitor.ModifyReturned(
            qp, event.target(), !event.Has("fails"),
            event.Has("keeps") ? Leftovers::kKept : Leftovers::kDiscarded);
      }
    } else if (event.Is("drain")) {
      monitor.DrainCalled(event.queue());
    } else if (event.Is("drained")) {
      monitor.DrainReturned(event.queue(), event.Has("gave_up"));
    } else if (event.Is("destroy")) {
      monitor.DestroyCalled(qp);
    } else if (event.Is("destroyed")) {
      monitor.DestroyReturned(qp);
    } else if (event.Is("sleep")) {
      monitor.Slept(event.cq());
    } else if (event.Is("wake")) {
      monitor.Woke(event.cq());
    } else {
      return false;
    }
    return true;
  }

  bool Driver(const Event& event) {
    if (event.Is("retire") || event.Is("complete")) {
      monitor.Retired(event.request(), event.status(), !event.Has("silently"),
                      event.Has("tagged") ? "tag" : "");
      if (event.Is("complete")) {
        monitor.Polled(event.cq(), event.request(), event.status());
      }
    } else if (event.Is("state")) {
      monitor.StateChanged(event.qp(), "new state", event.Has("terminal"));
    } else if (event.Is("take")) {
      monitor.Took(event.qp());
    } else if (event.Is("give")) {
      monitor.GaveBack(event.qp());
    } else if (event.Is("touch")) {
      monitor.Touched(!event.Has("freed"), "QP");
    } else if (event.Is("waits")) {
      WaitGraph waits;
      for (size_t i = 1; i < event.numbers.size(); ++i) {
        waits.Add(event.numbers[i - 1], event.numbers[i]);
      }
      monitor.Waiting(waits);
    } else if (event.Is("next_poll_gives")) {
      next_completion_ = event.status();
    } else if (event.Is("leave_unread")) {
      unread_ = true;
    } else {
      return false;
    }
    return true;
  }

  bool Device(const Event& event) {
    // A lane or a fence names lane 0 unless it says `lane1` or `behind1`.
    const int lane = event.Has("lane1") ? 1 : 0;
    if (event.Is("accept")) {
      monitor.Accepted(
          event.request(), lane,
          (event.Has("behind0") ? 1 : 0) | (event.Has("behind1") ? 2 : 0));
    } else if (event.Is("finish")) {
      monitor.Finished(event.request());
    } else if (event.Is("fail")) {
      monitor.Failed(event.request());
    } else if (event.Is("use")) {
      monitor.Used(event.request(), !event.Has("in_software"));
    } else if (event.Is("nak")) {
      monitor.FailedRemotely(event.request());
    } else if (event.Is("preempt")) {
      monitor.Preempted(event.queue());
    } else if (event.Is("fault")) {
      monitor.Faulted(event.qp());
    } else if (event.Is("stop")) {
      monitor.Stopped(event.queue(), lane == 1 ? 2 : kAllLanes);
    } else if (event.Is("restart")) {
      monitor.Restarted(event.queue());
    } else if (event.Is("write_cqe")) {
      monitor.WroteCqe(event.qp());
    } else {
      return false;
    }
    return true;
  }

  std::optional<WcStatus> next_completion_;
  bool unread_ = false;
};

}  // namespace testing
}  // namespace CQCHECK_PROFILE
}  // namespace cq

#endif  // CQCHECK_PROPERTIES_MONITOR_TESTING_H_
