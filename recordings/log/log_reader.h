// Streams the events of a recording, in a fixed amount of memory.

#ifndef CQCHECK_RECORDINGS_LOG_LOG_READER_H_
#define CQCHECK_RECORDINGS_LOG_LOG_READER_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "recordings/log/event.h"
#include "recordings/log/event_parser.h"

namespace cq::recordings {

inline constexpr size_t kLongestLineBytes = size_t{1} << 20;

// Fills some of a buffer, and says how much: 0 only at the end.
using ByteSource = std::function<absl::StatusOr<size_t>(char*, size_t)>;

class LogReader {
 public:
  explicit LogReader(ByteSource source) : source_(std::move(source)) {}

  // False at the end. A bad line is InvalidArgument, and line() is its number.
  absl::StatusOr<bool> Next(Event& event);

  uint64_t line() const { return line_; }
  // Whether the log ended in the middle of that line.
  bool cut_off() const { return cut_off_; }

 private:
  // The text lasts until the next call.
  absl::StatusOr<std::string_view> NextLine();

  ByteSource source_;
  EventParser parser_;
  std::vector<char> buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  uint64_t line_ = 0;
  bool exhausted_ = false;  // The latest line had no newline.
  bool cut_off_ = false;
};

}  // namespace cq::recordings

#endif  // CQCHECK_RECORDINGS_LOG_LOG_READER_H_
