# Makes the target snugnet_cudnn, and sets CUDNN_VERSION, if cuDNN 9 or newer is found.

# cudnn_graph.h is new in cuDNN 9.
find_path(CUDNN_INCLUDE_DIR cudnn_graph.h PATH_SUFFIXES include
  HINTS ${CUDNN_ROOT} ENV CUDNN_ROOT ${CUDAToolkit_ROOT} ${CUDAToolkit_INCLUDE_DIRS} ENV CONDA_PREFIX)
if(NOT CUDNN_INCLUDE_DIR)  # NVIDIA's wheel, which comes with PyTorch and on Colab
  execute_process(COMMAND python3 -c "import nvidia.cudnn; print(*nvidia.cudnn.__path__, sep=';')"
    OUTPUT_VARIABLE wheel OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_path(CUDNN_INCLUDE_DIR cudnn_graph.h PATH_SUFFIXES include HINTS ${wheel})
endif()
if(NOT CUDNN_INCLUDE_DIR)
  return()
endif()

# The one beside the headers comes first, be it only under its versioned name as in the wheel.
cmake_path(GET CUDNN_INCLUDE_DIR PARENT_PATH cudnn_folder)
find_library(CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 NAMES_PER_DIR
  HINTS ${cudnn_folder}/lib ${cudnn_folder}/lib64 ${CUDAToolkit_LIBRARY_DIR})
if(NOT CUDNN_LIBRARY)
  return()
endif()

file(STRINGS ${CUDNN_INCLUDE_DIR}/cudnn_version.h definitions REGEX "^#define CUDNN_(MAJOR|MINOR) ")
string(REGEX MATCHALL "[0-9]+" numbers "${definitions}")
list(JOIN numbers . CUDNN_VERSION)

# Links to its headers alone: a conda environment keeps others beside them, such as another fmt than the one linked.
set(cudnn_headers ${PROJECT_BINARY_DIR}/cudnn-headers)
file(MAKE_DIRECTORY ${cudnn_headers})
file(GLOB headers RELATIVE ${CUDNN_INCLUDE_DIR} ${CUDNN_INCLUDE_DIR}/cudnn*.h)
foreach(header IN LISTS headers)
  file(CREATE_LINK ${CUDNN_INCLUDE_DIR}/${header} ${cudnn_headers}/${header} SYMBOLIC COPY_ON_ERROR)
endforeach()

add_library(snugnet_cudnn INTERFACE IMPORTED)
target_include_directories(snugnet_cudnn INTERFACE ${cudnn_headers})
target_link_libraries(snugnet_cudnn INTERFACE ${CUDNN_LIBRARY})
