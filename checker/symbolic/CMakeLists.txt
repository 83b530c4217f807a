find_package(PkgConfig REQUIRED)
pkg_check_modules(Z3 REQUIRED IMPORTED_TARGET z3)

cqcheck_library(symbolic
  SOURCES arithmetic.cc conditions.cc executor.cc prove.cc regions.cc
          seq_terms.cc solver.cc stuck.cc symbolic_expander.cc terms.cc
          concrete_steps.cc
  DEPS cqcheck_check cqcheck_files cqcheck_runtime PkgConfig::Z3
       absl::cleanup absl::inlined_vector absl::int128 absl::node_hash_map
       absl::str_format)

if(CQCHECK_TESTS)
  cqcheck_model(random random_model.cc ${CMAKE_CURRENT_BINARY_DIR}/models)
  cqcheck_model(window window_model.cc ${CMAKE_CURRENT_BINARY_DIR}/models)
  cqcheck_test(symbolic
    SOURCES symbolic_test.cc
    DEPS cqcheck_loader cqcheck_symbolic
    NEEDS random_model random_symbolic window_model window_symbolic)
endif()
