find_package(CLI11 REQUIRED)

add_executable(snugnet_cli
  checking.cpp colour.cpp command.cpp completion.cpp console.cpp darknet.cpp darknet_command.cpp darknet_flags.cpp
  darknet_order.cpp darknet_predictions.cpp examples.cpp exporting.cpp main.cpp planning.cpp predicting.cpp
  prediction_printer.cpp ranks.cpp running.cpp signals.cpp values.cpp)
set_target_properties(snugnet_cli PROPERTIES OUTPUT_NAME snugnet)
target_compile_definitions(snugnet_cli PRIVATE SNUGNET_VERSION="${PROJECT_VERSION}")
target_compile_options(snugnet_cli PRIVATE -O0)  # optimising CLI11 takes a minute, and gains nothing
target_link_libraries(snugnet_cli PRIVATE snugnet snugnet_report snugnet_train snugnet_video CLI11::CLI11)
snugnet_join(snugnet_cli)
