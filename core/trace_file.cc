#include "core/trace_file.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <set>
#include <span>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/configuration.h"
#include "core/model_path.h"
#include "core/trace_words.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq {
namespace {

namespace fs = std::filesystem;
using trace_words::kEndMark;
using trace_words::kFoldMark;
using trace_words::Word;
using trace_words::WritePhrase;
using trace_words::WriteWord;

constexpr char kVersionKey[] = "cqcheck-trace";
// Mail programs fold longer lines.
constexpr size_t kMailColumns = 72;

template <typename... Parts>
absl::Status Malformed(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

std::string HereOperand() { return absl::StrCat("<<'", kEndMark, "'"); }

absl::Status TooLarge(const std::string& name) {
  return Malformed(name, ": not a trace: it has more than ",
                   kMaxTraceBytes >> 20, " MiB");
}

// Enough of a wrong word to find it by, even in a file that is not text.
std::string Excerpt(const std::string& text) {
  return text.size() > 40 ? text.substr(0, 40) + "..." : text;
}

absl::Status AppendPairs(std::span<const Word> words,
                         std::vector<NamedValue>& pairs) {
  for (; !words.empty(); words = words.subspan(3)) {
    if (words.size() < 3 || words[0].is_equals_sign() ||
        !words[1].is_equals_sign() || words[2].is_equals_sign()) {
      return Malformed("expected NAME=VALUE at '", Excerpt(words[0].text), "'");
    }
    pairs.push_back({words[0].text, words[2].text});
  }
  return absl::OkStatus();
}

// A line of the form `key: value`. The key is empty for any other line.
struct KeyValueLine {
  std::string key;
  std::string value;
};

KeyValueLine AsKeyValue(const std::string& line) {
  const size_t colon = line.find_first_of(":#\"=");
  if (colon == std::string::npos || line[colon] != ':') {
    return {};
  }
  std::string key = absl::AsciiStrToLower(line.substr(0, colon));
  absl::StripTrailingAsciiWhitespace(&key);
  return {key, line.substr(colon + 1)};
}

class Parser {
 public:
  absl::Status Read(const std::string& line, int number) {
    if (line.empty()) {
      return seen_.empty() ? absl::OkStatus() : EndHeader();
    }
    if (line.front() == '#') {
      return absl::OkStatus();
    }
    CQ_RETURN_IF_ERROR(in_header_ ? ReadHeader(AsKeyValue(line))
                                  : ReadStep(line, number));
    const Settings& settings = trace_.settings;
    if (step_items_ + settings.set.size() + settings.without.size() >
        kMaxTraceItems) {
      return Malformed("a trace may have at most ", kMaxTraceItems,
                       " steps, choices and settings");
    }
    return absl::OkStatus();
  }

  absl::Status EndHeader() {
    in_header_ = false;
    if (seen_.empty()) {
      return Malformed("not a trace: the file is empty");
    }
    if (trace_.model.empty()) {
      return Malformed("the header ends with no 'model:' line");
    }
    if (!trace_.cause.empty() &&
        (trace_.expect.empty() || trace_.expect_holds)) {
      return Malformed("'cause:' goes only with 'expect: PROPERTY'");
    }
    return absl::OkStatus();
  }

  Trace Take() { return std::move(trace_); }

 private:
  absl::Status ReadHeader(const KeyValueLine& entry) {
    const std::string& key = entry.key;
    if (seen_.empty() && key != kVersionKey) {
      return Malformed("not a trace: it must begin with '", kVersionKey, ": ",
                       kTraceVersion, "'");
    }
    if (key.empty() || key == "loop") {
      return Malformed(
          "expected 'key: value', or an empty line before the steps");
    }
    if (!seen_.insert(key).second && key != "set" && key != "without") {
      return Malformed("a second '", key, ":' line");
    }
    if (key == "set" || key == "without" || key == "expect") {
      CQ_ASSIGN_OR_RETURN(const std::vector<Word> words,
                          trace_words::SplitWords(entry.value));
      if (key == "set") {
        return AppendPairs(words, trace_.settings.set);
      }
      return key == "without" ? ReadWithout(words) : ReadExpect(words);
    }
    return ReadPhrase(entry);
  }

  absl::Status ReadPhrase(const KeyValueLine& entry) {
    CQ_ASSIGN_OR_RETURN(const std::string value,
                        trace_words::ReadPhrase(entry.value));
    if (entry.key == "model") {
      trace_.model = value;
    } else if (entry.key == "variant") {
      trace_.settings.variant = value;
    } else if (entry.key == "cause") {
      trace_.cause = value;
    } else if (entry.key != kVersionKey) {
      return UnknownName("header key", Excerpt(entry.key),
                         {kVersionKey, "model", "variant", "set", "without",
                          "expect", "cause"});
    } else if (value != std::to_string(kTraceVersion)) {
      return UnknownName("trace version", Excerpt(value),
                         {std::to_string(kTraceVersion)});
    }
    return absl::OkStatus();
  }

  absl::Status ReadWithout(const std::vector<Word>& words) {
    std::vector<std::string>& without = trace_.settings.without;
    for (const Word& word : words) {
      if (word.is_equals_sign()) {
        return Malformed("'without:' takes names, not values");
      }
      if (word.quoted) {
        without.push_back(word.text);
        continue;
      }
      for (const auto name :
           absl::StrSplit(word.text, ',', absl::SkipEmpty())) {
        without.emplace_back(name);
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadExpect(const std::vector<Word>& words) {
    trace_.expect_holds = !words.empty() && !words[0].quoted &&
                          absl::EqualsIgnoreCase(words[0].text, "holds");
    if (words.size() != (trace_.expect_holds ? 2 : 1) ||
        words.back().text.empty()) {
      return Malformed(
          "expected 'expect: PROPERTY' or 'expect: holds PROPERTY'");
    }
    trace_.expect = words.back().text;
    return absl::OkStatus();
  }

  absl::Status ReadStep(const std::string& line, int number) {
    if (const KeyValueLine entry = AsKeyValue(line); !entry.key.empty()) {
      return ReadLoop(entry);
    }
    CQ_ASSIGN_OR_RETURN(const std::vector<Word> words,
                        trace_words::SplitWords(line));
    if (words[0].is_equals_sign() ||
        (words.size() > 1 && words[1].is_equals_sign())) {
      return Malformed("a step begins with the name of an action");
    }
    Step step{.action = words[0].text, .line = number};
    CQ_RETURN_IF_ERROR(AppendPairs(std::span(words).subspan(1), step.choices));
    std::set<std::string_view> names;
    for (const NamedValue& choice : step.choices) {
      if (!names.insert(choice.name).second) {
        return Malformed("'", Excerpt(choice.name), "' is given twice");
      }
    }
    step_items_ += 1 + step.choices.size();
    trace_.steps.push_back(std::move(step));
    return absl::OkStatus();
  }

  absl::Status ReadLoop(const KeyValueLine& entry) {
    if (entry.key != "loop") {
      return Malformed("'", Excerpt(entry.key),
                       ":' is among the steps; the header ends at the first "
                       "empty line");
    }
    if (trace_.loop_start) {
      return Malformed("a second 'loop:' line");
    }
    CQ_ASSIGN_OR_RETURN(const std::vector<Word> rest,
                        trace_words::SplitWords(entry.value));
    if (!rest.empty()) {
      return Malformed("'loop:' stands alone on its line");
    }
    trace_.loop_start = static_cast<int>(trace_.steps.size());
    return absl::OkStatus();
  }

  Trace trace_;
  std::set<std::string> seen_;
  size_t step_items_ = 0;
  bool in_header_ = true;
};

// Gives out clean lines one at a time, so that empty ones take no memory.
class LineReader {
 public:
  explicit LineReader(absl::string_view text) : rest_(text) {}

  bool done() const { return done_; }
  // That of the line last taken or, if it was folded, of its first part.
  int number() const { return number_; }

  absl::string_view Peek() const {
    return trace_words::CleanLine(rest_.substr(0, rest_.find('\n')));
  }

  absl::string_view Take() {
    const absl::string_view line = Peek();
    const size_t end = rest_.find('\n');
    done_ = end == absl::string_view::npos;
    rest_.remove_prefix(done_ ? rest_.size() : end + 1);
    number_ = ++taken_;
    return line;
  }

  absl::StatusOr<std::string> TakeUnfolded() {
    std::string line(Take());
    const int first = number_;
    while (line.size() <= kMaxTraceLineBytes && Peek().find(kFoldMark) == 0) {
      const absl::string_view more = Take();
      if (line.empty() || line.find('#') < line.find('"')) {
        return Malformed("'+' cannot continue an empty line or a comment");
      }
      absl::StrAppend(&line, more.substr(1));
    }
    number_ = first;
    if (line.size() > kMaxTraceLineBytes) {
      return Malformed("a line may have at most ", kMaxTraceLineBytes >> 10,
                       " KiB");
    }
    return line;
  }

  // Whether a here-document is to come. If so, its first line is next.
  bool SkipToHereDocument() {
    const std::string operand = HereOperand();
    for (LineReader ahead = *this; !ahead.done();) {
      if (absl::EndsWith(ahead.Take(), operand) &&
          AsKeyValue(std::string(ahead.Peek())).key == kVersionKey) {
        *this = ahead;
        return true;
      }
    }
    return false;
  }

 private:
  absl::string_view rest_;
  int taken_ = 0;
  int number_ = 0;
  bool done_ = false;
};

absl::StatusOr<Trace> ParseLines(LineReader& lines) {
  const bool mailed = lines.SkipToHereDocument();
  Parser parser;
  while (!lines.done() && lines.Peek() != kEndMark) {
    CQ_ASSIGN_OR_RETURN(const std::string line, lines.TakeUnfolded());
    CQ_RETURN_IF_ERROR(parser.Read(line, lines.number()));
  }
  if (mailed && lines.done()) {
    return Malformed("the trace is cut off: it has no line '", kEndMark, "'");
  }
  CQ_RETURN_IF_ERROR(parser.EndHeader());
  if (lines.SkipToHereDocument()) {
    return Malformed("a second trace begins here; keep only one");
  }
  Trace trace = parser.Take();
  trace.settings.stored = true;
  return trace;
}

absl::StatusOr<std::string> ReadTraceText(const fs::path& path) {
  if (path != kStandardInput) {
    std::error_code error;
    if (fs::file_size(path, error) > kMaxTraceBytes && !error) {
      return TooLarge(path);
    }
    return ReadFile(path, kMaxTraceBytes);
  }
  std::string text;
  std::array<char, 1 << 16> buffer;
  while (text.size() <= kMaxTraceBytes && std::feof(stdin) == 0) {
    text.append(buffer.data(),
                std::fread(buffer.data(), 1, buffer.size(), stdin));
    if (std::ferror(stdin) != 0) {
      return Malformed("cannot read standard input: ",
                       std::generic_category().message(errno));
    }
  }
  return text;
}

std::string PairText(const NamedValue& pair) {
  return absl::StrCat(" ", WriteWord(pair.name), "=", WriteWord(pair.value));
}

std::string FormatHeader(const Trace& trace, size_t columns) {
  std::string text = absl::StrCat(kVersionKey, ": ", kTraceVersion,
                                  "\nmodel: ", WritePhrase(trace.model));
  if (!trace.settings.variant.empty()) {
    absl::StrAppend(&text, "\nvariant: ", WritePhrase(trace.settings.variant));
  }
  for (const NamedValue& setting : trace.settings.set) {
    const std::string pair = PairText(setting);
    if (&setting == trace.settings.set.data() ||
        text.size() - text.rfind('\n') + pair.size() > columns) {
      text += "\nset:";
    }
    text += pair;
  }
  for (const std::string& assumption : trace.settings.without) {
    absl::StrAppend(&text, "\nwithout: ", WriteWord(assumption));
  }
  if (!trace.expect.empty()) {
    const bool keyword = absl::EqualsIgnoreCase(trace.expect, "holds");
    absl::StrAppend(
        &text, "\nexpect: ", trace.expect_holds ? "holds " : "",
        keyword ? "\"" + trace.expect + "\"" : WriteWord(trace.expect));
  }
  if (!trace.cause.empty()) {
    absl::StrAppend(&text, "\ncause: ", WritePhrase(trace.cause));
  }
  return text + "\n";
}

std::string FormatSteps(const Trace& trace) {
  std::string text;
  for (int i = 0; i <= std::ssize(trace.steps); ++i) {
    if (trace.loop_start == i) {
      text += "loop:\n";
    }
    if (i < std::ssize(trace.steps)) {
      text += WriteWord(trace.steps[i].action);
      for (const NamedValue& choice : trace.steps[i].choices) {
        text += PairText(choice);
      }
      text += '\n';
    }
  }
  return text;
}

}  // namespace

absl::StatusOr<Trace> ParseTrace(std::string_view text,
                                 const std::string& file_name) {
  if (text.size() > kMaxTraceBytes) {
    return TooLarge(file_name);
  }
  const std::string clean = trace_words::CleanText(text);
  LineReader lines(clean);
  absl::StatusOr<Trace> trace = ParseLines(lines);
  if (!trace.ok()) {
    return Malformed(file_name, ":", std::max(lines.number(), 1), ": ",
                     trace.status().message());
  }
  return trace;
}

std::string FormatTrace(const Trace& trace) {
  return FormatHeader(trace, kMailColumns) + "\n" + FormatSteps(trace);
}

HereDocument::HereDocument(const Trace& trace) : operand(HereOperand()) {
  constexpr size_t kColumns = kMailColumns - 2;
  std::string text = FormatHeader(trace, kColumns) + "\n" + FormatSteps(trace);
  text.pop_back();
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    for (const std::string& part : trace_words::Fold(line, kColumns)) {
      lines.push_back(part.empty() ? "" : "  " + part);
    }
  }
  lines.emplace_back(kEndMark);
}

std::string FormatTraceAt(Trace trace, const fs::path& path) {
  trace.model = ModelAsStored(trace.model, path.parent_path());
  return FormatTrace(trace);
}

absl::StatusOr<Trace> ReadTrace(const fs::path& path) {
  CQ_ASSIGN_OR_RETURN(const std::string text, ReadTraceText(path));
  CQ_ASSIGN_OR_RETURN(Trace trace, ParseTrace(text, TraceName(path)));
  trace.model = ModelAsFound(trace.model, path.parent_path());
  return trace;
}

std::string TraceName(const fs::path& path) {
  return path == kStandardInput ? "standard input" : path.native();
}

absl::StatusOr<std::vector<fs::path>> FindTraces(const fs::path& path) {
  std::vector<fs::path> paths;
  std::error_code error;
  if (path == kStandardInput || (!fs::is_directory(path, error) && !error)) {
    paths.push_back(path);
    return paths;
  }
  for (fs::recursive_directory_iterator entry(
           path, fs::directory_options::follow_directory_symlink, error);
       !error && entry != fs::end(entry); entry.increment(error)) {
    if (absl::EqualsIgnoreCase(entry->path().extension().native(),
                               kTraceExtension)) {
      paths.push_back(entry->path());
    }
  }
  if (error) {
    return Malformed("cannot read ", path.native(), ": ", error.message());
  }
  std::ranges::sort(paths);
  return paths;
}

absl::Status InTraceFile(const absl::Status& status, const fs::path& path) {
  if (status.ok()) {
    return status;
  }
  absl::string_view message = status.message();
  const char* separator = absl::ConsumePrefix(&message, "line ") ? ":" : ": ";
  return {status.code(), absl::StrCat(TraceName(path), separator, message)};
}

}  // namespace cq
