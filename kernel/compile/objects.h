// Compiles kernel C, reusing the objects of files that have not changed.
//
// The cache has two kinds of entry. One maps a command to the files that it
// last read. The other maps the command and those files' contents to the
// object.

#ifndef CQCHECK_KERNEL_COMPILE_OBJECTS_H_
#define CQCHECK_KERNEL_COMPILE_OBJECTS_H_

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernel/changes/changed_lines.h"
#include "kernel/compile/build_tools.h"
#include "kernel/compile/tree.h"
#include "kernel/patches/revisions.h"

namespace cq::kernel {

struct Unit {
  enum class Kind : uint8_t {
    kTree,       // Its accesses are checked, and are scheduling points.
    kHarness,    // The compiler's warnings are passed on.
    kPrimitive,  // Neither.
  };
  Kind kind = Kind::kTree;
  std::filesystem::path source;  // Absolute; in the view, for the tree's.
  std::string name;              // As messages call it.
  Words flags = {};              // Beyond those of its kind.
};

struct Objects {
  std::vector<std::string> bytes;    // For each unit.
  std::set<std::string> files_read;  // Of the tree's, by their paths in it.
};

// `headers` is the folder that holds kernel/guest/.
absl::StatusOr<Objects> CompileUnits(BuildTools& tools, const Tree& tree,
                                     const PatchedFiles& patched,
                                     const Probes& probes,
                                     const std::filesystem::path& headers,
                                     const std::vector<Unit>& units);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_COMPILE_OBJECTS_H_
