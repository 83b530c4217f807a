// The text that a user's new model starts from.

#ifndef CQCHECK_LOADER_STARTER_H_
#define CQCHECK_LOADER_STARTER_H_

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

namespace cq {

// In both, `headers` is the folder that holds core/kit.h and model/.

// A small correct driver.
absl::StatusOr<std::string> TemplateText(const std::filesystem::path& headers);

// A built-in model as one file: the headers of its own folder are written out
// in place, and those that models share stay included.
absl::StatusOr<std::string> BuiltInText(const std::filesystem::path& headers,
                                        const std::string& name);

}  // namespace cq

#endif  // CQCHECK_LOADER_STARTER_H_
