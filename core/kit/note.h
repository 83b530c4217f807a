// Narration: lines that appear under a step when a trace is shown to a person.
//
//   cq::Note("arms PSN ", psn);
//
// A search pays one untaken branch for it. To print a type of your own, define
// AppendText(std::string&, T) beside it.

#ifndef CQCHECK_CORE_KIT_NOTE_H_
#define CQCHECK_CORE_KIT_NOTE_H_

#include <concepts>
#include <string>

#include "core/kit/context.h"
#include "core/kit/profile.h"

namespace cq {
inline namespace CQCHECK_PROFILE {
namespace internal {

inline void AppendText(std::string& text, const char* part) { text += part; }

inline void AppendText(std::string& text, std::integral auto number) {
  text += std::to_string(number);
}

template <typename... Parts>
[[gnu::cold, gnu::noinline]] void SendNote(Parts... parts) {
  std::string text;
  (AppendText(text, parts), ...);
  context->host->Note(text);
}

}  // namespace internal

template <typename... Parts>
void Note(Parts... parts) {
  if (internal::context->narrating) [[unlikely]] {
    internal::SendNote(parts...);
  }
}

}  // namespace CQCHECK_PROFILE
}  // namespace cq

#endif  // CQCHECK_CORE_KIT_NOTE_H_
