// From what a campaign has on record to what it tells its user.

#ifndef CQCHECK_FUZZ_SUMMARY_H_
#define CQCHECK_FUZZ_SUMMARY_H_

#include <span>
#include <string>
#include <vector>

#include "core/campaign.h"
#include "core/system.h"
#include "fuzz/campaign.h"
#include "fuzz/runs/fuzz_target.h"
#include "fuzz/store/counters.h"
#include "fuzz/store/finding_store.h"

namespace cq {

// Those of all the settings. One is checked if it is in any.
std::vector<PropertyInfo> PropertiesOf(std::span<const FuzzTarget> targets);

// The name, among the totals, of a counter's part for one of the settings.
std::string CounterOfSettings(const char* counter, size_t settings);

// Completes `campaign`, which has its statistics and says if it is incomplete.
// Every finding is replayed once more.
void Summarize(const Model& model, std::span<const FuzzTarget> targets,
               const CampaignOptions& options, const FindingStore& findings,
               Totals totals, CampaignResult& campaign);

}  // namespace cq

#endif  // CQCHECK_FUZZ_SUMMARY_H_
