# The backend is a module that hides its symbols, so the files under test are compiled again.
set(backend ${PROJECT_SOURCE_DIR}/src/backend/cuda)
snugnet_test(cuda_test
  SOURCES check_test.cpp engine_rules_test.cpp ${backend}/check.cpp ${backend}/engine_rules.cpp
  USES snugnet_cards CUDA::cudart_static)

add_test(NAME DefaultArchitectures COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/architectures_test.cmake)
