# guest/ and harnesses/ are compiled on demand, against the user's tree.
cqcheck_library(kernel
  SOURCES
    change.cc dependencies.cc image.cc kernel_model.cc kernel_system.cc
    stepper.cc
    changes/changed_lines.cc changes/definitions.cc changes/deleted_branches.cc
    changes/function_parts.cc changes/probes.cc changes/source_text.cc
    changes/users.cc
    compile/build.cc compile/build_tools.cc compile/includes.cc compile/link.cc
    compile/objects.cc compile/recipe.cc compile/shrink.cc compile/sources.cc
    compile/tree.cc compile/warnings.cc
    patches/git.cc patches/hunks.cc patches/line_diff.cc patches/overlay.cc
    patches/patched_tree.cc patches/patches.cc patches/range.cc
    patches/renames.cc patches/repository.cc patches/revisions.cc
    patches/series.cc
    run/access_log.cc run/callers.cc run/cause_tags.cc run/cpu.cc
    run/declarations.cc run/load_window.cc run/machine.cc run/machine_faults.cc
    run/machine_services.cc run/machine_waits.cc run/memory.cc run/program.cc
    run/reorderer.cc run/requests.cc run/unset_memory.cc
    search/expander.cc search/forked_expander.cc search/key_codec.cc
    search/key_export.cc search/lock_order.cc search/lock_queues.cc
    search/lookahead.cc search/persistent_set.cc search/points.cc
    search/races.cc search/racing_windows.cc search/reference_counts.cc
    search/relations.cc search/shared_memory.cc search/sharing.cc
    search/step_cache.cc search/string_table.cc search/successors.cc
    search/transaction.cc search/transaction_table.cc search/unread_memory.cc
    search/walks.cc
    trace/current_state.cc trace/folding.cc trace/loop_accesses.cc
    trace/positions.cc trace/race_finder.cc trace/reordered_pairs.cc
    trace/runner.cc trace/step_notes.cc
  DEPS cqcheck_loader cqcheck_support absl::flat_hash_map absl::inlined_vector
       absl::str_format nlohmann_json::nlohmann_json)
# Reading the libraries' headers once saves most of its compile time.
set_target_properties(cqcheck_kernel PROPERTIES UNITY_BUILD ON
  UNITY_BUILD_BATCH_SIZE 0)

add_subdirectory(llvm)

file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/include/kernel
  SYMBOLIC)

cqcheck_test(kernel_patches
  SOURCES change_test.cc changes/changed_lines_test.cc
          changes/definitions_test.cc patches/patches_test.cc
  DEPS cqcheck_kernel)
cqcheck_test(kernel_tables
  SOURCES search/string_table_test.cc
  DEPS cqcheck_kernel)

if(CQCHECK_TESTS)
  add_test(NAME kernel_usage
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/usage_test.sh $<TARGET_FILE:cqcheck>)
  if(NOT CQCHECK_SANITIZE)
    add_test(NAME kernel_tree
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tree_test.sh $<TARGET_FILE:cqcheck>)
    add_test(NAME kernel_newest
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/newest_test.sh $<TARGET_FILE:cqcheck>)
    set_tests_properties(kernel_tree kernel_newest PROPERTIES
      SKIP_RETURN_CODE 77 TIMEOUT 1200 COST 1000)
  endif()
endif()
