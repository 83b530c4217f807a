#include "kernel/patches/series.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

namespace fs = std::filesystem;

using MailTexts = std::vector<std::string>;

template <typename Predicate>
bool AnyLine(absl::string_view text, Predicate predicate) {
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    if (predicate(line)) {
      return true;
    }
  }
  return false;
}

// git apply finds nothing to do in a text that has no such line.
bool StartsDiff(absl::string_view line) {
  return absl::StartsWith(line, "diff --git ") ||
         absl::StartsWith(line, "@@ -");
}

// The start of a diff that has been indented, or turned into HTML.
bool StartsDamagedDiff(absl::string_view line) {
  return !absl::StartsWith(absl::StripLeadingAsciiWhitespace(line), ">") &&
         (absl::StrContains(line, "diff --git ") ||
          absl::StrContains(line, "@@ -"));
}

// "A. Author (3):", in a cover letter.
bool StartsShortlog(absl::string_view line) {
  int count = 0;
  return absl::ConsumeSuffix(&line, "):") &&
         absl::SimpleAtoi(line.substr(line.rfind('(') + 1), &count);
}

// git does not decode a mail within a mail: one that was forwarded, or joined
// to another with no "From " line.
bool HasEncodedDiff(absl::string_view text) {
  std::string decoded;
  std::string piece;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    if (absl::Base64Unescape(line, &piece)) {
      decoded += piece;
    }
  }
  return absl::StrContains(decoded, "\n@@ -") ||
         absl::StrContains(decoded, "diff --git ");
}

// Removes the bracketed tags that begin a subject, and gives their text.
std::string ConsumeTags(absl::string_view& subject) {
  std::string tags;
  while (absl::StartsWith(subject, "[") && absl::StrContains(subject, ']')) {
    const size_t end = subject.find(']');
    absl::StrAppend(&tags, subject.substr(1, end - 1), " ");
    subject = absl::StripLeadingAsciiWhitespace(subject.substr(end + 1));
  }
  return absl::AsciiStrToUpper(tags);
}

// Whether a mail in which git found no diff was meant to have one.
bool ShouldHoldPatch(const Mail& mail, absl::string_view body) {
  absl::string_view title = mail.subject;
  const std::string tags = ConsumeTags(title);
  if (absl::StartsWithIgnoreCase(title, "re:") || IsCoverLetter(mail)) {
    return false;
  }
  return AnyLine(body, StartsDamagedDiff) ||
         (absl::StrContains(tags, "PATCH") && !AnyLine(body, StartsShortlog));
}

// `headers` is what git mailinfo prints, and `name` ends with a colon and a
// space.
std::string HeaderIn(absl::string_view headers, absl::string_view name) {
  for (absl::string_view line : absl::StrSplit(headers, '\n')) {
    if (absl::ConsumePrefix(&line, name)) {
      std::string value(line);
      // Keep a mail's control characters away from the terminal.
      std::ranges::replace_if(value, absl::ascii_iscntrl, ' ');
      return value;
    }
  }
  return "";
}

// Of "[PATCH v2 1/3]": 1 and 3.
std::optional<std::pair<int, int>> NumberOf(const Mail& mail) {
  absl::string_view subject = mail.subject;
  const std::string tags = ConsumeTags(subject);
  for (const absl::string_view tag :
       absl::StrSplit(tags, absl::ByAnyChar(" ,"))) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(tag, '/');
    if (std::pair<int, int> number;
        absl::SimpleAtoi(parts.first, &number.first) &&
        absl::SimpleAtoi(parts.second, &number.second)) {
      return number;
    }
  }
  return std::nullopt;
}

absl::Status RequireFewMails(const std::string& input, size_t count) {
  if (count > kMostMails) {
    return absl::InvalidArgumentError(
        absl::StrCat(input, " holds more than ", kMostMails,
                     " mails\nSave the series by itself, as b4 am does."));
  }
  return absl::OkStatus();
}

// Splits `mbox`, or the Maildir that `arguments` name.
absl::StatusOr<MailTexts> Mailsplit(Git& git, const std::string& input,
                                    std::vector<std::string> arguments,
                                    const std::string& mbox) {
  CQ_ASSIGN_OR_RETURN(const fs::path folder, git.NewFolder());
  arguments.insert(arguments.begin(), {"mailsplit", "-b", "-d4", "-o."});
  CQ_RETURN_IF_ERROR(
      git.Run(folder, arguments, mbox, "cannot read " + input).status());
  MailTexts mails;
  for (int number = 1;; ++number) {
    const fs::path file = folder / absl::StrFormat("%04d", number);
    if (!fs::exists(file)) {
      return mails;
    }
    CQ_ASSIGN_OR_RETURN(mails.emplace_back(), ReadFile(file));
  }
}

absl::StatusOr<MailTexts> SplitMaildir(Git& git, const std::string& input) {
  size_t files = 0;
  ptrdiff_t lines = 0;
  for (const char* part : {"cur", "new"}) {
    std::error_code missing;
    for (const fs::path& file :
         fs::directory_iterator(fs::path(input) / part, missing)) {
      if (!file.filename().native().starts_with(".")) {
        CQ_RETURN_IF_ERROR(RequireFewMails(input, ++files));
        CQ_ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
        lines += std::ranges::count(text, '\n');
      }
    }
  }
  if (files == 0) {
    return absl::InvalidArgumentError(
        input +
        " is a folder with no mail in cur/ or new/\nGive a Maildir, or each "
        "patch file with a --patch of its own.");
  }
  CQ_ASSIGN_OR_RETURN(MailTexts mails,
                      Mailsplit(git, input, {"--", fs::absolute(input)}, ""));
  // git reads only the first mail of each file, and says nothing of the rest.
  for (const std::string& mail : mails) {
    lines -= std::ranges::count(mail, '\n');
  }
  if (lines > 0) {
    return absl::InvalidArgumentError(
        input +
        " has a file that holds several mails, of which git reads only the "
        "first\nGive that file with a --patch of its own.");
  }
  return mails;
}

// An editor may have added a byte-order mark, or dropped the last newline.
std::string Mended(absl::string_view saved) {
  std::string text(absl::StripLeadingAsciiWhitespace(
      absl::StripPrefix(saved, "\xef\xbb\xbf")));
  if (!text.empty() && !text.ends_with('\n')) {
    text += '\n';
  }
  return text;
}

absl::StatusOr<MailTexts> ReadStGitSeries(const std::string& input,
                                          absl::string_view list) {
  MailTexts mails;
  for (absl::string_view line : absl::StrSplit(list, '\n')) {
    line = absl::StripAsciiWhitespace(line);
    if (!line.empty() && line.front() != '#') {
      CQ_RETURN_IF_ERROR(RequireFewMails(input, mails.size() + 1));
      CQ_ASSIGN_OR_RETURN(
          const std::string saved,
          ReadFile(fs::path(input).parent_path() / std::string(line)));
      mails.push_back(Mended(saved));
    }
  }
  return mails;
}

absl::StatusOr<MailTexts> SplitFile(Git& git, Series& series) {
  const std::string& input = series.input;
  const std::string path = input == "-" ? "/dev/stdin" : input;
  CQ_ASSIGN_OR_RETURN(const std::string saved, ReadFile(path));
  if (path == "/dev/stdin" || path.starts_with("/dev/fd/") ||
      path.starts_with("/proc/") || !fs::is_regular_file(path)) {
    series.piped = saved;
  }
  const std::string text = Mended(saved);
  if (text.empty()) {
    return MailTexts();
  }
  if (text.starts_with("# This series applies on GIT commit") ||
      text.starts_with("# This series applies on Git commit")) {
    return ReadStGitSeries(input, text);
  }
  const std::string first_line = text.substr(0, text.find('\n'));
  if (absl::StrContains(first_line, '\0') || text.starts_with("\x1f\x8b")) {
    return absl::InvalidArgumentError(
        input + " is compressed, or is not UTF-8\nUnpack or convert it first.");
  }
  // In a diff that was never mailed, a CR belongs to the file that it changes.
  if ((text.starts_with("diff ") || text.starts_with("--- ")) &&
      !first_line.ends_with('\r')) {
    return MailTexts{text};
  }
  size_t count = 1;
  for (size_t at = 0; (at = text.find("\nFrom ", at)) != text.npos; ++at) {
    CQ_RETURN_IF_ERROR(RequireFewMails(input, ++count));
  }
  return Mailsplit(git, input, {}, text);
}

// Adds a mail to the series' patches, or to those that it skips.
absl::Status AddMail(Git& git, const std::string& text, Series& series) {
  Mail mail{.number = static_cast<int>(series.patches.size() +
                                       series.skipped.size() + 1)};
  const auto name = [&] { return series.input + ", " + NameOf(mail); };
  CQ_ASSIGN_OR_RETURN(const fs::path folder, git.NewFolder());
  // A scissors line can change the subject, but never cuts a diff off.
  CQ_ASSIGN_OR_RETURN(
      const std::string headers,
      git.Run(folder, {"mailinfo", "-k", "--scissors", "message", "diff"}, text,
              "cannot read " + name()));
  mail.subject = HeaderIn(headers, "Subject: ");
  mail.date = HeaderIn(headers, "Date: ");
  if (const std::string email = HeaderIn(headers, "Email: "); !email.empty()) {
    const std::string author = HeaderIn(headers, "Author: ");
    mail.author =
        author == email ? email : absl::StrCat(author, " <", email, ">");
  }
  CQ_ASSIGN_OR_RETURN(const std::string message, ReadFile(folder / "message"));
  CQ_ASSIGN_OR_RETURN(std::string diff, ReadFile(folder / "diff"));
  const std::string body = message + diff;
  if (HasEncodedDiff(body)) {
    return absl::InvalidArgumentError(
        name() +
        ": it encloses a mail with a patch in base64, which git does not "
        "decode\nSave that mail by itself.");
  }
  if (AnyLine(diff, StartsDiff)) {
    series.patches.push_back({std::move(mail), std::move(diff)});
  } else if (ShouldHoldPatch(mail, body)) {
    return absl::InvalidArgumentError(
        name() +
        ": it looks like a patch, but holds no unified diff that git can "
        "read\nIt may be cut off, indented, compressed or in HTML. Get a clean "
        "copy, or take the mail out.");
  } else {
    series.skipped.push_back(std::move(mail));
  }
  return absl::OkStatus();
}

absl::StatusOr<Series> ReadSeriesOrThrow(Git& git, const std::string& input) {
  Series series{.input = input, .lasting_name = input};
  CQ_ASSIGN_OR_RETURN(const MailTexts mails,
                      input != "-" && fs::is_directory(input)
                          ? SplitMaildir(git, input)
                          : SplitFile(git, series));
  for (const std::string& text : mails) {
    CQ_RETURN_IF_ERROR(AddMail(git, text, series));
  }
  return series;
}

}  // namespace

absl::StatusOr<Series> ReadSeries(Git& git, const std::string& input) {
  try {
    return ReadSeriesOrThrow(git, input);
  } catch (const fs::filesystem_error& error) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot read ", input, ": ", error.code().message()));
  }
}

void SortByNumber(std::vector<Series>& inputs) {
  std::set<int> numbers;
  std::set<int> totals;
  for (const Series& series : inputs) {
    if (const auto number = series.patches.size() == 1
                                ? NumberOf(series.patches[0].mail)
                                : std::nullopt) {
      numbers.insert(number->first);
      totals.insert(number->second);
    }
  }
  if (numbers.size() == inputs.size() && totals.size() == 1) {
    std::ranges::sort(inputs, {}, [](const Series& series) {
      return NumberOf(series.patches[0].mail);
    });
  }
}

std::string NameOf(const Mail& mail) {
  return mail.subject.empty()
             ? absl::StrCat("patch ", mail.number)
             : absl::StrCat("mail ", mail.number, ", \"", mail.subject, "\"");
}

bool IsCoverLetter(const Mail& mail) {
  absl::string_view subject = mail.subject;
  const std::string tags = ConsumeTags(subject);
  for (const absl::string_view tag :
       absl::StrSplit(tags, absl::ByAnyChar(" ,"))) {
    const size_t zeros = tag.find_first_not_of('0');
    if (zeros > 0 && zeros != tag.npos && tag[zeros] == '/') {
      return true;
    }
  }
  return false;
}

}  // namespace cq::kernel
