find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

snugnet_library(snugnet_formats
  SOURCES cfg_editor.cpp cfg_foreign_keys.cpp cfg_heads.cpp cfg_layers.cpp cfg_overrides.cpp cfg_recipe.cpp
          cfg_schedule.cpp cfg_section.cpp cfg_writer.cpp cuda_cnn_config.cpp cuda_cnn_layers.cpp cuda_cnn_syntax.cpp
          darknet_cfg.cpp darknet_outline.cpp darknet_weights.cpp model_changes.cpp model_file.cpp outline_shapes.cpp
          run_record.cpp state_file.cpp weights_origin.cpp
  STANDS_ON snugnet_graph
  USES nlohmann_json::nlohmann_json ZLIB::ZLIB)
