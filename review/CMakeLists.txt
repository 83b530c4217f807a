# Reviews a series of patches. Start reading at reviewer.h.
cqcheck_library(review
  SOURCES as_comparison.cc attempts.cc blame.cc cause_lists.cc cause_match.cc
          deleted_branches.cc follow.cc harness.cc harness_jobs.cc judge.cc
          one_search.cc other_parameters.cc other_settings.cc random_runs.cc
          reviewer.cc run_player.cc scenario.cc search_cache.cc side_search.cc
  DEPS cqcheck_fuzz cqcheck_kernel cqcheck_loader cqcheck_result_wire)
cqcheck_test(review SOURCES review_test.cc DEPS cqcheck_review)
