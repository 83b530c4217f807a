// A fuzz campaign as its user sees it: a status line, a summary and JSON.

#ifndef CQCHECK_REPORTS_CAMPAIGN_REPORT_H_
#define CQCHECK_REPORTS_CAMPAIGN_REPORT_H_

#include <string>

#include "core/campaign.h"
#include "reports/document/document.h"
#include "reports/text/page.h"

namespace cq {

std::string CampaignStatusLine(const CampaignStats& stats);

void WriteCampaign(Page& page, const CampaignResult& campaign);
Document Compose(const CampaignResult& campaign);
// The object of `check`, with "campaign" and "faults" added.
std::string CampaignJson(const CampaignResult& campaign);

}  // namespace cq

#endif  // CQCHECK_REPORTS_CAMPAIGN_REPORT_H_
