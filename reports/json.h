// What `--json` prints: one object, in ASCII, ending in a newline. Bytes that
// are not UTF-8 become U+FFFD. docs/formats.md lists the keys.

#ifndef CQCHECK_REPORTS_JSON_H_
#define CQCHECK_REPORTS_JSON_H_

#include <string>
#include <vector>

#include "core/analysis.h"
#include "core/result.h"
#include "nlohmann/json_fwd.hpp"
#include "reports/text/model_text.h"

namespace cq {

inline constexpr int kJsonSchema = 1;

std::string ResultJson(const Result& result);
// For a replay that stopped at step `blocked_at`, counted from 0.
std::string BlockedJson(const Result& result, int blocked_at,
                        const std::vector<Step>& enabled);
std::string ComparisonJson(const Comparison& comparison);
std::string AssumptionNeedsJson(const AssumptionNeeds& analysis);
std::string RegressionsJson(const std::vector<Regression>& regressions);
std::string ModelListJson(const std::vector<ModelCard>& models);
std::string ModelJson(const ModelCard& model);
std::string NewFileJson(const std::string& path);

// Adds "error" to `json`, which came from here or is empty.
std::string ErrorJson(const std::string& command, const std::string& message,
                      const std::string& json = "");

// For a run that could not begin.
std::string InconclusiveJson(const std::string& command,
                             const std::string& reason);

// For `report`: `key` is "file" or "contents".
std::string RenderedJson(const char* format, const char* key,
                         const std::string& value);

// For a report that has keys of its own beside these.
nlohmann::ordered_json ResultObject(const Result& result);
nlohmann::ordered_json FindingObject(const Finding& finding);
nlohmann::ordered_json LocationObject(const SourceLocation& place);
nlohmann::ordered_json StatsObject(const Stats& stats);
nlohmann::ordered_json SearchList(const Result& result);
std::string JsonText(const nlohmann::ordered_json& object);

}  // namespace cq

#endif  // CQCHECK_REPORTS_JSON_H_
