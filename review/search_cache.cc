#include "review/search_cache.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/result_wire.h"
#include "core/trace_file.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq {

absl::StatusOr<SearchCache> SearchCache::Open(
    const std::filesystem::path& folder) {
  constexpr uint64_t kMostBytes = uint64_t{256} << 20;
  SearchCache opened;
  CQ_ASSIGN_OR_RETURN(opened.cache_, Cache::Open(folder, kMostBytes));
  CQ_ASSIGN_OR_RETURN(const std::string program,
                      ReadFile("/proc/self/exe", SIZE_MAX));
  opened.program_ = DigestOf(program);
  return opened;
}

std::string SearchCache::KeyOf(const Model& model, const Settings& settings,
                               const CheckOptions& options) const {
  const std::string code = model.digest();
  return code.empty()
             ? ""
             : DigestOf(absl::StrCat(
                   program_, code,
                   FormatTrace({.model = model.name(), .settings = settings}),
                   absl::StrJoin(options.properties, ","), "\n",
                   options.expander.reduce, " ", options.max_states));
}

std::optional<Result> SearchCache::Find(const std::string& key) const {
  const std::optional<std::filesystem::path> path =
      key.empty() ? std::nullopt : cache_->Find(key);
  const absl::StatusOr<std::string> bytes =
      path ? ReadFile(*path) : absl::NotFoundError(key);
  return bytes.ok() ? std::optional(DecodeResult(*bytes)) : std::nullopt;
}

void SearchCache::Add(const std::string& key, const Result& result) const {
  if (!key.empty()) {
    cache_->Add(key, Encode(result)).IgnoreError();
  }
}

}  // namespace cq
