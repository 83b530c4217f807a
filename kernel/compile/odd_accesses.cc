#include "kernel/compile/odd_accesses.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "kernel/guest/traps.h"

namespace cq::kernel {
namespace {

// Removes the text up to the next comma that is in no parentheses.
absl::string_view TakeOperand(absl::string_view& rest) {
  size_t end = 0;
  for (int depth = 0; end < rest.size() && (depth > 0 || rest[end] != ',');
       ++end) {
    depth += rest[end] == '(' ? 1 : rest[end] == ')' ? -1 : 0;
  }
  const absl::string_view operand = rest.substr(0, end);
  rest.remove_prefix(std::min(end + 2, rest.size()));
  return operand;
}

// The call to put before a line, if it is like one of these:
//   %2 = load i24, ptr %1, align 4, !dbg !7
//   store volatile i40 %3, ptr @flags, align 8
std::string HookBefore(absl::string_view line) {
  if (absl::ConsumePrefix(&line, "  %")) {
    line.remove_prefix(std::min(line.find(' '), line.size()));
  }
  const bool writes = absl::ConsumePrefix(&line, "  store ");
  if (!writes && !absl::ConsumePrefix(&line, " = load ")) {
    return "";
  }
  const bool is_marked = absl::ConsumePrefix(&line, "volatile ");
  unsigned bits = 0;
  if (absl::ConsumePrefix(&line, "i")) {
    std::from_chars(line.data(), line.data() + line.size(), bits);
  }
  const unsigned bytes = (bits + 7) / 8;
  if (bytes == 0 || (std::has_single_bit(bytes) && bytes <= 16)) {
    return "";
  }
  TakeOperand(line);
  const absl::string_view pointer = TakeOperand(line);
  // Per-CPU data is reached through a segment, and has no hooks at any size.
  if (absl::StartsWith(pointer, "ptr addrspace(")) {
    return "";
  }
  line.remove_prefix(std::min(line.find("!dbg "), line.size()));
  const absl::string_view place = TakeOperand(line);
  return absl::StrCat("  call void @cq_odd_access(", pointer, ", i64 ", bytes,
                      ", i64 ", writes ? 1 : 0, ", i64 ",
                      is_marked ? CQ_AT_ATOMICS : CQ_AT_ACCESSES, ")",
                      place.empty() ? "" : ", ", place, "\n");
}

}  // namespace

std::string HookOddAccesses(absl::string_view module) {
  std::string hooked;
  for (const absl::string_view line : absl::StrSplit(module, '\n')) {
    absl::StrAppend(&hooked, HookBefore(line), line, "\n");
  }
  return hooked + "declare void @cq_odd_access(ptr, i64, i64, i64)\n";
}

}  // namespace cq::kernel
