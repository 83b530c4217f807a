// What `review --json` prints. docs/formats.md lists the keys.

#include "nlohmann/json.hpp"
#include "reports/json.h"
#include "reports/review/review_causes.h"
#include "reports/review/review_report.h"
#include "reports/review/review_summary.h"

namespace cq {
namespace {

using Json = nlohmann::ordered_json;

Json LocationList(const std::vector<SourceLocation>& lines) {
  Json list = Json::array();
  for (const SourceLocation& line : lines) {
    list.push_back(LocationObject(line));
  }
  return list;
}

Json CauseList(const std::vector<ReviewedCause>& causes) {
  Json list = Json::array();
  for (const ReviewedCause& cause : causes) {
    Json object = {{"harness", cause.harness},
                   {"property", cause.finding().cause.property}};
    object.update(FindingObject(cause.finding()));
    const PropertyResult* property =
        FindProperty(cause.replay, cause.finding().cause.property);
    object["advisory"] = property->info.kind == PropertyKind::kAdvisory;
    object["notes"] = cause.notes;
    list.push_back(object);
  }
  return list;
}

Json IntroducedList(const Review& review) {
  Json list = CauseList(review.introduced);
  for (size_t i = 0; i < list.size(); ++i) {
    const ReviewedCause& cause = review.introduced[i];
    const std::optional<int> patch = PatchOf(review, cause);
    list[i]["patch"] = patch ? Json(*patch + 1) : Json();
    list[i]["subject"] = patch ? Json(review.patches[*patch].subject) : Json();
    list[i]["lines"] = LocationList(cause.lines);
  }
  return list;
}

Json PatchList(const Review& review) {
  Json list = Json::array();
  for (const PatchDiff& patch : review.patches) {
    std::set<std::string> files;
    for (const Hunk& hunk : patch.hunks) {
      files.insert(hunk.file);
    }
    list.push_back({{"subject", patch.subject},
                    {"author", patch.author},
                    {"date", patch.date},
                    {"files", files}});
  }
  return list;
}

Json HarnessList(const Review& review) {
  Json list = Json::array();
  for (const HarnessReview& harness : review.harnesses) {
    list.push_back({{"name", harness.name},
                    {"incomplete", harness.incomplete},
                    {"stats", StatsObject(TotalStats(harness.patched))},
                    {"searches", SearchList(harness.patched)},
                    {"base_stats", StatsObject(TotalStats(harness.base))},
                    {"base_searches", SearchList(harness.base)},
                    {"cached_searches", harness.cached_searches},
                    {"other_searches", harness.other_searches},
                    {"fuzzed_steps", harness.fuzzed_steps},
                    {"notes", harness.patched.notes}});
  }
  return list;
}

}  // namespace

std::string ReviewJson(const Review& review) {
  return JsonText(
      {{"schema", kJsonSchema},
       {"command", "review"},
       {"verdict", VerdictName(OverallVerdict(review))},
       {"finished", review.finished},
       {"gaps", GapsOf(review)},
       {"kernel_version", review.kernel_version},
       {"without", review.settings.without},
       {"patches", PatchList(review)},
       {"introduced", IntroducedList(review)},
       {"fixed", CauseList(review.fixed)},
       {"unchanged", CauseList(review.unchanged)},
       {"changed_lines", review.lines.size()},
       {"searched_lines", LinesWith(review, LineCoverage::kSearched).size()},
       {"sampled", LocationList(LinesWith(review, LineCoverage::kSampled))},
       {"unreached", LocationList(UnreachedLines(review))},
       {"uncompiled", review.uncompiled},
       {"documents", review.documents},
       {"harnesses", HarnessList(review)},
       {"seconds", review.seconds}});
}

}  // namespace cq
