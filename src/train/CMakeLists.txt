find_package(nlohmann_json REQUIRED)

snugnet_library(snugnet_train
  SOURCES benchmark.cpp built_in_settings.cpp cautions.cpp checkpoint_writer.cpp checkpoints.cpp class_names.cpp
          data_settings.cpp model_choice.cpp
          device_inference.cpp device_weights.cpp history.cpp loss_chart.cpp preflight.cpp protected_files.cpp ranks.cpp
          run.cpp run_curves.cpp run_folder.cpp run_identity.cpp run_keeper.cpp run_pictures.cpp sample_pictures.cpp
          saved_states.cpp starting_point.cpp tiny_run.cpp trained_model.cpp trainer.cpp training_loop.cpp
          validation.cpp weights_files.cpp
  STANDS_ON snugnet_formats snugnet_hub snugnet_job snugnet_report snugnet_tasks
  USES nlohmann_json::nlohmann_json)
snugnet_embed(snugnet_train ${PROJECT_SOURCE_DIR}/models/shapes.cfg)
