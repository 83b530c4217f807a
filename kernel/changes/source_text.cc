#include "kernel/changes/source_text.h"

#include <algorithm>
#include <set>
#include <span>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace cq::kernel {
namespace {

using Tokens = std::vector<std::string>;

std::string Blanked(std::string text, bool blanks_literals) {
  const auto blank = [&](size_t first, size_t end) {
    for (; first < std::min(end, text.size()); ++first) {
      text[first] = text[first] == '\n' ? '\n' : ' ';
    }
  };
  for (size_t at = 0; at < text.size(); ++at) {
    if (text.compare(at, 2, "/*") == 0) {
      blank(at, std::min(text.find("*/", at + 2), text.size()) + 2);
    } else if (text.compare(at, 2, "//") == 0) {
      blank(at, text.find('\n', at));
    } else if (text[at] == '"' || text[at] == '\'') {
      size_t end = at + 1;
      while (end < text.size() && text[end] != text[at] && text[end] != '\n') {
        end += text[end] == '\\' ? 2 : 1;
      }
      blank(at + 1, blanks_literals ? end : 0);
      at = end;
    }
  }
  return text;
}

bool IsOfWord(char letter) {
  return absl::ascii_isalnum(letter) || letter == '_';
}

Tokens TokensOf(std::string_view code) {
  Tokens tokens;
  while (!code.empty()) {
    size_t size = std::ranges::find_if_not(code, IsOfWord) - code.begin();
    if (size == 0) {
      size = 1 + (code.starts_with("&&") || code.starts_with("||") ||
                  code.starts_with("->"));
    }
    if (!absl::ascii_isspace(code[0])) {
      tokens.emplace_back(code.substr(0, size));
    }
    code.remove_prefix(size);
  }
  return tokens;
}

Tokens TokensOfCode(std::span<const SourceLine> lines) {
  Tokens tokens;
  for (const SourceLine& line : lines) {
    if (line.directive.empty()) {
      tokens.insert(tokens.end(), line.tokens.begin(), line.tokens.end());
    }
  }
  return tokens;
}

bool IsMacroThatDeclares(const std::string& word) {
  return absl::StrContains(word, "DEFINE_") ||
         absl::StrContains(word, "DECLARE_") || word == "LIST_HEAD" ||
         word.starts_with("EXPORT_SYMBOL");
}

// The name of each declarator.
Tokens DeclaredIn(const Tokens& tokens) {
  Tokens names = {""};
  int depth = 0;
  bool is_named = false;
  for (size_t at = 0; at < tokens.size(); ++at) {
    const std::string& token = tokens[at];
    if (depth <= 0 && (token == "," || token == ";")) {
      names.emplace_back();
      is_named = false;
    } else if (!is_named && token == "(" && at + 2 < tokens.size() &&
               (tokens[at + 1] == "*" || IsMacroThatDeclares(names.back()))) {
      // A per-CPU variable's type comes first.
      const size_t comma =
          std::find(&tokens[at], &tokens.back(), ",") - tokens.data();
      names.back() = absl::StrContains(names.back(), "_PER_CPU") &&
                             comma + 1 < tokens.size()
                         ? tokens[comma + 1]
                         : tokens[at + 1 + (tokens[at + 1] == "*")];
    } else if (!is_named && IsIdentifier(token)) {
      names.back() = token;
    }
    // An attribute follows the name, and has arguments or ends the declarator.
    const bool attribute_follows =
        at > 0 && IsIdentifier(token) && at + 2 < tokens.size() &&
        (tokens[at + 1].starts_with("__aligned") ||
         tokens[at + 1].starts_with("__counted_by") ||
         (tokens[at + 1].starts_with("__") && tokens[at + 2] != "(" &&
          tokens[at + 2] != "*" && !IsIdentifier(tokens[at + 2])));
    is_named |=
        attribute_follows || (token != "," && token != ";" && token != "*" &&
                              token != "}" && !IsIdentifier(token));
    depth += (token == "(") - (token == ")");
  }
  std::erase(names, "");
  return names;
}

// `lines` define the struct, union or enum that begins with `head`.
void ClassifyType(std::span<SourceLine> lines, const Tokens& head) {
  const bool is_enum = std::ranges::count(head, "enum") > 0;
  const Tokens tail = DeclaredIn(lines.back().tokens);
  const std::string owner =
      head.back() != "struct" || tail.empty() ? head.back() : tail[0];
  std::vector<Declaration> all;
  for (SourceLine& line : lines) {
    if (!line.directive.empty() || line.code.ends_with('{')) {
      continue;
    }
    const auto brace = std::ranges::find(line.tokens, "{");
    const bool is_tail = &line == &lines.back() && lines.size() > 1;
    for (const std::string& name : DeclaredIn(
             {brace == line.tokens.end() ? line.tokens.begin() : brace + 1,
              is_tail ? std::ranges::find(line.tokens, "}")
                      : line.tokens.end()})) {
      all.push_back(line.declares.emplace_back(Declaration{
          is_enum ? Declaration::Kind::kConstant : Declaration::Kind::kMember,
          name, is_enum ? "" : owner}));
    }
  }
  // A change to any other line of the type affects all its members.
  for (SourceLine& line : lines) {
    if (line.declares.empty() && line.directive.empty() && !line.code.empty()) {
      line.declares = all;
    }
  }
}

// `lines` are one declaration or definition at the top level.
void Classify(std::span<SourceLine> lines, int first_number) {
  const Tokens tokens = TokensOfCode(lines);
  Tokens head(tokens.begin(), std::ranges::find(tokens, "{"));
  // A table may define its type: `struct { ... } name[] = { ... };`.
  const auto close = std::ranges::find(tokens, "}");
  const auto equals = std::ranges::find(tokens, "=");
  if (tokens.back() == ";" && close < equals && equals != tokens.end()) {
    head.insert(head.end(), close + 1, equals + 1);
  }
  const bool has_body = !head.empty() && head.size() < tokens.size() &&
                        std::ranges::count(head, "=") == 0;
  if (has_body && tokens.back() != "}" && head.back() != ")") {
    ClassifyType(lines, head);
    return;
  }
  for (SourceLine& line : lines) {
    if (has_body) {
      line.function_first = first_number;
      line.function_last = first_number + static_cast<int>(lines.size()) - 1;
    } else if (line.directive.empty() && !line.code.empty()) {
      for (const std::string& name : DeclaredIn(head)) {
        line.declares.push_back(
            {.name = name,
             .is_exported = std::ranges::count(head, "static") == 0});
      }
    }
  }
}

// `lines` are one directive.
void ClassifyDirective(std::span<SourceLine> lines) {
  const Tokens& words = lines[0].tokens;
  const std::string directive = words.size() > 1 ? words[1] : "#";
  const bool has_branches =
      std::ranges::any_of(lines, [](const SourceLine& line) {
        return std::ranges::any_of(line.tokens, IsBranching);
      });
  for (SourceLine& line : lines) {
    line.directive = directive;
    if (words.size() > 2 && (directive == "define" || directive == "undef")) {
      line.declares = {{.kind = Declaration::Kind::kMacro,
                        .name = words[2],
                        .has_branches = has_branches}};
    }
  }
}

void ReadDirectives(SourceLines& lines) {
  std::vector<int> conditions = {0};
  bool seen_code = false;
  for (size_t first = 0, end = 1; first < lines.size(); first = end++) {
    if (lines[first].code.starts_with('#')) {
      while (end < lines.size() && lines[end - 1].code.ends_with('\\')) {
        ++end;
      }
      ClassifyDirective(std::span(lines).subspan(first, end - first));
    }
    const std::string& directive = lines[first].directive;
    const int number = static_cast<int>(first) + 1;
    if (directive.starts_with("if")) {
      // An include guard leaves nothing out.
      const bool is_guard = directive == "ifndef" && !seen_code &&
                            end < lines.size() &&
                            lines[end].code.starts_with("#define");
      // With a value, it gives a constant its default.
      if (is_guard && lines[end].tokens.size() == 3) {
        lines[first].is_guard = lines[end].is_guard = true;
      }
      conditions.push_back(is_guard ? 0 : number);
    } else if (directive.starts_with("el")) {
      conditions.back() = number;
    } else if (directive == "endif" && conditions.size() > 1) {
      conditions.pop_back();
    }
    seen_code |= !lines[first].code.empty();
    for (size_t index = first; index < end; ++index) {
      lines[index].condition = conditions.back();
    }
  }
}

}  // namespace

std::string WithoutComments(std::string text) {
  return Blanked(std::move(text), /*blanks_literals=*/false);
}

bool IsC(const std::string& file) {
  return file.ends_with(".c") || file.ends_with(".h");
}

bool IsIdentifier(const std::string& token) {
  return !token.empty() && IsOfWord(token[0]) && !absl::ascii_isdigit(token[0]);
}

bool IsDebugMessage(const std::string& token) {
  return token.ends_with("_dbg") || absl::StrContains(token, "_dbg_") ||
         token.starts_with("pr_debug") || token.starts_with("pr_devel");
}

bool IsBranching(const std::string& token) {
  return token == "&&" || token == "||" || token == "?" || token == "if" ||
         token == "for" || token == "while" || token == "switch" ||
         absl::StrContains(token, "for_each");
}

SourceLines ReadSourceLines(const std::string& text) {
  SourceLines lines;
  std::set<size_t> outdented;
  for (const absl::string_view raw :
       absl::StrSplit(Blanked(text, /*blanks_literals=*/true), '\n')) {
    if (absl::StripTrailingAsciiWhitespace(raw) == "}") {
      outdented.insert(lines.size());
    }
    std::string code(absl::StripAsciiWhitespace(raw));
    lines.push_back({.code = code, .tokens = TokensOf(code)});
  }
  ReadDirectives(lines);
  size_t first = 0;  // Of the declaration that is being read.
  int64_t depth = 0;
  for (size_t index = 0; index < lines.size(); ++index) {
    const std::string& code = lines[index].code;
    if (code.empty() || !lines[index].directive.empty()) {
      first += first == index;
      continue;
    }
    depth += std::ranges::count(code, '{') - std::ranges::count(code, '}');
    // Both sides of an #else may open a brace, which only one line closes.
    if (outdented.contains(index) ||
        (depth <= 0 && (code.ends_with(';') || code.ends_with('}')))) {
      Classify(std::span(lines).subspan(first, index + 1 - first),
               static_cast<int>(first) + 1);
      depth = 0;
      first = index + 1;
    }
  }
  return lines;
}

}  // namespace cq::kernel
