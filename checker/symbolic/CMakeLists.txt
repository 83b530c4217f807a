find_package(PkgConfig REQUIRED)
pkg_check_modules(Z3 REQUIRED IMPORTED_TARGET z3)

cqcheck_library(symbolic
  SOURCES arithmetic.cc conditions.cc executor.cc prove.cc regions.cc
          seq_terms.cc solver.cc stuck.cc symbolic_expander.cc terms.cc
          witness.cc
  DEPS cqcheck_check cqcheck_files cqcheck_runtime PkgConfig::Z3
       absl::cleanup absl::inlined_vector absl::int128 absl::node_hash_map
       absl::str_format)
