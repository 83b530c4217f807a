// Asks "what if?" from Observe(): runs code that changes the state, takes its
// answer, and puts everything back. Nothing that it does is reported.
//
//   const bool ready = cq::Peek([&] { return driver.poll_cq(1) > 0; });

#ifndef CQCHECK_CORE_KIT_PEEK_H_
#define CQCHECK_CORE_KIT_PEEK_H_

#include <cstddef>
#include <cstring>
#include <vector>

#include "core/kit/abi.h"
#include "core/kit/context.h"
#include "core/kit/profile.h"

namespace cq {
inline namespace CQCHECK_PROFILE {

// `question` may not draw choices.
template <typename Question>
auto Peek(Question question) {
  abi::Context& context = *internal::context;
  const abi::Context before = context;
  const std::vector<std::byte> state(context.state.begin(),
                                     context.state.end());
  context.peeking = true;
  context.narrating = false;
  const auto answer = question();
  std::memcpy(context.state.data(), state.data(), state.size());
  context = before;
  return answer;
}

}  // namespace CQCHECK_PROFILE
}  // namespace cq

#endif  // CQCHECK_CORE_KIT_PEEK_H_
