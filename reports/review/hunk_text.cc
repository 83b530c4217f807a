#include "reports/review/hunk_text.h"

#include <algorithm>
#include <span>
#include <vector>

namespace cq {
namespace {

constexpr int kTabColumns = 8;
constexpr int kMostQuotedLines = 24;
constexpr int kCodeColumns = kPageColumns - 3;  // Less "> +".

struct QuotedLine {
  char sign = ' ';
  int indent = 0;
  std::string code;
};

// The lines with as much of their indentation as lets them fit.
std::vector<QuotedLine> MovedLeft(std::span<const DiffLine> lines) {
  std::vector<QuotedLine> moved;
  for (const DiffLine& line : lines) {
    std::string code = Printable(ExpandTabs(line.text));
    code.erase(code.find_last_not_of(' ') + 1);
    const size_t indent = code.empty() ? 0 : code.find_first_not_of(' ');
    moved.push_back({line.sign, static_cast<int>(indent), code.substr(indent)});
  }
  const auto fits = [](const QuotedLine& line) {
    return line.indent + std::ssize(line.code) <= kCodeColumns;
  };
  if (std::ranges::all_of(moved, fits)) {
    return moved;
  }
  int shared = kCodeColumns;
  for (const QuotedLine& line : moved) {
    shared = line.code.empty() ? shared : std::min(shared, line.indent);
  }
  for (QuotedLine& line : moved) {
    line.indent = std::max(line.indent - shared, 0);
  }
  if (!std::ranges::all_of(moved, fits)) {
    for (QuotedLine& line : moved) {
      line.indent /= 2;
    }
  }
  return moved;
}

void WriteQuotedLine(Page& page, const QuotedLine& line) {
  std::string_view code = line.code;
  const std::string mark = {'>', ' ', line.sign};
  int indent =
      std::clamp<int>(kCodeColumns - std::ssize(code),
                      std::min(line.indent, kCodeColumns / 2), line.indent);
  const int hang = std::min(indent, kCodeColumns / 2) + 4;
  while (indent + std::ssize(code) > kCodeColumns) {
    const size_t room = kCodeColumns - indent - 1;
    const size_t space = code.rfind(' ', room - 1);
    const size_t end = space < room ? space + 1 : room;
    page.Line(mark + std::string(indent, ' ') +
              std::string(code.substr(0, end)) + "\\");
    code.remove_prefix(end);
    indent = hang;
  }
  page.Line(mark + std::string(indent, ' ') + std::string(code));
}

// `text` after "> ", less its start or its end if it is too long.
std::string QuotedHeading(const std::string& text, bool keep_end) {
  constexpr size_t kRoom = kPageColumns - 2;
  const std::string printable = Printable(ExpandTabs(text));
  if (printable.size() <= kRoom) {
    return "> " + printable;
  }
  return keep_end ? "> ..." + printable.substr(printable.size() - kRoom + 3)
                  : "> " + printable.substr(0, kRoom - 3) + "...";
}

}  // namespace

std::string ExpandTabs(std::string_view line) {
  if (line.ends_with('\r')) {
    line.remove_suffix(1);
  }
  std::string expanded;
  for (const char byte : line) {
    if (byte == '\t') {
      expanded.append(kTabColumns - expanded.size() % kTabColumns, ' ');
    } else {
      expanded += byte;
    }
  }
  return expanded;
}

void WriteHunk(Page& page, const Hunk& hunk, int line) {
  const int size = static_cast<int>(hunk.lines.size());
  const int count = std::min(size, kMostQuotedLines);
  const auto focus = std::ranges::find_if(hunk.lines, [&](const auto& each) {
    return each.sign != ' ' && each.line == line;
  });
  const int first =
      std::clamp<int>(focus - hunk.lines.begin() - count / 2, 0, size - count);
  page.Line(QuotedHeading("+++ b/" + hunk.file, /*keep_end=*/true));
  page.Line(QuotedHeading(hunk.heading, /*keep_end=*/false));
  if (first > 0) {
    page.Line("[...]");
  }
  for (const QuotedLine& quoted :
       MovedLeft(std::span(hunk.lines).subspan(first, count))) {
    WriteQuotedLine(page, quoted);
  }
  if (first + count < size) {
    page.Line("[...]");
  }
}

}  // namespace cq
