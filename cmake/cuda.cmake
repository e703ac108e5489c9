# Sets SNUGNET_HAS_CUDA if the CUDA backend can be built, and says why not otherwise.

set(SNUGNET_HAS_CUDA OFF)
set(SNUGNET_OLDEST_CAPABILITY 75)  # Turing, where CUDA 13 starts
if(NOT SNUGNET_CUDA)
  return()
endif()

find_program(NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(NOT NVCC)
  message(NOTICE "Snugnet: nvcc was not found, so this build runs on the CPU only.")
  return()
endif()

set(CMAKE_CUDA_COMPILER ${NVCC} CACHE FILEPATH "")
if(NOT CMAKE_CUDA_ARCHITECTURES)
  # Turing; Ampere and Ada; Hopper, with PTX for newer cards.
  set(CMAKE_CUDA_ARCHITECTURES "75-real;80-real;90" CACHE STRING "")
endif()
find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_FOUND)
  message(NOTICE "Snugnet: ${NVCC} is not from CUDA 12 or newer, so this build runs on the CPU only.")
  return()
endif()

# cudnn_graph.h is new in cuDNN 9.
find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDNN_ROOT}/include ${CUDAToolkit_INCLUDE_DIRS})
find_library(CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 HINTS ${CUDNN_ROOT}/lib ${CUDAToolkit_LIBRARY_DIR})
if(NOT CUDNN_INCLUDE_DIR OR NOT CUDNN_LIBRARY)
  message(NOTICE "Snugnet: cuDNN 9 was not found, so this build runs on the CPU only. "
                 "Install it, or name its folder: make CMAKE_FLAGS=-DCUDNN_ROOT=FOLDER")
  return()
endif()

enable_language(CUDA)
if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)  # CMake learnt it in 3.25.2, after Debian 12's
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
set(SNUGNET_HAS_CUDA ON)

# CUDA 12 can build for older cards.
string(REGEX MATCHALL "[0-9]+" capabilities "${CMAKE_CUDA_ARCHITECTURES}")
foreach(capability IN LISTS capabilities)
  if(capability LESS SNUGNET_OLDEST_CAPABILITY)
    set(SNUGNET_OLDEST_CAPABILITY ${capability})
  endif()
endforeach()
