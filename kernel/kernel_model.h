// A driver's own C as a model: a harness, built against a kernel tree.
// docs/kernel.md is the manual.

#ifndef CQCHECK_KERNEL_KERNEL_MODEL_H_
#define CQCHECK_KERNEL_KERNEL_MODEL_H_

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "core/system.h"
#include "kernel/compile/build.h"
#include "kernel/image.h"
#include "kernel/patches/patched_tree.h"
#include "loader/model_file.h"

namespace cq::kernel {

// What --kernel and --patch say.
struct Source {
  std::string tree;  // Empty if --kernel was not given.
  std::vector<std::string> patches;
};

// `load_options` are those with which another command gets the same code.
std::unique_ptr<Model> NewKernelModel(std::string name,
                                      std::shared_ptr<const Image> image,
                                      std::vector<std::string> load_options);

class HarnessLoader {
 public:
  // `headers` is the folder that holds kernel/guest/ and kernel/harnesses/.
  HarnessLoader(std::filesystem::path headers, CompileOptions options);

  // Whether `name` is for this loader. `models` are the other built-in names,
  // and `settings` those of a trace, which tell a harness from a model of its
  // name.
  bool Claims(const std::string& name, const Source& source,
              const std::vector<std::string>& models,
              const Settings& settings) const;

  // Builds a built-in harness, or the C file at that path. `source` must be the
  // same in every call.
  absl::StatusOr<std::unique_ptr<Model>> Load(const std::string& name,
                                              const Source& source);

  // Does the same for any revision, as in BuildRequest. `tree` must be the same
  // in every call.
  absl::StatusOr<const BuiltImage*> Build(const std::string& name,
                                          PatchedTree& tree, int revision,
                                          std::optional<int> marked_against);

  // The built-in harnesses.
  std::vector<std::string> Names() const;
  std::filesystem::path FileOf(const std::string& name) const;

  // If `error` says that a run reached an undefined name, this adds all other
  // such names, with the files that define them.
  absl::Status Explained(const absl::Status& error) const;

  // What `cqcheck new` writes: a built-in harness, or if `from` is empty, a
  // template. That names the files of the driver called `name`, if any.
  absl::StatusOr<std::string> StarterText(
      const std::string& name, const std::string& from,
      const std::filesystem::path& tree) const;

 private:
  absl::Status RequireHarness(const std::string& name) const;

  const std::filesystem::path headers_;
  const CompileOptions options_;
  std::filesystem::path tree_;  // Of the harnesses that have been loaded.
  std::unique_ptr<PatchedTree> patched_;
  // By harness and revision. A folder of traces names one many times.
  std::map<std::tuple<std::string, int, std::optional<int>>, BuiltImage>
      images_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_KERNEL_MODEL_H_
