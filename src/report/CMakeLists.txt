find_package(nlohmann_json REQUIRED)

snugnet_library(snugnet_report
  SOURCES chart.cpp check_text.cpp darknet_lines.cpp html.cpp image_ids.cpp json.cpp plan_text.cpp predictions.cpp
          score_table.cpp scores.cpp table.cpp text.cpp words.cpp
  STANDS_ON snugnet_base
  USES nlohmann_json::nlohmann_json)
snugnet_embed(snugnet_report page.css)
