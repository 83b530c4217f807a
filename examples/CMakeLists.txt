file(GLOB examples CONFIGURE_DEPENDS *.cc)
cqcheck_lint_only(examples ${examples})

cqcheck_slow_test(examples
  ${CMAKE_CURRENT_SOURCE_DIR}/examples_test.sh $<TARGET_FILE:cqcheck>)
