// Finds the lines of functions that use a declaration.

#ifndef CQCHECK_KERNEL_CHANGES_USERS_H_
#define CQCHECK_KERNEL_CHANGES_USERS_H_

#include <map>
#include <string>
#include <vector>

#include "kernel/changes/probes.h"
#include "kernel/changes/source_text.h"

namespace cq::kernel {

// By path within the tree.
using SourceFiles = std::map<std::string, SourceLines>;

// The name of the function whose definition begins at line `first`.
std::string NameOfFunction(const SourceLines& lines, int first);

// Probes for each line that uses one of `declared`, which are in `file` under
// `condition` (see SourceLine). Uses through macros count, and so do uses of a
// constant through other declarations.
std::vector<ProbeList> UsersOf(const SourceFiles& files,
                               const std::string& file, int condition,
                               const std::vector<Declaration>& declared);

// The entries of the functions that `line` of `file` names.
std::vector<ProbeList> FunctionsNamedBy(const SourceFiles& files,
                                        const std::string& file,
                                        const SourceLine& line);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_CHANGES_USERS_H_
