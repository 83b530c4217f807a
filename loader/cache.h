// Compiled models, kept between runs. An entry is one file, named by a digest
// of all that went into it. It appears whole or not at all, and never changes,
// so any number of runs can share the folder without a lock.

#ifndef CQCHECK_LOADER_CACHE_H_
#define CQCHECK_LOADER_CACHE_H_

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace cq {

// $XDG_CACHE_HOME/cqcheck or ~/.cache/cqcheck; empty if neither is set.
std::filesystem::path UserCacheFolder();

class Cache {
 public:
  static constexpr uint64_t kDefaultBytes = uint64_t{2} << 30;

  // If `folder` cannot be written to, entries last only as long as the object.
  static absl::StatusOr<std::unique_ptr<Cache>> Open(
      const std::filesystem::path& folder, uint64_t max_bytes = kDefaultBytes);

  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache();

  // A private folder, which goes away with this object.
  const std::filesystem::path& scratch() const { return scratch_; }

  // A damaged entry counts as missing.
  std::optional<std::filesystem::path> Find(const std::string& key) const;

  // Stores a shared object, and drops the least recently used beyond the limit.
  absl::StatusOr<std::filesystem::path> Add(const std::string& key,
                                            const std::string& contents) const;

 private:
  Cache(std::filesystem::path folder, std::filesystem::path scratch,
        uint64_t max_bytes);

  std::filesystem::path PathOf(const std::string& key) const;
  void Prune(const std::filesystem::path& newest) const;

  const std::filesystem::path folder_;
  const std::filesystem::path scratch_;
  const uint64_t max_bytes_;
  const pid_t owner_;
  mutable std::atomic<uint64_t> added_ = 0;  // In bytes.
};

}  // namespace cq

#endif  // CQCHECK_LOADER_CACHE_H_
