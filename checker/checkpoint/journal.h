// One process's part of a checkpoint: a file to which each save appends what
// its columns have gained. Each record's checksum starts from the one before,
// so the last vouches for them all, and for their order.

#ifndef CQCHECK_CHECKER_CHECKPOINT_JOURNAL_H_
#define CQCHECK_CHECKER_CHECKPOINT_JOURNAL_H_

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "checker/search/limits.h"
#include "checker/search/record.h"
#include "support/file_lock.h"

namespace cq {

class Search;

// Where a save ended. What lies beyond the last one is of no account.
struct JournalMark {
  uint64_t bytes = 0;
  uint64_t checksum = 0;
};

std::filesystem::path JournalPath(const std::filesystem::path& folder,
                                  int rank);

// "the checkpoint FOLDER is damaged: REASON", with what to do about it.
absl::Status DamagedCheckpoint(const std::filesystem::path& folder,
                               const std::string& reason);

absl::StatusOr<std::unique_ptr<FileLock>> LockCheckpointFile(
    const std::filesystem::path& file);

class Journal {
 public:
  static absl::StatusOr<std::unique_ptr<Journal>> Open(
      const std::filesystem::path& file);

  // Appends to `columns` all that was saved up to `mark`, and returns the last
  // summary. It changes no file. A limit can end this only if there is enough
  // to read for that to matter.
  absl::StatusOr<std::string> Load(JournalMark mark,
                                   std::span<const Column> columns,
                                   const Limits& limits);

  // Returns once it is all on the disk. After a failure it can be tried again.
  absl::StatusOr<JournalMark> Save(std::span<const Column> columns,
                                   std::string_view summary);

  // The same for all that a search has done.
  absl::Status Load(JournalMark mark, Search& search);
  absl::StatusOr<JournalMark> Save(Search& search);

 private:
  explicit Journal(std::unique_ptr<FileLock> file) : file_(std::move(file)) {}

  absl::Status Write(uint32_t kind, std::string_view payload,
                     JournalMark& mark) const;
  // Returns the record's kind.
  absl::StatusOr<uint32_t> Read(uint64_t end, std::string& payload);
  absl::Status ReadAt(uint64_t offset, std::span<char> bytes) const;
  absl::Status Damaged(const std::string& how) const;

  const std::unique_ptr<FileLock> file_;
  JournalMark mark_;
  std::vector<size_t> saved_items_;  // Of each column, up to the mark.
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_CHECKPOINT_JOURNAL_H_
