# How a model is compiled. The built-in models get these flags from
# cqcheck_model(), and users' files from the loader, so both run alike.

set(CQCHECK_PROFILES compact wide symbolic)

set(CQCHECK_WARNINGS
  -Wall -Wextra -Wshadow -Wimplicit-fallthrough
  # Designated initialisers leave out the members whose defaults will do.
  -Wno-missing-field-initializers)

set(CQCHECK_MODEL_FLAGS
  -fvisibility=hidden -fvisibility-inlines-hidden -Werror=return-type
  # An index out of bounds must stop a model, not change a neighbouring field.
  -D_GLIBCXX_ASSERTIONS)

set(CQCHECK_SANITIZER_FLAGS)
if(CQCHECK_SANITIZE)
  set(CQCHECK_SANITIZER_FLAGS
    -fsanitize=${CQCHECK_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer -DCQCHECK_SANITIZED)
else()
  # Also inside a project that is being debugged.
  list(APPEND CQCHECK_MODEL_FLAGS -O2)
endif()

set(CQCHECK_FLAGS_compact -DCQCHECK_COMPACT)
set(CQCHECK_FLAGS_wide -DCQCHECK_WIDE)
set(CQCHECK_FLAGS_symbolic -DCQCHECK_SYMBOLIC)

string(REGEX MATCH "^[0-9]+" major ${CMAKE_CXX_COMPILER_VERSION})
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # The fuzzer's view of which code a run has reached.
  list(APPEND CQCHECK_FLAGS_wide -fsanitize-coverage=inline-8bit-counters)
  set(CQCHECK_COMPILER_PACKAGE clang-${major})
else()
  set(CQCHECK_COMPILER_PACKAGE g++-${major})
endif()

# What a user's file gets besides, so that undefined behaviour cannot pass. The
# built-in models are tested under the sanitizers instead, and run faster.
set(CQCHECK_FILE_FLAGS
  # An endless loop must stay, for the watchdog to find.
  -fno-finite-loops
  -Werror=uninitialized -Werror=array-bounds -Werror=overloaded-virtual
  -Werror=sequence-point -Werror=div-by-zero -Werror=format
  -Werror=shift-count-overflow -Werror=shift-count-negative)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  list(APPEND CQCHECK_FILE_FLAGS
    -Werror=conditional-uninitialized -Werror=dangling -Werror=integer-overflow
    -Werror=return-stack-address -Werror=null-dereference
    -Werror=fortify-source -Werror=infinite-recursion
    # What no warning sees is then far out of range, and the same in every run.
    -ftrivial-auto-var-init=pattern)
endif()

# core/kit/runtime_checks.h has the other side of these.
set(CQCHECK_FILE_LINK_FLAGS)
if(NOT CQCHECK_SANITIZE)
  list(APPEND CQCHECK_FILE_FLAGS -DCQCHECK_MODEL_FILE)
  foreach(function malloc calloc free _Znwm _Znam _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm
      __cxa_guard_acquire __cxa_guard_release __cxa_guard_abort
      _ZSt21__glibcxx_assert_failPKciS0_S0_)
    list(APPEND CQCHECK_FILE_LINK_FLAGS -Wl,--wrap=${function})
  endforeach()
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    foreach(check signed-integer-overflow integer-divide-by-zero shift
        array-bounds bool enum float-cast-overflow vla-bound builtin
        nonnull-attribute return unreachable)
      list(APPEND CQCHECK_FILE_FLAGS -fsanitize=${check})
    endforeach()
    list(APPEND CQCHECK_FILE_FLAGS -fno-sanitize-recover=all
      -fno-delete-null-pointer-checks)
  endif()
endif()
