# What `cmake --install` puts beside the modules: the command, the library with its headers, and the manual.

include(CMakePackageConfigHelpers)

# Shared, so that its users need none of the libraries' headers that Snugnet was built with.
add_library(snugnet_shared SHARED $<TARGET_OBJECTS:snugnet>)
set_target_properties(snugnet_shared PROPERTIES
  OUTPUT_NAME snugnet EXPORT_NAME snugnet VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})  # a minor release may add fields to the structs
target_link_libraries(snugnet_shared PRIVATE snugnet)  # for the libraries that its objects call
target_include_directories(snugnet_shared INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/snugnet>)
target_compile_features(snugnet_shared INTERFACE cxx_std_20)

get_property(modules GLOBAL PROPERTY SNUGNET_MODULES)
add_custom_target(installable DEPENDS snugnet_cli snugnet_shared ${modules})

install(TARGETS snugnet_cli)
install(TARGETS snugnet_shared EXPORT snugnet)
install(FILES src/api/snugnet.hpp src/api/results.hpp src/api/plan_results.hpp src/api/check_results.hpp
              src/api/eval_results.hpp src/api/predict_results.hpp
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/snugnet/api)
install(FILES src/base/error.hpp src/base/fault.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/snugnet/base)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/snugnet)
install(EXPORT snugnet NAMESPACE snugnet:: FILE snugnet-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(snugnet-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/snugnet-config-version.cmake DESTINATION ${package_dir})

function(snugnet_install_completion shell folder name)
  set(script ${PROJECT_BINARY_DIR}/completion.${shell})
  install(CODE "execute_process(COMMAND [[$<TARGET_FILE:snugnet_cli>]] completion ${shell}
                                OUTPUT_FILE [[${script}]] COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${script} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} RENAME ${name})
endfunction()
snugnet_install_completion(bash bash-completion/completions snugnet)
snugnet_install_completion(fish fish/vendor_completions.d snugnet.fish)

install(DIRECTORY models DESTINATION ${CMAKE_INSTALL_DATADIR}/snugnet)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md TYPE DOC)
install(FILES /usr/share/doc/fonts-dejavu-core/copyright TYPE DOC RENAME DejaVu.txt OPTIONAL)  # the font is compiled in
