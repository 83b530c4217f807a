// Chooses the machine code that shows that control has got to a place in a
// function. Where nothing would show it for sure, it chooses none.

#ifndef CQCHECK_KERNEL_CHANGES_PROBES_H_
#define CQCHECK_KERNEL_CHANGES_PROBES_H_

#include <string>
#include <vector>

#include "kernel/changes/source_text.h"

namespace cq::kernel {

// Probes of one file, as kernel/llvm/line_marks.h spells them. The first that
// has machine code counts.
struct Signs {
  std::string file;
  std::vector<std::string> probes;
};

// For the start of line `number`.
std::vector<std::string> ProbesOfLine(const SourceLines& lines, int number);

int FirstLineOfStatement(const SourceLines& lines, int number);

// For lines that were deleted after line `number`.
std::vector<std::string> ProbesOfGap(const SourceLines& lines, int number);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_CHANGES_PROBES_H_
