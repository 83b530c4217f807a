// A harness in one configuration, once its set-up has run.

#ifndef CQCHECK_KERNEL_RUN_PROGRAM_H_
#define CQCHECK_KERNEL_RUN_PROGRAM_H_

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/configuration.h"
#include "core/description.h"
#include "kernel/image.h"
#include "kernel/run/requests.h"
#include "properties/rules.h"

namespace cq::kernel {

// The parameters that every harness has.
inline constexpr char kSwitchAt[] = "switch_at";
inline constexpr char kReorderings[] = "reorderings";

// Ways to visit fewer states. docs/kernel-search.md lists them, with the header
// that says why each is sound.
struct Reductions {
  bool critical_sections = true;
  bool commuting_primitives = true;
  bool unread_memory = true;
  bool lookahead = true;
  bool lock_queues = true;
  bool persistent_sets = true;
  bool reference_counts = true;
  bool racing_windows = true;
  bool own_heaps = true;
  // A work item keeps its worker while it is idle. That loses nothing, since
  // workers are interchangeable.
  bool pinned_work = true;
  bool walks = true;  // They only save the search from learning by itself.
};

struct KernelProgram {
  struct Watch {
    std::string name;
    uint64_t address = 0;
    uint64_t bytes = 0;

    // From the state in memory.
    uint64_t Read() const;
  };

  struct Ring {
    std::string name;
    Watch produced;
    Watch consumed;
    Watch size;
    uint64_t entries = 0;  // What `size` was after the set-up.
  };

  // An event that cq_tag_after() names. It has happened once its variable
  // differs from what the set-up left there.
  struct Mishap {
    Watch variable;  // Its name is the phrase for a tag.
    uint64_t at_first = 0;
  };

  // With fewer points than these, runs are short enough to read whole.
  bool folds_steps() const { return switch_at >= CQ_AT_ACCESSES; }
  // Each thread is one action.
  int threads() const { return static_cast<int>(description.actions.size()); }
  // An index into Description::properties, or -1 if the rule is not listed.
  int property(Rule rule) const { return rules[static_cast<int>(rule)]; }

  std::shared_ptr<const Image> image;
  Description description;
  Configuration configuration;
  int switch_at = 0;
  int reorderings = 0;   // The bound. It is 0 unless each access is a step.
  bool preempts = true;  // Unless the harness calls cq_no_preemption().
  Reductions reductions;
  uint32_t must_end = 0;  // A set of threads.
  ReportedEvents reported;
  std::vector<Watch> watches;
  std::vector<Ring> rings;
  std::vector<Mishap> mishaps;
  std::vector<std::string> tag_phrases;     // For every cause.
  std::vector<uint64_t> warning_addresses;  // Sorted.
  std::vector<std::string> expected_warnings;

  std::array<int, kRules.size()> rules = {};
  int no_warning = 0;
  int no_crash = 0;
  std::vector<int> harness_properties;  // By the number that the harness has.
  std::array<DutySet, kWaits.size()> duties = {};  // For each Wait.
  DutySet start_duty = 0;
  // The duty of thread 0 to return from a work item; the others' follow it.
  int first_work_duty = 0;

  // The later threads are spare workers that no run has called on so far. They
  // are left out of keys, so a search starts again when this grows.
  mutable int threads_in_use = 0;

  std::string initial_state;  // As Memory::Save() makes it.
  // The image's marks, as this program's runs have set them, its set-up too.
  mutable std::string marks;
};

absl::StatusOr<std::shared_ptr<KernelProgram>> SetUp(
    const std::shared_ptr<const Image>& image, const Settings& settings,
    Purpose purpose);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_RUN_PROGRAM_H_
