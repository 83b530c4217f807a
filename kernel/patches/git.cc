#include "kernel/patches/git.h"

#include <unistd.h>

#include <string_view>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "kernel/compile/build_tools.h"
#include "support/files.h"
#include "support/process.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

namespace fs = std::filesystem;

// The start of a command that leaves git no way to find settings.
Words WithoutGitSettings() {
  Words words = {"/usr/bin/env", "-u", "HOME", "-u", "XDG_CONFIG_HOME"};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with("GIT_")) {
      words.insert(words.end(),
                   {"-u", std::string(text.substr(0, text.find('=')))});
    }
  }
  // In a subfolder of a repository, git apply skips files and still succeeds.
  words.insert(words.end(), {"GIT_DIR=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
                             "GIT_ATTR_NOSYSTEM=1"});
  return words;
}

}  // namespace

absl::StatusOr<Git> Git::Open(const CompileOptions& options) {
  Git git;
  CQ_ASSIGN_OR_RETURN(git.program_, FindTool("git", "git"));
  CQ_ASSIGN_OR_RETURN(git.cache_, Cache::Open(options.cache));
  git.interrupted_ = options.interrupted;
  return git;
}

absl::StatusOr<fs::path> Git::NewFolder() {
  std::error_code error;
  fs::path folder =
      fs::absolute(cache_->scratch() / absl::StrCat(++folders_), error);
  if (!fs::create_directory(folder, error)) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot make ", folder.native(), ": ", error.message()));
  }
  return folder;
}

absl::StatusOr<std::string> Git::Run(const fs::path& folder,
                                     const Words& arguments,
                                     const std::string& input,
                                     const std::string& failure) {
  const fs::path in = cache_->scratch() / "input";
  const fs::path out = cache_->scratch() / "output";
  CQ_RETURN_IF_ERROR(WriteFileAtomically(in, input, Sync::kLater));
  Words words = WithoutGitSettings();
  // The shell only redirects: every name reaches it as an argument.
  words.insert(words.end(),
               {"/bin/sh", "-c", R"(exec <"$1" >"$2" && shift 2 && exec "$@")",
                "sh", in, out, program_, "-C", folder});
  words.insert(words.end(), arguments.begin(), arguments.end());
  CQ_ASSIGN_OR_RETURN(
      const std::unique_ptr<Process> process,
      Process::Start(std::move(words), cache_->scratch() / "errors"));
  CQ_ASSIGN_OR_RETURN(const Process::Outcome outcome,
                      process->Wait(interrupted_));
  if (!outcome.succeeded) {
    return absl::InvalidArgumentError(
        absl::StrCat(failure, "\ngit says:\n",
                     absl::StripTrailingAsciiWhitespace(outcome.output)));
  }
  return ReadFile(out);
}

}  // namespace cq::kernel
