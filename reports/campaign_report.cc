#include "reports/campaign_report.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "nlohmann/json.hpp"
#include "reports/document/compose.h"
#include "reports/json.h"
#include "reports/text/cause_text.h"
#include "reports/text/result_text.h"
#include "reports/text/trace_text.h"

namespace cq {
namespace {

using Json = nlohmann::ordered_json;

// Longer traces are left to their files.
constexpr size_t kMaxNarratedSteps = 200;

std::string Time(double seconds) {
  return absl::FormatDuration(absl::Seconds(std::round(seconds)));
}

double PerSecond(uint64_t steps, double seconds) {
  return seconds > 0 ? static_cast<double>(steps) / seconds : 0;
}

std::string Millions(double count) {
  return absl::StrFormat("%.1f M", count / 1e6);
}

void WriteFaults(Page& page, const std::vector<ModelFault>& faults) {
  if (faults.empty()) {
    return;
  }
  page.Gap();
  page.Line("Faults in the model itself:", Tone::kBad);
  for (const ModelFault& fault : faults) {
    WriteTraceEntry(page, fault.message + "; " + Counted(fault.steps, "step"),
                    fault.path);
  }
}

std::vector<Fact> FurtherFacts(const CampaignStats& stats) {
  std::vector<Fact> facts;
  uint64_t searches = 0;
  uint64_t runs = 0;
  for (const FurtherSettings& further : stats.further) {
    if (further.is_as_checked) {
      searches += further.runs > 0 ? 1 : 0;
      runs += further.runs;
    } else {
      facts.push_back(
          {"Also " + Counted(further.runs, "run") + " with", further.changes});
    }
  }
  if (searches > 0) {
    facts.push_back(
        {"Also " + Counted(runs, "run") + " with",
         {absl::StrCat("the settings of ", searches, " of check's ",
                       stats.further.size(), " default searches")}});
  }
  return facts;
}

void WriteEffort(Page& page, const CampaignStats& stats) {
  page.Paragraph(absl::StrCat(
      "Fuzzed: ", Time(stats.seconds), stats.resumed ? " (resumed), " : ", ",
      Counted(stats.jobs, "job"),
      stats.ranks > 1 ? absl::StrCat(" on ", stats.ranks, " ranks, ") : ", ",
      absl::StrJoin(stats.engines, " and "), "; ", Counted(stats.runs, "run"),
      ", ", Counted(stats.steps, "step"), "; ",
      Millions(PerSecond(stats.steps, stats.seconds)), " steps a second, or ",
      Millions(PerSecond(stats.steps, stats.worker_cpu_seconds)),
      " a CPU second; ", absl::StrFormat("%.1f", stats.minimize_cpu_seconds),
      " CPU seconds of minimising"));
  if (stats.lost_workers > 0) {
    page.Paragraph(
        absl::StrCat("Workers that died, and were replaced: ",
                     stats.lost_workers, stats.deaths.empty() ? "" : "; ",
                     absl::StrJoin(stats.deaths, "; ")),
        0, 2, Tone::kDoubtful);
  }
  page.Paragraph(absl::StrCat(
      "Coverage: ", stats.coverage, " (", Counted(stats.edges, "edge"), ", ",
      Counted(stats.coverage - stats.edges, "abstract state"), "), from ",
      stats.initial_coverage, "; ", Counted(stats.corpus_runs, "run"),
      " in the corpus"));
  std::vector<std::string> points;
  points.reserve(stats.history.size());
  for (const CoveragePoint& point : stats.history) {
    points.push_back(absl::StrCat(Time(point.seconds), "=", point.coverage));
  }
  page.List("Coverage over time", points);
}

// The first row is the heading.
std::vector<Row> ReachRows(const CampaignStats& stats) {
  const auto runs = [](uint64_t count) {
    return count == 0 ? Cell{"never", Tone::kDoubtful}
                      : Cell{Counted(count, "run")};
  };
  std::vector<Row> rows = {
      {{"Ring or number"}, {"Peak"}, {"Full"}, {"Wrapped"}}};
  for (const RingUse& ring : stats.rings) {
    rows.push_back(
        {{ring.name},
         {absl::StrCat(ring.is_measured ? absl::StrCat(ring.peak) : "?", "/",
                       ring.length)},
         ring.is_measured ? runs(ring.full_runs) : Cell{},
         runs(ring.wrapped_runs)});
  }
  for (const SequenceUse& sequence : stats.sequences) {
    rows.push_back({{sequence.name}, {}, {}, runs(sequence.wrapped_runs)});
  }
  return rows;
}

void WriteReach(Page& page, const CampaignStats& stats) {
  const std::vector<Row> rows = ReachRows(stats);
  if (rows.size() > 1) {
    page.Gap();
    page.Table(rows);
    page.Gap();
  }
}

// The first row is the heading; with no other, nothing is added.
void AddTable(Document& document, const char* title,
              const std::vector<Row>& rows) {
  if (rows.size() < 2) {
    return;
  }
  DocumentTable& table = document.tables.emplace_back(title);
  for (const Cell& cell : rows[0]) {
    table.heading.push_back(cell.text);
  }
  for (size_t i = 1; i < rows.size(); ++i) {
    table.lines.emplace_back();
    for (const Cell& cell : rows[i]) {
      table.lines.back().entries.push_back({cell});
    }
  }
}

Json StatsObject(const CampaignResult& campaign) {
  const CampaignStats& stats = campaign.stats;
  Json object = {{"engines", stats.engines},
                 {"jobs", stats.jobs},
                 {"ranks", stats.ranks},
                 {"resumed", stats.resumed},
                 {"runs", stats.runs},
                 {"steps", stats.steps},
                 {"steps_per_second", PerSecond(stats.steps, stats.seconds)},
                 {"worker_cpu_seconds", stats.worker_cpu_seconds},
                 {"minimize_cpu_seconds", stats.minimize_cpu_seconds},
                 {"lost_workers", stats.lost_workers},
                 {"deaths", stats.deaths},
                 {"coverage", stats.coverage},
                 {"edges", stats.edges},
                 {"initial_coverage", stats.initial_coverage},
                 {"corpus_runs", stats.corpus_runs},
                 {"history", Json::array()},
                 {"further", Json::array()},
                 {"rings", Json::array()},
                 {"sequences", Json::array()},
                 {"retired", campaign.retired}};
  for (const CoveragePoint& point : stats.history) {
    object["history"].push_back(
        {{"seconds", point.seconds}, {"coverage", point.coverage}});
  }
  for (const FurtherSettings& further : stats.further) {
    object["further"].push_back({{"changes", further.changes},
                                 {"runs", further.runs},
                                 {"steps", further.steps}});
  }
  for (const RingUse& ring : stats.rings) {
    object["rings"].push_back(
        {{"name", ring.name},
         {"length", ring.length},
         {"peak", ring.is_measured ? Json(ring.peak) : Json()},
         {"full_runs", ring.is_measured ? Json(ring.full_runs) : Json()},
         {"wrapped_runs", ring.wrapped_runs}});
  }
  for (const SequenceUse& sequence : stats.sequences) {
    object["sequences"].push_back(
        {{"name", sequence.name}, {"wrapped_runs", sequence.wrapped_runs}});
  }
  return object;
}

}  // namespace

std::string CampaignStatusLine(const CampaignStats& stats) {
  return absl::StrCat(Time(stats.seconds), ": ",
                      Millions(PerSecond(stats.steps, stats.seconds)),
                      " steps/s, coverage ", stats.coverage, ", corpus ",
                      stats.corpus_runs, ", ", Counted(stats.causes, "cause"));
}

void WriteCampaign(Page& page, const CampaignResult& campaign) {
  const Result& result = campaign.result;
  WriteVerdicts(page, result);
  WriteCauses(page, result);
  WriteFaults(page, campaign.faults);
  if (!campaign.retired.empty()) {
    page.Gap();
    page.Line("Earlier findings whose steps no longer show them:");
    for (const std::string& path : campaign.retired) {
      page.Path(path, 2);
    }
  }
  page.Gap();
  WriteBounds(page, result);
  for (const Fact& fact : FurtherFacts(campaign.stats)) {
    page.List(fact);
  }
  WriteUnconfirmed(page, result);
  WriteEffort(page, campaign.stats);
  WriteReach(page, campaign.stats);
  page.List("Actions that never ran", result.never_ran);
  std::vector<std::string> unexercised;
  for (const PropertyResult& property : result.properties) {
    if (!property.exercised && property.verdict != Verdict::kNotChecked) {
      unexercised.push_back(property.info.name);
    }
  }
  page.List("Properties never exercised", unexercised);
  const Finding* finding = LeadingFinding(result);
  if (finding != nullptr && finding->trace.steps.size() <= kMaxNarratedSteps) {
    WriteFinding(page, result, *finding);
  }
}

Document Compose(const CampaignResult& campaign) {
  const CampaignStats& stats = campaign.stats;
  Document document = Compose(campaign.result);
  for (const CoveragePoint& point : stats.history) {
    document.coverage.push_back(
        {point.seconds, static_cast<double>(point.coverage)});
  }
  std::vector<Row> faults = {{{"Fault"}, {"Length"}, {"Trace"}}};
  for (const ModelFault& fault : campaign.faults) {
    faults.push_back(
        {{fault.message}, {Counted(fault.steps, "step")}, {fault.path}});
  }
  AddTable(document, "Faults in the model itself", faults);
  AddTable(document, "How far the runs reached", ReachRows(stats));
  std::vector<Fact>& facts = document.runs[0].facts;
  facts.insert(facts.begin(),
               {"Fuzzed",
                {Time(stats.seconds), Counted(stats.jobs, "job"),
                 absl::StrJoin(stats.engines, " and "),
                 Counted(stats.runs, "run"), Counted(stats.steps, "step")}});
  for (Fact& fact : FurtherFacts(stats)) {
    facts.push_back(std::move(fact));
  }
  if (!campaign.retired.empty()) {
    facts.push_back({"Findings that no longer show", campaign.retired});
  }
  return document;
}

std::string CampaignJson(const CampaignResult& campaign) {
  Json object = ResultObject(campaign.result);
  object["campaign"] = StatsObject(campaign);
  object["faults"] = Json::array();
  for (const ModelFault& fault : campaign.faults) {
    object["faults"].push_back(
        {{"message", fault.message},
         {"steps", fault.steps},
         {"trace", fault.path.empty() ? Json() : Json(fault.path)}});
  }
  return JsonText(object);
}

}  // namespace cq
