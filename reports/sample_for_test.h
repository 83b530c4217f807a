// For tests: a small result with a queue, and a trace of each kind; and a
// review made of them.

#ifndef CQCHECK_REPORTS_SAMPLE_FOR_TEST_H_
#define CQCHECK_REPORTS_SAMPLE_FOR_TEST_H_

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/result.h"
#include "core/review.h"
#include "gtest/gtest.h"
#include "reports/document/document.h"

namespace cq {

// It would end a script, a comment, an attribute or CDATA, and is no UTF-8.
inline const std::string kHostile =
    std::string("</script><img src=x onerror=\"document.title='x'\">") +
    "<!--]]>&amp;\x1b[31m\r\n" + '\0' + "\xff\xc0\xaf\xe2\x80\xae\xef\xbf\xbf";

inline testing::AssertionResult FitsAMail(const std::string& text) {
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    if (line.size() > 72 || absl::EndsWith(line, " ") ||
        !std::ranges::all_of(line, absl::ascii_isprint)) {
      return testing::AssertionFailure() << line << "\nin\n" << text;
    }
  }
  return testing::AssertionSuccess();
}

// A state with a flag, and a ring `cq` of entries with these ids.
inline Snapshot SampleState(const std::vector<int>& ids, bool armed = false,
                            const std::string& tail = "") {
  Snapshot state = {{"armed" + tail, (armed ? "true" : "false") + tail},
                    {"cq.size", std::to_string(ids.size())}};
  for (size_t i = 0; i < ids.size(); ++i) {
    const std::string entry = "cq[" + std::to_string(i) + "]";
    state.push_back({entry + ".id", std::to_string(ids[i])});
    state.push_back({entry + ".status", "ok" + tail});
  }
  return state;
}

// Properties: in-order is broken by a step, wakes by a lasso, completes by a
// stuck state; once holds. `tail` is appended to every piece of text.
inline Result SampleResult(const std::string& tail = "") {
  const auto step = [&](const char* action, const char* actor, Snapshot after) {
    return NarratedStep{{action + tail, {{"budget" + tail, "1" + tail}}},
                        actor + tail,
                        {"my model/toy.cc" + tail, 12},
                        {"a note" + tail},
                        std::move(after)};
  };
  const NarratedTrace narrated = {
      SampleState({}, false, tail),
      {step("write", "device", SampleState({1}, false, tail)),
       step("write", "device", SampleState({1, 2}, false, tail)),
       step("poll", "driver", SampleState({2}, true, tail))}};
  Result result{.command = "check", .model = "toy" + tail};
  result.description.summary = "A toy" + tail;
  result.description.actions = {{"write" + tail, "device" + tail},
                                {"poll" + tail, "driver" + tail}};
  result.description.assumptions = {
      {"acks" + tail, Evidence::kUnknown, "It acknowledges." + tail}};
  result.configuration.settings = {"v1" + tail, {{"wrs" + tail, "2" + tail}}};
  const auto add = [&](const char* name, std::optional<int> loop_start) {
    Finding finding{.cause = {name + tail, "it goes wrong" + tail},
                    .trace = {.model = result.model,
                              .settings = result.configuration.settings,
                              .loop_start = loop_start},
                    .narrated = narrated,
                    .path = "out/a.trace" + tail};
    for (const NarratedStep& one : narrated.steps) {
      finding.trace.steps.push_back(one.step);
    }
    result.properties.push_back(
        {.info = {.name = name + tail, .rule = "A rule." + tail},
         .verdict = Verdict::kViolated,
         .exercised = true,
         .findings = {finding}});
  };
  add("in-order", std::nullopt);
  add("wakes", 1);
  add("completes", 3);
  result.properties.push_back({.info = {.name = "once" + tail},
                               .verdict = Verdict::kHolds,
                               .exercised = true});
  return result;
}

// The cause of SampleResult()'s property with this index. Its steps are at
// lines 20, 21 and 22 of drv/cq.c.
inline ReviewedCause SampleCause(int property, const std::string& tail = "") {
  ReviewedCause cause{.harness = "toy" + tail, .replay = SampleResult(tail)};
  cause.replay.properties = {cause.replay.properties[property]};
  int line = 20;
  for (NarratedStep& step :
       cause.replay.properties[0].findings[0].narrated.steps) {
    step.location = {"drv/cq.c" + tail, line++};
  }
  return cause;
}

// Two patches, all of whose code ran. The second introduces the cause of
// in-order at line 22; completes is fixed, and wakes is as it was.
inline Review SampleReview(const std::string& tail = "") {
  const std::string file = "drv/cq.c" + tail;
  const Hunk harmless = {file,
                         "@@ -5,1 +5,3 @@ arm(" + tail,
                         {{' ', "\tlock();", 5},
                          {'+', "\t/* Count it. */", 6},
                          {'+', "\tarmed++;", 7}}};
  const Hunk harmful = {file,
                        "@@ -21,2 +21,2 @@ poll(" + tail,
                        {{' ', "\tif (owed)", 21},
                         {'-', "\t\thead++;", 22},
                         {'+', "\t\thead += 2;" + tail, 22}}};
  Result searched = SampleResult(tail);
  searched.description.parameters = {
      {.name = "wrs" + tail, .max = 4, .check_default = 3}};
  searched.configuration = Configure(searched.description, {}).value();
  searched.stats.states = 1234;
  searched.searches = {{searched.configuration, searched.stats, true}};
  searched.notes = {"Timers never fire." + tail};
  Review review{.tree = "my linux" + tail,
                .inputs = {"series.mbox" + tail},
                .kernel_version = "6.12" + tail,
                .patches = {{"[PATCH 1/2] Count" + tail,
                             "Author" + tail,
                             "Today" + tail,
                             {harmless}},
                            {"[PATCH 2/2] Skip" + tail,
                             "Author" + tail,
                             "Today" + tail,
                             {harmful}}},
                .harnesses = {{"toy" + tail, searched, searched}},
                .introduced = {SampleCause(0, tail)},
                .fixed = {SampleCause(2, tail)},
                .unchanged = {SampleCause(1, tail)},
                .lines = {{{file, 7}, LineCoverage::kSearched},
                          {{file, 22}, LineCoverage::kSearched}},
                .source = {{file,
                            {{21, "\tif (owed)"},
                             {22, "\t\thead += 2;" + tail},
                             {90, "far_away();"}}}},
                .finished = true};
  ReviewedCause& cause = review.introduced[0];
  cause.patch = 1;
  cause.lines = {{file, 7}, {file, 22}};
  cause.notes = {"The base runs these steps well." + tail};
  cause.replay.properties[0].findings[0].trace.settings.variant.clear();
  return review;
}

// As the program saves it at the end of a check.
inline Document AsSaved(Document document, int exit_code = 1) {
  document.command = "check";
  document.finished = true;
  document.exit_code = exit_code;
  return document;
}

}  // namespace cq

#endif  // CQCHECK_REPORTS_SAMPLE_FOR_TEST_H_
