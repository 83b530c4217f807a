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

// Those that a C file defines for other files, with some words of their types.
std::vector<absl::string_view> NamesDefinedIn(absl::string_view text);

// A line for each file, with its names. It looks in the folders of `sources`,
// which are paths in the tree, and in those that drivers usually call into.
std::string ListDefinitions(const std::filesystem::path& tree,
                            const std::vector<std::string>& sources,
                            const std::vector<std::string>& names);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_CHANGES_DEFINITIONS_H_
