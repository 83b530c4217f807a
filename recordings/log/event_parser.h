// From a line of JSON to an Event.

#ifndef CQCHECK_RECORDINGS_LOG_EVENT_PARSER_H_
#define CQCHECK_RECORDINGS_LOG_EVENT_PARSER_H_

#include <cstddef>
#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "recordings/log/event.h"

namespace cq::recordings {

inline constexpr int kDeepestNesting = 64;

class EventParser {
 public:
  // This many bytes after a line must be readable.
  static constexpr size_t kPadding = 64;

  EventParser();
  ~EventParser();

  // OutOfRange if the line could be the start of an object, and InvalidArgument
  // for any other fault.
  absl::Status Parse(std::string_view line, Event& event);

 private:
  struct Json;
  std::unique_ptr<Json> json_;
};

}  // namespace cq::recordings

#endif  // CQCHECK_RECORDINGS_LOG_EVENT_PARSER_H_
