// cqcheck assumptions MODEL: what each property asks of the device.

#include "checker/analysis/assumptions.h"

#include "cli/command.h"
#include "cli/options.h"

namespace cq {
namespace {

class AssumptionsCommand final : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Operand("MODEL", "The model to analyse", name_);
    settings_.Declare(arguments);
    kernel_.Declare(arguments);
    search_.Declare(arguments);
  }

  absl::StatusOr<Report> Run(Session& session) override {
    session.KeepResult();
    CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model,
                        session.Load(name_, kernel_));
    CQ_ASSIGN_OR_RETURN(const Settings settings, settings_.Resolve(*model));
    CQ_ASSIGN_OR_RETURN(const CheckOptions options,
                        search_.Resolve(session, {model.get()}));
    CQ_ASSIGN_OR_RETURN(const AssumptionNeeds analysis,
                        FindAssumptionNeeds(*model, settings, options));
    return ReportOf(session.NewPage(), analysis);
  }

 private:
  std::string name_;
  SettingsOptions settings_;
  KernelOptions kernel_;
  CheckFlags search_;
};

}  // namespace

std::unique_ptr<Command> NewAssumptionsCommand() {
  return std::make_unique<AssumptionsCommand>();
}

}  // namespace cq
