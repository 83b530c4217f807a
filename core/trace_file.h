// Traces as text that people read, edit, mail and commit. docs/formats.md has
// the format. Errors are InvalidArgument, and begin "FILE:LINE: ".

#ifndef CQCHECK_CORE_TRACE_FILE_H_
#define CQCHECK_CORE_TRACE_FILE_H_

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/trace.h"

namespace cq {

inline constexpr int kTraceVersion = 1;
inline constexpr char kTraceExtension[] = ".trace";
// The path that stands for standard input.
inline constexpr char kStandardInput[] = "-";

// A campaign's longest trace is far below these. They bound the memory that a
// wrong file can take.
inline constexpr size_t kMaxTraceBytes = size_t{16} << 20;
inline constexpr size_t kMaxTraceLineBytes = size_t{64} << 10;
inline constexpr size_t kMaxTraceItems = 1000000;  // Steps, choices, settings.

// `text` is a trace, or any text that has one HereDocument in it. Checks the
// form only: whether the names exist is for the model to say.
absl::StatusOr<Trace> ParseTrace(std::string_view text,
                                 const std::string& file_name = "trace");

// Plain ASCII that ParseTrace() reads back as an equal trace.
std::string FormatTrace(const Trace& trace);

// As FormatTrace(), for a file at `path`. This and ReadTrace() translate the
// path of a model file, as core/model_path.h describes.
std::string FormatTraceAt(Trace trace, const std::filesystem::path& path);

// A trace as a shell here-document, in lines that fit a mail.
struct HereDocument {
  explicit HereDocument(const Trace& trace);

  std::string operand;             // The command's last word.
  std::vector<std::string> lines;  // These follow the command.
};

absl::StatusOr<Trace> ReadTrace(const std::filesystem::path& path);

// What a message calls the trace at `path`.
std::string TraceName(const std::filesystem::path& path);

// `path` itself if it is a file; or else every *.trace under it, sorted.
absl::StatusOr<std::vector<std::filesystem::path>> FindTraces(
    const std::filesystem::path& path);

// Names the file in an error that its trace caused. Engines know only the line,
// so "line 7: ..." becomes "FILE:7: ...".
absl::Status InTraceFile(const absl::Status& status,
                         const std::filesystem::path& path);

}  // namespace cq

#endif  // CQCHECK_CORE_TRACE_FILE_H_
