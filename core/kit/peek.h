// Asks "what if?" from Observe(): runs code that changes the state, takes its
// answer, and puts everything back. Nothing that it does is reported.
//
//   const bool ready = cq::Peek([&] { return driver.poll_cq(1) > 0; });

#ifndef CQCHECK_CORE_KIT_PEEK_H_
#define CQCHECK_CORE_KIT_PEEK_H_

#include <setjmp.h>

#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include "core/kit/abi.h"
#include "core/kit/context.h"
#include "core/kit/profile.h"
#include "core/kit/registry.h"
#include "core/kit/saved_state.h"

namespace cq {
inline namespace CQCHECK_PROFILE {

namespace internal {

// Restores the model and its context at the end of its scope.
class ScopedRestore {
 public:
  ScopedRestore()
      : registry_(TheRegistry()),
        context_(*context),
        escape_(registry_.escape) {
    abi::SaveState(registry_.object, context_.long_rings, object_);
  }
  ScopedRestore(const ScopedRestore&) = delete;
  ScopedRestore& operator=(const ScopedRestore&) = delete;
  ~ScopedRestore() {
    abi::RestoreState(registry_.object, context_.long_rings, object_);
    *context = context_;
    registry_.escape = escape_;
  }

 private:
  Registry& registry_;
  const abi::Context context_;
  std::string object_;
  jmp_buf* const escape_;
};

}  // namespace internal

// `question` may not draw choices. If it indexes out of bounds, the answer is
// its type's default: the step that really runs that code reports it.
template <typename Question>
auto Peek(Question question) -> std::decay_t<decltype(question())> {
  using Answer = std::decay_t<decltype(question())>;
  const internal::ScopedRestore restore;
  internal::context->peeking = true;
  internal::context->narrating = false;
  jmp_buf escape;
  internal::TheRegistry().escape = &escape;
  switch (_setjmp(escape)) {
    case internal::kNoEscape:
      return question();
    case internal::kFault:
      throw std::logic_error(internal::TheRegistry().fault);
    default:
      if constexpr (std::is_default_constructible_v<Answer>) {
        return Answer();
      }
      Fail("code under Peek() indexes out of bounds");
  }
}

}  // namespace CQCHECK_PROFILE
}  // namespace cq

#endif  // CQCHECK_CORE_KIT_PEEK_H_
