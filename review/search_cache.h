// Keeps the results of finished searches between runs. The key covers the
// compiled code, the settings, and this build of cqcheck.

#ifndef CQCHECK_REVIEW_SEARCH_CACHE_H_
#define CQCHECK_REVIEW_SEARCH_CACHE_H_

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "checker/check.h"
#include "core/result.h"
#include "loader/cache.h"

namespace cq {

class SearchCache {
 public:
  // With an empty `folder`, nothing outlasts the object.
  static absl::StatusOr<SearchCache> Open(const std::filesystem::path& folder);

  // Returns an empty key, which is never found, if the model has no digest.
  std::string KeyOf(const Model& model, const Settings& settings,
                    const CheckOptions& options) const;

  std::optional<Result> Find(const std::string& key) const;
  // Errors are ignored, since the search can always be made again.
  void Add(const std::string& key, const Result& result) const;

 private:
  std::unique_ptr<Cache> cache_;
  std::string program_;
};

}  // namespace cq

#endif  // CQCHECK_REVIEW_SEARCH_CACHE_H_
