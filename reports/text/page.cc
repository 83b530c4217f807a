#include "reports/text/page.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

namespace cq {
namespace {

// Text goes under its row, and is not wrapped into a column narrower than this.
constexpr int kNarrowestColumn = 20;

// `word` as quoted pieces of at most `columns`, which a shell joins again.
std::vector<std::string> QuotedPieces(std::string_view word, size_t columns) {
  std::vector<std::string> pieces;
  do {
    size_t length = std::min(word.size(), columns);
    while (ShellQuote(word.substr(0, length)).size() > columns) {
      --length;
    }
    if (const size_t slash = word.rfind('/', length - 1);
        length < word.size() && slash < length && slash > length / 4) {
      length = slash + 1;
    }
    pieces.push_back(ShellQuote(word.substr(0, length)));
    word.remove_prefix(length);
  } while (!word.empty());
  return pieces;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string printable;
  for (const char byte : text) {
    if (absl::ascii_isprint(byte)) {
      printable += byte;
    } else {
      absl::StrAppendFormat(&printable, "\\x%02x", static_cast<uint8_t>(byte));
    }
  }
  return printable;
}

std::string ShellQuote(std::string_view word) {
  const auto is_safe = [](char byte) {
    return absl::ascii_isalnum(byte) ||
           std::string_view("_-+=./,:@%").find(byte) != std::string_view::npos;
  };
  std::string text(word);
  if (!word.empty() && std::ranges::all_of(word, is_safe)) {
    return text;
  }
  if (std::ranges::all_of(word, absl::ascii_isprint)) {
    return "'" + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + "'";
  }
  text = absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"'", "\\'"}});
  return "$'" + Printable(text) + "'";
}

std::vector<std::string> Wrap(std::string_view text, int first, int rest,
                              int longest) {
  const std::string printable = Printable(text);
  std::string_view left = printable;
  std::vector<std::string> lines;
  for (size_t columns = std::max(first, 1); left.size() > columns;
       columns = std::max(rest, 1)) {
    size_t end = left.rfind(' ', columns);
    if (end == std::string_view::npos || end == 0) {
      end = std::min(left.find(' ', 1), left.size());
    }
    if (end > columns && std::cmp_greater(end, longest)) {
      const size_t slash = left.rfind('/', columns - 1);
      end = slash < columns && slash > 0 ? slash + 1 : columns;
    }
    lines.emplace_back(left.substr(0, end));
    left.remove_prefix(std::min(left.find_first_not_of(' ', end), left.size()));
  }
  if (!left.empty() || lines.empty()) {
    lines.emplace_back(left);
  }
  return lines;
}

std::string Counted(uint64_t count, const char* singular, const char* plural) {
  std::string text = std::to_string(count);
  for (int at = static_cast<int>(text.size()) - 3; at > 0; at -= 3) {
    text.insert(at, ",");
  }
  if (count != 1 && plural != nullptr) {
    return absl::StrCat(text, " ", plural);
  }
  return absl::StrCat(text, " ", singular, count == 1 ? "" : "s");
}

std::string ByteCount(uint64_t bytes) {
  if (bytes >= uint64_t{1} << 30) {
    return absl::StrFormat("%.1f GiB", static_cast<double>(bytes) / (1 << 30));
  }
  return bytes >= 1 << 20 ? absl::StrCat(bytes >> 20, " MiB")
                          : absl::StrCat(bytes >> 10, " KiB");
}

std::vector<std::string> PlainLines(const std::string& text) {
  std::vector<std::string> lines(1);
  bool in_colour = false;
  for (const char byte : text) {
    if (in_colour || byte == '\033') {
      in_colour = byte != 'm';
    } else if (byte == '\n') {
      lines.emplace_back();
    } else {
      lines.back() += byte;
    }
  }
  if (lines.back().empty()) {
    lines.pop_back();
  }
  return lines;
}

void Page::Line(std::string_view text, Tone tone) {
  Append(Printable(text), tone);
  EndLine();
}

void Page::Paragraph(std::string_view text, int indent, int hang, Tone tone) {
  for (const std::string& line :
       Wrap(text, kPageColumns - indent, kPageColumns - hang)) {
    IndentedLine(line, std::exchange(indent, hang), tone);
  }
}

void Page::List(const std::string& label,
                const std::vector<std::string>& items) {
  if (!items.empty()) {
    Paragraph(label + ": " + absl::StrJoin(items, ", "));
  }
}

void Page::Table(const std::vector<Row>& rows, int indent, int gap) {
  std::vector<int> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max<int>(widths[i], Printable(row[i].text).size() + gap);
    }
  }
  for (const Row& row : rows) {
    int column = indent;
    text_.append(indent, ' ');
    for (size_t i = 0; i + 1 < row.size(); ++i) {
      const std::string text = Printable(row[i].text);
      Append(text, row[i].tone);
      text_.append(widths[i] - text.size(), ' ');
      column += widths[i];
    }
    const int room = kPageColumns - column;
    const Cell last = row.empty() ? Cell{} : row.back();
    const bool narrow = room < kNarrowestColumn;
    const std::vector<std::string> lines = Wrap(last.text, room, room);
    if (narrow && last.text.find(' ') == std::string::npos) {
      Line(last.text, last.tone);
    } else if (std::ssize(lines[0]) > room || (narrow && lines.size() > 1)) {
      EndLine();
      Paragraph(last.text, indent + 4, indent + 4, last.tone);
    } else {
      Line(lines[0], last.tone);
      for (size_t i = 1; i < lines.size(); ++i) {
        IndentedLine(lines[i], column, last.tone);
      }
    }
  }
}

void Page::Command(const std::vector<std::string>& words,
                   const std::string& opening, const std::string& closing) {
  constexpr size_t kRoom = kPageColumns - 2;  // Less " \".
  const std::string margin = "     ";
  std::string line = opening.empty() ? " " : "  " + opening;
  const auto make_room = [&](size_t needed) {
    if (line.size() > margin.size() && line.size() + 1 + needed > kRoom) {
      Line(std::exchange(line, margin) + " \\");
    }
  };
  for (size_t i = 0; i < words.size(); ++i) {
    const std::vector<std::string> pieces =
        QuotedPieces(words[i], kRoom - margin.size() - 1);
    // An option and its value share a line.
    const bool has_value = words[i].starts_with("--") && i + 1 < words.size();
    make_room(pieces[0].size() +
              (has_value ? ShellQuote(words[i + 1]).size() + 1 : 0));
    line += " " + pieces[0];
    for (size_t piece = 1; piece < pieces.size(); ++piece) {
      Line(std::exchange(line, pieces[piece]) + "\\");
    }
  }
  if (!closing.empty()) {
    make_room(closing.size());
  }
  Line(line + " " + closing);
}

void Page::Path(std::string_view path, int indent) {
  if (const std::string word = ShellQuote(path); word.size() <= kPageColumns) {
    IndentedLine(word, indent, Tone::kPlain);
    return;
  }
  const std::vector<std::string> pieces = QuotedPieces(path, kPageColumns - 1);
  for (const std::string& piece : pieces) {
    IndentedLine(&piece == &pieces.back() ? piece : piece + "\\",
                 std::exchange(indent, 0), Tone::kPlain);
  }
}

void Page::Gap() {
  if (!text_.empty() && !text_.ends_with("\n\n")) {
    text_ += '\n';
  }
}

void Page::Append(const std::string& printable, Tone tone) {
  constexpr std::array kColours = {"", "\033[32m", "\033[1;31m", "\033[33m"};
  if (colour_ && tone != Tone::kPlain && !printable.empty()) {
    absl::StrAppend(&text_, kColours[static_cast<int>(tone)], printable,
                    "\033[0m");
  } else {
    text_ += printable;
  }
}

void Page::IndentedLine(const std::string& printable, int indent, Tone tone) {
  text_.append(std::clamp<int>(kPageColumns - std::ssize(printable), 0, indent),
               ' ');
  Line(printable, tone);
}

void Page::EndLine() {
  text_.erase(text_.find_last_not_of(' ') + 1);
  text_ += '\n';
}

}  // namespace cq
