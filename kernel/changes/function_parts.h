// Splits a function's text where control may enter or leave.

#ifndef CQCHECK_KERNEL_CHANGES_FUNCTION_PARTS_H_
#define CQCHECK_KERNEL_CHANGES_FUNCTION_PARTS_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "kernel/changes/source_text.h"

namespace cq::kernel {

struct FunctionToken {
  std::string text;
  int line = 0;
};

struct FunctionPart {
  enum class Kind : uint8_t {
    kEntry,  // The signature and the first brace.
    kOpen,   // A later `{`, an `else` or a `do`.
    kClose,
    kPlain,  // A statement, or what is in the head of one: `if (a)`.
    kJump,
    kLabel,
    kCase,
  };

  Kind kind = Kind::kPlain;
  size_t first = 0;  // Its tokens.
  size_t end = 0;
  // Its block is the parts from `block` up to `block_end`, nested ones
  // included.
  size_t block = 0;
  size_t block_end = 0;
  // Of a case: its switch's line, its number there, and how many there are. The
  // default comes after the last.
  int switch_line = 0;
  int case_number = 0;
  int case_count = 0;
};

struct FunctionParts {
  std::vector<FunctionToken> tokens;  // Without those of directives.
  std::vector<FunctionPart> parts;    // In order; they hold every token.
};

// Splits the function that has line `number`. Bad syntax is tolerated.
FunctionParts PartsOfFunction(const SourceLines& lines, int number);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_CHANGES_FUNCTION_PARTS_H_
