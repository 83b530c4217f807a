cqcheck_library(runtime
  SOURCES batch_host.cc field_list.cc guard.cc instance.cc kit_expander.cc
          kit_model.cc kit_runner.cc kit_stepper.cc packer.cc declaration_collector.cc
          avx512_key_builder.cc
  DEPS cqcheck_core absl::flat_hash_map absl::flat_hash_set absl::function_ref)
target_compile_options(cqcheck_runtime PRIVATE ${CQCHECK_SHORT_LOOPS})

cqcheck_test(kit
  SOURCES ../kit/containers_test.cc ../kit/wide_ring_test.cc kit_model_test.cc
          packer_test.cc
  DEPS cqcheck_runtime)
# It picks its own profile.
set_source_files_properties(../kit/wide_ring_test.cc PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON)
