#include "reports/audit_report.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "nlohmann/json.hpp"
#include "reports/document/compose_run.h"
#include "reports/json.h"
#include "reports/text/result_text.h"
#include "reports/text/trace_text.h"

namespace cq {
namespace {

int64_t LogsThatAre(const std::vector<Audit>& audits, Verdict verdict) {
  return std::ranges::count(audits, verdict, [](const Audit& audit) {
    return OverallVerdict(audit.result);
  });
}

// "line 20", or "line 20 and 3 more times".
std::string WhereSeen(const LogFinding& finding) {
  return absl::StrCat("line ", finding.lines.back(),
                      finding.count > 1
                          ? " and " + Counted(finding.count - 1, "more time")
                          : "");
}

std::string RemarkOn(const Audit& audit, const PropertyResult& property) {
  const auto causes =
      std::ranges::count_if(audit.findings, [&](const LogFinding& finding) {
        return finding.cause.property == property.info.name;
      });
  return causes > 0 ? Counted(causes, "cause") : VerdictRemark(property);
}

std::vector<Fact> FactsOfLog(const Audit& audit) {
  std::vector<Fact> facts;
  facts.reserve(audit.source.size() + 1);
  for (const NamedValue& item : audit.source) {
    facts.push_back({item.name, {item.value}});
  }
  facts.push_back(
      {"Read",
       {Counted(audit.events, "event"), Counted(audit.requests, "request"),
        Counted(audit.completions, "completion")}});
  return facts;
}

void WriteLogFinding(Page& page, const Audit& audit,
                     const LogFinding& finding) {
  const std::string& property = finding.cause.property;
  page.Gap();
  page.Paragraph(absl::StrCat(audit.result.model, " breaks ", property,
                              " at line ", finding.lines.back(), ":"));
  page.Gap();
  WriteExcerpt(page, finding.excerpt, finding.lines, property);
  page.Gap();
  WriteBrokenRule(page, audit.result, {.cause = finding.cause});
  if (!finding.repeats.empty()) {
    const uint64_t more = finding.count - 1 - finding.repeats.size();
    page.Paragraph(
        absl::StrCat("Again at line ", absl::StrJoin(finding.repeats, ", "),
                     more > 0 ? " and " + Counted(more, "more time") : ""));
  }
}

void WriteAudit(Page& page, const Audit& audit) {
  const Result& result = audit.result;
  std::vector<Row> rows;
  for (const PropertyResult& property : result.properties) {
    if (property.info.checked) {
      rows.push_back(VerdictRow(property, RemarkOn(audit, property)));
    }
  }
  page.Gap();
  page.Line(result.model);
  page.Table(rows, 2);
  WriteConclusion(page, result);
  for (const std::string& note : audit.notes) {
    page.Paragraph("Note: " + note);
  }
  page.Paragraph("Not checked: " +
                 Counted(result.properties.size() - rows.size(), "property",
                         "properties") +
                 " that no log can decide");
  for (const Fact& fact : FactsOfLog(audit)) {
    page.List(fact);
  }
  for (const LogFinding& finding : audit.findings) {
    WriteLogFinding(page, audit, finding);
  }
}

Cell ConclusionOfLogs(const std::vector<Audit>& audits) {
  if (audits.size() == 1) {
    return Conclusion(audits[0].result);
  }
  const int64_t violated = LogsThatAre(audits, Verdict::kViolated);
  const int64_t open = LogsThatAre(audits, Verdict::kInconclusive);
  const Tone calm = open > 0 ? Tone::kDoubtful : Tone::kPlain;
  return {absl::StrCat("of ", Counted(audits.size(), "log"), ": ", violated,
                       " violated, ", open, " inconclusive, ",
                       LogsThatAre(audits, Verdict::kNotFound),
                       " with no violation found."),
          violated > 0 ? Tone::kBad : calm};
}

nlohmann::ordered_json AuditObject(const Audit& audit) {
  using Json = nlohmann::ordered_json;
  const Json shared = ResultObject(audit.result);
  Json object = {{"log", audit.result.model}};
  for (const char* key : {"schema", "command", "verdict", "incomplete"}) {
    if (shared.contains(key)) {
      object[key] = shared[key];
    }
  }
  if (!audit.error.empty()) {
    object["error"] = audit.error;
  }
  object["cut_off"] = audit.cut_off;
  object["notes"] = audit.notes;
  object["stats"] = {{"events", audit.events},
                     {"requests", audit.requests},
                     {"completions", audit.completions},
                     {"seconds", audit.result.stats.seconds},
                     {"peak_rss_bytes", audit.result.stats.peak_rss_bytes}};
  object["properties"] = shared["properties"];
  for (Json& property : object["properties"]) {
    for (const LogFinding& finding : audit.findings) {
      if (property["name"] == finding.cause.property) {
        property["findings"].push_back({{"cause", CauseText(finding.cause)},
                                        {"lines", finding.lines},
                                        {"count", finding.count},
                                        {"repeats", finding.repeats}});
      }
    }
  }
  return object;
}

Diagram ExcerptDiagram(const Audit& audit, const LogFinding& finding) {
  Diagram diagram = DiagramOf(finding.excerpt);
  diagram.cause = CauseText(finding.cause);
  diagram.remark = WhereSeen(finding);
  diagram.leading = &finding == audit.findings.data();
  diagram.place = diagram.steps.back().place;
  diagram.ending = Diagram::Ending::kExcerpt;
  Page page;
  WriteLogFinding(page, audit, finding);
  diagram.text = PlainLines(page.text());
  return diagram;
}

// The verdict of a whole log. A property's cell covers only the part that was
// read.
Cell LogVerdictCell(const Audit& audit) {
  const Verdict verdict = OverallVerdict(audit.result);
  if (verdict == Verdict::kViolated) {
    return {
        audit.result.incomplete.empty() ? "VIOLATED" : "VIOLATED, incomplete",
        Tone::kBad};
  }
  return {VerdictName(verdict),
          verdict == Verdict::kInconclusive ? Tone::kDoubtful : Tone::kPlain};
}

// Appends the log's section, and gives its line of the overview.
DocumentTable::Line AddLog(Document& document, const Audit& audit) {
  RunSection& run = AddRun(document, audit.result.model, audit.result);
  run.facts = FactsOfLog(audit);
  if (!audit.notes.empty()) {
    run.facts.push_back({"Notes", audit.notes});
  }
  DocumentTable::Line line{false, {{{run.label}}, {LogVerdictCell(audit)}}};
  std::vector<PropertySection> unchecked;
  std::vector<PropertySection> checked;
  int diagrams = 0;
  for (size_t i = 0; i < run.properties.size(); ++i) {
    const PropertyResult& property = audit.result.properties[i];
    PropertySection& section = run.properties[i];
    section.remark = RemarkOn(audit, property);
    for (const LogFinding& finding : audit.findings) {
      if (finding.cause.property == section.name) {
        section.diagrams.push_back(ExcerptDiagram(audit, finding));
        section.diagrams.back().id =
            absl::StrCat("trace-", document.runs.size(), "-", ++diagrams);
      }
    }
    if (property.info.checked) {
      line.entries.push_back({section.verdict, section.diagrams.empty()
                                                   ? ""
                                                   : section.diagrams[0].id});
    }
    (property.info.checked ? checked : unchecked).push_back(section);
  }
  checked.insert(checked.end(), unchecked.begin(), unchecked.end());
  run.properties = checked;
  return line;
}

}  // namespace

Verdict OverallVerdict(const std::vector<Audit>& audits) {
  for (const Verdict verdict : {Verdict::kViolated, Verdict::kInconclusive}) {
    if (LogsThatAre(audits, verdict) > 0) {
      return verdict;
    }
  }
  return Verdict::kNotFound;
}

void WriteAudits(Page& page, const std::vector<Audit>& audits) {
  for (const Audit& audit : audits) {
    if (audit.error.empty() || audit.events > 0) {
      WriteAudit(page, audit);
    }
  }
  if (audits.size() > 1) {
    const Cell conclusion = ConclusionOfLogs(audits);
    page.Gap();
    page.Paragraph("Verdict " + conclusion.text, 0, 2, conclusion.tone);
  }
}

std::string AuditsJson(const std::vector<Audit>& audits) {
  nlohmann::ordered_json object = {
      {"schema", kJsonSchema},
      {"command", "audit"},
      {"verdict", VerdictName(OverallVerdict(audits))},
      {"runs", nlohmann::ordered_json::array()}};
  for (const Audit& audit : audits) {
    object["runs"].push_back(AuditObject(audit));
  }
  return JsonText(object);
}

Document Compose(const std::vector<Audit>& audits) {
  Document document{.title = audits.size() == 1 ? audits[0].result.model
                                                : Counted(audits.size(), "log"),
                    .conclusion = ConclusionOfLogs(audits)};
  DocumentTable overview{"Logs and properties", {"Log", "Verdict"}};
  for (const Audit& audit : audits) {
    overview.lines.push_back(AddLog(document, audit));
  }
  if (audits.size() > 1) {
    for (const PropertyResult& property : audits[0].result.properties) {
      if (property.info.checked) {
        overview.heading.push_back(property.info.name);
      }
    }
    document.tables.push_back(overview);
  }
  return document;
}

}  // namespace cq
