// Chooses probes: places in the machine code which show that control has got to
// a given place in the source. Where no place would show that for sure, it
// chooses none.

#ifndef CQCHECK_KERNEL_CHANGES_PROBES_H_
#define CQCHECK_KERNEL_CHANGES_PROBES_H_

#include <string>
#include <vector>

#include "kernel/changes/source_text.h"

namespace cq::kernel {

// Alternative probes in one file, as kernel/llvm/line_marks.h spells them. The
// first that has any machine code is used.
struct ProbeList {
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
