// Finds the source text of each WARN. A cause uses it to tell apart the WARNs
// of one function, since line numbers move with each patch.

#ifndef CQCHECK_KERNEL_COMPILE_WARNINGS_H_
#define CQCHECK_KERNEL_COMPILE_WARNINGS_H_

#include <filesystem>

#include "kernel/image.h"
#include "kernel/patches/revisions.h"

namespace cq::kernel {

// Sets Place::warning in the image's source files, from the tree at `root`.
void QuoteWarnings(const std::filesystem::path& root,
                   const PatchedFiles& patched, Image& image);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_COMPILE_WARNINGS_H_
