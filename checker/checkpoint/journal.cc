#include "checker/checkpoint/journal.h"

#include <unistd.h>
#include <xxhash.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "checker/search/progress_tracker.h"
#include "checker/search/search.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// Small, since its buffers are outside the memory budget.
constexpr size_t kRecordBytes = size_t{64} << 10;
constexpr size_t kQuickBytes = size_t{16} << 20;
// Any other kind of record is the index of a column.
constexpr uint32_t kSummaryRecord = UINT32_MAX;

constexpr char kOtherFile[] = "is not the file that the manifest describes";

struct RecordHeader {
  uint32_t kind;
  uint32_t bytes;
  uint64_t checksum;
};

uint64_t Chain(uint64_t previous, uint32_t kind, std::string_view payload) {
  return XXH3_64bits_withSeed(payload.data(), payload.size(), previous ^ kind);
}

}  // namespace

std::filesystem::path JournalPath(const std::filesystem::path& folder,
                                  int rank) {
  return folder / absl::StrCat("states-", rank);
}

absl::Status DamagedCheckpoint(const std::filesystem::path& folder,
                               const std::string& reason) {
  return absl::InvalidArgumentError(
      absl::StrCat("the checkpoint ", folder.native(), " is damaged: ", reason,
                   "; to start again, give another --checkpoint"));
}

absl::StatusOr<std::unique_ptr<FileLock>> LockCheckpointFile(
    const std::filesystem::path& file) {
  absl::StatusOr<std::unique_ptr<FileLock>> lock = FileLock::OnFile(file);
  if (absl::IsUnavailable(lock.status())) {
    return absl::InvalidArgumentError("the checkpoint " +
                                      file.parent_path().native() +
                                      " is in use by another run");
  }
  return lock;
}

absl::StatusOr<std::unique_ptr<Journal>> Journal::Open(
    const std::filesystem::path& file) {
  CQ_ASSIGN_OR_RETURN(std::unique_ptr<FileLock> locked,
                      LockCheckpointFile(file));
  return std::unique_ptr<Journal>(new Journal(std::move(locked)));
}

absl::StatusOr<std::string> Journal::Load(
    JournalMark mark, std::span<const JournalColumn> columns,
    const Limits& limits) {
  saved_items_.assign(columns.size(), 0);
  std::string summary;
  std::string payload;
  ProgressTracker tracker(limits);
  while (mark_.bytes < mark.bytes) {
    CQ_ASSIGN_OR_RETURN(const uint32_t kind, Read(mark.bytes, payload));
    if (kind == kSummaryRecord) {
      summary = payload;
      continue;
    }
    if (kind >= columns.size()) {
      return Damaged("has a record of an unknown kind");
    }
    const std::optional<size_t> items = columns[kind].append(payload);
    if (!items) {
      return OutOfMemory();
    }
    saved_items_[kind] += *items;
    if (mark_.bytes > kQuickBytes) {
      CQ_RETURN_IF_ERROR(
          tracker.Check({.phase = "resuming", .states = saved_items_.back()}));
    }
  }
  if (mark_.bytes != mark.bytes || mark_.checksum != mark.checksum) {
    return Damaged(kOtherFile);
  }
  return summary;
}

absl::Status Journal::Load(JournalMark mark, Search& search) {
  CQ_ASSIGN_OR_RETURN(const std::string summary,
                      Load(mark, search.Columns(), search.tracker().limits()));
  WireReader reader(summary);
  const SearchPosition position = ReadPosition(reader);
  search.Resume(position, ReadCoverage(reader));
  return absl::OkStatus();
}

absl::StatusOr<JournalMark> Journal::Save(Search& search) {
  WireWriter summary;
  WritePosition(search.position(), summary);
  WriteCoverage(search.coverage(), summary);
  return Save(search.Columns(), summary.bytes());
}

absl::StatusOr<uint32_t> Journal::Read(uint64_t end, std::string& payload) {
  RecordHeader header = {};
  CQ_RETURN_IF_ERROR(
      ReadAt(mark_.bytes, {reinterpret_cast<char*>(&header), sizeof(header)}));
  if (header.bytes > end - mark_.bytes) {
    return Damaged(kOtherFile);
  }
  payload.resize(header.bytes);
  CQ_RETURN_IF_ERROR(ReadAt(mark_.bytes + sizeof(header), payload));
  if (header.checksum != Chain(mark_.checksum, header.kind, payload)) {
    return Damaged(absl::StrCat("fails its checksum at byte ", mark_.bytes));
  }
  mark_ = {mark_.bytes + sizeof(header) + payload.size(), header.checksum};
  return header.kind;
}

absl::Status Journal::ReadAt(uint64_t offset, std::span<char> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        pread(file_->descriptor(), bytes.data(), bytes.size(), offset);
    if (count <= 0) {
      return count < 0 ? FileError("read", file_->path())
                       : Damaged(offset == 0 ? "is missing or empty"
                                             : "is cut short");
    }
    bytes = bytes.subspan(count);
    offset += count;
  }
  return absl::OkStatus();
}

absl::Status Journal::Damaged(const std::string& how) const {
  return DamagedCheckpoint(file_->path().parent_path(),
                           file_->path().filename().native() + " " + how);
}

absl::StatusOr<JournalMark> Journal::Save(
    std::span<const JournalColumn> columns, std::string_view summary) {
  const int descriptor = file_->descriptor();
  if (ftruncate(descriptor, mark_.bytes) != 0 ||
      lseek(descriptor, mark_.bytes, SEEK_SET) < 0) {
    return FileError("write", file_->path());
  }
  JournalMark mark = mark_;
  for (uint32_t kind = 0; kind < columns.size(); ++kind) {
    const JournalColumn& column = columns[kind];
    const size_t step = std::max<size_t>(kRecordBytes / column.item_bytes, 1);
    for (size_t at = saved_items_[kind]; at < column.items; at += step) {
      CQ_RETURN_IF_ERROR(Write(
          kind, column.read(at, std::min(at + step, column.items)), mark));
    }
  }
  CQ_RETURN_IF_ERROR(Write(kSummaryRecord, summary, mark));
  if (fdatasync(descriptor) != 0) {
    return FileError("write", file_->path());
  }
  std::ranges::transform(columns, saved_items_.begin(), &JournalColumn::items);
  return mark_ = mark;
}

absl::Status Journal::Write(uint32_t kind, std::string_view payload,
                            JournalMark& mark) const {
  const RecordHeader header = {kind, static_cast<uint32_t>(payload.size()),
                               Chain(mark.checksum, kind, payload)};
  mark = {mark.bytes + sizeof(header) + payload.size(), header.checksum};
  CQ_RETURN_IF_ERROR(WriteAll(file_->descriptor(),
                              BytesOf(std::span(&header, 1)), file_->path()));
  return WriteAll(file_->descriptor(), payload, file_->path());
}

}  // namespace cq
