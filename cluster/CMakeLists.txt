cqcheck_library(cluster
  SOURCES cluster.cc launcher.cc
  DEPS cqcheck_core ${CMAKE_DL_LIBS})

# The program loads this only under mpirun or srun, so it runs without MPI.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND AND NOT CQCHECK_SANITIZE)
  add_library(cqcheck_mpi MODULE mpi_transport.cc)
  target_link_libraries(cqcheck_mpi PRIVATE cqcheck_options MPI::MPI_CXX)
  set_target_properties(cqcheck_mpi PROPERTIES
    PREFIX "" OUTPUT_NAME cqcheck-mpi INSTALL_RPATH_USE_LINK_PATH ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
elseif(NOT CQCHECK_SANITIZE)
  message(STATUS "No Open MPI: cqcheck will run on one machine only")
endif()

cqcheck_slow_test(mpirun
  ${CMAKE_CURRENT_SOURCE_DIR}/mpirun_test.sh ${PROJECT_BINARY_DIR}/cqcheck)
if(TEST mpirun)
  set_tests_properties(mpirun PROPERTIES SKIP_RETURN_CODE 77)
endif()
