#include "kernel/compile/build_tools.h"

#include <cstdlib>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

// A plugin works only in the version of clang that it was built for.
#ifdef CQCHECK_LLVM_MAJOR
constexpr int kClangVersion = CQCHECK_LLVM_MAJOR;
#else
constexpr int kClangVersion = 19;
#endif

absl::Status NeedsClang(const std::string& problem) {
  return absl::InvalidArgumentError(
      absl::StrCat("--kernel needs clang ", kClangVersion, ", and ", problem,
                   "\nInstall it (on Debian: apt-get install clang-",
                   kClangVersion, "), or set CQCHECK_CC to its path."));
}

absl::StatusOr<std::string> FindClang() {
  const char* chosen = std::getenv("CQCHECK_CC");
  const bool is_chosen = chosen != nullptr && chosen[0] != '\0';
  for (const std::string& name :
       is_chosen ? Words{chosen}
                 : Words{absl::StrCat("clang-", kClangVersion), "clang"}) {
    if (const std::optional<std::filesystem::path> found = FindProgram(name)) {
      return std::filesystem::absolute(*found);
    }
  }
  return NeedsClang(absl::StrCat(is_chosen ? chosen : "it", " was not found"));
}

}  // namespace

absl::StatusOr<std::string> FindTool(const std::string& name,
                                     const std::string& package) {
  if (const std::optional<std::filesystem::path> found = FindProgram(name)) {
    return found->native();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "--kernel needs ", name,
      ", which was not found\nInstall it (on Debian: apt-get install ", package,
      ")."));
}

absl::Status CannotUse(const std::filesystem::filesystem_error& error) {
  return absl::InvalidArgumentError(absl::StrCat(
      "cannot use ", error.path1().native(), ": ", error.code().message()));
}

absl::StatusOr<BuildTools> BuildTools::Open(
    const CompileOptions& options, const std::filesystem::path& folder) {
  BuildTools tools;
  tools.options_ = options;
  CQ_ASSIGN_OR_RETURN(tools.compiler_, FindClang());
  CQ_ASSIGN_OR_RETURN(tools.cache_, Cache::Open(options.cache));
  CQ_ASSIGN_OR_RETURN(tools.compiler_version_,
                      tools.Run({tools.compiler_, "--version"},
                                tools.compiler_ + " does not run"));
  if (!absl::StrContains(tools.compiler_version_,
                         absl::StrCat("clang version ", kClangVersion, "."))) {
    return NeedsClang(tools.compiler_ + " is another version");
  }
  tools.tools_ = folder;
  tools.tools_version_ = tools.compiler_version_;
  for (const std::string& tool : {tools.plugin(), tools.image_reader()}) {
    const absl::StatusOr<std::string> bytes = ReadFile(tool);
    if (!bytes.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "--kernel needs ", tool,
          ", which was not built\nInstall LLVM's headers (on Debian: apt-get "
          "install llvm-19-dev), and configure and build cqcheck again."));
    }
    tools.tools_version_ += DigestOf(*bytes);
  }
  return tools;
}

void BuildTools::ShowProgress(const std::string& text) const {
  if (options_.on_progress) {
    options_.on_progress(text);
  }
}

void BuildTools::Warn(const std::string& text) const {
  if (options_.on_warnings) {
    options_.on_warnings(text);
  }
}

absl::StatusOr<std::unique_ptr<Process>> BuildTools::Start(Words words) {
  return Process::Start(std::move(words),
                        scratch() / absl::StrCat(++logs_, ".log"));
}

absl::StatusOr<std::string> BuildTools::Finish(
    Process& process, const std::string& failure) const {
  CQ_ASSIGN_OR_RETURN(Process::Outcome outcome,
                      process.Wait(options_.interrupted));
  absl::StripTrailingAsciiWhitespace(&outcome.output);
  if (!outcome.succeeded) {
    return absl::InvalidArgumentError(failure + "\n" + outcome.output);
  }
  return std::move(outcome.output);
}

absl::StatusOr<std::string> BuildTools::Run(Words words,
                                            const std::string& failure) {
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Process> process,
                      Start(std::move(words)));
  return Finish(*process, failure);
}

std::optional<std::string> BuildTools::Recall(const std::string& key) const {
  const std::optional<std::filesystem::path> path = cache_->Find(key);
  absl::StatusOr<std::string> entry =
      path ? ReadFile(*path) : absl::NotFoundError(key);
  if (!entry.ok()) {
    return std::nullopt;
  }
  // An entry ends with its digest.
  entry->resize(entry->size() - DigestOf("").size());
  return *std::move(entry);
}

absl::Status BuildTools::Remember(const std::string& key,
                                  const std::string& bytes) const {
  return cache_->Add(key, bytes).status();
}

}  // namespace cq::kernel
