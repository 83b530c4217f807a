// Presents a kernel program to the engines, as a System.

#include <algorithm>
#include <functional>
#include <mutex>
#include <system_error>
#include <utility>

#include "core/runtime/instance.h"
#include "kernel/engines.h"
#include "kernel/search/successors.h"
#include "kernel/search/walks.h"

namespace cq::kernel {
namespace {

std::vector<std::string> ReductionsOf(const Races& races, bool reorders) {
  const Reductions& reductions = races.reductions;
  std::vector<std::string> names;
  for (const auto& [is_used, name] :
       {std::pair(reductions.critical_sections, "critical sections"),
        std::pair(reductions.commuting_primitives, "primitives that commute"),
        std::pair(reductions.unread_memory, "memory that no run reads"),
        std::pair(reductions.lookahead, "steps that commute"),
        std::pair(reductions.lock_queues, "queues for locks"),
        std::pair(races.may_put_off(), "persistent sets"),
        std::pair(reductions.reference_counts, "reference counts"),
        std::pair(reductions.racing_windows && reorders,
                  "reorderings with no race")}) {
    if (is_used) {
      names.emplace_back(name);
    }
  }
  return names;
}

// Says which functions and changed lines have run.
void ReadMarks(const KernelProgram& program, CodeFacts& code) {
  const auto is_set = [&](uint64_t mark) {
    return program.marks[mark - CQ_MARKS] != 0;
  };
  const auto is_met = [&](const MarkedLine::Need& need) {
    return std::ranges::any_of(need, [&](const MarkedLine::Use& use) {
      return std::ranges::all_of(use, is_set);
    });
  };
  const Image& image = *program.image;
  for (const MarkedFunction& function : image.functions) {
    (is_set(function.mark) ? code.reached : code.unreached_functions)
        .insert({function.file, function.name});
  }
  if (!image.changed_lines) {
    return;
  }
  std::vector<SourceLocation>& changed = code.changed_lines.emplace();
  for (const MarkedLine& line : *image.changed_lines) {
    changed.push_back({line.file, line.line});
    if (!std::ranges::all_of(line.needs, is_met)) {
      code.unreached_lines.push_back({line.file, line.line});
    }
  }
  std::ranges::sort(changed);
  std::ranges::sort(code.unreached_lines);
}

class KernelSystem final : public System {
 public:
  explicit KernelSystem(std::shared_ptr<const KernelProgram> program)
      : program_(std::move(program)) {}

  const Description& description() const override {
    return program_->description;
  }
  const Configuration& configuration() const override {
    return program_->configuration;
  }

  absl::StatusOr<std::unique_ptr<Expander>> NewExpander(
      const ExpanderOptions& options) const override try {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Successors> successors = successors_.lock();
    if (successors == nullptr) {
      if (races_ == nullptr) {
        races_ = std::make_unique<Races>(*program_, options.reduce);
      }
      // Walks may go where the search does not, as with --from.
      const std::string marks = program_->marks;
      LearnByWalking(*program_, *races_);
      program_->marks = marks;
      successors_ = successors =
          std::make_shared<Successors>(*program_, *races_, /*is_walk=*/false);
    }
    std::unique_ptr<Expander> expander =
        NewKernelExpander(program_, std::move(successors));
    return options.is_helper ? NewForkedExpander(std::move(expander))
                             : std::move(expander);
  } catch (const std::system_error& error) {
    return absl::InvalidArgumentError(error.what());
  }
  absl::StatusOr<std::unique_ptr<Runner>> NewRunner() const override {
    return NewKernelRunner(program_);
  }
  absl::StatusOr<std::unique_ptr<Stepper>> NewStepper() const override {
    return NewKernelStepper(program_);
  }

  bool has_threads() const override { return true; }

  bool folds_steps() const override { return program_->folds_steps(); }
  Trace Folded(Trace trace) const override {
    return folds_steps() ? Refolded(program_, std::move(trace), /*folds=*/true)
                         : trace;
  }
  Trace Unfolded(Trace trace) const override {
    return folds_steps() ? Refolded(program_, std::move(trace), /*folds=*/false)
                         : trace;
  }

  void AddMarks(std::string_view marks) const override {
    std::string& own = program_->marks;
    own.resize(std::max(own.size(), marks.size()));
    std::ranges::transform(marks, own, own.begin(), std::bit_or<>());
  }

  absl::Status AddFacts(Result& result) const override {
    CodeFacts& code = result.code.emplace();
    if (races_ != nullptr && program_->switch_at == CQ_AT_RACES) {
      if (races_->trusts_hooks()) {
        code.races = races_->List();
        result.reductions = ReductionsOf(*races_, program_->reorderings != 0);
      } else {
        result.notes.emplace_back(
            "Inline assembly makes accesses of unknown extent, so threads "
            "switched at every access.");
      }
    }
    ReadMarks(*program_, code);
    return absl::OkStatus();
  }

 private:
  const std::shared_ptr<const KernelProgram> program_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<Races> races_;
  // A search, and so its keys, last as long as any expander does.
  mutable std::weak_ptr<Successors> successors_;
};

}  // namespace

std::unique_ptr<System> NewKernelSystem(
    std::shared_ptr<const KernelProgram> program) {
  return std::make_unique<KernelSystem>(std::move(program));
}

}  // namespace cq::kernel
