// cqcheck prove MODEL: the search, for every sequence number and length.

#include "checker/symbolic/prove.h"

#include "cli/command.h"
#include "cli/options.h"

namespace cq {
namespace {

class ProveCommand final : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Operand("MODEL", "The model to prove", model_);
    arguments.Value("--dump-smt", "DIR", "Write each query as an SMT-LIB file",
                    solver_.dump_folder, ParseText);
    arguments.Value("--query-time", "TIME",
                    "Give up on a query after this long (default: 1m)",
                    solver_.timeout, ParseTime);
    settings_.Declare(arguments);
    search_.Declare(arguments);
  }

  absl::StatusOr<Report> Run(Session& session) override {
    session.KeepResult();
    CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model,
                        session.Load(model_));
    CQ_ASSIGN_OR_RETURN(const Settings settings, settings_.Resolve(*model));
    CQ_ASSIGN_OR_RETURN(const CheckOptions options,
                        search_.Resolve(session, {model.get()}));
    CQ_ASSIGN_OR_RETURN(const Result result,
                        ProveAll(*model, settings, options, solver_));
    return ReportOf(session.NewPage(), result);
  }

 private:
  std::string model_;
  SolverOptions solver_;
  SettingsOptions settings_;
  CheckFlags search_;
};

}  // namespace

std::unique_ptr<Command> NewProveCommand() {
  return std::make_unique<ProveCommand>();
}

}  // namespace cq
