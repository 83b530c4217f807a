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

// Of the function whose definition begins at line `first`.
std::string NameOfFunction(const SourceLines& lines, int first);

// `declared` stands in `file`, under `condition` (see SourceLine). A use may be
// through macros, and that of a constant through other declarations too.
std::vector<Signs> UsersOf(const SourceFiles& files, const std::string& file,
                           int condition,
                           const std::vector<Declaration>& declared);

// The entries of the functions that `line` of `file` names.
std::vector<Signs> FunctionsNamedBy(const SourceFiles& files,
                                    const std::string& file,
                                    const SourceLine& line);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_CHANGES_USERS_H_
