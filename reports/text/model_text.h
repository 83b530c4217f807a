// What `list`, `describe` and `new` print.

#ifndef CQCHECK_REPORTS_TEXT_MODEL_TEXT_H_
#define CQCHECK_REPORTS_TEXT_MODEL_TEXT_H_

#include <string>
#include <vector>

#include "core/configuration.h"
#include "core/description.h"
#include "reports/text/page.h"

namespace cq {

struct ModelCard {
  std::string name;
  // In the wide profile, whose ranges are those of `replay` and `fuzz`.
  Description description;
  Configuration configuration;
  // The same parameters, with the ranges that `check` takes.
  std::vector<ParameterInfo> compact_parameters;
};

// "stated", "inferred" or "unknown".
const char* EvidenceName(Evidence evidence);
// "safety", "fatal", "liveness" or "advisory".
const char* KindName(PropertyKind kind);

void WriteModelList(Page& page, const std::vector<ModelCard>& models);
void WriteModel(Page& page, const ModelCard& model);
// `kernel_tree` is empty unless the new file is a harness.
void WriteHowToCheck(Page& page, const std::string& new_file,
                     const std::string& kernel_tree);

}  // namespace cq

#endif  // CQCHECK_REPORTS_TEXT_MODEL_TEXT_H_
