// Finds and loads models. Each profile of a model is a shared object,
// NAME.PROFILE.so, in the folder `models` beside the program.

#ifndef CQCHECK_LOADER_LOADER_H_
#define CQCHECK_LOADER_LOADER_H_

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/system.h"

namespace cq {

// Where the running program is.
std::filesystem::path ProgramFolder();

class Loader {
 public:
  // Looks beside the running program.
  Loader();
  explicit Loader(std::filesystem::path folder);

  // The built-in models, sorted.
  std::vector<std::string> Names() const;

  // An unknown name is InvalidArgument, and lists the valid ones.
  absl::StatusOr<std::unique_ptr<Model>> Load(const std::string& name) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace cq

#endif  // CQCHECK_LOADER_LOADER_H_
