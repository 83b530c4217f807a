// Just enough of C's syntax to say which lines are code, and what they are part
// of. It reads files that are not compiled too, so it cannot ask the compiler.

#ifndef CQCHECK_KERNEL_CHANGES_SOURCE_TEXT_H_
#define CQCHECK_KERNEL_CHANGES_SOURCE_TEXT_H_

#include <cstdint>
#include <string>
#include <vector>

namespace cq::kernel {

struct Declaration {
  // A constant is an enumerator. A symbol is any name of none of these kinds.
  enum class Kind : uint8_t { kSymbol, kMacro, kConstant, kMember };

  Kind kind = Kind::kSymbol;
  std::string name;
  std::string owner;          // A member's struct.
  bool is_exported = false;   // A symbol that is not static.
  bool has_branches = false;  // A macro of which a use may run only a part.

  bool operator==(const Declaration&) const = default;
};

struct SourceLine {
  // Without comments, the insides of strings, and blanks at either end.
  std::string code;
  std::vector<std::string> tokens;  // Of the code.
  // Such as "define", on each of the directive's lines.
  std::string directive;
  bool is_guard = false;  // The #ifndef or #define of an include guard.
  // The #if or #else that the text after this line depends on, or 0.
  int condition = 0;
  // Of a function: the first and the last line of its definition, from 1.
  int function_first = 0;
  int function_last = 0;
  // What the line is part of, unless that is a function.
  std::vector<Declaration> declares;

  bool is_in_function() const { return function_first != 0; }
};

using SourceLines = std::vector<SourceLine>;

// Whether the name ends in .c or .h.
bool IsC(const std::string& file);

SourceLines ReadSourceLines(const std::string& text);

// Comments become blanks, and the line breaks stay.
std::string WithoutComments(std::string text);

bool IsIdentifier(const std::string& token);

// Whether it names a call that is compiled away, such as pr_debug.
bool IsDebugMessage(const std::string& token);

// Whether what follows this token may be skipped.
bool IsBranching(const std::string& token);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_CHANGES_SOURCE_TEXT_H_
