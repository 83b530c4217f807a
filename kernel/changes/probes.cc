#include "kernel/changes/probes.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kernel/changes/function_parts.h"

namespace cq::kernel {
namespace {

class ProbeChooser {
 public:
  ProbeChooser(const SourceLines& lines, int number)
      : lines_(lines),
        condition_(lines[number - 1].condition),
        function_(PartsOfFunction(lines, number)) {}

  // For the place just before the first token of line `number` or a later one.
  std::vector<std::string> Choose(int number, bool is_gap) && {
    size_t token =
        std::ranges::lower_bound(tokens_, number, {}, &FunctionToken::line) -
        tokens_.begin();
    // `} else {` is about the block that it opens.
    while (!is_gap && token + 1 < tokens_.size() &&
           tokens_[token].text == "}" && tokens_[token + 1].line == number) {
      ++token;
    }
    const size_t index =
        std::ranges::upper_bound(parts_, token, {}, &FunctionPart::end) -
        parts_.begin();
    if (index == parts_.size()) {
      return {};
    }
    const FunctionPart& part = parts_[index];
    if (part.kind == PartKind::kClose && !is_gap) {
      // A closing brace goes with the jump that ends its block, if one does.
      const FunctionPart& last = parts_[index - 1];
      if (last.kind == PartKind::kJump && last.block == part.block) {
        AddPart(last);
      } else {
        AddNeighbours(index, /*is_gap=*/true);
      }
    } else if (part.kind == PartKind::kEntry ||
               (part.kind == PartKind::kCase && !is_gap)) {
      AddPart(part);
    } else if (token == part.first || AddRestOfStatement(part, token)) {
      AddNeighbours(index, is_gap && token == part.first);
    }
    return std::move(probes_);
  }

 private:
  using PartKind = FunctionPart::Kind;

  // Each mark hinders the optimiser, so only so many statements are tried.
  static constexpr int kMostStatements = 4;

  std::span<const FunctionToken> TokensOf(const FunctionPart& part) const {
    return std::span(tokens_).subspan(part.first, part.end - part.first);
  }

  // A line's mark is at its start.
  bool StartsLine(size_t token) const {
    const int line = tokens_[token].line;
    if (token > 0 && tokens_[token - 1].line == line &&
        tokens_[token - 1].text == "{") {
      --token;
    }
    for (; token > 0 && tokens_[token - 1].line == line; --token) {
      if (tokens_[token - 1].text != "}" && tokens_[token - 1].text != "else") {
        return false;
      }
    }
    return true;
  }

  // Code under a different #if may be compiled when the wanted place is not.
  bool SharesCondition(size_t token) const {
    return lines_[tokens_[token].line - 1].condition == condition_;
  }

  void AddLine(size_t token, bool is_jump) {
    if (StartsLine(token) && SharesCondition(token)) {
      probes_.push_back(
          absl::StrCat(tokens_[token].line, is_jump ? ",jump" : ",start"));
    }
  }

  void AddPart(const FunctionPart& part) {
    if (part.kind == PartKind::kEntry && SharesCondition(part.end - 1)) {
      probes_.push_back(absl::StrCat(tokens_[part.end - 1].line, ",entry"));
    } else if (part.kind == PartKind::kCase && SharesCondition(part.first)) {
      probes_.push_back(absl::StrCat(part.switch_line, ",case,",
                                     part.case_number, ",", part.case_count));
    } else if (part.kind == PartKind::kPlain || part.kind == PartKind::kJump) {
      for (size_t token = part.first; token < part.end; ++token) {
        if (tokens_[token].text != "}" && tokens_[token].text != "else") {
          AddLine(token, part.kind == PartKind::kJump && token == part.first);
        }
      }
    }
  }

  // For a place within a statement. Returns whether it is reached whenever the
  // statement is.
  bool AddRestOfStatement(const FunctionPart& part, size_t token) {
    AddLine(token, /*is_jump=*/false);
    if (IsDebugMessage(tokens_[part.first].text)) {
      return true;
    }
    // The first token may be the `if` whose condition this is. A branch does
    // not reach past a comma or a closing parenthesis.
    int depth = 0;
    bool is_past_comma = false;
    for (size_t earlier = token; earlier > part.first; --earlier) {
      const std::string& text = tokens_[earlier].text;
      const bool is_operator = text == "&&" || text == "||" || text == "?";
      if ((IsBranching(text) &&
           !(is_operator && (depth > 0 || is_past_comma))) ||
          (text == ";" && earlier + 1 < part.end)) {
        return false;
      }
      if (earlier == token) {
        continue;
      }
      if (text == "(" && depth == 0) {
        is_past_comma = false;
      } else {
        depth += (text == ")") - (text == "(");
        is_past_comma |= text == "," && depth == 0;
      }
      AddLine(earlier, /*is_jump=*/false);
    }
    return true;
  }

  int LineOf(size_t index) const { return tokens_[parts_[index].first].line; }

  // For a label, if the code above it can fall into it.
  void AddFall(size_t label) {
    size_t above = label - 1;
    while (parts_[above].block > parts_[label].block) {
      --above;
    }
    if (parts_[above].kind != PartKind::kJump &&
        SharesCondition(parts_[label].first) &&
        SharesCondition(parts_[label - 1].first)) {
      probes_.push_back(absl::StrCat(LineOf(label), ",fall,",
                                     above + 1 == label ? 0 : LineOf(above)));
    }
  }

  // A branch may have no code but the jump that ends it.
  void AddEmptyBranch(size_t index) {
    const FunctionPart& part = parts_[index];
    const auto is_straight = [&](const FunctionPart& other) {
      return other.block == part.block && SharesCondition(other.first) &&
             (other.kind == PartKind::kOpen || other.kind == PartKind::kPlain ||
              other.kind == PartKind::kClose);
    };
    if (part.block == 0 ||
        !std::all_of(&parts_[part.block], parts_.data() + part.block_end,
                     is_straight)) {
      return;
    }
    size_t head = part.block - 1;
    const std::string& word = tokens_[parts_[part.block].first].text;
    while (word == "else" && head > 0 &&
           !(tokens_[parts_[head].first].text == "if" &&
             parts_[head + 1].block_end == part.block)) {
      --head;
    }
    if (tokens_[parts_[head].first].text != "if" || word == "do") {
      return;
    }
    for (; index < part.block_end; ++index) {
      // The line of `} else {` has the jump of the other branch.
      if (parts_[index].kind != PartKind::kOpen &&
          StartsLine(parts_[index].first)) {
        probes_.push_back(
            absl::StrCat(LineOf(index), ",branch,", LineOf(head)));
      }
    }
  }

  // Prefer later statements of the block, which show that control has passed
  // the place. Earlier ones show only that it was heading there.
  void AddNeighbours(size_t index, bool is_gap) {
    const FunctionPart& part = parts_[index];
    if (is_gap && tokens_[part.first].text == "else") {
      // Nothing stands between a block and its `else` but another branch.
      return;
    }
    int statements = 0;
    for (size_t later = index;
         later < part.block_end && statements < kMostStatements; ++later) {
      const FunctionPart& next = parts_[later];
      if (next.kind == PartKind::kCase ||
          (next.kind == PartKind::kLabel && (is_gap || later > index))) {
        if (next.kind == PartKind::kLabel && next.block == part.block) {
          AddFall(later);
        }
        break;
      }
      AddPart(next);
      statements += std::ranges::any_of(TokensOf(next), [](const auto& token) {
        return token.text == "=" || token.text == "(";
      });
    }
    AddEarlier(index, is_gap && part.kind == PartKind::kClose);
    AddEmptyBranch(index);
  }

  // At the end of a block nothing follows, so there it is enough that the block
  // has got to its last statement, even if that may jump.
  void AddEarlier(size_t index, bool is_at_end) {
    const size_t block = parts_[index].block;
    for (int statements = 0; index-- > block && statements < kMostStatements;) {
      const FunctionPart& part = parts_[index];
      if (part.block != block && is_at_end) {
        continue;
      }
      if (part.kind == PartKind::kJump || part.kind == PartKind::kLabel) {
        return;
      }
      if (part.block == block) {
        AddPart(part);
        if (part.kind == PartKind::kCase) {
          return;
        }
        is_at_end &= part.kind != PartKind::kPlain;
        statements += part.kind == PartKind::kPlain;
      }
    }
  }

  const SourceLines& lines_;
  const int condition_;
  const FunctionParts function_;
  const std::vector<FunctionToken>& tokens_ = function_.tokens;
  const std::vector<FunctionPart>& parts_ = function_.parts;
  std::vector<std::string> probes_;
};

}  // namespace

std::vector<std::string> ProbesOfLine(const SourceLines& lines, int number) {
  return ProbeChooser(lines, number).Choose(number, /*is_gap=*/false);
}

int FirstLineOfStatement(const SourceLines& lines, int number) {
  const FunctionParts function = PartsOfFunction(lines, number);
  for (const FunctionPart& part : function.parts) {
    if (function.tokens[part.end - 1].line >= number) {
      return std::min(function.tokens[part.first].line, number);
    }
  }
  return number;
}

std::vector<std::string> ProbesOfGap(const SourceLines& lines, int number) {
  return ProbeChooser(lines, number).Choose(number + 1, /*is_gap=*/true);
}

}  // namespace cq::kernel
