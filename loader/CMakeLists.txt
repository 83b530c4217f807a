# The flags that CMake itself gives a built-in model, and then our own.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
separate_arguments(file_model_flags UNIX_COMMAND
  "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}")
list(APPEND file_model_flags -std=c++${CMAKE_CXX_STANDARD} -fPIC
  ${CQCHECK_WARNINGS} ${CQCHECK_SANITIZER_FLAGS} ${CQCHECK_MODEL_FLAGS}
  ${CQCHECK_FILE_FLAGS})

# Macros stay unexpanded, so that an error shows the line as it was typed.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  set(gather_flags -E -frewrite-includes)
  set(build_flags -shared -ferror-limit=3)
else()
  set(gather_flags -E -fdirectives-only)
  set(build_flags -shared -fpreprocessed -fdirectives-only -fmax-errors=3)
endif()
if(NOT CQCHECK_SANITIZE)
  # The linker names a function that was never defined, and its caller.
  list(APPEND build_flags -Wl,-z,defs ${CQCHECK_FILE_LINK_FLAGS})
endif()
configure_file(toolchain.h.in generated/loader/toolchain.h @ONLY)

cqcheck_library(loader
  SOURCES cache.cc compiler.cc loader.cc model_file.cc starter.cc
          statics.cc
  DEPS cqcheck_files cqcheck_runtime ${CMAKE_DL_LIBS})
target_include_directories(cqcheck_loader PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR}/generated)

# The program finds the kit's headers and the fuzzer's seeds beside itself, as
# it does when installed.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
foreach(folder core properties model)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder}
    ${PROJECT_BINARY_DIR}/include/${folder} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/corpus ${PROJECT_BINARY_DIR}/corpus
  SYMBOLIC)

cqcheck_test(loader
  SOURCES loader_test.cc
  DEPS cqcheck_loader
  NEEDS cqcheck_models)
cqcheck_lint_only(faulty faulty_model.cc)
cqcheck_slow_test(model_file ${CMAKE_CURRENT_SOURCE_DIR}/model_file_test.sh
  $<TARGET_FILE:cqcheck> ${CMAKE_CXX_COMPILER})
