// A campaign's folder. One process holds its lock and does all the writing, a
// whole file at a time. docs/fuzzing.md has the format.

#ifndef CQCHECK_FUZZ_STORE_CAMPAIGN_FOLDER_H_
#define CQCHECK_FUZZ_STORE_CAMPAIGN_FOLDER_H_

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/campaign.h"
#include "core/configuration.h"
#include "fuzz/store/counters.h"
#include "support/file_lock.h"

namespace cq {

inline constexpr int kCampaignVersion = 1;

// What a folder was made for. An edit to the model may change the complete
// settings, and different options may give the same ones. So it is enough that
// either `given` or `complete` matches.
struct CampaignIdentity {
  std::string model;
  std::string given;
  std::string complete;
};

// Settings as the options that give them, on one line.
std::string SettingsText(const Settings& settings);

// How far the current campaign has got.
struct CampaignProgress {
  std::string length;  // As it was asked for.
  // A digest of the model's code and settings. Empty if they are not known.
  std::string fingerprint;
  bool finished = false;
  double seconds = 0;
  Totals totals;
  std::vector<CoveragePoint> history;
};

struct CampaignFile {
  CampaignIdentity identity;
  // Workers ever started, stored as "shifts". It varies the seed.
  uint64_t tasks = 0;
  CampaignProgress progress;
};

std::string FormatCampaignFile(const CampaignFile& file);
absl::StatusOr<CampaignFile> ParseCampaignFile(const std::string& text);

class CampaignFolder {
 public:
  // Makes the folder if need be. A folder that is in use, is damaged, or was
  // made for something else is an error, and is left as it was. `lock` is from
  // Lock(), or null for the folder to take it.
  static absl::StatusOr<std::unique_ptr<CampaignFolder>> Open(
      const std::filesystem::path& path, const CampaignIdentity& identity,
      std::shared_ptr<const FileLock> lock = nullptr);

  // A campaign's lock is exclusive. Other runs share theirs, which keeps a
  // campaign out. Unavailable if the folder is in use, or lies within that of a
  // running campaign; nothing is then made.
  static absl::StatusOr<std::shared_ptr<const FileLock>> Lock(
      const std::filesystem::path& path, FileLock::Mode mode);

  static bool HoldsCampaign(const std::filesystem::path& path);

  CampaignFile& file() { return file_; }
  absl::Status SaveFile() const;

  std::filesystem::path corpus() const { return path_ / "corpus"; }
  std::filesystem::path corpus_index() const { return path_ / "corpus-index"; }
  std::filesystem::path findings() const { return path_ / "findings"; }
  std::filesystem::path faults() const { return path_ / "faults"; }
  std::filesystem::path retired() const { return path_ / "retired"; }

  // The traces that a campaign wrote in one of those folders, sorted. Any other
  // file is the user's, and is never moved or deleted.
  static std::vector<std::filesystem::path> OwnTraces(
      const std::filesystem::path& folder);

  // Call it before `trace` is overwritten with `replacement`. If that would
  // lose anything, the trace is first copied into the corpus.
  absl::Status Preserve(const std::filesystem::path& trace,
                        std::string_view replacement) const;

  // Waits until all that has been written is on the disk.
  void Sync() const;

 private:
  CampaignFolder(std::filesystem::path path,
                 std::shared_ptr<const FileLock> lock)
      : path_(std::move(path)), lock_(std::move(lock)) {}

  absl::Status Adopt(const CampaignIdentity& identity);

  const std::filesystem::path path_;
  const std::shared_ptr<const FileLock> lock_;
  CampaignFile file_;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_STORE_CAMPAIGN_FOLDER_H_
