// The compiler for users' models, and its command lines. It is the compiler
// that built cqcheck, or $CQCHECK_CXX, with the flags of the built-in models.

#ifndef CQCHECK_LOADER_COMPILER_H_
#define CQCHECK_LOADER_COMPILER_H_

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/system.h"

namespace cq {

const char* ProfileName(Profile profile);

class Compiler {
 public:
  using Words = std::vector<std::string>;

  // `headers` is the folder that holds core/kit.h. If there is no compiler, the
  // error says what to install.
  static absl::StatusOr<Compiler> Find(const std::filesystem::path& headers);

  Words VersionCommand() const { return {program_, "--version"}; }

  // Copies `source` and every header that it includes into the one file `text`.
  Words GatherCommand(Profile profile, const std::string& source,
                      const std::filesystem::path& text) const;

  Words BuildCommand(Profile profile, const std::filesystem::path& text,
                     const std::filesystem::path& object) const;

  // Changes when the compiler's file or a flag does.
  std::string Identity(Profile profile) const;

 private:
  Words Command(Profile profile, const char* stage_flags) const;

  std::filesystem::path program_;
  std::filesystem::path headers_;
};

// A compiler's errors, under a line that names the first line of `source` that
// they involve: the error itself may be deep in one of the kit's templates.
absl::Status CompileError(const std::string& source, const std::string& output);

}  // namespace cq

#endif  // CQCHECK_LOADER_COMPILER_H_
