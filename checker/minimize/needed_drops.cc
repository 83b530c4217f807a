#include "checker/minimize/needed_drops.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "checker/minimize/shrink.h"
#include "checker/minimize/trial.h"
#include "checker/replay/replay.h"

namespace cq {
namespace {

// Dropping an assumption can add choices and threads, which steps then name
// even if they make no use of them. A replay with the assumption granted
// refuses such steps, so this leaves those parts out.
std::optional<Trace> Adapted(const Model& model, const Cause& cause,
                             Trace trace, const Settings& settings) {
  const auto own =
      model.Instantiate(Profile::kWide, trace.settings, Purpose::kCheck);
  if (!own.ok()) {
    return std::nullopt;
  }
  trace = (*own)->Unfolded(std::move(trace));
  const auto trial =
      Trial::Create(model, settings, {.cause = cause, .observe_always = true},
                    trace.steps.size());
  const std::optional<Candidate> taken =
      trial.ok() ? (*trial)->Try(trace) : std::nullopt;
  if (!taken) {
    return std::nullopt;
  }
  (*trial)->Name(*taken, trace);
  return trace;
}

class DropFinder {
 public:
  DropFinder(const Model& model, const CheckOptions* options, uint64_t states)
      : model_(model),
        options_(options),
        states_left_(std::max(states, kLeastStates)) {}

  void Note(Finding& finding) {
    Trace trace = finding.trace;
    trace.expect = finding.cause.property;
    trace.cause = CauseText(finding.cause);
    bool is_proved = true;
    for (const std::string& name : finding.trace.settings.without) {
      Settings granted = trace.settings;
      std::erase(granted.without, name);
      if (std::optional<Trace> same =
              ByItsSteps(finding.cause, trace, granted)) {
        trace = *std::move(same);
        continue;
      }
      const Result* const searched = Search(granted);
      if (const Finding* other =
              searched != nullptr ? ExpectedFinding(*searched, trace) : nullptr;
          other != nullptr && other->cause == finding.cause) {
        trace.settings = granted;
        trace.steps = other->trace.steps;
        trace.loop_start = other->trace.loop_start;
      } else {
        is_proved &= searched != nullptr && IsExhaustive(*searched);
      }
    }
    finding.needs_dropped = trace.settings.without;
    finding.needs_are_proved = is_proved;
  }

 private:
  // Enough for a small search, however soon the first one stopped.
  static constexpr uint64_t kLeastStates = 200'000;

  std::optional<Trace> ByItsSteps(const Cause& cause, const Trace& trace,
                                  const Settings& settings) const {
    Trace same = trace;
    same.settings = settings;
    if (Confirm(model_, same).ok()) {
      return same;
    }
    std::optional<Trace> adapted = Adapted(model_, cause, trace, settings);
    return adapted && Confirm(model_, *adapted).ok() ? adapted : std::nullopt;
  }

  // Returns null if the search cannot be made.
  const Result* Search(const Settings& settings) {
    for (const auto& [searched, result] : searches_) {
      if (searched == settings) {
        return result.ok() ? &*result : nullptr;
      }
    }
    if (options_ == nullptr || options_->cluster != nullptr ||
        !options_->from.empty() || states_left_ == 0 ||
        Expired(options_->limits)) {
      return nullptr;
    }
    CheckOptions options = *options_;
    options.checkpoint = {};
    options.on_finding = nullptr;
    options.stop_at = StopAt::kEnd;
    options.allow_unexercised = true;
    options.max_states = states_left_;
    const absl::StatusOr<Result>& result =
        searches_.emplace_back(settings, Check(model_, settings, options))
            .second;
    if (!result.ok()) {
      return nullptr;
    }
    states_left_ -= std::min(states_left_, result->stats.states);
    return &*result;
  }

  const Model& model_;
  const CheckOptions* const options_;
  uint64_t states_left_;
  std::vector<std::pair<Settings, absl::StatusOr<Result>>> searches_;
};

}  // namespace

void NoteNeededDrops(const Model& model, Result& result,
                     const CheckOptions* options) {
  DropFinder finder(model, options, TotalStats(result).states);
  for (PropertyResult& property : result.properties) {
    for (Finding& finding : property.findings) {
      // An advisory fails no run.
      if (!finding.trace.settings.without.empty() &&
          property.info.kind != PropertyKind::kAdvisory) {
        finder.Note(finding);
      }
    }
  }
}

}  // namespace cq
