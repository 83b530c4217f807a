#include "core/runtime/instance.h"

#include <stdexcept>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "core/runtime/declaration_collector.h"
#include "core/runtime/guard.h"
#include "support/status_macros.h"

namespace cq {

absl::StatusOr<std::unique_ptr<Instance>> Instance::Create(
    abi::Factory factory, const Configuration* configuration) {
  std::unique_ptr<Instance> instance(new Instance());
  DeclarationCollector collector(instance->description_, configuration);
  instance->context_.declarations = &collector;
  const absl::Status constructed = instance->Call([&] {
    instance->program_.reset(factory(&instance->context_));
    if (configuration != nullptr) {
      instance->program_->OfferActions(abi::Mode::kDeclare);
      instance->program_->FindLongRings();
      instance->description_.has_own_reductions =
          instance->program_->HasOwnReductions();
    }
  });
  instance->context_.declarations = nullptr;
  // Parameters that were refused may well be why construction failed.
  if (!collector.rejection().empty()) {
    return absl::InvalidArgumentError(collector.rejection());
  }
  CQ_RETURN_IF_ERROR(constructed);
  CQ_RETURN_IF_ERROR(instance->Call([&] { collector.Finish(); }));
  instance->action_count_ =
      static_cast<int>(instance->description_.actions.size());
  return instance;
}

absl::Status Instance::Call(absl::FunctionRef<void()> call) {
  const absl::Status status = Guarded(call);
  const int action = std::exchange(context_.action, -1);
  if (status.ok()) {
    return absl::OkStatus();
  }
  context_.peeking = false;
  context_.phase = abi::Phase::kOther;
  std::string reason(status.message());
  if (action >= 0 && action < action_count_) {
    const SourceLocation& location = description_.actions[action].location;
    absl::StrAppend(&reason, ", in or after the action ",
                    StepText(StepOf(action)), " (", location.file, ":",
                    location.line, ")");
  }
  return BrokenModel(reason);
}

Cause Instance::CauseOf(const abi::Violation& violation) const {
  std::string function = violation.where.function;
  // A body that is a lambda has no name but its action's.
  if (function == "operator()") {
    function = context_.action >= 0
                   ? description_.actions[running_action()].name
                   : "Observe";
  }
  return {description_.properties[violation.property].name, violation.clause,
          function, violation.tag};
}

Step Instance::StepOf(int action) const {
  const ActionInfo& info = description_.actions[action];
  Step step{.action = info.name};
  for (const ActionInfo::Index& index : info.indices) {
    if (index.count > 1) {
      step.choices.push_back({index.name, absl::StrCat(index.value)});
    }
  }
  return step;
}

void Instance::ThrowVaryingActions() {
  throw std::logic_error(
      "Actions() offers an action in some states only; put the condition in "
      "its guard");
}

absl::Status BrokenModel(const std::string& reason) {
  return absl::InternalError("the model is broken: " + reason);
}

}  // namespace cq
