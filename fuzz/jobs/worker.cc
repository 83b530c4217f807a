#include "fuzz/jobs/worker.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <climits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "checker/minimize/trial.h"
#include "checker/replay/replay.h"
#include "checker/stepping/naming.h"
#include "core/model_path.h"
#include "core/runtime/guard.h"
#include "core/trace_file.h"
#include "fuzz/runs/libfuzzer.h"
#include "fuzz/runs/long_walker.h"
#include "fuzz/runs/walker.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// Starting a run costs about as much as this many steps.
constexpr int kRunEffort = 64;
constexpr int kBriefRunSteps = 80;
constexpr int kSmallWalkSteps = 12;
// Telling hangs apart takes a replay, so only some short ones are replayed.
constexpr int kMostNamedHangSteps = 100;
constexpr int kEffortBetweenNamings = 100'000;
constexpr std::chrono::milliseconds kSendPeriod{100};
// The guard's shortest timeout. A fault that took this long counts as slow.
constexpr std::clock_t kSlowFault = CLOCKS_PER_SEC / 10;

// Gives up on an endless loop sooner than Replay(), which then decides whether
// it is one.
class ShortHangLimit {
 public:
  ShortHangLimit() : usual_(SetHangLimit(absl::Seconds(1))) {
    SetHangLimit(std::min(usual_, absl::Seconds(1)));
  }
  ShortHangLimit(const ShortHangLimit&) = delete;
  ShortHangLimit& operator=(const ShortHangLimit&) = delete;
  ~ShortHangLimit() { SetHangLimit(usual_); }

 private:
  const absl::Duration usual_;
};

absl::Status ReportIfBroken(absl::Status status, const Trace& trace) {
  if (absl::IsInternal(status)) {
    Trace bare = trace;
    bare.expect = bare.cause = "";
    Send(FaultMessage(bare, FaultKey(status), std::string(status.message()),
                      /*shrinkable=*/false));
  }
  return status;
}

bool SawFatal(const Result& result) {
  return std::ranges::any_of(result.properties, [](const auto& property) {
    return property.info.kind == PropertyKind::kFatal &&
           !property.findings.empty();
  });
}

}  // namespace

Worker::Worker(const WorkerContext& context, size_t settings, FuzzTarget target)
    : context_(context), settings_(settings), target_(std::move(target)) {
  for (const auto& [key, entry] : context.findings.entries()) {
    to_beat_[key] = static_cast<int>(entry.trace.steps.size());
    if (entry.fault.empty()) {
      to_beat_[{key.first, entry.trace.cause}] = to_beat_[key];
    }
  }
  for (int duty = 0; duty < std::ssize(description_.duties); ++duty) {
    duty_to_beat_.push_back(&StepsToBeat(CauseOfDuty(description_, duty)));
  }
  for (const auto& [action, until] : context.shunned) {
    Shun(action);
  }
}

int& Worker::StepsToBeat(const Cause& cause) {
  const bool selected =
      context_.properties.empty() ||
      std::ranges::count(context_.properties, cause.property) > 0;
  return to_beat_
      .try_emplace({cause.property, CauseText(cause)}, selected ? INT_MAX : 0)
      .first->second;
}

void Worker::Shun(const std::string& action) {
  for (int i = 0; i < std::ssize(description_.actions); ++i) {
    if (description_.actions[i].name == action) {
      player_.Shun(i, true);
    }
  }
}

bool Worker::stopped() const {
  return std::atomic_ref(context_.stop).load(std::memory_order_relaxed) != 0;
}

void Worker::SendCounters() {
  static_assert(CLOCKS_PER_SEC == 1'000'000);
  const std::clock_t cpu = std::clock();
  features_.AddCpuMicroseconds(cpu - std::exchange(counted_cpu_, cpu));
  Send(FuzzMessage(FuzzTopic::kCounters,
                   {features_.counters().Take(), absl::StrCat(settings_)}));
  last_send_ = Clock::now();
}

void Worker::RunStartup(std::span<const StartupTrace> startup, size_t first,
                        Clock::time_point deadline) {
  for (size_t i = first; i < startup.size() && !stopped(); ++i) {
    Send(FuzzMessage(FuzzTopic::kStartup, {absl::StrCat(i)}));
    if (startup[i].use != StartupTrace::Use::kCorpusIfTime ||
        Clock::now() < deadline) {
      TryStartupTrace(startup[i]);
    }
  }
  SendCounters();
}

void Worker::TryStartupTrace(const StartupTrace& item) {
  const absl::StatusOr<Trace> trace = ReadTrace(item.file);
  if (!trace.ok() || !SameModel(trace->model, context_.model.name())) {
    return;
  }
  if (item.use == StartupTrace::Use::kReplay) {
    Recheck(*trace).IgnoreError();
    return;
  }
  // A file that cannot be run as it stands is left alone, for a mended model.
  const bool whole = std::ranges::none_of(trace->steps, [&](const Step& step) {
    const int action = IndexOf(description_.actions, step.action);
    return action >= 0 && player_.shunned(action);
  });
  std::string moves;
  const auto steps = [&] {
    TakeSteps(player_, trace->steps);
    moves = player_.LogBytes();
  };
  if (whole && Run(steps)) {
    Send(FuzzMessage(FuzzTopic::kRun,
                     {moves, item.use == StartupTrace::Use::kSeed
                                 ? ""
                                 : item.file.filename().native()}));
  }
}

void Worker::Fuzz(Engine engine, uint64_t effort,
                  std::chrono::milliseconds most_time) {
  end_of_task_ = Clock::now() + most_time;
  fuzzing_ = true;
  effort_left_ = next_naming_ = static_cast<int64_t>(effort);
  if (engine == Engine::kWalks && description_.has_long_runs) {
    WalkLong();
  }
  if (settings_ != 0 && !player_.system().folds_steps()) {
    WalkSmall();
  }
  std::vector<std::string> corpus;
  // libFuzzer favours long inputs, so some tasks are kept to short ones.
  const int max_steps = engine == Engine::kLibFuzzer && random_.OneIn(2)
                            ? kBriefRunSteps
                            : kMaxRunSteps;
  for (const Corpus::Entry& entry : context_.corpus.entries()) {
    if (settings_ == 0 && entry.steps <= max_steps) {
      corpus.push_back(entry.moves);
      std::swap(corpus.back(), corpus[random_.Below(corpus.size())]);
    }
  }
  if (engine == Engine::kLibFuzzer) {
    RunLibFuzzer({.edges = player_.stepper().edges(),
                  .actions = static_cast<int>(description_.actions.size()),
                  .max_steps = max_steps,
                  .seed = random_.Next(),
                  .corpus = std::move(corpus),
                  .run = [&](std::string_view moves) {
                    FuzzOnce([&] { player_.TakeAll(moves); });
                    return features_.reached();
                  }});
  }
  Walker walker(player_, features_, random_.Next());
  std::vector<std::span<const Step>> findings;
  for (const auto& [key, entry] : context_.findings.entries()) {
    if (entry.fault.empty() && entry.trace.steps.size() <= kBriefRunSteps) {
      findings.emplace_back(entry.trace.steps);
    }
  }
  Moves start;
  while (true) {
    start.clear();
    if (engine == Engine::kWalks && !corpus.empty() && random_.OneIn(4)) {
      // The shortest of a few, which leaves the most time for new steps.
      const std::string* shortest = nullptr;
      for (int draws = 1 + static_cast<int>(random_.Below(8)); draws > 0;
           --draws) {
        const std::string& drawn = corpus[random_.Below(corpus.size())];
        shortest = shortest != nullptr && shortest->size() < drawn.size()
                       ? shortest
                       : &drawn;
      }
      start = DecodeMoves(*shortest);
      start.resize(start.size() - random_.Skewed(start.size()));
    }
    // Bugs come in families, so some walks branch off from a known one.
    std::span<const Step> known;
    if (engine == Engine::kWalks && start.empty() && !findings.empty() &&
        random_.OneIn(2)) {
      known = findings[random_.Below(findings.size())];
      known = known.first(known.size() - random_.Skewed(known.size()));
    }
    FuzzOnce([&] {
      TakeSteps(player_, known);
      player_.TakeAll(start);
      engine == Engine::kWalks ? walker.Swarm() : walker.Uniform();
    });
  }
}

void Worker::WalkSmall() {
  Frontier frontier;
  features_.set_frontier(&frontier);
  Walker walker(player_, features_, random_.Next());
  walker.KeepToSamples();
  std::string start;
  while (true) {
    start = frontier.empty() || random_.OneIn(8) ? "" : frontier.Draw(random_);
    FuzzOnce([&] {
      player_.TakeAll(start);
      random_.OneIn(2) ? walker.Uniform(kSmallWalkSteps) : walker.Swarm();
    });
  }
}

// A trace of such a run takes megabytes, so none goes into the corpus.
void Worker::WalkLong() {
  adds_to_corpus_ = false;
  LongWalker traffic(player_, features_, random_.Next());
  Walker ending(player_, features_, random_.Next());
  while (true) {
    FuzzOnce([&] {
      traffic.Walk();
      ending.Swarm();
    });
  }
}

void Worker::FuzzOnce(absl::FunctionRef<void()> steps) {
  if (effort_left_ <= 0 || stopped() || last_send_ > end_of_task_) {
    SendCounters();
    FinishChild();
  }
  // An invariant may be false for a single step, far into a run. Runs that
  // check twice as many steps are half as frequent.
  player_.set_observed_steps(
      (1 << std::countr_zero(random_.Next() | kMaxRunSteps * 8)) - 1);
  if (Run(steps) && adds_to_corpus_ &&
      context_.corpus.Offer(player_.LogBytes(), player_.steps(),
                            features_.reached())) {
    Send(FuzzMessage(FuzzTopic::kRun, {std::string(player_.LogBytes()), ""}));
  }
  effort_left_ -= player_.steps() + kRunEffort;
}

bool Worker::Run(absl::FunctionRef<void()> steps) {
  const Clock::time_point start = Clock::now();
  if (start - last_send_ > kSendPeriod) {
    SendCounters();
  }
  const std::clock_t start_cpu = std::clock();
  std::optional<Hang> hang;
  absl::Status status;
  {
    const ShortHangLimit hang_limit;
    status = features_.Play([&] {
      steps();
      if (liveness_ != 0) {
        hang = Settle(player_, WantedDuties(), 256 + 4 * player_.steps(),
                      random_.Next());
      }
      // This checks every field's range, which is too slow for every run.
      if (!player_.ended() && (!fuzzing_ || random_.OneIn(32))) {
        player_.stepper().Fingerprint();
      }
    });
  }
  if (status.ok()) {
    ReportDetections(hang);
    return true;
  }
  const Moves moves = player_.Log();
  const bool slow = std::clock() - start_cpu >= kSlowFault;
  ReportDetections(std::nullopt);
  ReportFault(status, moves, slow);
  if (slow && !moves.empty()) {
    const std::string& action = description_.actions[moves.back().action].name;
    Shun(action);
    const std::chrono::duration<double> cost = Clock::now() - start;
    Send(FuzzMessage(FuzzTopic::kSlow, {action, absl::StrCat(cost.count())}));
  }
  return false;
}

DutySet Worker::WantedDuties() const {
  DutySet wanted = 0;
  for (size_t duty = 0; duty < duty_to_beat_.size(); ++duty) {
    const int to_beat = *duty_to_beat_[duty];
    wanted |=
        DutySet{player_.steps() < to_beat || (to_beat > 0 && MayNameHang())}
        << duty;
  }
  return wanted & liveness_;
}

bool Worker::MayNameHang() const {
  return player_.steps() < kMostNamedHangSteps &&
         (!fuzzing_ || effort_left_ < next_naming_);
}

void Worker::ReportDetections(const std::optional<Hang>& hang) {
  const Stepper& stepper = player_.stepper();
  for (const Player::Detection& detection : player_.detections()) {
    for (int cause = static_cast<int>(cause_to_beat_.size());
         cause <= detection.cause; ++cause) {
      cause_to_beat_.push_back(&StepsToBeat(stepper.CauseAt(cause)));
    }
    if (detection.steps < *cause_to_beat_[detection.cause]) {
      ReportFinding(stepper.CauseAt(detection.cause), detection.steps,
                    std::nullopt);
    }
  }
  for (DutySet set = hang ? hang->duties : 0; set != 0; set &= set - 1) {
    const int duty = std::countr_zero(set);
    if (hang->steps < *duty_to_beat_[duty]) {
      ReportFinding(CauseOfDuty(description_, duty), hang->steps,
                    hang->loop_start);
    }
  }
  if (hang && MayNameHang()) {
    next_naming_ = effort_left_ - kEffortBetweenNamings;
    Recheck(TraceOfRun(hang->steps, hang->loop_start)).IgnoreError();
  }
}

Trace Worker::TraceOf(const Moves& moves) {
  const ShortHangLimit hang_limit;
  return target_.TraceOf(context_.model.name(), moves);
}

Trace Worker::TraceOfRun(int steps, std::optional<int> loop_start) {
  Moves moves = player_.Log();
  moves.resize(steps);
  Trace trace = TraceOf(moves);
  trace.loop_start = loop_start;
  // Each copy of a long run's single steps would take much of the memory.
  return steps > kMaxRunSteps ? player_.system().Folded(std::move(trace))
                              : trace;
}

void Worker::ReportFinding(const Cause& cause, int steps,
                           std::optional<int> loop_start) {
  SendCounters();
  const Trace trace = TraceOfRun(steps, loop_start);
  const absl::StatusOr<bool> fatal = Recheck(trace);
  // Replay() checks invariants in every state, and may meet a fatal one first.
  if (fatal.ok() && !*fatal && StepsToBeat(cause) > steps) {
    const std::string message = absl::StrCat(
        "the model is broken: it is not deterministic, since a "
        "violation of ",
        cause.property, " does not replay");
    Send(FaultMessage(trace, message, message, /*shrinkable=*/false));
  }
  // A run that met a fault on its way must not keep a clean run from being
  // reported.
  if (fatal.ok()) {
    StepsToBeat(cause) = std::min(StepsToBeat(cause), steps);
  }
}

void Worker::ReportFault(const absl::Status& fault, const Moves& moves,
                         bool slow) {
  const std::string key = FaultKey(fault);
  // Each fault is reported only once, since the parent will shrink it.
  if (!to_beat_.try_emplace({"", key}, 0).second) {
    return;
  }
  const Trace trace = TraceOf(moves);
  const absl::Status replayed =
      Replay(context_.model, trace, Snapshots::kNone).status();
  // A step that was only slow is no fault.
  if (!replayed.ok() || !slow) {
    Send(FaultMessage(
        trace, key,
        replayed.ok() ? absl::StrCat(fault.message(), "; it does not replay")
                      : std::string(replayed.message()),
        /*shrinkable=*/!replayed.ok() && !slow));
  }
}

absl::StatusOr<bool> Worker::Recheck(const Trace& trace) {
  const absl::StatusOr<Replayed> replayed =
      Replay(context_.model, trace, Snapshots::kForHangsOnly);
  CQ_RETURN_IF_ERROR(ReportIfBroken(replayed.status(), trace));
  for (const PropertyResult& property : replayed->result.properties) {
    for (const Finding& finding : property.findings) {
      const int steps = static_cast<int>(finding.trace.steps.size());
      if (int& to_beat = StepsToBeat(finding.cause); steps < to_beat) {
        to_beat = steps;
        Send(FindingMessage(finding.trace, Minimality::kUnfinished));
      }
      if (finding.trace.loop_start) {
        int& clause_to_beat = StepsToBeat(ClauseOf(finding.cause));
        clause_to_beat = std::min(clause_to_beat, steps);
      }
    }
  }
  return SawFatal(replayed->result);
}

void Worker::Retrace(const Moves& moves) {
  target_.TraceOf(
      context_.model.name(), moves, [](size_t index, const Step& step) {
        Message message =
            FuzzMessage(FuzzTopic::kStep, {absl::StrCat(index), step.action});
        for (const NamedValue& choice : step.choices) {
          message.parts.push_back(choice.name);
          message.parts.push_back(choice.value);
        }
        Send(message);
      });
}

}  // namespace cq
