// What engines see of a model. They know no driver and no RDMA: only packed
// states to expand, and named steps to run.
//
// Errors: InvalidArgument is bad input, and Internal is a broken model.

#ifndef CQCHECK_CORE_SYSTEM_H_
#define CQCHECK_CORE_SYSTEM_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/configuration.h"
#include "core/description.h"
#include "core/result.h"
#include "core/stepper.h"
#include "core/trace.h"

namespace cq {

// A packed state: Expander::key_words() words, zero beyond key_bits().
using Key = std::vector<uint64_t>;

// How a violation shows itself from a state.
enum class Symptom : uint8_t {
  kInState,  // An invariant is false in it.
  kStuck,    // A duty is pending, and no fair action changes the state.
  kOnStep,   // One of its steps breaks a rule.
  // As kStuck, but only while the polls keep to certain budgets.
  kStuckOnBudget,
};

// The successors of a batch of states.
struct Expansion {
  struct Detection {
    uint32_t parent = 0;  // An index into the batch.
    Symptom symptom = Symptom::kOnStep;
    Cause cause;
    bool needs_reordering = false;
    // The expander was outdated by then, so no real run need show it.
    bool is_doubtful = false;
  };

  // Successors' keys, in order, without self-loops and ended paths. Only the
  // first ends.back() are meaningful.
  std::vector<uint64_t> keys;
  // For each successor, whether a fair step gives it. Empty if all steps are
  // fair, or if no duty matters.
  std::vector<uint8_t> fair;
  // For each parent: one past its last successor, and its pending duties.
  std::vector<uint32_t> ends;
  std::vector<DutySet> duties;
  // Only the detections that this expander has not reported before.
  std::vector<Detection> detections;
  uint64_t transitions = 0;
  // The parents that TryExpand() has left out, as if they had no successors.
  // `fair` is then empty.
  std::vector<uint32_t> deferred;
  // What the system keeps for all its expanders, and for this one alone.
  uint64_t table_bytes = 0;
  uint64_t own_bytes = 0;
};

// One state in full detail.
struct Inspection {
  struct Transition {
    // Equal for equal steps from one expander, which counts them from 0.
    uint32_t label = 0;
    bool fair = false;
    std::optional<Key> target;  // None if a fatal violation ends the path.
    std::vector<Cause> violations;
    // For a fair step with a budget: its action, and that budget.
    int poll = -1;
    int budget = 0;
  };
  std::vector<Transition> transitions;
};

// What an expander has seen so far.
struct Coverage {
  uint64_t exercised = 0;  // A set of indices into Description::properties.
  std::vector<uint8_t> action_ran;
  // For each choice that was drawn, as "ACTION CHOICE": whether it ever left
  // out a legal value.
  std::map<std::string, bool> sampled;
  std::string
      marks;  // Of real code: a byte for each place, set once it has run.
};

// Moves keys between processes, if they hold indices into one process's tables.
class KeyTranslator {
 public:
  virtual ~KeyTranslator() = default;

  // Encodes the keys with the table entries that they refer to.
  virtual std::string Export(std::span<const uint64_t> keys) = 0;
  // Replaces `keys`. Returns false if there is no memory for the entries.
  [[nodiscard]] virtual bool Import(std::string_view bytes,
                                    std::vector<uint64_t>& keys) = 0;
  // A state has the same hash in every process.
  virtual void Hash(const uint64_t* keys, std::span<uint64_t> hashes) = 0;
};

// The interface to what an expander learns from the states that it expands. For
// real code, that is where threads conflict. What is learnt changes no state's
// successors until the next search.
class Learner {
 public:
  virtual ~Learner() = default;

  // The states from which this search has learnt anything, in order. Expanding
  // only these, from the same start, gives the same knowledge.
  virtual size_t informative_count() const = 0;
  virtual std::vector<uint64_t> InformativeStates(size_t first,
                                                  size_t end) const = 0;

  // Whether the expander has learnt that it may have left out some successors.
  // Only a search with new expanders can then be complete.
  virtual bool is_outdated() const = 0;
  // Called when the search has found a fair loop. The expander becomes outdated
  // if it has left out a step that could make the loop unfair.
  virtual void DistrustLoops() = 0;
  // Called with the number of states that an outdated search has expanded.
  virtual void NoteSize(uint64_t states) = 0;
};

// Explores packed states. Each thread needs its own.
class Expander {
 public:
  virtual ~Expander() = default;

  virtual int key_bits() const = 0;
  int key_words() const { return key_bits() / 64 + (key_bits() % 64 != 0); }

  // The state after `steps`, which must be enabled, from the initial state.
  virtual absl::StatusOr<Key> StateAfter(std::span<const Step> steps) = 0;

  // `parents` holds whole keys, back to back. If the model is broken,
  // out.ends.size() is the index of the parent that shows it.
  virtual absl::Status Expand(std::span<const uint64_t> parents,
                              Expansion& out) = 0;
  // The same, but it defers each parent from which there is something to learn.
  // Expand() has to take those in order, while no other expander is running.
  virtual absl::Status TryExpand(std::span<const uint64_t> parents,
                                 Expansion& out) {
    return Expand(parents, out);
  }

  // Lists transitions in the order in which Expand() takes them.
  virtual absl::StatusOr<Inspection> Inspect(const Key& state) = 0;
  // For keys that lie back to back. It stops at the first error.
  virtual absl::Status InspectAll(std::span<const uint64_t> states,
                                  std::vector<Inspection>& out) {
    out.clear();
    for (auto key = states.begin(); key != states.end(); key += key_words()) {
      absl::StatusOr<Inspection> one = Inspect({key, key + key_words()});
      if (!one.ok()) {
        return one.status();
      }
      out.push_back(*std::move(one));
    }
    return absl::OkStatus();
  }
  virtual const Step& StepOf(uint32_t label) const = 0;

  // `steps` are those of a path from StateAfter(from). Returns them as they are
  // in a run in which symmetry renumbers nothing, and no steps are merged.
  virtual absl::StatusOr<std::vector<Step>> RealSteps(
      std::span<const Step> /*from*/, std::vector<Step> steps) {
    return steps;
  }

  // Real steps from the initial state, as System::Folded() would write them.
  virtual std::vector<Step> Folded(std::vector<Step> steps) const {
    return steps;
  }

  // As Runner::HangTag(). If every state that can follow has the same tag, the
  // hang counts as a separate cause.
  virtual absl::StatusOr<std::string> HangTag(const Key& /*state*/) {
    return "";
  }

  virtual Coverage coverage() const = 0;

  // The translator is null if keys mean the same in every process. The learner
  // is null if the expander learns nothing.
  virtual KeyTranslator* translator() { return nullptr; }
  virtual Learner* learner() { return nullptr; }
};

struct LocatedCause {
  Cause cause;
  SourceLocation location;
};

struct StepOutcome {
  // The step with every choice spelt out.
  Step step;
  int action = 0;  // An index into Description::actions.
  std::vector<std::string> notes;
  std::vector<LocatedCause> violations;
  bool fatal = false;
  // Where in the code it ran; no file if that is where its action is declared.
  SourceLocation location;
  // As in NarratedStep. With no actor, it is that of the action.
  std::string actor;
  std::string title;
  std::vector<Step> parts;  // Of a folded step.
};

struct Observation {
  std::vector<LocatedCause> violations;
  DutySet pending = 0;
  bool fatal = false;
};

// Steps one state in place, by name, with no packing and no reduction.
class Runner {
 public:
  virtual ~Runner() = default;

  // Returns nothing, and changes nothing, if the step is not enabled. An action
  // or a choice that the model does not have is InvalidArgument.
  virtual absl::StatusOr<std::optional<StepOutcome>> Run(const Step& step) = 0;
  virtual absl::StatusOr<Observation> Observe() = 0;
  // Every enabled step that a search would try; or only the fair ones. It
  // stops soon after it has more than `most`.
  virtual absl::StatusOr<std::vector<Step>> SomeEnabledSteps(bool fair_only,
                                                             size_t most) = 0;
  absl::StatusOr<std::vector<Step>> EnabledSteps(bool fair_only) {
    return SomeEnabledSteps(fair_only, SIZE_MAX);
  }

  virtual absl::StatusOr<Snapshot> TakeSnapshot() = 0;
  // Equal exactly when two states are, dead fields aside.
  virtual absl::StatusOr<std::string> Identity() = 0;

  // Whether the steps since BeginLoop() can repeat for ever. `identity` is that
  // of the state there.
  virtual void BeginLoop() {}
  virtual absl::StatusOr<bool> LoopCloses(const std::string& identity) {
    const absl::StatusOr<std::string> now = Identity();
    return now.ok() ? absl::StatusOr<bool>(*now == identity) : now.status();
  }

  // Each is a Cause::after for a duty that hangs in this state. Nothing if the
  // state does not tell.
  virtual std::optional<std::vector<std::string>> HangNames(int /*duty*/) {
    return std::nullopt;
  }

  // The Cause::tag of the hangs in this state.
  virtual std::string HangTag() { return ""; }

  // Gives the runner a whole run in advance, so that its notes can point out
  // what will matter later.
  virtual void Preview(std::span<const Step> /*steps*/) {}

  // Only the runner that saved a state can restore it.
  virtual std::string Save() = 0;
  virtual void Restore(const std::string& saved) = 0;

  // The properties exercised so far, as in Coverage.
  virtual uint64_t exercised() const = 0;
};

struct ExpanderOptions {
  // Whether to merge states that behave alike, and whether to trust the model's
  // own Reduce() for that.
  bool reduce = true;
  bool own_reductions = true;
  // Whether to apply symmetry too, which renumbers interchangeable items. That
  // is unsound for duties, and every path then needs RealSteps().
  bool symmetric = false;
  // A helper runs beside the first expander of a search, and needs only
  // TryExpand(), InspectAll(), StepOf() and coverage().
  bool is_helper = false;
  // Keeps to plain C++ even where the CPU has something faster.
  bool portable = false;
  // Expand() is ResourceExhausted if one batch's keys would take more. The
  // expander is of no use after that, as after any error.
  uint64_t max_batch_bytes = uint64_t{1} << 30;
};

// A model in one profile and one configuration. Safe to share among threads.
class System {
 public:
  virtual ~System() = default;
  virtual const Description& description() const = 0;
  virtual const Configuration& configuration() const = 0;
  // Not for the wide profile.
  virtual absl::StatusOr<std::unique_ptr<Expander>> NewExpander(
      const ExpanderOptions& options) const = 0;
  virtual absl::StatusOr<std::unique_ptr<Runner>> NewRunner() const = 0;
  virtual absl::StatusOr<std::unique_ptr<Stepper>> NewStepper() const = 0;

  // Whether the project's tests have checked the model's own reductions, as
  // they do for the built-in models.
  virtual bool reductions_are_tested() const { return false; }
  // Whether its actions are threads of real code.
  virtual bool has_threads() const { return false; }
  // Whether the threads take so many small steps that a trace folds each run of
  // one thread into a step. An expander may then merge steps too.
  virtual bool folds_steps() const { return false; }
  virtual Trace Folded(Trace trace) const { return trace; }
  virtual Trace Unfolded(Trace trace) const { return trace; }
  // Merges in the Coverage::marks of another process.
  virtual void AddMarks(std::string_view /*marks*/) const {}
  // Adds facts about the searches so far that only the system has.
  virtual absl::Status AddFacts(Result& /*result*/) const {
    return absl::OkStatus();
  }
  // The file that holds the model's compiled code; empty if it is not known.
  virtual std::string code_file() const { return ""; }
};

enum class Profile : uint8_t {
  kCompact,   // A few requests, packed for every step.
  kWide,      // Real sizes, stepped in place.
  kSymbolic,  // Compact, with a Seq that is a term.
};

class Model {
 public:
  virtual ~Model() = default;
  // As a command line or a trace names it.
  virtual const std::string& name() const = 0;
  // Equal only for models whose searches give the same results in this build of
  // the program. Empty if that cannot be told.
  virtual std::string digest() const { return ""; }
  virtual absl::StatusOr<std::unique_ptr<System>> Instantiate(
      Profile profile, const Settings& settings, Purpose purpose) const = 0;
};

}  // namespace cq

#endif  // CQCHECK_CORE_SYSTEM_H_
