find_package(CLI11 REQUIRED)

add_executable(snugnet_cli console.cpp main.cpp)
set_target_properties(snugnet_cli PROPERTIES OUTPUT_NAME snugnet)
target_compile_definitions(snugnet_cli PRIVATE SNUGNET_VERSION="${PROJECT_VERSION}")
target_link_libraries(snugnet_cli PRIVATE snugnet snugnet_report CLI11::CLI11)
