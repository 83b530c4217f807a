// Audits of recordings as text, as JSON and as a Document.

#ifndef CQCHECK_REPORTS_AUDIT_REPORT_H_
#define CQCHECK_REPORTS_AUDIT_REPORT_H_

#include <string>
#include <vector>

#include "core/audit.h"
#include "reports/document/document.h"
#include "reports/text/page.h"

namespace cq {

// The worst of the logs' verdicts.
Verdict OverallVerdict(const std::vector<Audit>& audits);

void WriteAudits(Page& page, const std::vector<Audit>& audits);
std::string AuditsJson(const std::vector<Audit>& audits);
Document Compose(const std::vector<Audit>& audits);

}  // namespace cq

#endif  // CQCHECK_REPORTS_AUDIT_REPORT_H_
