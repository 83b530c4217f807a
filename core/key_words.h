// Loops over keys are much faster when the length is a constant, so they are
// compiled once for each of the shortest lengths and once for any.

#ifndef CQCHECK_CORE_KEY_WORDS_H_
#define CQCHECK_CORE_KEY_WORDS_H_

#include <cstddef>
#include <type_traits>

namespace cq {

// Calls `use` with something that converts to `words`.
template <typename Use>
auto WithKeyWords(size_t words, Use use) {
  switch (words) {
    case 1:
      return use(std::integral_constant<size_t, 1>());
    case 2:
      return use(std::integral_constant<size_t, 2>());
    case 3:
      return use(std::integral_constant<size_t, 3>());
    default:
      return use(words);
  }
}

}  // namespace cq

#endif  // CQCHECK_CORE_KEY_WORDS_H_
