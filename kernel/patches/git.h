// Runs git as it is installed: in no repository unless one is named, and with
// none of the user's settings, which can change what a patch does.

#ifndef CQCHECK_KERNEL_PATCHES_GIT_H_
#define CQCHECK_KERNEL_PATCHES_GIT_H_

#include <atomic>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "loader/cache.h"
#include "loader/model_file.h"

namespace cq::kernel {

class Git {
 public:
  static absl::StatusOr<Git> Open(const CompileOptions& options);

  // An empty folder, which goes away with this object.
  absl::StatusOr<std::filesystem::path> NewFolder();

  // Runs git in `folder` with `input` as its standard input, and returns its
  // standard output. If git fails, the error is `failure` and git's message.
  absl::StatusOr<std::string> Run(const std::filesystem::path& folder,
                                  const std::vector<std::string>& arguments,
                                  const std::string& input,
                                  const std::string& failure);

 private:
  std::string program_;
  std::unique_ptr<Cache> cache_;
  const std::atomic<bool>* interrupted_ = nullptr;
  int folders_ = 0;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_PATCHES_GIT_H_
