#include "recordings/log/log_reader.h"

#include <cstring>

#include "support/status_macros.h"

namespace cq::recordings {
namespace {

constexpr size_t kChunkBytes = size_t{64} << 10;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::string_view Trimmed(std::string_view line) {
  if (line.starts_with(kByteOrderMark)) {
    line.remove_prefix(kByteOrderMark.size());
  }
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r'; };
  while (!line.empty() && blank(line.front())) {
    line.remove_prefix(1);
  }
  while (!line.empty() && blank(line.back())) {
    line.remove_suffix(1);
  }
  return line;
}

}  // namespace

absl::StatusOr<std::string_view> LogReader::NextLine() {
  ++line_;
  size_t searched = 0;
  while (true) {
    const std::string_view held(buffer_.data() + begin_, end_ - begin_);
    const size_t newline = held.find('\n', searched);
    const std::string_view text = held.substr(0, newline);
    if (text.size() - (text.ends_with('\r') ? 1 : 0) > kLongestLineBytes) {
      return absl::InvalidArgumentError("it is longer than 1 MiB");
    }
    if (newline != std::string_view::npos) {
      begin_ += newline + 1;
      return text;
    }
    searched = held.size();
    if (begin_ > 0) {
      std::memmove(buffer_.data(), held.data(), held.size());
    }
    begin_ = 0;
    end_ = held.size();
    buffer_.resize(end_ + kChunkBytes + EventParser::kPadding);
    CQ_ASSIGN_OR_RETURN(const size_t count,
                        source_(buffer_.data() + end_, kChunkBytes));
    end_ += count;
    if (count == 0) {
      exhausted_ = true;
      return std::string_view(buffer_.data(), end_);
    }
  }
}

absl::StatusOr<bool> LogReader::Next(Event& event) {
  while (!exhausted_) {
    CQ_ASSIGN_OR_RETURN(std::string_view text, NextLine());
    if (line_ == 1 &&
        (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))) {
      return absl::InvalidArgumentError("it is UTF-16; save the log as UTF-8");
    }
    // After a crash, a file system may fill the last block with zeros.
    while (exhausted_ && text.ends_with('\0')) {
      text.remove_suffix(1);
      cut_off_ = true;
    }
    text = Trimmed(text);
    if (text.empty()) {
      continue;
    }
    const absl::Status status = parser_.Parse(text, event);
    if (status.ok()) {
      event.line = line_;
      return true;
    }
    if (!exhausted_ || !absl::IsOutOfRange(status)) {
      return absl::InvalidArgumentError(status.message());
    }
    cut_off_ = true;
  }
  return false;
}

}  // namespace cq::recordings
