// What the kit keeps for one instance of a model, outside the model's object.
// The supplied parts add themselves while the model is constructed, so a model
// cannot forget to call them. Models do not use this file directly.

#ifndef CQCHECK_CORE_KIT_REGISTRY_H_
#define CQCHECK_CORE_KIT_REGISTRY_H_

#include <setjmp.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "core/kit/abi.h"
#include "core/kit/context.h"
#include "core/kit/profile.h"

namespace cq {
inline namespace CQCHECK_PROFILE {

namespace internal {

// Checks each step as a whole.
class StepChecker {
 public:
  virtual ~StepChecker() = default;
  // Every body that runs before the next call starts from the present state.
  virtual void BeforeSteps() = 0;
  virtual void AfterStep() = 0;
};

// Why code was left by a jump. The library's own checks cannot throw.
enum Escape : uint8_t { kNoEscape, kDone, kOverrun, kFault };

struct Registry {
  struct Reducer {
    void (*reduce)(void* part);
    void* part;
  };

  std::span<std::byte> object;
  // What the constructor left outside the object: see outside_state.h.
  struct WatchedRegion* watched = nullptr;
  std::array<Reducer, 16> reducers{};
  int reducer_count = 0;
  std::unique_ptr<StepChecker> lock_checker;
  // The property that an index out of bounds breaks, or -1.
  int overrun_property = -1;
  // Where such a jump goes, if anywhere, and the message of a kFault.
  jmp_buf* escape = nullptr;
  std::string fault;
};

inline Registry& TheRegistry() {
  return *static_cast<Registry*>(context->registry);
}

// Registers `part.Reduce()` to run after every step. It may change only fields
// that the part owns, and must be right whatever the rest of the model does.
template <typename Part>
void AddReduction(const char* name, Part& part) {
  Registry& registry = TheRegistry();
  Assert(context->declarations != nullptr &&
             registry.reducer_count < std::ssize(registry.reducers),
         "a model has at most 16 supplied parts, all made by its constructor");
  context->declarations->Reduction(name);
  registry.reducers[registry.reducer_count++] = {
      [](void* own) { static_cast<Part*>(own)->Reduce(); }, &part};
}

// As Fail(), for a caller through which no exception can pass.
[[noreturn, gnu::cold, gnu::noinline]] inline void FailByJump(
    const char* reason, Where where) {
  if (context == nullptr || TheRegistry().escape == nullptr) {
    Fail(reason, where);
  }
  TheRegistry().fault = Located(reason, where);
  _longjmp(*TheRegistry().escape, kFault);
}

// An index is out of bounds. The step ends here, as a violation if the model
// has a property for that.
[[noreturn, gnu::cold, gnu::noinline]] inline void Overrun(const char* reason,
                                                           Where where) {
  if (context == nullptr || TheRegistry().escape == nullptr ||
      TheRegistry().overrun_property < 0 ||
      (context->phase != abi::Phase::kBody && !context->peeking)) {
    FailByJump(reason, where);
  }
  if (context->narrating) {
    context->host->Note(reason);
  }
  if (!context->peeking) {
    // The library's checks do not know their caller, so the action stands in.
    context->exercised |= uint64_t{1} << TheRegistry().overrun_property;
    context->host->Violate({TheRegistry().overrun_property,
                            "the driver indexes out of bounds",
                            "",
                            {"operator()"}});
  }
  _longjmp(*TheRegistry().escape, kOverrun);
}

}  // namespace internal

}  // namespace CQCHECK_PROFILE
}  // namespace cq

#endif  // CQCHECK_CORE_KIT_REGISTRY_H_
