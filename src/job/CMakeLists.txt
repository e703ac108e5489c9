snugnet_library(snugnet_job
  SOURCES advice.cpp device_context.cpp devices.cpp fitting.cpp guest.cpp host_plan.cpp job.cpp
          plan_description.cpp rank_shares.cpp rungs.cpp setting_search.cpp what_fits.cpp
  STANDS_ON snugnet_runtime)
