# Sets SNUGNET_HAS_CUDA if the CUDA backend can be built, and says why not otherwise.
# Sets SNUGNET_OLDEST_CAPABILITY to that of the oldest card that the build supports.

set(turing 75)
set(SNUGNET_HAS_CUDA OFF)
set(SNUGNET_OLDEST_CAPABILITY ${turing})
if(NOT SNUGNET_CUDA)
  return()
endif()

find_program(NVCC nvcc
  HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH ENV CONDA_PREFIX PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(NOT NVCC)
  message(NOTICE "Snugnet: nvcc was not found, so this build runs on the CPU only.")
  return()
endif()
set(CMAKE_CUDA_COMPILER ${NVCC} CACHE FILEPATH "")

# The libraries must be this compiler's, whatever other toolkit is installed.
cmake_path(GET CMAKE_CUDA_COMPILER PARENT_PATH nvcc_folder)
cmake_path(GET nvcc_folder PARENT_PATH CUDAToolkit_ROOT)
find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_FOUND)
  message(NOTICE "Snugnet: ${CMAKE_CUDA_COMPILER} is not from CUDA 12 or newer, so this build runs on the CPU only.")
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/cudnn.cmake)
if(NOT TARGET snugnet_cudnn)
  message(NOTICE "Snugnet: cuDNN 9 was not found, so this build runs on the CPU only. "
                 "Install it, or name its folder: make CMAKE_FLAGS=-DCUDNN_ROOT=FOLDER")
  return()
endif()

# Maxwell, Pascal and Volta left CUDA with 13.0, and cuDNN with 9.11.
set(libraries "CUDA ${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR} and cuDNN ${CUDNN_VERSION}")
set(oldest_possible ${turing})
if(CUDAToolkit_VERSION VERSION_LESS 13 AND CUDNN_VERSION VERSION_LESS 9.11)
  set(oldest_possible 50)
endif()

function(snugnet_admit_architectures architectures)
  string(REGEX MATCHALL "[0-9]+" capabilities "${architectures}")
  foreach(capability IN LISTS capabilities)
    if(capability LESS 50)
      message(FATAL_ERROR "Snugnet: no cuDNN 9 runs on architecture ${capability}, which is older than Maxwell. "
                          "Run `make clean`, and build without CUDA_ARCHS to plan and to train on the CPU.")
    elseif(capability LESS oldest_possible)
      message(FATAL_ERROR "Snugnet: architecture ${capability} needs CUDA 12 and cuDNN 9.10 or older, but this build "
                          "found ${libraries} (${CMAKE_CUDA_COMPILER}, ${CUDNN_LIBRARY}). "
                          "Run `make clean`, and follow docs/old-cards.md.")
    elseif(capability LESS SNUGNET_OLDEST_CAPABILITY)
      set(SNUGNET_OLDEST_CAPABILITY ${capability})
    endif()
  endforeach()
  set(SNUGNET_OLDEST_CAPABILITY ${SNUGNET_OLDEST_CAPABILITY} PARENT_SCOPE)
endfunction()

if(NOT CMAKE_CUDA_ARCHITECTURES)
  include(${CMAKE_CURRENT_LIST_DIR}/architectures.cmake)
  snugnet_default_architectures(CMAKE_CUDA_ARCHITECTURES
    "${CMAKE_SYSTEM_PROCESSOR}" ${CUDAToolkit_VERSION} ${oldest_possible})
endif()
snugnet_admit_architectures("${CMAKE_CUDA_ARCHITECTURES}")  # before nvcc refuses one in its own words

enable_language(CUDA)
set(CMAKE_INCLUDE_SYSTEM_FLAG_CUDA "-isystem ")  # ccache sees no path in -isystem=, so build folders would share nothing
if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)  # CMake learnt it in 3.25.2, after Debian 12's
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
if(CMAKE_CUDA_ARCHITECTURES STREQUAL "native")
  snugnet_admit_architectures("${CMAKE_CUDA_ARCHITECTURES_NATIVE}")
elseif(CMAKE_CUDA_ARCHITECTURES MATCHES "^all")
  snugnet_admit_architectures(${oldest_possible})
endif()

set(SNUGNET_HAS_CUDA ON)
list(JOIN CMAKE_CUDA_ARCHITECTURES " " architectures)
set(summary "${libraries}, for ${architectures}")
if(NOT summary STREQUAL SNUGNET_CUDA_SUMMARY)
  message(NOTICE "Snugnet: building with ${summary}.")
  set(SNUGNET_CUDA_SUMMARY "${summary}" CACHE INTERNAL "")
endif()
