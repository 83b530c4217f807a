cqcheck_model(twophase twophase/twophase.cc)
cqcheck_model(qpflush qpflush/qpflush.cc)
cqcheck_model(rxe rxe/rxe.cc)
add_subdirectory(mlx5_umr)
cqcheck_model(mana mana/mana.cc)
cqcheck_test(rxe
  SOURCES rxe/rxe_test.cc
  DEPS cqcheck_check cqcheck_files cqcheck_loader
  NEEDS rxe_model)

# What `cqcheck new` copies. Only clang-tidy needs this target.
add_library(template_lint OBJECT EXCLUDE_FROM_ALL template/driver.cc)
target_link_libraries(template_lint PRIVATE cqcheck_options)
cqcheck_test(mana
  SOURCES mana/mana_test.cc
  DEPS cqcheck_check cqcheck_loader
  NEEDS mana_model)
# cqcheck compiles these on demand. Only clang-tidy needs this target.
add_library(drivers_lint OBJECT EXCLUDE_FROM_ALL
  template/driver.cc verbs/test_driver.cc)
target_link_libraries(drivers_lint PRIVATE cqcheck_options)
cqcheck_slow_test(supplied_driver
  ${CMAKE_CURRENT_SOURCE_DIR}/verbs/driver_test.sh $<TARGET_FILE:cqcheck>)
