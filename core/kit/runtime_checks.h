// What a model file has in place of a sanitizer's runtime. The loader compiles
// it with checks for undefined behaviour, and has the linker send allocations
// and the library's assertions here. cmake/model_flags.cmake has those flags.
//
// A model is one translation unit, so these are plain definitions.

#ifndef CQCHECK_CORE_KIT_RUNTIME_CHECKS_H_
#define CQCHECK_CORE_KIT_RUNTIME_CHECKS_H_

#ifdef CQCHECK_MODEL_FILE

#include <cstddef>
#include <cstdint>
#include <new>
#include <stdexcept>
#include <string>

#include "core/kit/abi.h"
#include "core/kit/outside_state.h"
#include "core/kit/profile.h"
#include "core/kit/registry.h"

namespace cq {
inline namespace CQCHECK_PROFILE {
namespace internal {

// The data of every check begins with this.
struct CheckSite {
  const char* file;
  uint32_t line;

  Where where() const {
    return {"", file == nullptr ? "" : file, static_cast<int>(line)};
  }
};

// Exists while a function's static is being initialised. These can nest.
struct StaticInitScope {
  StaticInitScope* outer;
  AllocationScope allocations;
};
inline constinit thread_local StaticInitScope* static_init = nullptr;

inline void EndStaticInit() {
  StaticInitScope* const ended = std::exchange(static_init, static_init->outer);
  ended->~StaticInitScope();
  __real_free(ended);
}

inline void* Allocated(void* block, size_t bytes) {
  if ((tracking || loading) && block != nullptr) {
    Track(nullptr, block, bytes);
  }
  return block;
}

extern "C" {

#define CQCHECK_UNDEFINED(check, what)                            \
  [[noreturn]] void __ubsan_handle_##check(const CheckSite* at) { \
    FailByJump("undefined behaviour: " what, at->where());        \
  }
CQCHECK_UNDEFINED(add_overflow_abort, "a signed sum overflows")
CQCHECK_UNDEFINED(sub_overflow_abort, "a signed difference overflows")
CQCHECK_UNDEFINED(mul_overflow_abort, "a signed product overflows")
CQCHECK_UNDEFINED(negate_overflow_abort, "a negation overflows")
CQCHECK_UNDEFINED(divrem_overflow_abort, "a division by zero, or too large")
CQCHECK_UNDEFINED(shift_out_of_bounds_abort, "a shift is out of range")
CQCHECK_UNDEFINED(load_invalid_value_abort,
                  "a bool or an enum is uninitialised or out of range")
CQCHECK_UNDEFINED(float_cast_overflow_abort, "a number does not fit its type")
CQCHECK_UNDEFINED(vla_bound_not_positive_abort, "an array has no length")
CQCHECK_UNDEFINED(invalid_builtin_abort, "the bits of 0 are counted")
CQCHECK_UNDEFINED(nonnull_arg_abort, "an argument is null")
CQCHECK_UNDEFINED(builtin_unreachable, "unreachable code is reached")
CQCHECK_UNDEFINED(missing_return, "a function ends without a value")
#undef CQCHECK_UNDEFINED

[[noreturn]] void __ubsan_handle_out_of_bounds_abort(const CheckSite* at) {
  Overrun("an array has no element at that index", at->where());
}

// std::__glibcxx_assert_fail().
[[noreturn]] void __wrap__ZSt21__glibcxx_assert_failPKciS0_S0_(
    const char* /*file*/, int /*line*/, const char* /*function*/,
    const char* /*condition*/) {
  Overrun("a container has no element there", {});
}

void* __real_calloc(size_t count, size_t bytes);
void* __real__Znwm(size_t bytes);
int __real___cxa_guard_acquire(void* guard);
void __real___cxa_guard_release(void* guard);
void __real___cxa_guard_abort(void* guard);

void* __wrap_malloc(size_t bytes) {
  return Allocated(__real_malloc(bytes), bytes);
}
void* __wrap_calloc(size_t count, size_t bytes) {
  return Allocated(__real_calloc(count, bytes), count * bytes);
}
void __wrap_free(void* block) {
  Untrack(block);
  __real_free(block);
}

// The operators new and delete, for objects and for arrays.
void* __wrap__Znwm(size_t bytes) {
  return Allocated(__real__Znwm(bytes), bytes);
}
void* __wrap__Znam(size_t bytes) { return __wrap__Znwm(bytes); }
void __wrap__ZdlPv(void* block) { __wrap_free(block); }
void __wrap__ZdaPv(void* block) { __wrap_free(block); }
void __wrap__ZdlPvm(void* block, size_t /*bytes*/) { __wrap_free(block); }
void __wrap__ZdaPvm(void* block, size_t /*bytes*/) { __wrap_free(block); }

// A table that a function builds on first use may stay, if it never changes. A
// single number could have been constexpr unless it comes from the state or the
// settings, and then it is their value in whichever run came first.
int __wrap___cxa_guard_acquire(void* guard) {
  for (const abi::StaticVariable& variable : static_variables) {
    if (variable.guard == guard && variable.bytes <= sizeof(uint64_t)) {
      FailByJump((std::string("the static '") + variable.name +
                  "' keeps the value of its first use; make it constexpr, a "
                  "member, or part of State")
                     .c_str(),
                 {});
    }
  }
  const int first = __real___cxa_guard_acquire(guard);
  if (first != 0 && !loading) {
    static_init = new (__real_malloc(sizeof(StaticInitScope)))
        StaticInitScope{static_init, AllocationScope()};
  }
  return first;
}

void __wrap___cxa_guard_release(void* guard) {
  if (!loading) {
    for (const abi::StaticVariable& variable : static_variables) {
      if (variable.guard == guard) {
        Track(variable.name, variable.address, variable.bytes);
      }
    }
    WatchForAll(TakeTracked());
    EndStaticInit();
  }
  __real___cxa_guard_release(guard);
}

void __wrap___cxa_guard_abort(void* guard) {
  if (!loading) {
    EndStaticInit();
  }
  __real___cxa_guard_abort(guard);
}

[[gnu::visibility("default")]] void CQCHECK_STATICS_ENTRY_POINT(
    const abi::StaticVariable* variables, size_t count) {
  TakeStaticVariables({variables, count});
}

}  // extern "C"

}  // namespace internal
}  // namespace CQCHECK_PROFILE
}  // namespace cq

#endif  // CQCHECK_MODEL_FILE

#endif  // CQCHECK_CORE_KIT_RUNTIME_CHECKS_H_
