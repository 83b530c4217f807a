# The three kinds of target in this project: libraries, models and tests.

include(${CMAKE_CURRENT_LIST_DIR}/model_flags.cmake)

set(CQCHECK_MODEL_DIR ${PROJECT_BINARY_DIR}/models)

# For code whose hot loops go round a few times: setting up a vector or unrolled
# loop costs more there than it saves.
set(CQCHECK_SHORT_LOOPS -fno-tree-vectorize -fno-unroll-loops)

add_library(cqcheck_options INTERFACE)
target_include_directories(cqcheck_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(cqcheck_options INTERFACE
  ${CQCHECK_WARNINGS} ${CQCHECK_SANITIZER_FLAGS}
  $<$<BOOL:${CQCHECK_WERROR}>:-Werror>
  # Source locations in traces are relative to the repository.
  -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(CQCHECK_SANITIZE)
  target_link_options(cqcheck_options INTERFACE -fsanitize=${CQCHECK_SANITIZE})
  # This check has a cache, whose misses would count as edges of a model.
  target_compile_options(cqcheck_options INTERFACE
    $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>:-fno-sanitize=vptr>)
endif()

# cqcheck_library(NAME SOURCES ... DEPS ...) makes the target cqcheck_NAME.
function(cqcheck_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;DEPS")
  add_library(cqcheck_${name} STATIC ${arg_SOURCES})
  target_link_libraries(cqcheck_${name} PUBLIC cqcheck_options ${arg_DEPS})
endfunction()

add_custom_target(cqcheck_models)

# cqcheck_model(NAME SOURCE [FOLDER]) builds NAME.PROFILE.so for each profile.
# With no folder it is a built-in model. The target NAME_model builds them all,
# but a test that proves a model of its own asks for NAME_symbolic too.
function(cqcheck_model name source)
  add_custom_target(${name}_model)
  if(ARGC GREATER 2)
    set(folder ${ARGV2})
  else()
    set(folder ${CQCHECK_MODEL_DIR})
    add_dependencies(cqcheck_models ${name}_model)
  endif()
  foreach(profile ${CQCHECK_PROFILES})
    set(target ${name}_${profile})
    add_library(${target} MODULE EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${target} PRIVATE cqcheck_options)
    target_compile_options(${target} PRIVATE
      ${CQCHECK_MODEL_FLAGS} ${CQCHECK_FLAGS_${profile}})
    # A model is many small functions. This gains about 5%, which would not pay
    # for the longer compiles of a file that is being edited.
    if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND NOT CQCHECK_SANITIZE)
      target_compile_options(${target} PRIVATE
        ${CQCHECK_SHORT_LOOPS} -mllvm=-inline-threshold=1000)
    endif()
    set_target_properties(${target} PROPERTIES
      PREFIX "" OUTPUT_NAME ${name}.${profile} UNITY_BUILD OFF
      LIBRARY_OUTPUT_DIRECTORY ${folder})
    if(ARGC EQUAL 2 OR NOT profile STREQUAL symbolic)
      add_dependencies(${name}_model ${target})
    endif()
  endforeach()
endfunction()

# cqcheck_lint_only(NAME SOURCE...) shows clang-tidy model files that cqcheck
# compiles on demand, and that the build therefore does not.
function(cqcheck_lint_only name)
  add_library(${name}_lint OBJECT EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${name}_lint PRIVATE cqcheck_options)
  set_target_properties(${name}_lint PROPERTIES UNITY_BUILD OFF)
endfunction()

# cqcheck_test(NAME SOURCES ... DEPS ... [NEEDS TARGET...]) makes NAME_test.
# NEEDS names what it loads or runs, such as a model.
function(cqcheck_test name)
  if(NOT CQCHECK_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;DEPS;NEEDS")
  set(target ${name}_test)
  add_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE
    cqcheck_options ${arg_DEPS} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${target} PRIVATE
    CQCHECK_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    CQCHECK_BUILD_DIR="${PROJECT_BINARY_DIR}")
  # Tests spend their time in the libraries, so optimising them only slows the
  # build.
  target_compile_options(${target} PRIVATE -O0)
  if(arg_NEEDS)
    add_dependencies(${target} ${arg_NEEDS})
  endif()
  add_test(NAME ${name} COMMAND ${target})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
endfunction()

# cqcheck_slow_test(NAME COMMAND...) is for a test that compiles models or makes
# packages. scripts/test runs it only with --all, and no sanitizer build does.
function(cqcheck_slow_test name)
  if(NOT CQCHECK_TESTS OR CQCHECK_SANITIZE)
    return()
  endif()
  add_test(NAME ${name} COMMAND ${ARGN})
  # With a cost they start first, so that no core is left idle at the end.
  set_tests_properties(${name} PROPERTIES LABELS slow TIMEOUT 900 COST 100
    ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache)
endfunction()
