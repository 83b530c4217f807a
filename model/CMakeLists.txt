cqcheck_model(twophase twophase/twophase.cc)
cqcheck_model(qpflush qpflush/qpflush.cc)
cqcheck_model(rxe rxe/rxe.cc)
add_subdirectory(mlx5_umr)
