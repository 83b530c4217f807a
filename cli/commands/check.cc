// cqcheck check MODEL: the exhaustive search.

#include "absl/strings/match.h"
#include "checker/minimize/needed_drops.h"
#include "checker/searches/searches.h"
#include "cli/command.h"
#include "cli/options.h"
#include "core/model_path.h"
#include "core/trace_file.h"

namespace cq {
namespace {

class CheckCommand final : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Operand("MODEL", "The model to check", model_);
    arguments.Value("--from", "TRACE",
                    "Explore only what can follow these steps", from_,
                    ParseText);
    arguments.Value("--checkpoint", "DIR",
                    "Save the search here, and resume it from here",
                    checkpoint_, ParseText);
    arguments.Value("--checkpoint-every", "TIME",
                    "How often to save it (default: 1m)", period_, ParseTime);
    arguments.Flag("--races", "With --kernel, list the lines that race",
                   races_);
    settings_.Declare(arguments);
    kernel_.Declare(arguments);
    search_.Declare(arguments);
  }

  bool spans_ranks() const override { return true; }

  absl::StatusOr<Report> Run(Session& session) override {
    session.KeepResult();
    CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model,
                        session.Load(model_, kernel_));
    Trace start;
    if (!from_.empty()) {
      CQ_ASSIGN_OR_RETURN(start, ReadTrace(from_));
      if (session.leads() && !SameModel(start.model, model->name())) {
        session.console().Say("note: " + from_ + " is a trace of " +
                              start.model + ", not of " + model->name());
      }
    }
    CQ_ASSIGN_OR_RETURN(const Settings settings,
                        settings_.Resolve(*model, start.settings));
    CQ_ASSIGN_OR_RETURN(CheckOptions options,
                        search_.Resolve(session, {model.get()}, start.steps));
    CQ_ASSIGN_OR_RETURN(options.checkpoint, ResolveCheckpoint(session));
    options.cluster = session.cluster();
    if (!session.leads()) {
      return AssistCheckAll(*model, settings, options);
    }
    absl::StatusOr<Result> result = CheckAll(*model, settings, options);
    if (!result.ok()) {
      return absl::StartsWith(result.status().message(), "line ")
                 ? InTraceFile(result.status(), from_)
                 : result.status();
    }
    NoteNeededDrops(*model, *result, &options);
    return ReportOf(session.NewPage(), *result, races_);
  }

 private:
  absl::StatusOr<CheckpointOptions> ResolveCheckpoint(Session& session) const {
    if (period_ && checkpoint_.empty()) {
      return absl::InvalidArgumentError(
          "--checkpoint-every needs --checkpoint DIR");
    }
    CheckpointOptions options{.folder = checkpoint_};
    options.period = period_.value_or(options.period);
    options.on_error = [&session](const absl::Status& status) {
      session.Fail(status);
    };
    return options;
  }

  std::string model_;
  std::string checkpoint_;
  std::optional<absl::Duration> period_;
  std::string from_;
  bool races_ = false;
  SettingsOptions settings_;
  KernelOptions kernel_;
  CheckFlags search_;
};

}  // namespace

std::unique_ptr<Command> NewCheckCommand() {
  return std::make_unique<CheckCommand>();
}

}  // namespace cq
