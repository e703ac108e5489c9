add_library(snugnet-mpi MODULE team.cpp)
set_target_properties(snugnet-mpi PROPERTIES PREFIX "")
target_link_libraries(snugnet-mpi PRIVATE snugnet_base MPI::MPI_CXX)
snugnet_install_module(snugnet-mpi)
