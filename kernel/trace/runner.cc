// Replays the named steps of a trace, single or folded, and explains each one.

#include <algorithm>
#include <cstring>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/runtime/choice_enumerator.h"
#include "core/value_text.h"
#include "kernel/engines.h"
#include "kernel/run/machine.h"
#include "kernel/trace/current_state.h"
#include "kernel/trace/folding.h"
#include "kernel/trace/loop_accesses.h"
#include "kernel/trace/positions.h"
#include "kernel/trace/race_finder.h"
#include "kernel/trace/reordered_pairs.h"
#include "kernel/trace/step_notes.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

// How many scheduling points a patch may have added in one place.
constexpr int kMaxAddedPoints = 64;

// A folded step that goes on for longer is taken never to reach its end.
constexpr size_t kMaxParts = 1'000'000;

class KernelRunner final : public Runner, private StepHandler {
 public:
  explicit KernelRunner(std::shared_ptr<const KernelProgram> program)
      : program_(std::move(program)),
        machine_(*program_),
        state_(machine_, program_->initial_state) {
    machine_.log = &log_;
  }

  absl::StatusOr<std::optional<StepOutcome>> Run(const Step& step) override {
    const std::vector<ActionInfo>& actions = program_->description.actions;
    const int thread = IndexOf(actions, step.action);
    if (thread < 0) {
      return UnknownName("thread", step.action, NamesOf(actions));
    }
    const int end = IndexOf(step.choices, kUntilChoice);
    const std::optional<StepEnd> until =
        end >= 0 ? StepEnd::Parse(step.choices[end].value) : std::nullopt;
    if (end >= 0 && !until) {
      return absl::InvalidArgumentError(
          "'until' takes blocked, violation or FUNCTION/COUNT, and not '" +
          step.choices[end].value + "'");
    }
    const uint64_t exercised = machine_.exercised;
    bool ran = false;
    CQ_RETURN_IF_ERROR(Try([&] {
      wanted_ = &step;
      ran = until ? FollowFolded(thread, step, *until) : Follow(thread, step);
      if (ran) {
        state_.Keep();
        progress_.parts += parts_.size();
      }
    }));
    if (!ran) {
      machine_.exercised = exercised;
      return std::nullopt;
    }
    if (until) {
      std::ranges::transform(parts_, std::back_inserter(outcome_.parts),
                             &SingleStep::step);
    }
    return std::move(outcome_);
  }

  // Runs as many of `steps` as it can. Returns whether that is all.
  bool RunAll(std::span<const Step> steps, std::vector<SingleStep>& parts) {
    return std::ranges::all_of(steps, [&](const Step& step) {
      const std::optional<StepOutcome> outcome =
          has_crashed_ ? std::nullopt : Run(step).value_or(std::nullopt);
      if (outcome) {
        parts.insert(parts.end(), parts_.begin(), parts_.end());
        has_crashed_ = outcome->fatal;
      }
      return outcome.has_value();
    });
  }

  void Preview(std::span<const Step> steps) override {
    KernelRunner previewer(program_);
    previewer.finder_ = &races_;
    pairs_ = {};
    if (HasReordering(steps)) {
      previewer.pair_finder_ = &pairs_;
    }
    std::vector<SingleStep> parts;
    previewer.RunAll(steps, parts);
  }

  std::optional<std::vector<std::string>> HangNames(int duty) override {
    std::vector<std::string> names = {""};
    // Any fault has shown in Observe().
    Use([&] { names = machine_.HangNames(duty); }).IgnoreError();
    return names;
  }

  std::string HangTag() override {
    std::string tag;
    Use([&] { tag = machine_.HangTag(); }).IgnoreError();
    return tag;
  }

  void BeginLoop() override { loop_accesses_.emplace(); }

  absl::StatusOr<bool> LoopCloses(const std::string& identity) override {
    std::string now = Copy();
    if (now != identity && now.size() == identity.size()) {
      CQ_RETURN_IF_ERROR(Use([&] {
        now =
            loop_accesses_.value().WithUnreadMemoryOf(identity, state_.Copy());
      }));
    }
    return now == identity;
  }

  absl::StatusOr<Observation> Observe() override {
    DutySet pending = 0;
    CQ_RETURN_IF_ERROR(Use([&] { pending = machine_.Observe(*this); }));
    return Observation{std::move(outcome_.violations), pending, outcome_.fatal};
  }

  absl::StatusOr<std::vector<Step>> SomeEnabledSteps(bool /*fair_only*/,
                                                     size_t /*most*/) override {
    std::vector<Step> steps;
    const uint64_t exercised = machine_.exercised;
    CQ_RETURN_IF_ERROR(Try([&] {
      state_.Copy();
      for (int thread = 0; thread < program_->threads(); ++thread) {
        for (bool more = machine_.IsEnabled(thread); more;
             more = enumerator_.Advance()) {
          Take(thread);
          steps.push_back(outcome_.step);
          state_.Rewind();
        }
      }
    }));
    machine_.exercised = exercised;
    return steps;
  }

  absl::StatusOr<Snapshot> TakeSnapshot() override {
    Snapshot snapshot;
    CQ_RETURN_IF_ERROR(Use([&] {
      for (const KernelProgram::Watch& watch : program_->watches) {
        snapshot.push_back({watch.name, absl::StrCat(watch.Read())});
      }
      for (int thread = 0; thread < program_->threads(); ++thread) {
        const ActionInfo& action = program_->description.actions[thread];
        if (!action.is_spare) {
          snapshot.push_back(
              {action.name + ".at", PositionText(machine_, thread)});
        }
      }
    }));
    return snapshot;
  }

  absl::StatusOr<std::string> Identity() override { return Copy(); }

  std::string Save() override {
    std::string saved(reinterpret_cast<const char*>(&progress_),
                      sizeof(progress_));
    Use([&] { saved += state_.Save(); }).IgnoreError();
    return saved;
  }

  void Restore(const std::string& saved) override {
    std::memcpy(&progress_, saved.data(), sizeof(progress_));
    state_.Set(std::string_view(saved).substr(sizeof(progress_)));
  }

  uint64_t exercised() const override { return machine_.exercised; }

 private:
  // For a call that leaves the state as it is.
  absl::Status Use(absl::FunctionRef<void()> call) {
    return Try([&] {
      call();
      state_.Keep();
    });
  }

  std::string Copy() {
    std::string copy;
    // The steps that led here have run before, with no fault.
    Use([&] { copy = state_.Copy(); }).IgnoreError();
    return copy;
  }

  // The call's steps are taken back unless it calls CurrentState::Keep().
  absl::Status Try(absl::FunctionRef<void()> call) {
    outcome_ = {};
    notes = &outcome_.notes;
    enumerator_ = {};
    wanted_ = nullptr;
    possible_ = true;
    may_reorder_ = false;
    parts_.clear();
    log_.accesses.clear();
    return machine_.Use([&] {
      state_.Recall();
      call();
      NoteLoopAccesses();
    });
  }

  void NoteLoopAccesses() {
    if (loop_accesses_) {
      loop_accesses_->Add(log_.accesses);
    }
  }

  // A worker goes by the name of its work.
  void NameActor(int thread) {
    if (!HasEnded(thread) && Memory::record(thread).work != 0) {
      const Site entry{Memory::record(thread).work + 1};
      outcome_.actor =
          CallersAt(*program_->image, entry, SIZE_MAX).back()->function;
    }
  }

  void TakePart(int thread, const Place& place) {
    outcome_.step = {program_->description.actions[thread].name,
                     {{kFunctionChoice, place.function}}};
    outcome_.action = thread;
    outcome_.location = {place.file, place.line};
    const size_t violations = outcome_.violations.size();
    const bool was_working = Memory::record(thread).work != 0;
    NameActor(thread);
    NoteLoopAccesses();
    const bool is_access = IsAccess(*Machine::memory().frame(thread));
    std::string name =
        pair_finder_ != nullptr ? NameOfStep(machine_, thread, place) : "";
    log_.Begin(thread);
    // What a wait's condition reads is part of the step.
    machine_.IsEnabled(thread);
    state_.NoteStep(thread);
    const bool goes_on = machine_.Step(thread, *this) && !HasEnded(thread);
    log_.End();
    if (finder_ != nullptr) {
      finder_->Add(thread, log_.accesses);
    }
    const Reorderer::Facts& facts = machine_.reorderer.facts();
    if (pair_finder_ != nullptr) {
      const bool is_load =
          name.starts_with("load") || name.starts_with("atomic load");
      pair_finder_->Add(
          {thread, std::move(name), is_load, is_access, facts, log_.accesses});
    }
    std::ranges::copy(pairs_.NotesOf(progress_.parts + parts_.size()),
                      std::back_inserter(outcome_.notes));
    may_reorder_ = false;
    if (goes_on) {
      NameActor(thread);
    }
    parts_.push_back({.step = outcome_.step,
                      .violates = outcome_.violations.size() > violations,
                      .ends_work = goes_on && was_working &&
                                   Memory::record(thread).work == 0,
                      .blocks = !goes_on || !machine_.IsEnabled(thread)});
  }

  // Returns where the step began.
  const Place* Take(int thread) {
    const Callers callers = machine_.CallersOf(thread, 2);
    const Place& place = *callers[0];
    std::string note = IntentText(machine_, thread);
    if (place.shown) {
      note += Whereabouts(place);
    }
    // The caller is named once, not at each step of the callee.
    const Place* latest = progress_.latest[thread];
    if (callers.size() > 1 &&
        (latest == nullptr || latest->function != place.function)) {
      absl::StrAppend(&note, ", from ", callers[1]->function);
    }
    outcome_.notes.push_back(std::move(note));
    TakePart(thread, place);
    return &place;
  }

  void TakeAndSummarise(int thread, StepNotes& summary) {
    const Callers callers = machine_.CallersOf(thread);
    const Place& place = *callers[0];
    summary.Enter(callers);
    if (races_.Races(progress_.parts + parts_.size())) {
      summary.SayOnce(absl::StrCat("race: ", IntentText(machine_, thread),
                                   Whereabouts(place)));
    }
    const Site site = Machine::SiteOfThread(thread);
    const std::string field = IsAccess(*Machine::memory().frame(thread))
                                  ? ""
                                  : FieldAt(*program_->image, site);
    TakePart(thread, place);
    if (std::ranges::count(log_.accesses, AccessKind::kAcquire, &Access::kind) >
        0) {
      summary.Lock(field, place);
    }
    for (const std::string& note : std::exchange(outcome_.notes, {})) {
      summary.Say(note);
    }
    progress_.latest[thread] = &place;
  }

  bool FollowFolded(int thread, const Step& step, StepEnd until) {
    if (!machine_.IsEnabled(thread)) {
      return false;
    }
    StepNotes summary;
    may_reorder_ = true;
    Step taken{step.action};
    do {
      TakeAndSummarise(thread, summary);
      for (const NamedValue& choice : outcome_.step.choices) {
        if (IndexOf(taken.choices, choice.name) < 0) {
          taken.choices.push_back(choice);
        }
      }
    } while (!until.IsLast(parts_.back()) && parts_.size() < kMaxParts);
    outcome_.title = outcome_.actor.empty() ? step.action : outcome_.actor;
    for (const NamedValue& choice : std::span(taken.choices).subspan(1)) {
      absl::StrAppend(&outcome_.title, " ", choice.name, "=", choice.value);
    }
    taken.choices.push_back(step.choices[IndexOf(step.choices, kUntilChoice)]);
    outcome_.step = std::move(taken);
    outcome_.notes = summary.Finish();
    return outcome_.fatal || (until.is_reached() && parts_.size() < kMaxParts &&
                              HasMadeChoicesOf(step));
  }

  bool HasMadeChoicesOf(const Step& step) const {
    return possible_ &&
           std::ranges::all_of(step.choices, [&](const NamedValue& given) {
             return IndexOf(outcome_.step.choices, given.name) >= 0 ||
                    (IsReorderingChoice(given) && given.value == "false");
           });
  }

  bool Follow(int thread, const Step& step) {
    const int named = IndexOf(step.choices, kFunctionChoice);
    if (named >= 0) {
      const std::string& function = step.choices[named].value;
      if (step.choices.size() == 1 && progress_.latest[thread] != nullptr &&
          progress_.latest[thread]->function == function &&
          !IsInFunction(machine_, thread, function, SIZE_MAX)) {
        outcome_ = {.step = {step.action, step.choices},
                    .action = thread,
                    .notes = {"has no more to do there"},
                    .location = {progress_.latest[thread]->file,
                                 progress_.latest[thread]->line}};
        return true;
      }
      for (int added = 0; !IsAtFunction(machine_, thread, function); ++added) {
        if (added == kMaxAddedPoints || !machine_.IsEnabled(thread)) {
          return false;
        }
        const bool was_inside =
            IsInFunction(machine_, thread, function, SIZE_MAX);
        Take(thread);
        // The function's scheduling points may now all be in its callees.
        if (outcome_.fatal ||
            (was_inside && step.choices.size() == 1 &&
             !IsInFunction(machine_, thread, function, SIZE_MAX))) {
          outcome_.step = {step.action, step.choices};
          return possible_;
        }
      }
    }
    if (!machine_.IsEnabled(thread)) {
      return false;
    }
    may_reorder_ = true;
    const Place* place = Take(thread);
    if (!HasMadeChoicesOf(step)) {
      return false;
    }
    progress_.latest[thread] = place;
    return true;
  }

  // A value that cannot be used is remembered, and the step goes on with the
  // first one.
  int64_t WantedValue(const abi::Choice& choice) {
    const int index = IndexOf(wanted_->choices, choice.name);
    const std::optional<int64_t> value =
        index < 0 ? 0
                  : ParseValue(choice.type, choice.names,
                               wanted_->choices[index].value);
    possible_ = possible_ && value && IsLegal(choice, *value);
    return possible_ ? *value : 0;
  }

  int64_t Choose(const abi::Choice& choice) override {
    const int64_t value =
        wanted_ != nullptr ? WantedValue(choice) : enumerator_.Draw(choice);
    outcome_.step.choices.push_back(
        {choice.name, ValueText(choice.type, choice.names, value)});
    state_.NoteChoice(value);
    return value;
  }

  bool Reorders(Reordering reordering) override {
    const NamedValue choice{ChoiceOf(reordering), "true"};
    const bool takes =
        may_reorder_ && std::ranges::count(wanted_->choices, choice) > 0;
    if (takes) {
      outcome_.step.choices.push_back(choice);
    }
    state_.NoteChoice(takes ? 1 : 0);
    return takes;
  }

  void Violated(const LocatedCause& violation, bool fatal) override {
    outcome_.violations.push_back(violation);
    outcome_.fatal |= fatal;
  }

  const std::shared_ptr<const KernelProgram> program_;
  Machine machine_;
  CurrentState state_;
  struct {
    // Where each thread's latest step began.
    std::array<const Place*, CQ_MAX_THREADS> latest = {};
    size_t parts = 0;  // Single steps so far.
  } progress_;
  bool has_crashed_ = false;
  std::vector<SingleStep> parts_;  // Of the latest step.
  LockSets lock_sets_;
  AccessLog log_{Machine::memory(), lock_sets_};
  RaceFinder races_;
  RaceFinder* finder_ = nullptr;  // Another runner's, while this one previews.
  ReorderedPairs pairs_;
  ReorderedPairs* pair_finder_ = nullptr;  // Likewise.
  std::optional<LoopAccesses> loop_accesses_;
  ChoiceEnumerator enumerator_;
  StepOutcome outcome_;
  const Step* wanted_ = nullptr;
  bool possible_ = true;
  bool may_reorder_ = false;  // The next part is the one that is wanted.
};

}  // namespace

Trace Refolded(std::shared_ptr<const KernelProgram> program, Trace trace,
               bool folds) {
  KernelRunner runner(std::move(program));
  const std::span<const Step> steps = trace.steps;
  const size_t stem =
      std::min<size_t>(trace.loop_start.value_or(0), steps.size());
  std::vector<SingleStep> parts;
  if (!runner.RunAll(steps.first(stem), parts)) {
    return trace;
  }
  const int stem_parts = static_cast<int>(parts.size());
  if (!runner.RunAll(steps.subspan(stem), parts)) {
    return trace;
  }
  if (trace.loop_start) {
    trace.loop_start = stem_parts;
  }
  if (folds) {
    Fold(parts, trace);
  } else {
    trace.steps.resize(parts.size());
    std::ranges::transform(parts, trace.steps.begin(), &SingleStep::step);
  }
  return trace;
}

std::unique_ptr<Runner> NewKernelRunner(
    std::shared_ptr<const KernelProgram> program) {
  return std::make_unique<KernelRunner>(std::move(program));
}

}  // namespace cq::kernel
