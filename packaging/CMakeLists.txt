# What users' builds see, the same from find_package() and from FetchContent.
add_executable(cqcheck::cqcheck ALIAS cqcheck)
add_library(cqcheck_matchers INTERFACE)
add_library(cqcheck::matchers ALIAS cqcheck_matchers)
set_target_properties(cqcheck_matchers PROPERTIES EXPORT_NAME matchers)
target_include_directories(cqcheck_matchers INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_definitions(cqcheck_matchers INTERFACE
  CQCHECK_PROGRAM="$<TARGET_FILE:$<TARGET_NAME:cqcheck>>")
add_dependencies(cqcheck_matchers cqcheck)

if(NOT PROJECT_IS_TOP_LEVEL OR CQCHECK_SANITIZE)
  return()
endif()

# write_help is built beside the program, so that it finds the same models.
add_executable(write_help write_help.cc)
target_link_libraries(write_help PRIVATE cqcheck_cli)
target_compile_options(write_help PRIVATE -O0)
target_compile_definitions(write_help PRIVATE
  CQCHECK_VERSION="${PROJECT_VERSION}"
  CQCHECK_TEMPLATES="${CMAKE_CURRENT_SOURCE_DIR}")
set_target_properties(write_help PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_custom_command(OUTPUT cqcheck.1 completion.bash
  COMMAND write_help cqcheck.1 completion.bash
  DEPENDS write_help cqcheck_models cqcheck.1.in completion.bash.in)
add_custom_target(cqcheck_help ALL DEPENDS cqcheck.1 completion.bash)

include(install.cmake)
include(debian.cmake)

cqcheck_slow_test(tutorial ${PROJECT_SOURCE_DIR}/docs/tutorial_test.sh
  $<TARGET_FILE:cqcheck>)
cqcheck_slow_test(package ${CMAKE_CURRENT_SOURCE_DIR}/package_test.sh
  ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER})
