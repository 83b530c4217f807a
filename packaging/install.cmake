# What is installed, and where. The program keeps what it needs beside itself,
# and bin/ has a relative link to it, so an installation can be moved.

set(built ${CMAKE_CURRENT_BINARY_DIR})
set(home lib/cqcheck)

install(TARGETS cqcheck cqcheck_matchers EXPORT cqcheck
  RUNTIME DESTINATION ${home}
  INCLUDES DESTINATION include)
if(TARGET cqcheck_mpi)
  install(TARGETS cqcheck_mpi LIBRARY DESTINATION ${home})
endif()
if(TARGET cqcheck_preload)
  install(TARGETS cqcheck_preload LIBRARY DESTINATION ${home})
endif()
if(TARGET cqcheck_plugin)
  install(TARGETS cqcheck_plugin cqcheck_read_image DESTINATION ${home}/llvm)
endif()
file(MAKE_DIRECTORY ${built}/bin)
file(CREATE_LINK ../${home}/cqcheck ${built}/bin/cqcheck SYMBOLIC)
install(DIRECTORY ${built}/bin include DESTINATION .)

install(DIRECTORY ${CQCHECK_MODEL_DIR} ${PROJECT_SOURCE_DIR}/corpus
  DESTINATION ${home})
install(FILES ${PROJECT_SOURCE_DIR}/core/kit.h DESTINATION ${home}/include/core)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/core/kit
  DESTINATION ${home}/include/core
  PATTERN *_test.* EXCLUDE)
# The models' sources are for `cqcheck new`.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/properties ${PROJECT_SOURCE_DIR}/model
  DESTINATION ${home}/include
  FILES_MATCHING PATTERN *.h PATTERN *.cc PATTERN *_test.* EXCLUDE)

# Compiled on demand, against the user's own kernel tree.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/kernel/guest
  ${PROJECT_SOURCE_DIR}/kernel/harnesses DESTINATION ${home}/include/kernel)

install(EXPORT cqcheck NAMESPACE cqcheck:: FILE cqcheckConfig.cmake
  DESTINATION lib/cmake/cqcheck)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(cqcheckConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(FILES ${built}/cqcheckConfigVersion.cmake
  DESTINATION lib/cmake/cqcheck)

install(FILES ${built}/cqcheck.1 DESTINATION share/man/man1)
install(FILES ${built}/completion.bash
  DESTINATION share/bash-completion/completions RENAME cqcheck)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE
  DESTINATION share/doc/cqcheck OPTIONAL)
# The pages that stand beside their code, where the manual's links expect them.
foreach(page CHANGELOG.md bench/README.md bench/confirm-module/README.md
    bench/findings/README.md kernel/harnesses/README.md model/mana/README.md
    model/mlx5_umr/README.md model/rxe/README.md)
  cmake_path(GET page PARENT_PATH folder)
  install(FILES ${PROJECT_SOURCE_DIR}/${page}
    DESTINATION share/doc/cqcheck/${folder})
endforeach()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples
  DESTINATION share/doc/cqcheck OPTIONAL
  PATTERN CMakeLists.txt EXCLUDE REGEX "_test[^/]*$" EXCLUDE)
