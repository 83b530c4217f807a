#include "loader/compiler.h"

#include <cstdlib>
#include <optional>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "loader/toolchain.h"
#include "support/process.h"

namespace cq {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<fs::path> FindCompiler() {
  const char* chosen = std::getenv("CQCHECK_CXX");
  const bool is_chosen = chosen != nullptr && chosen[0] != '\0';
  const fs::path wanted = is_chosen ? chosen : toolchain::kCompiler;
  std::optional<fs::path> found = FindProgram(wanted);
  if (!found && !is_chosen) {
    found = FindProgram(wanted.filename());
  }
  if (found) {
    return *found;
  }
  return absl::InvalidArgumentError(
      absl::StrCat("a model file needs a compiler, and ", wanted.native(),
                   is_chosen ? ", which CQCHECK_CXX names," : "",
                   " was not found\nInstall it (on Debian: apt-get install ",
                   toolchain::kPackage, "), or set CQCHECK_CXX to its path."));
}

const char* FlagsOf(Profile profile) {
  if (profile == Profile::kSymbolic) {
    return toolchain::kSymbolicFlags;
  }
  return profile == Profile::kWide ? toolchain::kWideFlags
                                   : toolchain::kCompactFlags;
}

// "12" if `line` is "SOURCE:12:..." or "In file included from SOURCE:12:".
absl::string_view LineNumberIn(absl::string_view line,
                               const std::string& source) {
  absl::ConsumePrefix(&line, "In file included from ");
  if (!absl::ConsumePrefix(&line, source + ":")) {
    return {};
  }
  return line.substr(0, line.find_first_not_of("0123456789"));
}

// For an error in a header, the notes after it lead back to the user's code.
// Failing that, the lines before it say where the header was included.
absl::string_view LineOfFirstError(absl::string_view output,
                                   const std::string& source) {
  absl::string_view before;
  bool failed = false;
  for (const absl::string_view line : absl::StrSplit(output, '\n')) {
    const bool is_error = absl::StrContains(line, "error: ");
    const bool is_warning = absl::StrContains(line, "warning: ");
    if (failed && (is_error || is_warning)) {
      break;
    }
    failed = failed || is_error;
    const absl::string_view number = LineNumberIn(line, source);
    if (failed) {
      if (!number.empty() && absl::StartsWith(line, source)) {
        return number;
      }
    } else if (is_warning || absl::StrContains(line, "note: ")) {
      before = {};
    } else if (!number.empty()) {
      before = number;
    }
  }
  return failed ? before : absl::string_view();
}

}  // namespace

const char* ProfileName(Profile profile) {
  if (profile == Profile::kSymbolic) {
    return "symbolic";
  }
  return profile == Profile::kWide ? "wide" : "compact";
}

absl::StatusOr<Compiler> Compiler::Find(const fs::path& headers) {
  std::error_code ignored;
  if (!fs::exists(headers / "core/kit.h", ignored)) {
    return absl::InvalidArgumentError(
        "the kit's headers are missing from " + headers.native() +
        "; link to cqcheck or install it, but do not copy the program alone");
  }
  absl::StatusOr<fs::path> program = FindCompiler();
  if (!program.ok()) {
    return program.status();
  }
  Compiler compiler;
  compiler.program_ = *program;
  compiler.headers_ = headers;
  return compiler;
}

Compiler::Words Compiler::Command(Profile profile,
                                  const char* stage_flags) const {
  Words words = {program_};
  for (const char* list : {toolchain::kFlags, FlagsOf(profile), stage_flags}) {
    const Words flags = absl::StrSplit(list, ';', absl::SkipEmpty());
    words.insert(words.end(), flags.begin(), flags.end());
  }
  words.push_back("-fmacro-prefix-map=" + headers_.native() + "/=");
  return words;
}

Compiler::Words Compiler::GatherCommand(Profile profile,
                                        const std::string& source,
                                        const fs::path& text) const {
  Words words = Command(profile, toolchain::kGatherFlags);
  words.insert(words.end(), {"-I", headers_, "-x", "c++", source, "-o", text});
  return words;
}

Compiler::Words Compiler::BuildCommand(Profile profile, const fs::path& text,
                                       const fs::path& object) const {
  Words words = Command(profile, toolchain::kBuildFlags);
  words.insert(words.end(), {"-x", "c++", text, "-o", object});
  return words;
}

std::string Compiler::Identity(Profile profile) const {
  std::error_code ignored;
  return absl::StrCat(
      absl::StrJoin(Command(profile, toolchain::kBuildFlags), "\n"), "\n",
      fs::file_size(program_, ignored), "\n",
      fs::last_write_time(program_, ignored).time_since_epoch().count());
}

absl::Status CompileError(const std::string& source,
                          const std::string& output) {
  const absl::string_view number = LineOfFirstError(output, source);
  return absl::InvalidArgumentError(
      absl::StrCat(source, number.empty() ? "" : ":", number,
                   ": the model does not compile\n",
                   absl::StripTrailingAsciiWhitespace(output)));
}

}  // namespace cq
