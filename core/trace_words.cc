#include "core/trace_words.h"

#include <algorithm>
#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "support/status_macros.h"

namespace cq::trace_words {
namespace {

void AppendUtf8(uint32_t point, std::string& text) {
  const int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  const uint32_t lead = more == 0 ? 0 : 0xff80 >> more;
  text += static_cast<char>(lead | point >> (6 * more));
  for (int i = more - 1; i >= 0; --i) {
    text += static_cast<char>(0x80 | (point >> (6 * i) & 0x3f));
  }
}

// Windows PowerShell writes UTF-16 when output is redirected to a file.
std::string ToUtf8(std::string_view text) {
  const bool little_endian = text.starts_with("\xff\xfe");
  if ((!little_endian && !text.starts_with("\xfe\xff")) ||
      text.size() % 2 != 0) {
    return std::string(text);
  }
  const auto unit = [&](size_t at) -> uint32_t {
    return static_cast<uint8_t>(text[at + little_endian]) << 8 |
           static_cast<uint8_t>(text[at + !little_endian]);
  };
  std::string utf8;
  for (size_t at = 0; at < text.size(); at += 2) {
    uint32_t point = unit(at);
    if ((point & 0xfc00) == 0xd800 && at + 2 < text.size()) {
      at += 2;
      point = 0x10000 + ((point & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    AppendUtf8(point, utf8);
  }
  return utf8;
}

// Consumes the quoted string that `rest` begins with.
absl::StatusOr<std::string> TakeQuoted(absl::string_view& rest) {
  size_t end = 1;
  while (end < rest.size() && rest[end] != '"') {
    end += rest[end] == '\\' ? 2 : 1;
  }
  if (end >= rest.size()) {
    return absl::InvalidArgumentError("a quoted string has no closing \"");
  }
  std::string text;
  std::string error;
  if (!absl::CUnescape(rest.substr(1, end - 1), &text, &error)) {
    return absl::InvalidArgumentError("bad escape in a quoted string: " +
                                      error);
  }
  rest.remove_prefix(end + 1);
  return text;
}

// Skips spaces, and says whether more than a comment is left.
bool MoreIn(absl::string_view& rest) {
  rest = absl::StripLeadingAsciiWhitespace(rest);
  return !rest.empty() && rest.front() != '#';
}

bool IsPlain(const std::string& text, const char* reserved) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isprint) &&
         text.find_first_of(reserved) == std::string::npos;
}

std::string Quoted(const std::string& text) {
  return absl::StrCat("\"", absl::CEscape(text), "\"");
}

}  // namespace

std::string CleanText(std::string_view text) {
  std::string clean = absl::StrReplaceAll(ToUtf8(text), {{"\r\r\n", "\n"},
                                                         {"\r\n", "\n"},
                                                         {"\r", "\n"},
                                                         {"\t", " "},
                                                         {"\u00a0", " "},
                                                         {"\u2007", " "},
                                                         {"\u202f", " "},
                                                         {"\ufeff", ""}});
  // In Latin-1 a no-break space is one byte, which in UTF-8 never follows
  // ASCII.
  for (size_t i = 0; i < clean.size(); ++i) {
    if (clean[i] == '\xa0' && (i == 0 || absl::ascii_isascii(clean[i - 1]))) {
      clean[i] = ' ';
    }
  }
  return clean;
}

absl::string_view CleanLine(absl::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of("> "), line.size()));
  return absl::StripAsciiWhitespace(line);
}

std::vector<std::string> Fold(absl::string_view line, size_t columns) {
  // No part may end in a space. Only quoted text has two in a row.
  std::string rest = absl::StrReplaceAll(line, {{"  ", " \\040"}});
  std::vector<std::string> parts;
  while (rest.size() > columns) {
    const size_t space = rest.rfind(' ', columns);
    const size_t end = space > 1 && space <= columns ? space : columns;
    parts.push_back(rest.substr(0, end));
    rest.replace(0, end, 1, kFoldMark);
  }
  parts.push_back(rest);
  return parts;
}

absl::StatusOr<std::vector<Word>> SplitWords(absl::string_view line) {
  std::vector<Word> words;
  while (MoreIn(line)) {
    Word& word = words.emplace_back();
    word.quoted = line.front() == '"';
    if (word.quoted) {
      CQ_ASSIGN_OR_RETURN(word.text, TakeQuoted(line));
    } else {
      const size_t end = line.front() == '=' ? 1 : line.find_first_of(" =#");
      word.text = std::string(line.substr(0, end));
      line.remove_prefix(word.text.size());
    }
  }
  return words;
}

absl::StatusOr<std::string> ReadPhrase(absl::string_view line) {
  if (MoreIn(line) && line.front() == '"') {
    CQ_ASSIGN_OR_RETURN(std::string text, TakeQuoted(line));
    if (MoreIn(line)) {
      return absl::InvalidArgumentError("text follows a quoted string");
    }
    return text;
  }
  std::string text(line.substr(0, line.find('#')));
  absl::RemoveExtraAsciiWhitespace(&text);
  return text;
}

std::string WriteWord(const std::string& text) {
  const bool plain = IsPlain(text, " \"#=>:,") && text.front() != kFoldMark &&
                     text != kEndMark;
  return plain ? text : Quoted(text);
}

std::string WritePhrase(const std::string& text) {
  const bool plain = IsPlain(text, "\"#") && text.front() != ' ' &&
                     text.back() != ' ' && !absl::StrContains(text, "  ");
  return plain ? text : Quoted(text);
}

}  // namespace cq::trace_words
