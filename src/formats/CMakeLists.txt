find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

snugnet_library(snugnet_formats
  SOURCES built_in/backbones.cpp built_in/blocks.cpp built_in/description.cpp built_in/detector.cpp built_in/family.cpp
          cuda_cnn/config.cpp cuda_cnn/layers.cpp cuda_cnn/syntax.cpp darknet/cfg.cpp darknet/cfg_editor.cpp
          darknet/cfg_foreign_keys.cpp darknet/cfg_heads.cpp darknet/cfg_layers.cpp darknet/cfg_overrides.cpp
          darknet/cfg_recipe.cpp darknet/cfg_schedule.cpp darknet/cfg_section.cpp darknet/cfg_words.cpp
          darknet/weights.cpp darknet/weights_origin.cpp model_changes.cpp model_file.cpp run_record.cpp
          safetensors/file.cpp safetensors/weights.cpp state_file.cpp stored_values.cpp weights_file.cpp
  STANDS_ON snugnet_graph
  USES nlohmann_json::nlohmann_json ZLIB::ZLIB)
