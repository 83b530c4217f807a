# A user's project, with the model mydrv.cc from `cqcheck new mydrv`.
cmake_minimum_required(VERSION 3.25)
project(mydrv LANGUAGES CXX)

find_package(cqcheck 0.1 REQUIRED)
find_package(GTest REQUIRED)
enable_testing()

add_executable(mydrv_test mydrv_test.cc)
target_link_libraries(mydrv_test PRIVATE cqcheck::matchers GTest::gmock_main)
add_test(NAME matchers COMMAND mydrv_test
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# With no GoogleTest.
add_test(NAME plain COMMAND cqcheck::cqcheck check mydrv.cc --set wrs=2
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
