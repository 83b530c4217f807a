cqcheck_model(mlx5-umr mlx5_umr.cc)
cqcheck_test(mlx5_umr
  SOURCES mlx5_umr_test.cc
  DEPS cqcheck_check cqcheck_files cqcheck_loader
  NEEDS mlx5-umr_model)
