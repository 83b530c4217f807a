// The words of the state that hold its gauges. There are far fewer of them than
// gauges, and a step changes few.

#ifndef CQCHECK_CHECKER_STEPPING_GAUGE_WORDS_H_
#define CQCHECK_CHECKER_STEPPING_GAUGE_WORDS_H_

#include <algorithm>
#include <cstddef>
#include <vector>

#include "core/stepper.h"

namespace cq {

// Adds a field to the reader of its word, and returns that reader's index.
inline size_t AddToWords(const FieldReader& field,
                         std::vector<FieldReader>& words) {
  const size_t index =
      std::ranges::find(words, field.word, &FieldReader::word) - words.begin();
  if (index == words.size()) {
    words.push_back({.word = field.word});
  }
  words[index].mask |= field.mask << field.shift;
  return index;
}

}  // namespace cq

#endif  // CQCHECK_CHECKER_STEPPING_GAUGE_WORDS_H_
