// Runs a model's symbolic profile on one symbolic state. Where a comparison can
// go either way, the code that made it is run again for the other outcome:
// Observe(), the guards, or one action's body and Reduce(). Branches that
// differ only in such an outcome are joined again, so that one action's guard
// does not split the successors of all the others.
//
// A key is the packed control state, and then a word for the RegionId.

#ifndef CQCHECK_CHECKER_SYMBOLIC_EXECUTOR_H_
#define CQCHECK_CHECKER_SYMBOLIC_EXECUTOR_H_

#include <cstdint>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "checker/symbolic/arithmetic.h"
#include "checker/symbolic/branch.h"
#include "checker/symbolic/regions.h"
#include "core/result.h"
#include "core/runtime/packed_instance.h"
#include "core/system.h"

namespace cq {

class Executor final : private abi::Host, private abi::SeqHost {
 public:
  // `instance` is of the symbolic profile.
  static absl::StatusOr<std::unique_ptr<Executor>> Create(
      std::unique_ptr<Instance> instance, const ExpanderOptions& options,
      ProofTables& tables);

  const Instance& instance() const { return *machine_.instance; }
  int key_words() const { return machine_.words + 1; }
  const Key& initial_key() const { return initial_key_; }

  // After an error, `unfinished()` is the part of a branch that led to it.
  absl::Status Run(const uint64_t* key);
  const StateBehaviour& behaviour() const { return behaviour_; }
  const Branch& unfinished() const { return branch_; }

  // Of the state after a branch that is not fatal. It may ask the solver.
  void WriteKey(const Branch& branch, uint64_t* key);

  const Cause& cause(int index) const { return causes_[index]; }
  Coverage coverage() const;
  // The choices that have been drawn so far.
  Proof Scope() const;

 private:
  struct SeqField {
    abi::SeqHandle* address;
    FlatField declared;
  };

  // The outcomes of the open comparisons in code that draws no choices.
  class Forks {
   public:
    bool Take();
    // Whether the run so far is the same as the one before.
    bool repeating() const { return next_ < taken_.size(); }
    // False, and reset, after the last combination.
    bool Advance();

   private:
    std::vector<bool> taken_;
    size_t next_ = 0;
  };

  // An action and the name of one of its choices.
  using ChoiceSite = std::pair<int, const char*>;
  using CauseKey = std::tuple<int, int, const void*, const void*, const void*>;

  Executor(std::unique_ptr<Instance> instance, std::vector<FlatField> control,
           const std::vector<FlatField>& seqs, const ExpanderOptions& options,
           ProofTables& tables);

  std::string NameOf(const ChoiceSite& site) const;
  absl::Status FindInitialKey();
  void Observe();
  void Act(PathCondition condition);
  void Begin(PathCondition condition);
  void TakeState(Branch& branch);
  void RestoreSeqs();
  void Keep();
  bool Decide(abi::SeqOperation operation, abi::SeqHandle a, abi::SeqHandle b);

  int64_t Choose(const abi::Choice& choice) override;
  void Violate(const abi::Violation& violation) override;
  void Note(std::string_view /*text*/) override {}
  bool FinishStep() override;
  abi::SeqHandle Apply(abi::SeqOperation operation, abi::SeqHandle a,
                       abi::SeqHandle b) override;
  abi::SeqHandle ChooseSeq(const char* name, abi::SeqHandle low,
                           abi::SeqHandle high) override;

  ProofTables& tables_;
  Arithmetic arithmetic_;
  PackedInstance machine_;
  abi::Context& context_;
  std::vector<SeqField> seqs_;
  Key initial_key_;

  std::vector<Cause> causes_;
  absl::flat_hash_map<CauseKey, int> cause_indices_;
  std::vector<uint8_t> action_ran_;
  absl::flat_hash_map<ChoiceSite, Proof::Choice> seq_choices_;
  absl::flat_hash_map<ChoiceSite, bool> sampled_choices_;

  // The parent, and what it has shown so far.
  Key control_;
  const std::vector<abi::SeqHandle>* parent_seqs_ = nullptr;
  StateBehaviour behaviour_;
  // The run in progress. Outside a body, its condition is `outer_condition_`.
  Branch branch_;
  PathCondition outer_condition_ = {};
  Forks outer_forks_;
  int forks_ = 0;
  int variables_ = 0;
  std::vector<abi::SeqHandle> handles_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SYMBOLIC_EXECUTOR_H_
