# Where installed files go. src/runtime/modules.cpp looks for the modules accordingly.

include(GNUInstallDirs)

set(SNUGNET_MODULE_DIR ${CMAKE_INSTALL_LIBDIR}/snugnet)
file(RELATIVE_PATH SNUGNET_MODULES_FROM_PROGRAMS ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/snugnet)

# Libraries outside the system's folders, as cuDNN often is, are still found once Snugnet is installed.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

if(SKBUILD)  # a wheel is one folder, with the libraries that it brings below it
  set(SNUGNET_MODULE_DIR snugnet)
  set(CMAKE_INSTALL_RPATH $ORIGIN/lib)
endif()

# snugnet_install_module(TARGET) ships a module in the installed tree, the .deb and the wheel.
function(snugnet_install_module target)
  if(PROJECT_IS_TOP_LEVEL)
    install(TARGETS ${target} LIBRARY DESTINATION ${SNUGNET_MODULE_DIR})
    set_property(GLOBAL APPEND PROPERTY SNUGNET_MODULES ${target})
  endif()
endfunction()
