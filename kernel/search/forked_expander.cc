// An expander in a forked process. Its keys mean the same as its parent's,
// since their tables are in shared memory.

#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/wire.h"
#include "kernel/engines.h"
#include "support/child.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

enum class HelperTask : uint8_t { kExpand, kInspect };

void WriteExpansion(const Expansion& expansion, WireWriter& out) {
  out.Items(expansion.keys)
      .Items(expansion.ends)
      .Items(expansion.duties)
      .Number(expansion.transitions)
      .Items(expansion.deferred)
      .Number(expansion.table_bytes)
      .Number(expansion.own_bytes);
}

Expansion ReadExpansion(WireReader& in) {
  return {.keys = in.Items<uint64_t>(),
          .ends = in.Items<uint32_t>(),
          .duties = in.Items<DutySet>(),
          .transitions = in.Number(),
          .deferred = in.Items<uint32_t>(),
          .table_bytes = in.Number(),
          .own_bytes = in.Number()};
}

// Each label's step is sent only once.
void WriteInspection(const Inspection& inspection, const Expander& expander,
                     uint32_t& sent_labels, WireWriter& out) {
  out.Number(inspection.transitions.size());
  for (const Inspection::Transition& transition : inspection.transitions) {
    out.Number(transition.label)
        .Number(transition.fair)
        .Items(transition.target.value_or(Key()))
        .Number(transition.violations.size());
    for (const Cause& cause : transition.violations) {
      out.Text(cause.property)
          .Text(cause.clause)
          .Text(cause.function)
          .Text(cause.tag);
    }
    for (; sent_labels <= transition.label; ++sent_labels) {
      const Step& step = expander.StepOf(sent_labels);
      out.Text(step.action).Number(step.choices.size());
      for (const NamedValue& choice : step.choices) {
        out.Text(choice.name).Text(choice.value);
      }
    }
  }
}

Inspection ReadInspection(WireReader& in, std::deque<Step>& steps) {
  const auto text = [&] { return std::string(in.Text()); };
  Inspection inspection;
  inspection.transitions.resize(in.Number());
  for (Inspection::Transition& transition : inspection.transitions) {
    transition.label = in.Number();
    transition.fair = in.Number() != 0;
    if (Key target = in.Items<uint64_t>(); !target.empty()) {
      transition.target = std::move(target);
    }
    for (uint64_t left = in.Number(); left > 0; --left) {
      transition.violations.push_back({text(), text(), text(), text()});
    }
    while (steps.size() <= transition.label) {
      Step& step = steps.emplace_back(Step{.action = text()});
      for (uint64_t left = in.Number(); left > 0; --left) {
        step.choices.push_back({text(), text()});
      }
    }
  }
  return inspection;
}

[[noreturn]] void ServeParent(Expander& expander) {
  Expansion expansion;
  std::vector<Inspection> inspections;
  for (uint32_t sent_labels = 0;;) {
    const std::string request = AwaitParent();
    WireReader in(request);
    const auto task = static_cast<HelperTask>(in.Number());
    const std::vector<uint64_t> keys = in.Items<uint64_t>();
    const absl::Status status = task == HelperTask::kExpand
                                    ? expander.TryExpand(keys, expansion)
                                    : expander.InspectAll(keys, inspections);
    const Coverage coverage = expander.coverage();
    WireWriter out;
    out.Number(static_cast<uint64_t>(status.code()))
        .Text(std::string(status.message()))
        .Number(coverage.exercised)
        .Items(coverage.action_ran)
        .Text(coverage.marks);
    if (task == HelperTask::kExpand) {
      WriteExpansion(expansion, out);
    } else {
      for (const Inspection& inspection : inspections) {
        WriteInspection(inspection, expander, sent_labels, out);
      }
    }
    Send({Topic::kOutcome, {out.bytes()}});
  }
}

class ForkedExpander final : public Expander {
 public:
  ForkedExpander(int key_bits, std::unique_ptr<Child> child)
      : key_bits_(key_bits), child_(std::move(child)) {}

  int key_bits() const override { return key_bits_; }

  absl::Status TryExpand(std::span<const uint64_t> parents,
                         Expansion& out) override {
    out = {};
    return Ask(HelperTask::kExpand, parents,
               [&](WireReader& in) { out = ReadExpansion(in); });
  }

  absl::Status InspectAll(std::span<const uint64_t> states,
                          std::vector<Inspection>& out) override {
    out.clear();
    return Ask(HelperTask::kInspect, states, [&](WireReader& in) {
      while (!in.at_end()) {
        out.push_back(ReadInspection(in, steps_));
      }
    });
  }

  const Step& StepOf(uint32_t label) const override { return steps_[label]; }
  Coverage coverage() const override { return coverage_; }

  absl::StatusOr<Key> StateAfter(std::span<const Step> /*steps*/) override {
    return OnlyHelps();
  }
  absl::Status Expand(std::span<const uint64_t> /*parents*/,
                      Expansion& /*out*/) override {
    return OnlyHelps();
  }
  absl::StatusOr<Inspection> Inspect(const Key& /*state*/) override {
    return OnlyHelps();
  }

 private:
  static absl::Status OnlyHelps() {
    return absl::InternalError("a helper was asked to do the leader's work");
  }

  absl::Status Ask(HelperTask task, std::span<const uint64_t> keys,
                   absl::FunctionRef<void(WireReader&)> read) {
    child_->Tell(WireWriter()
                     .Number(static_cast<uint64_t>(task))
                     .Text(BytesOf(keys))
                     .bytes());
    std::vector<Message> replies;
    for (Child* const child = child_.get(); replies.empty();
         replies = child->Receive()) {
      if (child->ended()) {
        return absl::InternalError("a process of the search has failed: " +
                                   child->death());
      }
      Child::Await({&child, 1}, /*milliseconds=*/-1);
    }
    WireReader in(replies[0].parts[0]);
    absl::Status status{static_cast<absl::StatusCode>(in.Number()),
                        std::string(in.Text())};
    coverage_ = {.exercised = in.Number(),
                 .action_ran = in.Items<uint8_t>(),
                 .marks = std::string(in.Text())};
    read(in);
    return status;
  }

  const int key_bits_;
  const std::unique_ptr<Child> child_;
  Coverage coverage_;
  std::deque<Step> steps_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Expander>> NewForkedExpander(
    std::unique_ptr<Expander> expander) {
  CQ_ASSIGN_OR_RETURN(std::unique_ptr<Child> child,
                      Child::Start([&] { ServeParent(*expander); }));
  return std::make_unique<ForkedExpander>(expander->key_bits(),
                                          std::move(child));
}

}  // namespace cq::kernel
