# cqcheck compiles an example on demand. Only clang-tidy needs this target.
file(GLOB examples CONFIGURE_DEPENDS *.cc)
add_library(examples_lint OBJECT EXCLUDE_FROM_ALL ${examples})
target_link_libraries(examples_lint PRIVATE cqcheck_options)

cqcheck_slow_test(examples
  ${CMAKE_CURRENT_SOURCE_DIR}/examples_test.sh $<TARGET_FILE:cqcheck>)
