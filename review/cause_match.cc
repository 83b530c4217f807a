#include "review/cause_match.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"

namespace cq {
namespace {

// A warning's tag begins with its source text, which a patch may respell.
std::string WithoutQuotedCall(const std::string& tag) {
  const size_t open = tag.find_first_of("( ");
  if (open == std::string::npos || tag[open] != '(') {
    return tag;
  }
  size_t end = open + 1;
  for (int depth = 1; depth > 0 && end < tag.size(); ++end) {
    depth += (tag[end] == '(' ? 1 : 0) - (tag[end] == ')' ? 1 : 0);
  }
  return tag.substr(end);
}

std::multiset<std::string> WordsOf(Cause cause) {
  cause.tag = WithoutQuotedCall(cause.tag);
  std::multiset<std::string> words;
  std::string word;
  for (const char letter : CauseText(cause) + " ") {
    if (absl::ascii_isalnum(letter) || letter == '_') {
      word += letter;
    } else if (!word.empty()) {
      words.insert(std::exchange(word, ""));
    }
  }
  return words;
}

struct UnmatchedWords {
  size_t own = 0;     // Names that only this revision has.
  size_t shared = 0;  // All other words.
};

UnmatchedWords UnmatchedWordsOf(const Cause& cause, const Cause& other,
                                const std::set<std::string>& unique_names) {
  std::vector<std::string> words;
  std::ranges::set_difference(WordsOf(cause), WordsOf(other),
                              std::back_inserter(words));
  UnmatchedWords extra;
  for (const std::string& word : words) {
    ++(unique_names.contains(word) ? extra.own : extra.shared);
  }
  return extra;
}

}  // namespace

bool MayBeSameCause(const Cause& here, const Cause& there,
                    const UniqueNames& names) {
  if (here.property != there.property) {
    return false;
  }
  const UnmatchedWords ours = UnmatchedWordsOf(here, there, names.here);
  const UnmatchedWords theirs = UnmatchedWordsOf(there, here, names.there);
  return ours.shared <= theirs.own && theirs.shared <= ours.own;
}

}  // namespace cq
