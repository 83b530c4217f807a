// The outcome of a run as plain data. It carries its own narration and state
// snapshots, so a report never loads a model.

#ifndef CQCHECK_CORE_RESULT_H_
#define CQCHECK_CORE_RESULT_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/configuration.h"
#include "core/description.h"
#include "core/trace.h"

namespace cq {

enum class Verdict : uint8_t {
  kHolds,
  kViolated,
  kInconclusive,
  kNotChecked,
  kNotFound,
};

// "holds", "violated", "inconclusive", "not-checked" or "not-found".
const char* VerdictName(Verdict verdict);

// Every field that holds something, by its path: "driver.sq[0].psn".
using Snapshot = std::vector<NamedValue>;

struct NarratedStep {
  Step step;
  std::string actor;
  SourceLocation location;
  std::vector<std::string> notes;
  Snapshot after;
  std::string title;  // Shown in place of the step's own text, if there is one.
};

// A run as a person reads it.
struct NarratedTrace {
  Snapshot initial;
  std::vector<NarratedStep> steps;
  // The actor of each of the model's actions, under the run's own settings.
  std::vector<std::string> actors;
};

// How far minimising got with a trace.
enum class Minimality : uint8_t {
  kUnfinished,
  kIrreducible,  // No single step can be removed.
  kShortest,     // Proved, within the trace's own bounds.
};

struct Finding {
  Cause cause;
  SourceLocation location;  // Where it was reported; no file for a hang.
  Trace trace;
  NarratedTrace narrated;
  std::string path;    // Of the saved trace; empty until it is saved.
  bool known = false;  // Listed, but does not fail the run.
  std::optional<Minimality> minimality;  // From `fuzz` and `minimize`.
  // If assumptions are dropped: the fewest with which its cause has been seen;
  // and whether, within its bounds, it is gone once any of those is granted.
  std::optional<std::vector<std::string>> needs_dropped;
  bool needs_are_proved = false;
  // If its check makes several searches: the settings of the first.
  std::optional<Settings> first_search;
};

struct PropertyResult {
  PropertyInfo info;
  Verdict verdict = Verdict::kNotChecked;
  bool exercised = false;
  std::vector<Finding> findings;  // One for each cause, shortest first.
  // For an advisory: the most violations in one stretch, or kUnbounded.
  std::optional<int64_t> worst_count;
  static constexpr int64_t kUnbounded = -1;
  // From `prove`, for liveness: fair cycles were not looked for.
  bool stuck_states_only = false;
  // From `assumptions`: one minimal set under which it holds.
  std::optional<std::vector<std::string>> needs;
};

struct Stats {
  uint64_t states = 0;
  uint64_t transitions = 0;  // Self-loops included.
  // The longest shortest path or, if the search was cut short, the length up to
  // which every run has been checked.
  int depth = 0;
  double seconds = 0;
  double parallel_seconds = 0;  // Time with several threads at work.
  uint64_t peak_rss_bytes = 0;  // Of the largest process.
  uint64_t resumed_states = 0;  // States read from a checkpoint.
  // With several ranks: the states of each, and all that they sent each other.
  std::vector<uint64_t> rank_states;
  uint64_t exchanged_bytes = 0;
};

// What `prove` ranged over.
struct Proof {
  struct Choice {
    std::string name;  // "ACTION CHOICE".
    int64_t low = 0;
    int64_t high = 0;
    // The bounds depend on the state, and lie within these.
    bool varies = false;
  };

  std::vector<Choice> every_value;
  uint64_t queries = 0;
};

// One of the searches that a result sums up.
struct SearchSummary {
  Configuration configuration;
  Stats stats;
  bool complete = false;
  std::vector<Cause> causes;
};

// Two lines whose accesses can come side by side, with no lock between them.
struct Race {
  SourceLocation first;
  SourceLocation second;
  std::string field;  // Empty if it is not known.

  auto operator<=>(const Race&) const = default;
};

// What the searches of real code saw of its source.
struct CodeFacts {
  // Each is a file and a function.
  std::set<std::pair<std::string, std::string>> reached;
  std::set<std::pair<std::string, std::string>> unreached_functions;
  // For patched code: the changed lines, and those of them that never ran.
  std::optional<std::vector<SourceLocation>> changed_lines;
  std::vector<SourceLocation> unreached_lines;
  std::optional<std::set<Race>> races;  // If they were looked for.
};

struct Result {
  std::string command;
  std::string model;
  Description description;
  // This and `stats` are the first search's. A finding's trace has its own.
  Configuration configuration;
  std::vector<Step> from;  // The steps that every explored run began with.
  Stats stats;
  std::vector<PropertyResult> properties;  // In the model's order.
  // Why something is inconclusive, as a phrase; empty if nothing is.
  std::string incomplete;
  // Whether that is only because some property was never exercised, or a patch
  // never ran. The causes are then all that there are.
  bool only_unexercised = false;
  // The names of actions that no explored state enabled.
  std::vector<std::string> never_ran;
  std::optional<Proof> proof;
  std::optional<CodeFacts> code;

  // The rest is what an exhaustive verdict rests on.
  std::vector<SearchSummary> searches;
  std::vector<std::string> reductions;  // Those that were used.
  // For each choice, as in Coverage. With several searches, it is sampled only
  // if it was in all that drew it.
  std::map<std::string, bool> sampled;
  // Settings of default searches that the model refused, each with its reason.
  std::vector<std::string> refused;
  // Other limits of the verdict, as sentences.
  std::vector<std::string> notes;
};

// Null if the model has no such property.
const PropertyResult* FindProperty(const Result& result,
                                   const std::string& name);

// The choices of which some legal value was never tried.
std::vector<std::string> SampledChoices(const Result& result);

// The counts and times of all its searches together.
Stats TotalStats(const Result& result);

// Whether the search saw every run, so that a cause which it lacks is absent.
bool IsExhaustive(const Result& result);

// The findings in groups, each of which is likely to be one bug: the trace of a
// group's last finding shows them all. Groups are in the properties' order.
std::vector<std::vector<const Finding*>> GroupFindings(const Result& result);

// Violated if a property is, for a cause that is not known; else inconclusive
// if the run is incomplete; else not-found if a property is; else holds.
// Advisory properties do not count.
Verdict OverallVerdict(const Result& result);

}  // namespace cq

#endif  // CQCHECK_CORE_RESULT_H_
