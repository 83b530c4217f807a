// The two files in which a run keeps its outcome: result.json and report.json.
// From Begin() on they never show an earlier run's, whether this one fails, is
// killed or fills the disk.

#ifndef CQCHECK_CLI_RESULT_FOLDER_H_
#define CQCHECK_CLI_RESULT_FOLDER_H_

#include <filesystem>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "reports/document/document.h"
#include "support/file_lock.h"

namespace cq {

inline constexpr char kResultFile[] = "result.json";
inline constexpr char kReportFile[] = "report.json";

class ResultFolder {
 public:
  static bool HoldsResult(const std::filesystem::path& path);

  // `lock` is null if the folder cannot be locked.
  ResultFolder(std::filesystem::path path, std::shared_ptr<const FileLock> lock)
      : path_(std::move(path)), lock_(std::move(lock)) {}

  const std::filesystem::path& path() const { return path_; }
  const std::shared_ptr<const FileLock>& lock() const { return lock_; }

  // Records that a run of `command` has not finished. A campaign's summary may
  // have taken hours, so it moves to previous/ first.
  void Begin(const std::string& command) const;

  absl::Status SaveReport(const Document& document) const;
  absl::Status SaveResult(const std::string& json) const;

  // Saves both files, and deletes one that cannot be replaced.
  void ReplaceOrDelete(const Document& document, const std::string& json) const;

 private:
  void SetCampaignSummaryAside() const;

  std::filesystem::path path_;
  std::shared_ptr<const FileLock> lock_;
};

}  // namespace cq

#endif  // CQCHECK_CLI_RESULT_FOLDER_H_
