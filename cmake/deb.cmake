# CPack's settings for a Debian package of all that `cmake --install` installs.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "Snugnet")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "plans GPU memory for Darknet's models, and trains them within it")
set(CPACK_PACKAGE_DESCRIPTION "The snugnet command, its backends, and the C++ library with its headers.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "curl, ca-certificates")  # for pretrained backbones

include(CPack)
