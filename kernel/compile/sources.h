// Keeps a harness's list of sources right when patches add, rename or delete
// files.

#ifndef CQCHECK_KERNEL_COMPILE_SOURCES_H_
#define CQCHECK_KERNEL_COMPILE_SOURCES_H_

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "kernel/compile/recipe.h"
#include "kernel/patches/revisions.h"

namespace cq::kernel {

// Updates the recipe's sources for the renames and deletions up to `revision`.
// It is an error if a source that is not optional never existed.
absl::Status FollowSources(const std::filesystem::path& harness,
                           const Revisions& revisions, int revision,
                           Recipe& recipe);

// The other C files that patches have put beside the sources, and in a
// Makefile.
std::vector<std::string> NewSources(const Revisions& revisions, int revision,
                                    const Recipe& recipe);

// Adds each of the NewSources() that defines one of the `undefined` names.
// Returns whether it added any.
bool AddNewSources(const Revisions& revisions, int revision,
                   const std::vector<std::string>& undefined, Recipe& recipe);

// Whether `name` is a Makefile whose only change is to list or unlist those of
// `sources` that were created or deleted.
bool OnlyListsSources(const std::string& name, const Revisions& revisions,
                      int from, int to, const std::set<std::string>& sources);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_COMPILE_SOURCES_H_
