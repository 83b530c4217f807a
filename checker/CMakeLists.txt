cqcheck_library(search
  SOURCES search/duty_graph.cc search/key_set.cc search/memory.cc
          search/parted_key_set.cc search/partition.cc search/paths.cc
          search/portable_keys.cc search/recent_keys.cc search/record.cc
          search/search.cc search/sharded_adder.cc search/state_store.cc
          search/thread_pool.cc search/workers.cc
  DEPS cqcheck_cluster absl::function_ref Threads::Threads)
target_compile_options(cqcheck_search PRIVATE ${CQCHECK_SHORT_LOOPS})
cqcheck_library(liveness
  SOURCES liveness/fair_cycles.cc liveness/hang_entries.cc liveness/subgraph.cc
          liveness/worst_count.cc
  DEPS cqcheck_search)
cqcheck_library(replay
  SOURCES replay/fairness.cc replay/replay.cc
  DEPS cqcheck_core)
cqcheck_library(checkpoint
  SOURCES checkpoint/checkpoint.cc checkpoint/journal.cc
          checkpoint/manifest.cc
          checkpoint/provenance.cc
  DEPS cqcheck_files cqcheck_search)
cqcheck_library(check
  SOURCES check.cc local_traversal.cc ranks/agreement.cc ranks/rank_worker.cc
          ranks/rank_requests.cc ranks/ranked_traversal.cc ranks/cycle_filter.cc
          reduction_audit.cc restart.cc searches/merge.cc searches/plan.cc
          searches/searches.cc searches/side_by_side.cc searches/worker_pool.cc
          vacuity.cc verdicts.cc visit.cc
  DEPS cqcheck_checkpoint cqcheck_liveness cqcheck_replay cqcheck_result_wire
       cqcheck_search cqcheck_support)
cqcheck_test(check
  SOURCES check_test.cc faults_test.cc random_graphs_test.cc
          search/state_store_test.cc searches/searches_test.cc
          checkpoint/checkpoint_test.cc ranks/ranks_test.cc
          testing/graph_model.cc testing/random_graph.cc
          reductions_test.cc testing/random_threads.cc
  DEPS cqcheck_check cqcheck_runtime)
add_subdirectory(analysis)
add_subdirectory(minimize)
add_subdirectory(stepping)
add_subdirectory(symbolic)
