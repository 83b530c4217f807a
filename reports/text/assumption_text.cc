#include "reports/text/assumption_text.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "reports/text/cause_text.h"
#include "reports/text/model_text.h"
#include "reports/text/result_text.h"
#include "reports/text/trace_text.h"

namespace cq {
namespace {

void WriteGuarantees(Page& page, const Result& result) {
  const std::vector<std::string>& without =
      result.configuration.settings.without;
  std::vector<std::string> spare;
  bool first = true;
  for (const AssumptionInfo& assumption : result.description.assumptions) {
    if (std::ranges::none_of(result.properties, [&](const auto& property) {
          return property.needs &&
                 std::ranges::count(*property.needs, assumption.name) > 0;
        })) {
      if (std::ranges::count(without, assumption.name) == 0) {
        spare.push_back(assumption.name);
      }
      continue;
    }
    if (std::exchange(first, false)) {
      page.Gap();
      page.Line("The device must guarantee:");
    }
    const bool stated = assumption.evidence == Evidence::kStated;
    page.Paragraph(
        absl::StrCat(assumption.name, " (", EvidenceName(assumption.evidence),
                     stated ? ")" : "; not confirmed by the vendor)"),
        2, 4, stated ? Tone::kPlain : Tone::kDoubtful);
    page.Paragraph(assumption.guarantee, 6, 6);
  }
  page.Gap();
  page.List("In none of these sets", spare);
}

}  // namespace

Cell AnswerCell(const AssumptionNeeds& analysis,
                const PropertyResult& property) {
  Cell cell = VerdictCell(property);
  if (property.verdict == Verdict::kViolated) {
    cell.text =
        property.info.kind == PropertyKind::kAdvisory ? "advisory: " : "";
    cell.text += analysis.result.configuration.settings.without.empty()
                     ? "fails whatever the device does"
                     : "fails with the other assumptions granted";
  } else if (!property.needs) {
    return cell;
  } else if (property.needs->empty()) {
    cell.text = "holds with nothing assumed";
  } else {
    const bool unsettled =
        std::ranges::count(analysis.unsettled, property.info.name) > 0;
    cell = {absl::StrCat("holds given ", absl::StrJoin(*property.needs, ", "),
                         unsettled ? " (fewer may do)" : ""),
            Tone::kDoubtful};
  }
  if (const std::string remark = VerdictRemark(property); !remark.empty()) {
    absl::StrAppend(&cell.text, " (", remark, ")");
  }
  return cell;
}

void WriteAssumptionNeeds(Page& page, const AssumptionNeeds& analysis) {
  const Result& result = analysis.result;
  std::vector<Row> rows;
  rows.reserve(result.properties.size());
  for (const PropertyResult& property : result.properties) {
    rows.push_back({{property.info.name}, AnswerCell(analysis, property)});
  }
  page.Line(Subject(result));
  page.Table(rows, 2);
  if (!result.incomplete.empty()) {
    page.Gap();
    page.Paragraph("Incomplete: " + result.incomplete, 0, 2, Tone::kDoubtful);
  }
  WriteGuarantees(page, result);
  WriteCauses(page, result);
  page.Gap();
  WriteBounds(page, result);
  page.Line(absl::StrFormat(
      "Searched: %s, %.2f s, %s",
      Counted(analysis.searches, "set of assumptions", "sets of assumptions"),
      result.stats.seconds, ByteCount(result.stats.peak_rss_bytes)));
}

}  // namespace cq
