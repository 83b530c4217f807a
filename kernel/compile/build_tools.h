// The tools and the cache with which one harness is built.

#ifndef CQCHECK_KERNEL_COMPILE_BUILD_TOOLS_H_
#define CQCHECK_KERNEL_COMPILE_BUILD_TOOLS_H_

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "loader/cache.h"
#include "loader/model_file.h"
#include "support/process.h"

namespace cq::kernel {

using Words = std::vector<std::string>;

// The path of a program. If it is missing, the error names Debian's `package`.
absl::StatusOr<std::string> FindTool(const std::string& name,
                                     const std::string& package);

absl::Status CannotUse(const std::filesystem::filesystem_error& error);

class BuildTools {
 public:
  // `folder` holds the plugin and the image reader that kernel/llvm/ builds.
  static absl::StatusOr<BuildTools> Open(const CompileOptions& options,
                                         const std::filesystem::path& folder);

  // $CQCHECK_CC, or clang.
  const std::string& compiler() const { return compiler_; }
  const std::string& compiler_version() const { return compiler_version_; }
  std::string plugin() const { return tools_ / "plugin.so"; }
  std::string image_reader() const { return tools_ / "read_image"; }
  // Changes with the compiler, the plugin or the reader.
  const std::string& tools_version() const { return tools_version_; }
  const CompileOptions& options() const { return options_; }
  const std::filesystem::path& scratch() const { return cache_->scratch(); }

  void ShowProgress(const std::string& text) const;
  void Warn(const std::string& text) const;

  absl::StatusOr<std::unique_ptr<Process>> Start(Words words);
  // These two return the program's output. If the program fails, the error is
  // `failure` followed by that output.
  absl::StatusOr<std::string> Finish(Process& process,
                                     const std::string& failure) const;
  absl::StatusOr<std::string> Run(Words words, const std::string& failure);

  // These read and write the cache.
  std::optional<std::string> Recall(const std::string& key) const;
  absl::Status Remember(const std::string& key, const std::string& bytes) const;

 private:
  CompileOptions options_;
  std::unique_ptr<Cache> cache_;
  std::string compiler_;
  std::string compiler_version_;
  std::filesystem::path tools_;
  std::string tools_version_;
  int logs_ = 0;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_COMPILE_BUILD_TOOLS_H_
