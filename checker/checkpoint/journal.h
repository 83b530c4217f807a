// One process's part of a checkpoint: the file `states-N`, for rank N.
//
// All that a search keeps is in arrays that only grow (JournalColumn), so a
// save appends only what is new. The hash table is rebuilt from the keys, so
// its layout is in no file. Each record's checksum is seeded with the one
// before, so the last covers all records and their order.
//
// A state takes its whole key, and 12 bytes more for liveness; an edge takes 4.
// With ranks, a state takes 8 more and an edge 6. Keys of kernel code come with
// the memory that they stand for.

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

// Where a save ended. Bytes beyond the last mark are ignored.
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
  // summary. It changes no file. The limits apply only after the first 16 MiB.
  absl::StatusOr<std::string> Load(JournalMark mark,
                                   std::span<const JournalColumn> columns,
                                   const Limits& limits);

  // Returns once it is all on the disk. After a failure it can be tried again.
  absl::StatusOr<JournalMark> Save(std::span<const JournalColumn> columns,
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
