// Reads the patches in a mail, an mbox or a Maildir, as git am does.
//
//   CQ_ASSIGN_OR_RETURN(const Series series, ReadSeries(git, "v2.mbox"));
//   for (const Patch& patch : series.patches) Show(patch.mail.subject);
//
// git am stops at a mail with no patch, or drops it if told to. Here a cover
// letter or a reply is skipped, and a mail whose patch git misses is an error.

#ifndef CQCHECK_KERNEL_PATCHES_SERIES_H_
#define CQCHECK_KERNEL_PATCHES_SERIES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernel/patches/git.h"

namespace cq::kernel {

// Each mail costs a file and a process.
inline constexpr size_t kMostMails = 5000;

struct Mail {
  int number = 0;  // Its place in the input, from 1.
  // Decoded, on one line, with its "[PATCH v2 1/3]". A plain diff has none.
  std::string subject;
  std::string author;  // "A. Author <a@example.com>".
  std::string date;
};

struct Patch {
  Mail mail;
  std::string diff;  // For git apply, which ignores a diffstat or a signature.
};

struct Series {
  std::string input;           // As the user named it.
  std::string lasting_name;    // As a later command can name it.
  std::string piped;           // Its text, if it cannot be read again.
  std::vector<Patch> patches;  // In the order of applying.
  std::vector<Mail> skipped;   // These hold no patch.
  // The ends of a range of commits.
  std::string base_commit;
  std::string last_commit;
};

// `input` is the path of a Maildir or a file, or "-" for standard input. A file
// may also be a plain diff, an export of StGit or Mercurial, or StGit's list of
// a series. It is read once, so it may be a pipe.
absl::StatusOr<Series> ReadSeries(Git& git, const std::string& input);

// If each input is one patch, and their subjects number them as parts of one
// series, this puts them in that order.
void SortByNumber(std::vector<Series>& inputs);

// For messages: mail 2, "[PATCH 2/3] Fix it".
std::string NameOf(const Mail& mail);

// Whether the subject is numbered 0, as in "[PATCH 0/3]".
bool IsCoverLetter(const Mail& mail);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_PATCHES_SERIES_H_
