// Builds a harness against a kernel tree, which it only reads.

#ifndef CQCHECK_KERNEL_COMPILE_BUILD_H_
#define CQCHECK_KERNEL_COMPILE_BUILD_H_

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernel/compile/series.h"
#include "kernel/image.h"
#include "loader/model_file.h"

namespace cq::kernel {

struct BuildRequest {
  std::filesystem::path harness;
  std::filesystem::path tree;
  std::vector<Series> patches;
  std::filesystem::path headers;  // The folder that holds kernel/guest/.
  CompileOptions options;
};

absl::StatusOr<Image> BuildImage(const BuildRequest& request);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_COMPILE_BUILD_H_
