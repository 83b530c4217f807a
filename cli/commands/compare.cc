// cqcheck compare MODEL [--variants a,b], cqcheck compare OLD NEW, and
// cqcheck compare HARNESS --kernel DIR --patch FILE.

#include "checker/analysis/compare.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "cli/command.h"
#include "cli/options.h"
#include "cli/series_review.h"
#include "review/as_comparison.h"

namespace cq {
namespace {

absl::StatusOr<std::vector<std::string>> ParseNames(const std::string& text) {
  std::vector<std::string> names = absl::StrSplit(text, ',');
  for (std::string& name : names) {
    absl::StripAsciiWhitespace(&name);
    if (name.empty()) {
      return absl::InvalidArgumentError("expected names with commas between");
    }
  }
  return names;
}

class CompareCommand final : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Operands("MODEL", "One model's variants, or several models",
                       names_);
    arguments.Value("--variants", "A,B", "These, in this order (default: all)",
                    variants_, ParseNames);
    settings_.Declare(arguments);
    kernel_.Declare(arguments);
    search_.Declare(arguments);
  }

  absl::StatusOr<Report> Run(Session& session) override {
    session.KeepResult();
    CQ_ASSIGN_OR_RETURN(const Comparison comparison,
                        names_.size() == 1 && !kernel_.patches.empty()
                            ? CompareWithBase(session)
                            : CompareRevisions(session));
    return ReportOf(session.NewPage(), comparison);
  }

 private:
  absl::StatusOr<Comparison> CompareWithBase(Session& session) const {
    if (kernel_.tree.empty() || !variants_.empty()) {
      return absl::InvalidArgumentError(
          "--patch compares a harness before and after; give --kernel DIR, and "
          "no --variants");
    }
    CQ_ASSIGN_OR_RETURN(
        const Review review,
        ReviewSeries(
            session,
            {{.tree = kernel_.tree, .inputs = kernel_.patches}, names_},
            settings_, search_));
    return AsComparison(review);
  }

  absl::StatusOr<Comparison> CompareRevisions(Session& session) const {
    if (!settings_.given.variant.empty() &&
        (names_.size() == 1 || !variants_.empty())) {
      return absl::InvalidArgumentError(
          "--variant picks the one variant at which to compare several models; "
          "to compare variants, use --variants A,B alone");
    }
    std::vector<std::unique_ptr<Model>> owned;
    std::vector<const Model*> models;
    std::vector<Revision> revisions;
    for (const std::string& name : names_) {
      CQ_ASSIGN_OR_RETURN(owned.emplace_back(), session.Load(name, kernel_));
      models.push_back(owned.back().get());
      CQ_RETURN_IF_ERROR(AddRevisions(*owned.back(), revisions));
    }
    CQ_ASSIGN_OR_RETURN(const CheckOptions options,
                        search_.Resolve(session, models));
    return Compare(revisions, options);
  }

  absl::Status AddRevisions(const Model& model,
                            std::vector<Revision>& revisions) const {
    CQ_ASSIGN_OR_RETURN(Settings settings, settings_.Resolve(model));
    const bool alone = names_.size() == 1;
    std::vector<std::string> variants = variants_;
    if (variants.empty() && !alone) {
      revisions.push_back({model.name(), &model, settings});
      return absl::OkStatus();
    }
    if (variants.empty()) {
      CQ_ASSIGN_OR_RETURN(
          const std::unique_ptr<System> system,
          model.Instantiate(Profile::kCompact, {}, Purpose::kCheck));
      variants = NamesOf(system->description().variants);
    }
    if (variants.empty()) {
      return absl::InvalidArgumentError(
          model.name() +
          " has no variants; name a second model to compare it with");
    }
    for (const std::string& variant : variants) {
      settings.variant = variant;
      revisions.push_back(
          {alone ? variant : model.name() + ":" + variant, &model, settings});
    }
    return absl::OkStatus();
  }

  std::vector<std::string> names_;
  std::vector<std::string> variants_;
  SettingsOptions settings_;
  KernelOptions kernel_;
  CheckFlags search_;
};

}  // namespace

std::unique_ptr<Command> NewCompareCommand() {
  return std::make_unique<CompareCommand>();
}

}  // namespace cq
