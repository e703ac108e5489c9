find_library(CSV_LIBRARY csv REQUIRED)

snugnet_library(snugnet_base
  SOURCES bytes.cpp child_process.cpp chunks.cpp control_groups.cpp csv.cpp data_type.cpp encoding.cpp error.cpp file.cpp
          file_lock.cpp host_memory.cpp output.cpp plot.cpp spill.cpp text.cpp workers.cpp
  STANDS_ON fmt::fmt Threads::Threads
  USES ${CSV_LIBRARY})

# The exceptions are public, so the shared library exports them.
set_source_files_properties(error.cpp PROPERTIES COMPILE_OPTIONS -fvisibility=default)
