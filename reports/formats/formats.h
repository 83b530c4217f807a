// A Document in each format of `cqcheck report`. docs/formats.md describes
// them.

#ifndef CQCHECK_REPORTS_FORMATS_FORMATS_H_
#define CQCHECK_REPORTS_FORMATS_FORMATS_H_

#include <array>
#include <string>

#include "reports/document/document.h"

namespace cq {

// What the command printed.
std::string TextReport(const Document& document);
// One page that needs no other file.
std::string HtmlReport(const Document& document);
std::string JunitReport(const Document& document);
std::string SarifReport(const Document& document);

struct ReportFormat {
  const char* name;
  const char* extension;
  std::string (*render)(const Document&);
};

inline constexpr std::array<ReportFormat, 4> kReportFormats = {
    {{"text", ".txt", TextReport},
     {"html", ".html", HtmlReport},
     {"junit", ".xml", JunitReport},
     {"sarif", ".sarif", SarifReport}}};

bool IsReview(const Document& document);

// ", new", ", as before" or ", fixed"; outside a review, nothing.
const char* BaselineRemark(const Diagram& diagram);

// Why the job as a whole gives no answer to rely on: it failed, has not
// finished, or was inconclusive. Empty if there is no such reason.
std::string Trouble(const Document& document);

}  // namespace cq

#endif  // CQCHECK_REPORTS_FORMATS_FORMATS_H_
