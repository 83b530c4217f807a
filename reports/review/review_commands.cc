#include "reports/review/review_commands.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/trace_file.h"
#include "reports/text/reproducer.h"

namespace cq {
namespace {

using Words = std::vector<std::string>;

// A name that begins with a dash would be read as an option.
std::string AsOperand(const std::string& path) {
  return path.starts_with('-') && path != kStandardInput ? "./" + path : path;
}

void AddOption(const char* option, const Words& values, Words& words) {
  for (const std::string& value : values) {
    words.insert(words.end(), {option, AsOperand(value)});
  }
}

// The options that ask for just the search with these settings, if there is
// one: a fuzzer's bounds may be beyond any search.
std::optional<Words> SearchOptions(const Description& description,
                                   const Settings& settings) {
  const absl::StatusOr<Configuration> usual =
      Configure(description, {.variant = settings.variant});
  if (!usual.ok() || !Configure(description, settings).ok()) {
    return std::nullopt;
  }
  const auto selects = [&](const NamedValue& setting) {
    const ParameterInfo& parameter =
        description.parameters[IndexOf(description.parameters, setting.name)];
    return parameter.kind != ParameterKind::kSwitch &&
           !parameter.keeps_searches;
  };
  Settings needed = settings;
  std::erase_if(needed.set, [&](const NamedValue& setting) {
    return std::ranges::count(usual->settings.set, setting) > 0;
  });
  if (const auto any = std::ranges::find_if(settings.set, selects);
      any != settings.set.end() && std::ranges::none_of(needed.set, selects)) {
    needed.set.push_back(*any);
  }
  Words words;
  if (settings.variant != description.default_variant) {
    AddOption("--variant", {settings.variant}, words);
  }
  AddOption("--set", ChangedSettings({}, needed), words);
  AddOption("--without", settings.without, words);
  return words;
}

Words ReplayWords(const Review& review, const std::string& trace) {
  Words words = {"cqcheck", "replay", AsOperand(trace)};
  AddOption("--kernel", {review.tree}, words);
  AddOption("--patch", review.base_patches, words);
  AddOption("--patch", review.inputs, words);
  return words;
}

// For a cause that no search finds, the command holds the trace.
void WriteInlineReplay(Page& page, Review review, const Trace& trace) {
  if (std::ranges::count(review.inputs, kStandardInput) > 0) {
    std::ranges::replace(review.inputs, kStandardInput, "series.mbox");
    page.Line("  # First save the series as series.mbox.");
  }
  WriteCommandWithTrace(page, ReplayWords(review, kStandardInput), trace);
}

}  // namespace

void WriteReviewCommands(Page& page, const Review& review,
                         const ReviewedCause& cause) {
  const Finding& finding = cause.finding();
  // Only a search's description has the ranges that a search takes.
  const int harness = IndexOf(review.harnesses, cause.harness);
  const bool searched =
      harness >= 0 && !review.harnesses[harness].patched.searches.empty();
  const std::optional<Words> options =
      SearchOptions(searched ? review.harnesses[harness].patched.description
                             : cause.replay.description,
                    finding.trace.settings);
  page.Line(kReproduceLabel);
  if (!options) {
    WriteInlineReplay(page,
                      {.tree = review.tree,
                       .inputs = review.inputs,
                       .base_patches = review.base_patches},
                      finding.trace);
    return;
  }
  Words words = {"cqcheck", "review"};
  std::ranges::transform(review.inputs, std::back_inserter(words), AsOperand);
  AddOption("--kernel", {review.tree}, words);
  AddOption("--patch", review.base_patches, words);
  AddOption("--harness", {cause.harness}, words);
  words.insert(words.end(), options->begin(), options->end());
  if (std::ranges::count(review.inputs, kStandardInput) > 0) {
    page.Line("  # Give it the series on standard input.");
  }
  page.Command(words);
  if (!finding.path.empty()) {
    // report.js looks for this line.
    page.Line("Or replay the saved trace:");
    page.Command(ReplayWords(review, finding.path));
  }
}

}  // namespace cq
