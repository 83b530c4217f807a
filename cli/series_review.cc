#include "cli/series_review.h"

#include <memory>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "loader/cache.h"
#include "reports/report.h"
#include "review/reviewer.h"
#include "support/digest.h"

namespace cq {
namespace {

// The name depends on the code before and after, so no other series or base
// writes to this folder.
std::filesystem::path FolderOf(const std::vector<Harness>& harnesses) {
  std::string code;
  for (const Harness& harness : harnesses) {
    absl::StrAppend(&code, harness.base->digest(), harness.patched->digest());
  }
  return "review-" + DigestOf(code).substr(0, 8);
}

}  // namespace

absl::StatusOr<Review> ReviewSeries(Session& session, SeriesOptions series,
                                    const SettingsOptions& settings,
                                    const CheckFlags& flags) {
  series.request.keep_in = session.out();
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<kernel::Change> change,
                      session.ReadChange(series.request));
  CQ_ASSIGN_OR_RETURN(std::vector<Harness> harnesses,
                      LoadHarnesses(*change, series.harnesses));
  KnownCauses known;
  for (Harness& harness : harnesses) {
    CQ_ASSIGN_OR_RETURN(harness.settings, settings.Resolve(*harness.patched));
    CQ_RETURN_IF_ERROR(known.Read(*harness.patched, flags.known));
  }
  const auto with_command = [&](Review review) {
    review.tree = series.request.tree;
    review.inputs = change->inputs();
    review.base_patches = change->base_patches();
    review.settings = settings.given;
    return review;
  };

  ReviewOptions options{.seed = flags.limits.seed.value_or(0)};
  CQ_ASSIGN_OR_RETURN(options.check, flags.Resolve(session, {}));
  if (const std::filesystem::path cache = UserCacheFolder(); !cache.empty()) {
    options.cache = cache / "searches";
  }
  std::set<std::pair<std::string, Cause>> announced;
  options.on_cause = [&, folder = FolderOf(harnesses)](Effect effect,
                                                       Finding& finding) {
    const Trace& trace = finding.trace;
    finding.known = effect == Effect::kIntroduced &&
                    known.Contains(trace.model, trace.settings, finding.cause,
                                   HasReordering(trace.steps));
    session.Save(finding, {}, folder / EffectName(effect));
    if (effect == Effect::kIntroduced && !finding.known &&
        !session.options().quiet &&
        announced.emplace(trace.model, finding.cause).second) {
      session.console().Say(absl::StrCat("introduced: ", trace.model, ": ",
                                         trace.expect, ": ", trace.cause,
                                         "\n  ", finding.path));
    }
    return absl::OkStatus();
  };
  options.on_error = [&](const absl::Status& status) {
    session.Fail(change->Explained(status));
  };
  options.on_progress = [&](const std::string& text) {
    session.console().ShowProgress(text);
  };
  options.on_interim = [&](Review so_far) {
    session.SaveInterim(ReportOf(Page(), with_command(std::move(so_far))));
  };
  CQ_ASSIGN_OR_RETURN(Review review,
                      RunReview(*change, harnesses, std::move(options)));
  return with_command(std::move(review));
}

}  // namespace cq
