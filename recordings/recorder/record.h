// Runs a program with the recorder preloaded, and writes its log as it goes.

#ifndef CQCHECK_RECORDINGS_RECORDER_RECORD_H_
#define CQCHECK_RECORDINGS_RECORDER_RECORD_H_

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace cq::recorder {

// The library is installed beside cqcheck.
inline constexpr char kLibraryName[] = "libcqcheck-record.so";

struct Recording {
  int exit_code = 0;  // The program's, or 128 plus the signal that killed it.
  uint64_t requests = 0;
};

// The program shares our streams, and gets the signals that are sent to us. If
// it cannot be started, an earlier file at `log` is left as it was. If the log
// cannot be written, the program still runs to its end.
absl::StatusOr<Recording> Record(const std::vector<std::string>& program,
                                 const std::filesystem::path& log,
                                 const std::filesystem::path& library);

}  // namespace cq::recorder

#endif  // CQCHECK_RECORDINGS_RECORDER_RECORD_H_
