// One constructed copy of a kit model, and what it declared on the way.

#ifndef CQCHECK_CORE_RUNTIME_INSTANCE_H_
#define CQCHECK_CORE_RUNTIME_INSTANCE_H_

#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/configuration.h"
#include "core/description.h"
#include "core/kit/abi.h"
#include "core/kit/saved_state.h"
#include "core/trace.h"

namespace cq {

class Instance {
 public:
  // With no configuration the model gets its defaults, and only its settings
  // are described.
  static absl::StatusOr<std::unique_ptr<Instance>> Create(
      abi::Factory factory, const Configuration* configuration);

  const Description& description() const { return description_; }
  abi::Context& context() { return context_; }
  abi::Program& program() { return *program_; }

  // Runs model code under the guard. An error names the running action.
  absl::Status Call(absl::FunctionRef<void()> call);

  // Program::OfferActions(), and a check that it offered the usual ones. Like
  // the next, it may throw, and belongs inside Call().
  void OfferActions(abi::Mode mode) {
    const int offered = program_->OfferActions(mode);
    context_.action = -1;
    if (mode != abi::Mode::kOne && offered != action_count_) [[unlikely]] {
      ThrowVaryingActions();
    }
  }

  // Program::Observe(), which returns the pending duties.
  uint32_t Observe() {
    context_.pending_duties = 0;
    program_->Observe();
    return context_.pending_duties;
  }

  // The index of the action whose body is running. It may throw too.
  int running_action() const {
    if (context_.action >= action_count_) [[unlikely]] {
      ThrowVaryingActions();
    }
    return context_.action;
  }

  // In the compact profile, a saved state is the state's own bytes.
  void Save(std::string& saved) const {
    abi::SaveState(context_.state, context_.long_rings, saved);
  }
  void Restore(const std::string& saved) {
    abi::RestoreState(context_.state, context_.long_rings, saved);
  }

  Cause CauseOf(const abi::Violation& violation) const;
  bool IsFatal(const abi::Violation& violation) const {
    return description_.properties[violation.property].kind ==
           PropertyKind::kFatal;
  }

  // The action's name and indices, with no choices yet.
  Step StepOf(int action) const;

 private:
  Instance() = default;
  [[noreturn]] static void ThrowVaryingActions();

  Description description_;
  abi::Context context_;
  std::unique_ptr<abi::Program> program_;
  int action_count_ = 0;
};

// The Internal error for a fault in a model's own code.
absl::Status BrokenModel(const std::string& reason);

}  // namespace cq

#endif  // CQCHECK_CORE_RUNTIME_INSTANCE_H_
