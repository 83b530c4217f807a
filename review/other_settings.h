// Settings of a harness that none of its default searches has. A review tries
// them on changed lines that those searches do not reach.

#ifndef CQCHECK_REVIEW_OTHER_SETTINGS_H_
#define CQCHECK_REVIEW_OTHER_SETTINGS_H_

#include <vector>

#include "core/configuration.h"
#include "core/description.h"
#include "core/result.h"

namespace cq {

// Each result changes one parameter of a default search: an enum to a value
// that no search has, and a number to one step outside the range that they
// cover. The model may still refuse it. `searches` must not be empty.
std::vector<Settings> OtherSettings(const Description& description,
                                    const std::vector<SearchSummary>& searches);

}  // namespace cq

#endif  // CQCHECK_REVIEW_OTHER_SETTINGS_H_
