// Appends one line of a log. The destructor ends the line.
//
//   LineWriter(text, "destroy_qp").Number("qp", 1).Number("ret", 0);

#ifndef CQCHECK_RECORDINGS_RECORDER_LINE_WRITER_H_
#define CQCHECK_RECORDINGS_RECORDER_LINE_WRITER_H_

#include <charconv>
#include <string>
#include <string_view>

#include "recordings/log/words.h"

namespace cq::recorder {

class LineWriter {
 public:
  LineWriter(std::string& text, std::string_view event) : text_(text) {
    text_.append("{\"ev\":\"").append(event) += '"';
  }
  LineWriter(const LineWriter&) = delete;
  LineWriter& operator=(const LineWriter&) = delete;
  ~LineWriter() { text_ += "}\n"; }

  template <typename Integer>
  LineWriter& Number(std::string_view key, Integer number) {
    char digits[24];
    return Raw(key,
               {digits, std::to_chars(digits, std::end(digits), number).ptr});
  }

  template <typename Integer>
  LineWriter& NumberIf(bool wanted, std::string_view key, Integer number) {
    return wanted ? Number(key, number) : *this;
  }

  LineWriter& Flag(std::string_view key, bool flag) {
    return Raw(key, flag ? "true" : "false");
  }

  // For names of devices and the like. What JSON would need escaped becomes
  // "?".
  LineWriter& Text(std::string_view key, std::string_view text) {
    Raw(key, "\"");
    for (const char c : text) {
      text_ += c < ' ' || c > '~' || c == '"' || c == '\\' ? '?' : c;
    }
    text_ += '"';
    return *this;
  }

  // Writes the name of `code`, or its number if it has none.
  template <typename Words>
  LineWriter& Name(std::string_view key, const Words& words, int code) {
    const auto* word = recordings::WordFor(words, code);
    if (word == nullptr) {
      return Number(key, code);
    }
    Raw(key, "\"").text_.append(word->name) += '"';
    return *this;
  }

 private:
  LineWriter& Raw(std::string_view key, std::string_view value) {
    text_.append(",\"").append(key).append("\":").append(value);
    return *this;
  }

  std::string& text_;
};

}  // namespace cq::recorder

#endif  // CQCHECK_RECORDINGS_RECORDER_LINE_WRITER_H_
