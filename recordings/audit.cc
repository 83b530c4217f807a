#include "recordings/audit.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "recordings/auditor/auditor.h"
#include "support/status_macros.h"

namespace cq::recordings {
namespace {

constexpr uint64_t kEventsPerProgress = 1 << 18;

absl::Status Feed(LogReader& reader, Auditor& auditor, const Audit& audit,
                  const AuditOptions& options) {
  Event event;
  while (true) {
    CQ_ASSIGN_OR_RETURN(const bool more, reader.Next(event));
    if (!more) {
      return absl::OkStatus();
    }
    CQ_RETURN_IF_ERROR(auditor.Add(event));
    if (audit.events % kEventsPerProgress == 0 && options.on_progress) {
      options.on_progress(audit.events);
    }
  }
}

// A pipe may stay silent for long, and Ctrl-C must still end the audit.
absl::StatusOr<size_t> ReadSome(int descriptor, char* buffer, size_t size,
                                const std::atomic<bool>* interrupted) {
  constexpr int kPollMs = 100;
  while (interrupted == nullptr || !*interrupted) {
    pollfd request = {descriptor, POLLIN, 0};
    if (poll(&request, 1, kPollMs) <= 0) {
      continue;
    }
    const ssize_t count = read(descriptor, buffer, size);
    if (count >= 0) {
      return count;
    }
    if (errno != EINTR && errno != EAGAIN) {
      return absl::UnavailableError(std::strerror(errno));
    }
  }
  return absl::CancelledError();
}

}  // namespace

Audit AuditBytes(const std::string& name, ByteSource source,
                 const AuditOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  Audit audit{.result = {.command = "audit", .model = name}};
  LogReader reader(std::move(source));
  Auditor auditor(audit);
  const absl::Status status = Feed(reader, auditor, audit, options);
  std::string& incomplete = audit.result.incomplete;
  if (absl::IsCancelled(status)) {
    incomplete = absl::StrCat("interrupted at line ", reader.line());
  } else if (!status.ok()) {
    incomplete = audit.error =
        absl::IsUnavailable(status)
            ? absl::StrCat("cannot read ", name, ": ", status.message())
            : absl::StrCat(name, ": line ", reader.line(), ": ",
                           status.message());
  } else if (reader.cut_off()) {
    audit.cut_off = true;
    incomplete = absl::StrCat("the log is cut off in line ", reader.line(),
                              ", and is judged as far as it goes");
  }
  auditor.Finish();

  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  audit.result.stats.peak_rss_bytes = uint64_t{1024} * usage.ru_maxrss;
  audit.result.stats.seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
          .count();
  return audit;
}

Audit AuditFile(const std::string& path, const AuditOptions& options) {
  const bool from_stdin = path == "-";
  const int descriptor =
      from_stdin ? STDIN_FILENO : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int error = errno;
  Audit audit = AuditBytes(
      from_stdin ? "stdin" : path,
      [&](char* buffer, size_t size) -> absl::StatusOr<size_t> {
        if (descriptor < 0) {
          return absl::UnavailableError(std::strerror(error));
        }
        return ReadSome(descriptor, buffer, size, options.interrupted);
      },
      options);
  if (!from_stdin && descriptor >= 0) {
    close(descriptor);
  }
  return audit;
}

}  // namespace cq::recordings
