#include "review/blame.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "absl/strings/str_split.h"
#include "review/judge.h"
#include "review/one_search.h"
#include "review/other_parameters.h"
#include "support/status_macros.h"

namespace cq {
namespace {

constexpr int kContextLines = 6;

// Bisects the patches that change the harness's files. Returns nothing if the
// series does not build or run at some point on the way.
std::optional<int> FirstBadPatch(kernel::Change& change, const Harness& harness,
                                 const Finding& finding) {
  std::vector<int> suspects;
  for (int patch = 0; patch < std::ssize(change.patches()); ++patch) {
    if (std::ranges::any_of(change.patches()[patch].hunks,
                            [&](const Hunk& hunk) {
                              return harness.files.contains(hunk.file);
                            })) {
      suspects.push_back(patch);
    }
  }
  const auto try_after = [&](int patch) -> absl::StatusOr<OnOtherSide> {
    CQ_ASSIGN_OR_RETURN(std::unique_ptr<Model> model,
                        change.Load(harness.name, patch + 1));
    CQ_ASSIGN_OR_RETURN(
        model, IgnoringParametersOf(*harness.patched, std::move(model)));
    CQ_ASSIGN_OR_RETURN(
        FindingJudge judge,
        FindingJudge::Create(*harness.patched, *model, finding.trace.settings,
                             harness.names));
    return judge.TryOnOtherSide(finding);
  };
  while (suspects.size() > 1) {
    const auto half = suspects.begin() + std::ssize(suspects) / 2;
    const absl::StatusOr<OnOtherSide> on_other_side = try_after(half[-1]);
    if (!on_other_side.ok()) {
      return std::nullopt;
    }
    *on_other_side == OnOtherSide::kPresent
        ? suspects.erase(half, suspects.end())
        : suspects.erase(suspects.begin(), half);
  }
  return suspects.empty() ? std::nullopt : std::optional(suspects[0]);
}

absl::StatusOr<std::vector<SourceLocation>> LinesRun(const Model& model,
                                                     const Trace& trace) {
  CQ_ASSIGN_OR_RETURN(
      const std::unique_ptr<System> system,
      model.Instantiate(Profile::kWide, trace.settings, Purpose::kCheck));
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Runner> runner,
                      system->NewRunner());
  CQ_ASSIGN_OR_RETURN(std::vector<SourceLocation> lines, ReachedLines(*system));
  const Trace unfolded = system->Unfolded(trace);
  for (const Step& step : unfolded.steps) {
    CQ_RETURN_IF_ERROR(runner->Run(step).status());
    CQ_ASSIGN_OR_RETURN(const std::vector<SourceLocation> so_far,
                        ReachedLines(*system));
    for (const SourceLocation& line : so_far) {
      if (std::ranges::count(lines, line) == 0) {
        lines.push_back(line);
      }
    }
  }
  std::ranges::reverse(lines);
  return lines;
}

}  // namespace

void Blame(kernel::Change& change, const Harness& harness,
           ReviewedCause& cause) {
  cause.patch = FirstBadPatch(change, harness, cause.finding());
  cause.lines = LinesRun(*harness.patched, cause.finding().trace)
                    .value_or(std::vector<SourceLocation>());
}

void QuoteSource(const kernel::Change& change, Review& review) {
  std::map<std::string, std::set<int>> wanted;
  for (const ReviewedCause& cause : review.introduced) {
    for (const NarratedStep& step : cause.finding().narrated.steps) {
      wanted[step.location.file].insert(step.location.line);
    }
    for (const SourceLocation& line : cause.lines) {
      wanted[line.file].insert(line.line);
    }
    wanted[cause.finding().location.file].insert(cause.finding().location.line);
  }
  for (const auto& [file, numbers] : wanted) {
    const std::string text = change.PatchedText(file);
    const std::vector<std::string> lines = absl::StrSplit(text, '\n');
    for (const int number : text.empty() ? std::set<int>() : numbers) {
      for (int line = std::max(1, number - kContextLines);
           line <= std::min<int>(number + kContextLines, std::ssize(lines) - 1);
           ++line) {
        review.source[file][line] = lines[line - 1];
      }
    }
  }
}

}  // namespace cq
