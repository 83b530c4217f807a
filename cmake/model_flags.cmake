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
