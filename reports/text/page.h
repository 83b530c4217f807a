// Text for a terminal or a mail. All text enters a page through Printable(), so
// nothing from a model or a trace can move the cursor or forge a line.

#ifndef CQCHECK_REPORTS_TEXT_PAGE_H_
#define CQCHECK_REPORTS_TEXT_PAGE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cq {

// The width of a commit message.
inline constexpr int kPageColumns = 72;

// Plain ASCII on one line: every other byte is written as \xNN.
std::string Printable(std::string_view text);

// One word for a shell, in plain ASCII.
std::string ShellQuote(std::string_view word);

// Printable lines of at most `first` and then `rest` columns, broken at spaces.
// A longer word has a line to itself, for which the caller must make room, and
// is broken only if it has more than `longest` columns. There is always at
// least one line.
std::vector<std::string> Wrap(std::string_view text, int first, int rest,
                              int longest = kPageColumns);

// "1 step", "12,345 steps".
std::string Counted(uint64_t count, const char* singular,
                    const char* plural = nullptr);

// "512 KiB", "37 MiB", "1.5 GiB".
std::string ByteCount(uint64_t bytes);

// Whether text is good news, which decides its colour.
enum class Tone : uint8_t { kPlain, kGood, kBad, kDoubtful };

struct Cell {
  std::string text;
  Tone tone = Tone::kPlain;
};
using Row = std::vector<Cell>;

// A labelled list, such as the bounds.
struct Fact {
  std::string label;
  std::vector<std::string> items;
};

// The lines of a page's text, without their colours.
std::vector<std::string> PlainLines(const std::string& text);

class Page {
 public:
  explicit Page(bool colour = false) : colour_(colour) {}

  // One line, however long.
  void Line(std::string_view text, Tone tone = Tone::kPlain);

  // Wrapped text. Its first line is indented by `indent`, and the rest by
  // `hang`.
  void Paragraph(std::string_view text, int indent = 0, int hang = 2,
                 Tone tone = Tone::kPlain);

  // "LABEL: a, b, c", wrapped; or nothing if there are no items.
  void List(const std::string& label, const std::vector<std::string>& items);
  void List(const Fact& fact) { List(fact.label, fact.items); }

  // Aligned columns, `gap` apart. A row's last cell wraps if it has room to.
  void Table(const std::vector<Row>& rows, int indent = 0, int gap = 2);

  // A command that a shell reads back as `words`, continued over lines.
  // `opening` and `closing` are the shell's own syntax, and are not quoted.
  void Command(const std::vector<std::string>& words,
               const std::string& opening = "",
               const std::string& closing = "");

  // A path on a line of its own, which can be pasted into a shell.
  void Path(std::string_view path, int indent);

  // An empty line, unless the page is empty or already ends with one.
  void Gap();

  const std::string& text() const { return text_; }

 private:
  void Append(const std::string& printable, Tone tone);
  void EndLine();
  // With less of an indent if the line needs the room.
  void IndentedLine(const std::string& printable, int indent, Tone tone);

  bool colour_;
  std::string text_;
};

}  // namespace cq

#endif  // CQCHECK_REPORTS_TEXT_PAGE_H_
