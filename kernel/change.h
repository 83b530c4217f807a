// A series of patches on a kernel tree, as `review` needs it. It says what the
// series changes and which harnesses compile that, and it builds a harness at
// any point in the series.

#ifndef CQCHECK_KERNEL_CHANGE_H_
#define CQCHECK_KERNEL_CHANGE_H_

#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/diff.h"
#include "core/system.h"
#include "loader/model_file.h"

namespace cq::kernel {

struct ChangeRequest {
  std::string tree;
  // Both lists hold what --patch takes. The base patches are applied first, and
  // are not reviewed.
  std::vector<std::string> base_patches;
  std::vector<std::string> inputs;
  // A copy of an input that cannot be read twice is kept in this folder.
  std::filesystem::path keep_in;
};

class Change {
 public:
  // Reads the patches and applies them. It compiles nothing.
  static absl::StatusOr<std::unique_ptr<Change>> Read(
      const ChangeRequest& request, const std::filesystem::path& headers,
      const CompileOptions& options);

  virtual ~Change() = default;

  // The request's inputs, as a later command can read them.
  virtual std::vector<std::string> inputs() const = 0;
  virtual std::vector<std::string> base_patches() const = 0;
  virtual std::string kernel_version() const = 0;
  virtual const std::vector<PatchDiff>& patches() const = 0;
  // The files that differ after the series, deleted ones included.
  virtual std::set<std::string> changed_files() const = 0;
  // The identifiers that the changed files have only before the series, and
  // only after it.
  virtual std::set<std::string> removed_names() const = 0;
  virtual std::set<std::string> added_names() const = 0;
  // A file after the series, or an empty string.
  virtual std::string PatchedText(const std::string& file) const = 0;

  // The built-in harnesses that suit the tree and compile a changed file, or
  // include one.
  virtual absl::StatusOr<std::vector<std::string>> ChooseHarnesses() = 0;

  // Builds a harness after the first `patches` patches, so 0 is the base. After
  // all of them, System::AddFacts() reports the lines that the series changes.
  // On the base, it reports those of the last base input, if there is one.
  virtual absl::StatusOr<std::unique_ptr<Model>> Load(
      const std::string& harness, int patches) = 0;
  // Builds the base so that System::AddFacts() reports the branches that the
  // series deletes. Each is named by the line that follows it in the patched
  // file. Returns null if there are none.
  virtual absl::StatusOr<std::unique_ptr<Model>> LoadDeletedBranches(
      const std::string& harness) = 0;
  // The changed files that the harness compiles. Load both ends first.
  virtual std::set<std::string> CompiledFiles(
      const std::string& harness) const = 0;

  // As HarnessLoader::Explained().
  virtual absl::Status Explained(const absl::Status& error) const = 0;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_CHANGE_H_
