#include "kernel/changes/function_parts.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace cq::kernel {
namespace {

class FunctionParser {
 public:
  explicit FunctionParser(FunctionParts& function)
      : tokens_(function.tokens), parts_(function.parts) {}

  void Parse() {
    Add(PartKind::kEntry, After("{"));
    while (at_ < tokens_.size()) {
      Statement();
    }
    EndBlock();
  }

 private:
  using PartKind = FunctionPart::Kind;

  // Limits recursion, since a patch may nest blocks to any depth.
  static constexpr int kDeepest = 1000;

  const std::string& Text(size_t index) const {
    return index < tokens_.size() ? tokens_[index].text : nothing_;
  }

  // Just past the next `last` that is outside brackets; or at the block's end.
  size_t After(std::string_view last) const {
    int depth = 0;
    size_t index = at_;
    for (; index < tokens_.size(); ++index) {
      const std::string& text = Text(index);
      depth -= text == ")" || text == "}";
      if (depth < 0) {
        break;
      }
      if (depth == 0 && text == last) {
        return index + 1;
      }
      depth += text == "(" || text == "{";
    }
    return std::max(index, at_ + 1);
  }

  void Add(PartKind kind, size_t end) {
    end = std::min(end, tokens_.size());
    if (at_ < end) {
      parts_.push_back({kind, std::exchange(at_, end), end, block_});
    }
  }

  void EndBlock() {
    for (size_t index = block_; index < parts_.size(); ++index) {
      if (parts_[index].block == block_) {
        parts_[index].block_end = parts_.size();
      }
    }
  }

  // Parses the body of an `if` or a loop. With `has_word`, the block begins
  // with its `else` or `do`.
  void Block(bool has_word) {
    const size_t outer = std::exchange(block_, parts_.size());
    const bool is_do = has_word && Text(at_) == "do";
    ++depth_;
    Add(PartKind::kOpen, at_ + has_word);
    Statement();
    if (is_do && Text(at_) == "while") {
      Add(PartKind::kPlain, After(";"));
    }
    --depth_;
    EndBlock();
    block_ = outer;
  }

  void Compound() {
    ++depth_;
    Add(PartKind::kOpen, at_ + 1);
    while (at_ < tokens_.size() && Text(at_) != "}") {
      Statement();
    }
    Add(PartKind::kClose, at_ + 1);
    --depth_;
  }

  void Switch() {
    const int line = tokens_[at_].line;
    std::vector<size_t> outer = std::exchange(cases_, {});
    Add(PartKind::kPlain, After(")"));
    Block(/*has_word=*/false);
    const auto is_case = [&](size_t index) {
      return Text(parts_[index].first) == "case";
    };
    const int count = static_cast<int>(std::ranges::count_if(cases_, is_case));
    int number = 0;
    for (const size_t index : cases_) {
      parts_[index].switch_line = line;
      parts_[index].case_number = is_case(index) ? number++ : count;
      parts_[index].case_count = count;
    }
    cases_ = std::move(outer);
  }

  // A macro such as list_for_each() has no semicolon.
  bool IsAtHead() const {
    const std::string& word = Text(at_);
    const std::string& next = Text(After(")"));
    return IsIdentifier(word) && Text(at_ + 1) == "(" &&
           (IsBranching(word) || next == "{" || IsIdentifier(next));
  }

  void Labels() {
    for (;;) {
      if (Text(at_) == "case" || Text(at_) == "default") {
        cases_.push_back(parts_.size());
        Add(PartKind::kCase, After(":"));
      } else if (IsIdentifier(Text(at_)) && Text(at_ + 1) == ":") {
        Add(PartKind::kLabel, at_ + 2);
      } else {
        return;
      }
    }
  }

  void Statement() {
    Labels();
    const std::string& word = Text(at_);
    if (word == "}") {
      // Any other is left for the compound statement that it closes.
      Add(PartKind::kClose, at_ + (depth_ == 0));
    } else if (depth_ > kDeepest) {
      Add(PartKind::kLabel, tokens_.size());
    } else if (word == "{") {
      Compound();
    } else if (word == "do" || word == "else") {
      Block(/*has_word=*/true);
    } else if (word == "switch") {
      Switch();
    } else if (word == "return" || word == "goto" || word == "break" ||
               word == "continue") {
      Add(PartKind::kJump, After(";"));
    } else if (IsAtHead()) {
      Add(PartKind::kPlain, After(")"));
      Block(/*has_word=*/false);
      if (word == "if" && Text(at_) == "else") {
        Block(/*has_word=*/true);
      }
    } else {
      Add(PartKind::kPlain, After(";"));
    }
  }

  const std::vector<FunctionToken>& tokens_;
  std::vector<FunctionPart>& parts_;
  const std::string nothing_;
  size_t at_ = 0;
  size_t block_ = 0;
  int depth_ = 0;
  std::vector<size_t> cases_;  // Of the innermost switch.
};

}  // namespace

FunctionParts PartsOfFunction(const SourceLines& lines, int number) {
  FunctionParts function;
  for (int line = lines[number - 1].function_first;
       line <= lines[number - 1].function_last; ++line) {
    if (lines[line - 1].directive.empty()) {
      for (const std::string& token : lines[line - 1].tokens) {
        function.tokens.push_back({token, line});
      }
    }
  }
  FunctionParser(function).Parse();
  return function;
}

}  // namespace cq::kernel
