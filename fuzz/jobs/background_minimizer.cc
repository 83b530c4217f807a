#include "fuzz/jobs/background_minimizer.h"

#include <sys/time.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "checker/minimize/minimize.h"
#include "checker/minimize/shrink.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// A batch takes a little longer than it is given, to wind up.
constexpr double kUsableShare = 0.9;
constexpr double kSearchShare = 0.75;
constexpr double kShortestBatchSeconds = 0.05;
constexpr double kLongestBatchSeconds = 20;
constexpr uint64_t kMaxSearchBytes = uint64_t{1} << 30;

std::atomic<bool> out_of_time = false;

// The limit is on CPU time, so that a busy machine gives the same traces, only
// later.
Limits LimitsFor(double seconds, uint64_t max_memory_bytes) {
  struct sigaction action = {};
  action.sa_handler = [](int /*signal*/) { out_of_time = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGPROF, &action, nullptr);
  const itimerval timer = {.it_value = absl::ToTimeval(absl::Seconds(seconds))};
  setitimer(ITIMER_PROF, &timer, nullptr);
  return {.max_memory_bytes = std::min(max_memory_bytes / 2, kMaxSearchBytes),
          .interrupted = &out_of_time,
          .on_progress = [](const Progress&) { Send({Topic::kAlive}); }};
}

void SendFinding(const Finding& finding) {
  Send(FindingMessage(finding.trace, *finding.minimality));
}

}  // namespace

absl::Status BackgroundMinimizer::StartBatch(double allowance, double spent,
                                             bool may_search) {
  if (child_ != nullptr) {
    return absl::OkStatus();
  }
  const auto& entries = findings_.entries();
  searching_ = std::ranges::none_of(
      entries, [](const auto& entry) { return entry.second.to_shrink; });
  seconds_ =
      std::min(kLongestBatchSeconds,
               allowance * (searching_ ? kSearchShare : kUsableShare) - spent);
  if (seconds_ < kShortestBatchSeconds || (searching_ && !may_search)) {
    return absl::OkStatus();
  }
  batch_.clear();
  for (const auto& [key, entry] : entries) {
    if (searching_ ? entry.to_search && 2 * entry.searched_seconds <= seconds_
                   : entry.to_shrink) {
      batch_.emplace_back(key, entry);
    }
  }
  if (batch_.empty()) {
    return absl::OkStatus();
  }
  std::ranges::sort(batch_, {}, [](const auto& entry) {
    return entry.second.trace.steps.size();
  });
  CQ_ASSIGN_OR_RETURN(child_, Child::Start([&] {
                        const Limits limits =
                            LimitsFor(seconds_, max_memory_bytes_);
                        searching_ ? SearchBatch(limits) : ShrinkBatch(limits);
                      }));
  return absl::OkStatus();
}

void BackgroundMinimizer::ShrinkBatch(const Limits& limits) const {
  for (const auto& [key, entry] : batch_) {
    if (Expired(limits)) {
      return;
    }
    if (!entry.fault.empty()) {
      const absl::StatusOr<Trace> trace =
          ShrinkFault(model_, entry.trace, key.second, limits);
      if (trace.ok()) {
        Send(FaultMessage(*trace, key.second, entry.fault,
                          /*shrinkable=*/false));
      }
      continue;
    }
    absl::StatusOr<Finding> finding = Confirm(model_, entry.trace);
    if (finding.ok()) {
      finding = Shrink(model_, *finding, limits);
    }
    if (finding.ok()) {
      SendFinding(*finding);
    }
  }
}

void BackgroundMinimizer::SearchBatch(const Limits& limits) const {
  std::vector<Finding> findings;
  for (const auto& [key, entry] : batch_) {
    if (absl::StatusOr<Finding> finding = Confirm(model_, entry.trace);
        finding.ok()) {
      finding->minimality = entry.minimality;
      findings.push_back(*std::move(finding));
    }
  }
  const absl::Status status =
      SearchForShortest(model_, findings, limits, SendFinding);
  // The search has met a fault in the model, and its message has the steps.
  if (!status.ok()) {
    const std::string message(status.message());
    Send(FaultMessage({.model = model_.name()}, FaultKey(status), message,
                      /*shrinkable=*/false));
  }
}

double BackgroundMinimizer::EndBatch() {
  const double seconds = child_->cpu_seconds();
  child_.reset();
  const bool cut_short = seconds >= seconds_;
  for (const auto& [key, before] : batch_) {
    FindingStore::Entry& entry = findings_.entries().at(key);
    if (searching_ && !entry.to_shrink) {
      entry.to_search &= cut_short;
      entry.searched_seconds = seconds_;
    } else if (entry.trace == before.trace &&
               (!cut_short || seconds_ == kLongestBatchSeconds)) {
      // Another try would do no better.
      entry.to_shrink = false;
    }
  }
  return seconds;
}

}  // namespace cq
