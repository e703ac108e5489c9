# The backend is a module that hides its symbols, so the file under test is compiled again.
snugnet_test(cuda_test SOURCES check_test.cpp ${PROJECT_SOURCE_DIR}/src/backend/cuda/check.cpp USES CUDA::cudart_static)
