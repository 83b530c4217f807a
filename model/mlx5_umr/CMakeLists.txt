cqcheck_model(mlx5-umr mlx5_umr.cc)
