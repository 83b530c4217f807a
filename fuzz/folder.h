// A campaign's folder. One process holds its lock and does all the writing, a
// whole file at a time. docs/fuzzing.md has the format.

#ifndef CQCHECK_FUZZ_FOLDER_H_
#define CQCHECK_FUZZ_FOLDER_H_

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/campaign.h"
#include "core/configuration.h"
#include "fuzz/tally.h"

namespace cq {

inline constexpr int kCampaignVersion = 1;

// What a folder was made for. An edit to the model may change the complete
// settings, and other words may give the same ones; so either may match.
struct Identity {
  std::string model;
  std::string given;
  std::string complete;
};

// Settings as the options that give them, on one line.
std::string SettingsText(const Settings& settings);

// How far the present night has got.
struct Night {
  std::string length;  // As it was asked for.
  bool finished = false;
  double seconds = 0;
  Totals totals;
  std::vector<CoveragePoint> history;
};

struct CampaignFile {
  Identity identity;
  uint64_t shifts = 0;  // Workers started, in all nights. It varies the seed.
  Night night;
};

std::string FormatCampaignFile(const CampaignFile& file);
absl::StatusOr<CampaignFile> ParseCampaignFile(const std::string& text);

// Sixteen hexadecimal digits that stand for `text`.
std::string Digest(std::string_view text);

class Folder {
 public:
  // Makes the folder if need be. One that is in use, is damaged, or was made
  // for something else is InvalidArgument, and is left as it was.
  static absl::StatusOr<std::unique_ptr<Folder>> Open(
      const std::filesystem::path& path, const Identity& identity);

  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  CampaignFile& file() { return file_; }
  absl::Status SaveFile() const;

  std::filesystem::path corpus() const { return path_ / "corpus"; }
  std::filesystem::path findings() const { return path_ / "findings"; }
  std::filesystem::path faults() const { return path_ / "faults"; }
  std::filesystem::path retired() const { return path_ / "retired"; }

  // The traces in one of those that a campaign has named, sorted. Any other
  // file is the user's, and is never moved or deleted.
  static std::vector<std::filesystem::path> OwnTraces(
      const std::filesystem::path& folder);

  // Waits until all that has been written is on the disk.
  void Sync() const;

 private:
  Folder(std::filesystem::path path, int lock)
      : path_(std::move(path)), lock_(lock) {}

  absl::Status Adopt(const Identity& identity);

  const std::filesystem::path path_;
  const int lock_;
  CampaignFile file_;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_FOLDER_H_
