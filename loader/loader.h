// Finds and loads models. Each profile of a model is a shared object. For a
// built-in model it is models/NAME.PROFILE.so beside the program; a model file
// is compiled on demand, against the headers in include/ beside the program.

#ifndef CQCHECK_LOADER_LOADER_H_
#define CQCHECK_LOADER_LOADER_H_

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/system.h"
#include "loader/model_file.h"

namespace cq {

// Where the running program is, with its models and the kit's headers.
std::filesystem::path ProgramFolder();

class Loader {
 public:
  explicit Loader(CompileOptions options = {});
  // Takes the built-in models from `folder`.
  explicit Loader(std::filesystem::path folder, CompileOptions options = {});

  // The built-in models, sorted.
  std::vector<std::string> Names() const;

  // The folder that holds core/kit.h, and the built-in models' sources.
  std::filesystem::path headers() const {
    return folder_.parent_path() / "include";
  }

  // A built-in model, or the path of a source file. An unknown name is
  // InvalidArgument, and lists the valid ones. A file is compiled, and may fail
  // to, when the model is instantiated.
  absl::StatusOr<std::unique_ptr<Model>> Load(const std::string& name) const;

 private:
  absl::StatusOr<std::unique_ptr<Model>> LoadFile(
      const std::string& source) const;

  std::filesystem::path folder_;
  CompileOptions options_;
  // A folder of traces names the same file many times.
  mutable std::map<std::string, std::shared_ptr<ModelFile>> files_;
};

}  // namespace cq

#endif  // CQCHECK_LOADER_LOADER_H_
