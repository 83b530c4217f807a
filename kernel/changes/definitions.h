// Finds the files of a tree that define given names, by reading them as text.
// It is only advice for a harness's author, so it may miss what a macro
// defines.

#ifndef CQCHECK_KERNEL_CHANGES_DEFINITIONS_H_
#define CQCHECK_KERNEL_CHANGES_DEFINITIONS_H_

#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace cq::kernel {

// The names that a C file defines for other files. Some words of their types
// are included too.
std::vector<absl::string_view> NamesDefinedIn(absl::string_view text);

// Returns a line for each file, with the names that it defines. It looks in the
// folders of `sources`, which are paths in the tree, and in the folders that
// drivers usually call into.
std::string ListDefinitions(const std::filesystem::path& tree,
                            const std::vector<std::string>& sources,
                            const std::vector<std::string>& names);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_CHANGES_DEFINITIONS_H_
