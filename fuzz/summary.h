// From what a campaign has on record to what it tells its user.

#ifndef CQCHECK_FUZZ_SUMMARY_H_
#define CQCHECK_FUZZ_SUMMARY_H_

#include "core/campaign.h"
#include "core/system.h"
#include "fuzz/campaign.h"
#include "fuzz/features.h"
#include "fuzz/ledger.h"
#include "fuzz/tally.h"

namespace cq {

// Completes `campaign`, which has its statistics and says if it is incomplete.
// Every finding is replayed once more.
void Summarize(const Model& model, const System& system,
               const CampaignOptions& options, const Ledger& ledger,
               const Features& features, const Totals& totals,
               CampaignResult& campaign);

}  // namespace cq

#endif  // CQCHECK_FUZZ_SUMMARY_H_
