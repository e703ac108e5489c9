# Gets what a build by pip needs of the system, or says how. It runs before project(), since even the compiler may lack.

option(SNUGNET_SYSTEM_PACKAGES "Have pip's build see to the Debian or Ubuntu packages that it needs" ON)

function(snugnet_ask_python answer code)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "${code}"
    OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${answer} "${output}" PARENT_SCOPE)
endfunction()

function(snugnet_require_packages)
  set(installer ${CMAKE_CURRENT_SOURCE_DIR}/tools/install-packages)
  set(groups libraries)
  snugnet_ask_python(python_headers "import sysconfig; print(sysconfig.get_path('include'))")
  if(NOT EXISTS ${python_headers}/Python.h)
    list(APPEND groups python)
  endif()

  snugnet_ask_python(user "import os; print(os.geteuid())")
  if(user EQUAL 0)  # as in Colab or a container. pip would hide sudo's question for a password
    execute_process(COMMAND sh ${installer} ${groups})
  endif()
  execute_process(COMMAND sh ${installer} --list ${groups} OUTPUT_VARIABLE missing OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(missing)
    message(FATAL_ERROR "Snugnet needs packages that this machine lacks. Run this, and then pip again:\n"
                        "  sudo apt-get update && sudo apt-get install ${missing}\n"
                        "If you have them by other means, such as conda, give pip this option:\n"
                        "  --config-settings=cmake.define.SNUGNET_SYSTEM_PACKAGES=OFF")
  endif()
endfunction()

if(SNUGNET_SYSTEM_PACKAGES)
  snugnet_require_packages()
endif()

# NVIDIA's wheel of cuDNN has the headers too. pip takes the environment off sys.path, but `site` still knows it.
if(NOT CUDNN_ROOT AND NOT DEFINED ENV{CUDNN_ROOT})
  snugnet_ask_python(sites "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep=';')")
  foreach(site IN LISTS sites)
    if(EXISTS ${site}/nvidia/cudnn/include/cudnn_graph.h)
      set(CUDNN_ROOT ${site}/nvidia/cudnn)
      break()
    endif()
  endforeach()
endif()
