#include "reports/formats/formats.h"

#include "absl/strings/str_cat.h"

namespace cq {

std::string TextReport(const Document& document) {
  Page page;
  if (!document.finished || !document.error.empty() || document.text.empty()) {
    page.Paragraph(
        absl::StrCat("cqcheck ", document.command, ": ", Trouble(document)));
    page.Gap();
  }
  for (const std::string& line : document.text) {
    page.Line(line);
  }
  return page.text();
}

bool IsReview(const Document& document) {
  return document.command == "review" && !document.runs.empty();
}

const char* BaselineRemark(const Diagram& diagram) {
  constexpr std::array kRemarks = {"", ", new", ", as before", ", fixed"};
  return kRemarks[static_cast<int>(diagram.baseline)];
}

std::string Trouble(const Document& document) {
  if (!document.error.empty()) {
    return "the job failed: " + document.error;
  }
  if (!document.finished) {
    return "the job has not finished: it is still running, or was killed";
  }
  if (IsReview(document) && !document.runs[0].incomplete.empty()) {
    return "the review is inconclusive: " + document.runs[0].incomplete;
  }
  for (const RunSection& run : document.runs) {
    if (!run.incomplete.empty()) {
      return absl::StrCat("the run",
                          document.runs.size() > 1 ? " of " + run.label : "",
                          " is incomplete: ", run.incomplete);
    }
  }
  if (document.exit_code <= 1) {
    return "";
  }
  return document.runs.empty() && !document.conclusion.text.empty()
             ? document.conclusion.text
             : "the job was inconclusive";
}

}  // namespace cq
