// cqcheck fuzz MODEL: a campaign at large bounds.

#include <filesystem>
#include <random>
#include <system_error>

#include "checker/analysis/known.h"
#include "cli/command.h"
#include "cli/options.h"
#include "cli/trace_paths.h"
#include "core/model_path.h"
#include "fuzz/campaign.h"
#include "fuzz/store/campaign_folder.h"
#include "loader/loader.h"
#include "reports/campaign_report.h"

namespace cq {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<std::vector<Engine>> ParseEngine(const std::string& text) {
  for (const Engine engine : {Engine::kWalks, Engine::kLibFuzzer}) {
    if (text == EngineName(engine)) {
      return std::vector{engine};
    }
  }
  if (text == "both") {
    return std::vector{Engine::kWalks, Engine::kLibFuzzer};
  }
  return absl::InvalidArgumentError("valid: walks, libfuzzer, both");
}

class FuzzCommand final : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Operand("MODEL", "The model to fuzz", model_);
    arguments.Value("--time", "TIME",
                    "The length of the campaign (default: 1m)", time_,
                    ParseTime);
    arguments.Value("--jobs", "N", "Worker processes (default: every core)",
                    jobs_, ParseThreads);
    arguments.Value("--engine", "E", "walks, libfuzzer or both (the default)",
                    options_.engines, ParseEngine);
    arguments.Values("--seeds", "DIR", "Start from these traces too", seeds_,
                     ParseText);
    arguments.Flag("--no-seeds", "Do not start from cqcheck's own corpus/",
                   no_seeds_);
    settings_.Declare(arguments);
    kernel_.Declare(arguments);
    search_.Declare(arguments);
  }

  bool spans_ranks() const override { return true; }

  absl::StatusOr<Report> Run(Session& session) override {
    CQ_RETURN_IF_ERROR(KeepResult(session));
    CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Model> model,
                        session.Load(model_, kernel_));
    CQ_ASSIGN_OR_RETURN(const Settings settings, settings_.Resolve(*model));
    CQ_RETURN_IF_ERROR(known_.Read(*model, search_.known));
    options_.folder = FolderFor(session, model->name(), settings);
    ResolveOptions(session);
    if (!session.leads()) {
      return AssistCampaign(*model, settings, options_);
    }
    CQ_ASSIGN_OR_RETURN(options_.lock,
                        session.KeepCampaignResult(options_.folder));
    CQ_ASSIGN_OR_RETURN(const CampaignResult campaign,
                        RunCampaign(*model, settings, options_));
    for (const ModelFault& fault : campaign.faults) {
      session.Fail(absl::InternalError(fault.message));
    }
    return ReportOf(session.NewPage(), campaign);
  }

 private:
  static fs::path FolderFor(const Session& session, const std::string& model,
                            const Settings& settings) {
    if (!session.options().out.empty()) {
      return session.out();
    }
    // The default folder is shared by every model and every command.
    const fs::path trace = TracePath(
        {.model = ModelAsStored(model, session.out()), .settings = settings},
        {});
    return session.out() / ("fuzz-" + trace.parent_path().native());
  }

  // Runs before the model is loaded, so that an earlier pass is gone even if
  // loading fails or is killed.
  absl::Status KeepResult(Session& session) const {
    if (!session.leads()) {
      return absl::OkStatus();
    }
    const fs::path folder = FolderFor(session, model_, settings_.given);
    // With --assume, only the model knows the settings that name the folder.
    if (folder == session.out() ||
        (!settings_.only_stated && CampaignFolder::HoldsCampaign(folder))) {
      const absl::Status status = session.KeepCampaignResult(folder).status();
      if (!status.ok() && !absl::IsUnavailable(status)) {
        session.KeepResult();
      }
      CQ_RETURN_IF_ERROR(status);
    }
    session.KeepResult();
    return absl::OkStatus();
  }

  void ResolveOptions(Session& session) {
    const LimitOptions& given = search_.limits;
    const Limits limits = given.Resolve(session);
    if (time_) {
      options_.time = *time_;
      options_.max_time = given.max_time;
    } else if (given.max_time != absl::InfiniteDuration()) {
      options_.time = given.max_time;
    }
    options_.interrupted = limits.interrupted;
    options_.cluster = session.cluster();
    options_.jobs = jobs_.value_or(limits.threads);
    options_.max_memory_bytes =
        given.max_memory_bytes.value_or(limits.max_memory_bytes);
    options_.seed = given.seed.value_or(std::random_device()());
    options_.properties = search_.properties;
    options_.stop_at_first = search_.first;
    options_.seeds.assign(seeds_.begin(), seeds_.end());
    const fs::path corpus = ProgramFolder() / "corpus";
    std::error_code ignored;
    if (!no_seeds_ && fs::is_directory(corpus, ignored)) {
      options_.seeds.push_back(corpus);
    }
    options_.is_known = [this](const Trace& trace) {
      return known_.Contains(trace);
    };
    options_.on_other_model = [&session] {
      session.console().Say(
          "note: the unfinished campaign may be of another model, other "
          "settings "
          "or another cqcheck, so a new one begins on the same corpus");
    };
    options_.on_progress = [&session](const CampaignStats& stats) {
      session.console().ShowProgress(CampaignStatusLine(stats));
    };
    options_.on_interim = [&session](const CampaignResult& campaign) {
      session.SaveInterim(ReportOf(Page(), campaign));
    };
    options_.on_error = [&session](const absl::Status& status) {
      session.Fail(status);
    };
  }

  std::string model_;
  std::optional<absl::Duration> time_;
  std::optional<int> jobs_;
  std::vector<std::string> seeds_;
  bool no_seeds_ = false;
  SettingsOptions settings_;
  KernelOptions kernel_;
  CheckFlags search_;
  KnownCauses known_;
  CampaignOptions options_;
};

}  // namespace

std::unique_ptr<Command> NewFuzzCommand() {
  return std::make_unique<FuzzCommand>();
}

}  // namespace cq
