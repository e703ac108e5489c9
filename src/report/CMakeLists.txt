find_package(nlohmann_json REQUIRED)

snugnet_library(snugnet_report
  SOURCES chart.cpp check_text.cpp darknet_lines.cpp html.cpp image_ids.cpp json.cpp markup.cpp plan_text.cpp
          predictions.cpp score_table.cpp scores.cpp table.cpp text.cpp words.cpp

          scores_page/classes.cpp scores_page/confusion.cpp scores_page/curves.cpp scores_page/page.cpp
          scores_page/worst.cpp
  STANDS_ON snugnet_base
  USES nlohmann_json::nlohmann_json)
snugnet_embed(snugnet_report page.css)
snugnet_embed(snugnet_report scores_page/scores.css)
