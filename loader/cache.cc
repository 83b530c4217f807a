#include "loader/cache.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq {
namespace {

namespace fs = std::filesystem;

// The number is the version of the entries' format.
constexpr char kEntries[] = "models-1";
constexpr char kExtension[] = ".so";
constexpr size_t kDigestLength = 32;
// Anything else that is this old was left by a run that was killed.
constexpr std::chrono::days kAbandonedAfter{7};

std::optional<fs::path> NewFolderIn(const fs::path& parent) {
  std::string name = parent / "cqcheck-build-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    return std::nullopt;
  }
  return name;
}

fs::path FolderFromEnvironment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && value[0] == '/' ? value : "";
}

}  // namespace

fs::path UserCacheFolder() {
  if (const fs::path base = FolderFromEnvironment("XDG_CACHE_HOME");
      !base.empty()) {
    return base / "cqcheck";
  }
  const fs::path home = FolderFromEnvironment("HOME");
  return home.empty() ? home : home / ".cache/cqcheck";
}

absl::StatusOr<std::unique_ptr<Cache>> Cache::Open(const fs::path& folder,
                                                   uint64_t max_bytes) {
  if (!folder.empty()) {
    const fs::path entries = folder / kEntries;
    std::error_code ignored;
    fs::create_directories(entries, ignored);
    if (const std::optional<fs::path> scratch = NewFolderIn(entries)) {
      return std::unique_ptr<Cache>(new Cache(entries, *scratch, max_bytes));
    }
  }
  const fs::path named = FolderFromEnvironment("TMPDIR");
  const fs::path temporary = named.empty() ? "/tmp" : named;
  if (const std::optional<fs::path> scratch = NewFolderIn(temporary)) {
    return std::unique_ptr<Cache>(new Cache(*scratch, *scratch, max_bytes));
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "cannot make a folder to compile in, in the cache or in ",
      temporary.native(), ": ", std::generic_category().message(errno),
      "; set XDG_CACHE_HOME"));
}

Cache::Cache(fs::path folder, fs::path scratch, uint64_t max_bytes)
    : folder_(std::move(folder)),
      scratch_(std::move(scratch)),
      max_bytes_(max_bytes),
      owner_(getpid()) {}

Cache::~Cache() {
  std::error_code ignored;
  if (getpid() == owner_) {
    fs::remove_all(scratch_, ignored);
  }
}

fs::path Cache::PathOf(const std::string& key) const {
  return folder_ / (key + kExtension);
}

std::optional<fs::path> Cache::Find(const std::string& key) const {
  fs::path path = PathOf(key);
  // The newest entries are the last that another run would drop.
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  const std::string bytes = ReadFile(path).value_or("");
  if (bytes.size() < kDigestLength ||
      !bytes.ends_with(
          DigestOf({bytes.data(), bytes.size() - kDigestLength}))) {
    return std::nullopt;
  }
  return path;
}

absl::StatusOr<fs::path> Cache::Add(const std::string& key,
                                    const std::string& contents) const {
  fs::path path = PathOf(key);
  // The dynamic loader ignores what follows a shared object. The digest also
  // detects damage from a loss of power, so no sync is needed.
  CQ_RETURN_IF_ERROR(
      WriteFileAtomically(path, contents + DigestOf(contents), Sync::kLater));
  // Pruning reads the whole folder, so it is not done for every entry.
  const uint64_t step = max_bytes_ / 32 + 1;
  const uint64_t before = added_.fetch_add(contents.size() + 1);
  if (before == 0 || before / step != (before + contents.size() + 1) / step) {
    Prune(path);
  }
  return path;
}

// Other runs add and drop files meanwhile, so no error here matters.
void Cache::Prune(const fs::path& newest) const {
  std::vector<std::tuple<fs::file_time_type, fs::path, uint64_t>> entries;
  const auto long_ago = fs::file_time_type::clock::now() - kAbandonedAfter;
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error);
       !error && entry != fs::end(entry); entry.increment(error)) {
    std::error_code gone;
    const fs::file_time_type used = entry->last_write_time(gone);
    if (!gone && entry->path().extension() == kExtension) {
      const uint64_t bytes = entry->file_size(gone);
      entries.emplace_back(used, entry->path(), gone ? 0 : bytes);
    } else if (!gone && used < long_ago) {
      fs::remove_all(entry->path(), gone);
    }
  }
  std::ranges::sort(entries, std::greater());
  uint64_t total = 0;
  for (const auto& [used, path, bytes] : entries) {
    total += bytes;
    if (total > max_bytes_ && path != newest) {
      fs::remove(path, error);
    }
  }
}

}  // namespace cq
