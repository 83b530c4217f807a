#include "checker/symbolic/symbolic_expander.h"

#include <malloc.h>

#include <algorithm>
#include <bit>

#include "absl/container/flat_hash_set.h"
#include "absl/time/clock.h"
#include "support/status_macros.h"

namespace cq {
namespace {

constexpr uint64_t kAllSampled = 1024;

bool SameBranch(const Branch& a, const Branch& b) {
  return a.action == b.action && a.condition == b.condition &&
         a.fatal == b.fatal &&
         (a.fatal ||
          (a.field_terms == b.field_terms && a.control == b.control));
}

class SymbolicExpander final : public Expander {
 public:
  explicit SymbolicExpander(ProofContext& proof)
      : proof_(proof),
        executor_(*proof.executor),
        never_stuck_(proof.liveness),
        key_(executor_.key_words()) {}

  int key_bits() const override { return executor_.key_words() * 64 - 32; }

  absl::StatusOr<Key> StateAfter(std::span<const Step> steps) override {
    if (!steps.empty()) {
      return absl::InvalidArgumentError("a proof starts in the initial state");
    }
    return executor_.initial_key();
  }

  absl::Status Expand(std::span<const uint64_t> parents,
                      Expansion& out) override {
    out.keys.clear();
    out.ends.clear();
    out.duties.clear();
    out.detections.clear();
    out.transitions = 0;
    return proof_.tables.solver.Attempt([&] {
      for (; !parents.empty(); parents = parents.subspan(key_.size())) {
        CQ_RETURN_IF_ERROR(ExpandOne(parents.first(key_.size()), out));
      }
      return ChargeHeap();
    });
  }

  // A branch is many steps at once, and ConcreteSteps picks among them.
  absl::StatusOr<Inspection> Inspect(const Key& /*state*/) override {
    return absl::UnimplementedError("a symbolic state has no list of steps");
  }
  const Step& StepOf(uint32_t /*label*/) const override { return no_step_; }

  Coverage coverage() const override { return executor_.coverage(); }

 private:
  // A step that reads a global variable or a clock can hide runs from the
  // search. To notice, the first states are run twice, and then a sample.
  absl::Status Run(const uint64_t* key) {
    CQ_RETURN_IF_ERROR(executor_.Run(key));
    ++expanded_;
    if (expanded_ > kAllSampled && expanded_ % kAllSampled != 0) {
      return absl::OkStatus();
    }
    const std::vector<Branch> first = executor_.behaviour().branches;
    CQ_RETURN_IF_ERROR(executor_.Run(key));
    return std::ranges::equal(first, executor_.behaviour().branches, SameBranch)
               ? absl::OkStatus()
               : BehavedDifferently();
  }

  absl::Status ExpandOne(std::span<const uint64_t> parent, Expansion& out) {
    if (absl::Status status = Run(parent.data()); !status.ok()) {
      if (!IsLimit(status) && !proof_.fault) {
        proof_.fault = {status, Key(parent.begin(), parent.end()),
                        executor_.unfinished()};
      }
      return status;
    }
    const StateBehaviour& behaviour = executor_.behaviour();
    for (const ObservedCase& observed : behaviour.observed_cases) {
      Detect(observed.causes, Symptom::kInState, out);
      DetectStuck(behaviour, observed, out);
    }
    for (const Branch& branch : behaviour.branches) {
      Detect(branch.causes, Symptom::kOnStep, out);
      if (branch.fatal ||
          (!branch.always_moves &&
           branch.field_terms == behaviour.region.field_terms)) {
        continue;
      }
      executor_.WriteKey(branch, key_.data());
      if (!Covered()) {
        out.keys.insert(out.keys.end(), key_.begin(), key_.end());
      }
    }
    out.transitions += behaviour.branches.size();
    out.duties.push_back(0);
    out.ends.push_back(out.keys.size() / key_.size());
    return absl::OkStatus();
  }

  // Terms, regions and Z3 live on the heap, and the search's own storage does
  // not. Half as much again is charged, for a table that is about to double.
  absl::Status ChargeHeap() {
    const absl::Time now = absl::Now();
    if (!proof_.charging || now < next_charge_) {
      return absl::OkStatus();
    }
    next_charge_ = now + absl::Milliseconds(20);
    const struct mallinfo2 heap = mallinfo2();
    const uint64_t bytes = (heap.arena + heap.hblkhd) / 2 * 3;
    uint64_t& charged = proof_.charged_bytes;
    if (bytes > charged && !proof_.search->budget().Take(bytes - charged)) {
      return OutOfMemory();
    }
    charged = std::max(charged, bytes);
    return absl::OkStatus();
  }

  // A state that the search has is never left out, since making a trace means
  // finding it again.
  bool Covered() {
    const uint64_t own = key_.back();
    const StateStore& store = proof_.search->store();
    const std::vector<RegionId>& covering =
        proof_.tables.regions.Covering(static_cast<RegionId>(own));
    if (covering.empty() || store.Find(key_)) {
      return false;
    }
    const bool covered = std::ranges::any_of(covering, [&](RegionId other) {
      key_.back() = static_cast<uint32_t>(other);
      return store.Find(key_).has_value();
    });
    key_.back() = own;
    return covered;
  }

  void Detect(const CauseList& causes, Symptom symptom, Expansion& out) {
    for (const int cause : causes) {
      if (detected_.insert(cause).second) {
        out.detections.push_back({static_cast<uint32_t>(out.ends.size()),
                                  symptom, executor_.cause(cause)});
      }
    }
  }

  void DetectStuck(const StateBehaviour& behaviour,
                   const ObservedCase& observed, Expansion& out) {
    DutySet duties = observed.pending & never_stuck_;
    if (duties == 0 || observed.fatal ||
        !proof_.stuck.Find(behaviour, observed)) {
      return;
    }
    never_stuck_ &= ~duties;
    for (; duties != 0; duties &= duties - 1) {
      out.detections.push_back({static_cast<uint32_t>(out.ends.size()),
                                Symptom::kStuck,
                                StuckCause(executor_.instance().description(),
                                           std::countr_zero(duties))});
    }
  }

  ProofContext& proof_;
  Executor& executor_;
  DutySet never_stuck_;
  absl::flat_hash_set<int> detected_;
  Key key_;
  uint64_t expanded_ = 0;
  absl::Time next_charge_ = absl::InfinitePast();
  const Step no_step_;
};

}  // namespace

std::unique_ptr<Expander> NewSymbolicExpander(ProofContext& proof) {
  return std::make_unique<SymbolicExpander>(proof);
}

absl::Status BehavedDifferently() {
  return BrokenModel(
      "it is not deterministic, since a state behaved differently when it was "
      "run again");
}

Cause StuckCause(const Description& description, int duty) {
  const DutyInfo& info = description.duties[duty];
  return {description.properties[info.property].name, info.clause};
}

}  // namespace cq
