# The clang plugin, and the reader of linked images. They are separate from the
# program, so that only --kernel loads LLVM. Without LLVM's headers they are not
# built, and --kernel says so.
string(REGEX MATCH "^[0-9]+" compiler_major ${CMAKE_CXX_COMPILER_VERSION})
find_program(CQCHECK_LLVM_CONFIG
  NAMES llvm-config-19 llvm-config-${compiler_major} llvm-config)
if(CQCHECK_LLVM_CONFIG)
  foreach(fact includedir libdir libs version)
    execute_process(COMMAND ${CQCHECK_LLVM_CONFIG} --${fact}
      OUTPUT_VARIABLE llvm_${fact} OUTPUT_STRIP_TRAILING_WHITESPACE)
  endforeach()
endif()
if(NOT EXISTS "${llvm_includedir}/llvm/Passes/PassPlugin.h" OR CQCHECK_SANITIZE)
  return()
endif()
string(REGEX MATCH "^[0-9]+" llvm_major ${llvm_version})
target_compile_definitions(cqcheck_kernel PRIVATE
  CQCHECK_LLVM_MAJOR=${llvm_major})

add_library(cqcheck_plugin MODULE
  access_hooks.cc barriers.cc count_marks.cc coverage_marks.cc dependencies.cc
  field_names.cc line_marks.cc plugin.cc unset_bits.cc unset_masks.cc)
set_target_properties(cqcheck_plugin PROPERTIES CQCHECK_LLVM_MAJOR ${llvm_major})
add_executable(cqcheck_read_image read_image.cc)
separate_arguments(llvm_libs)
foreach(target cqcheck_plugin cqcheck_read_image)
  target_include_directories(${target} SYSTEM PRIVATE ${llvm_includedir})
  target_link_directories(${target} PRIVATE ${llvm_libdir})
  target_link_libraries(${target} PRIVATE cqcheck_options ${llvm_libs})
  # Their time is spent in LLVM, so optimising them only slows the build.
  target_compile_options(${target} PRIVATE -O0 -fno-rtti)
  string(REPLACE cqcheck_ "" name ${target})
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
    INSTALL_RPATH_USE_LINK_PATH ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/llvm
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/llvm)
  add_dependencies(cqcheck_models ${target})
endforeach()
