// cqcheck replay TRACE, and cqcheck replay --regress PATH...: runs saved
// traces.

#include "checker/replay/replay.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "checker/analysis/regress.h"
#include "checker/minimize/needed_drops.h"
#include "cli/command.h"
#include "cli/options.h"
#include "cli/signals.h"
#include "core/trace_file.h"

namespace cq {
namespace {

struct LoadedTrace {
  Trace trace;
  std::unique_ptr<Model> model;
  Settings own;  // The header's, before the command line changed any.
};

// Leaves the properties that were not asked for unchecked.
absl::Status KeepOnly(const std::vector<std::string>& names, Result& result) {
  for (const std::string& name : names) {
    if (IndexOf(result.description.properties, name) < 0) {
      return UnknownName("property", name,
                         NamesOf(result.description.properties));
    }
  }
  for (PropertyResult& property : result.properties) {
    if (!names.empty() && std::ranges::count(names, property.info.name) == 0) {
      property = {.info = property.info};
    }
  }
  return absl::OkStatus();
}

class ReplayCommand final : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Operands(
        "TRACE", "A trace, or - for stdin; with --regress, traces or folders",
        paths_);
    arguments.Flag("--regress", "Check that each does what its header expects",
                   regress_);
    arguments.Flag("--attach", "Put your model's files in the printed command",
                   attach_);
    settings_.Declare(arguments);
    kernel_.Declare(arguments);
    search_.Declare(arguments);
  }

  absl::StatusOr<Report> Run(Session& session) override {
    if (session.options().asks_for_result()) {
      session.KeepResult();
    }
    if (regress_) {
      return RegressAll(session);
    }
    if (paths_.size() > 1) {
      return absl::InvalidArgumentError(
          "replay takes one trace, or several with --regress");
    }
    return ReplayOne(session, paths_[0]);
  }

 private:
  absl::StatusOr<LoadedTrace> Load(Session& session, const std::string& path) {
    CQ_ASSIGN_OR_RETURN(Trace trace, ReadTrace(path));
    absl::StatusOr<std::unique_ptr<Model>> model =
        session.Load(trace.model, kernel_, trace.settings);
    CQ_RETURN_IF_ERROR(InTraceFile(model.status(), path));
    const Settings own = trace.settings;
    CQ_ASSIGN_OR_RETURN(trace.settings, settings_.Resolve(**model, own));
    return LoadedTrace{std::move(trace), *std::move(model), own};
  }

  absl::StatusOr<Report> ReplayOne(Session& session, const std::string& path) {
    CQ_ASSIGN_OR_RETURN(const LoadedTrace loaded, Load(session, path));
    const Trace& trace = loaded.trace;
    KnownCauses known;
    CQ_RETURN_IF_ERROR(known.Read(*loaded.model, search_.known));
    Trace as_written = trace;
    as_written.settings = loaded.own;
    absl::StatusOr<Replayed> replayed =
        ReplayUnder(*loaded.model, as_written, trace.settings);
    CQ_RETURN_IF_ERROR(InTraceFile(replayed.status(), path));
    Result& result = replayed->result;
    if (!trace.expect.empty() && !trace.expect_holds &&
        ExpectedFinding(result, trace) == nullptr) {
      session.console().Say("note: these steps do not break " + trace.expect +
                            " as the trace's header expects");
    }
    CQ_RETURN_IF_ERROR(KeepOnly(search_.properties, result));
    for (PropertyResult& property : result.properties) {
      for (Finding& finding : property.findings) {
        finding.known =
            known.Contains(result.model, finding.trace.settings, finding.cause,
                           HasReordering(finding.trace.steps));
        finding.path = path == kStandardInput ? "" : path;
        if (trace.settings != loaded.own ||
            (finding.path.empty() && session.options().asks_for_result())) {
          session.Save(finding, trace.steps);
        }
      }
    }
    NoteNeededDrops(*loaded.model, result);
    return ReportOf(session.NewPage(),
                    ReplayedTrace{.result = result,
                                  .narrated = replayed->narrated,
                                  .blocked_at = replayed->blocked_at,
                                  .enabled = replayed->enabled,
                                  .trace = trace,
                                  .attach_files = attach_,
                                  .model = session.options().asks_for_result()
                                               ? loaded.model.get()
                                               : nullptr});
  }

  absl::StatusOr<Regression> RegressOne(Session& session,
                                        const std::string& path,
                                        const CheckOptions& options) {
    if (Interrupted() || absl::Now() >= options.limits.deadline) {
      return Regression{.outcome = Regression::Outcome::kInconclusive,
                        .detail = Interrupted() ? "not run: interrupted"
                                                : "not run: out of time"};
    }
    CQ_ASSIGN_OR_RETURN(const LoadedTrace loaded, Load(session, path));
    absl::StatusOr<Regression> regression =
        Regress(*loaded.model, loaded.trace, options);
    CQ_RETURN_IF_ERROR(InTraceFile(regression.status(), path));
    return regression;
  }

  absl::StatusOr<Report> RegressAll(Session& session) {
    if (!search_.properties.empty() || !search_.known.empty() || attach_) {
      return absl::InvalidArgumentError(
          "--regress goes by each trace's header, and takes no --property, "
          "--known or --attach");
    }
    std::vector<std::filesystem::path> files;
    for (const std::string& path : paths_) {
      CQ_ASSIGN_OR_RETURN(const auto found, FindTraces(path));
      if (found.empty()) {
        return absl::InvalidArgumentError("no *.trace file is under " + path);
      }
      files.insert(files.end(), found.begin(), found.end());
    }
    CQ_ASSIGN_OR_RETURN(const CheckOptions options,
                        search_.Resolve(session, {}));
    std::vector<Regression> regressions;
    for (const std::filesystem::path& file : files) {
      const absl::StatusOr<Regression> one = RegressOne(session, file, options);
      session.Fail(one.status());
      regressions.push_back(one.value_or(
          Regression{.detail = std::string(one.status().message())}));
      regressions.back().path = file;
    }
    return ReportOf(session.NewPage(), regressions);
  }

  std::vector<std::string> paths_;
  bool regress_ = false;
  bool attach_ = false;
  SettingsOptions settings_;
  KernelOptions kernel_;
  CheckFlags search_;
};

}  // namespace

std::unique_ptr<Command> NewReplayCommand() {
  return std::make_unique<ReplayCommand>();
}

}  // namespace cq
