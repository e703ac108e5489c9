snugnet_library(snugnet_job
  SOURCES advice.cpp device_context.cpp fitting.cpp host_plan.cpp job.cpp plan_description.cpp setting_search.cpp
  STANDS_ON snugnet_runtime
  USES snugnet)
