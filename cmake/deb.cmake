# `cpack` in the build directory makes one Debian package of all that is installed.
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_HOSTCALL_STRIP "${CMAKE_STRIP}")
set(CPACK_PRE_BUILD_SCRIPTS "${PROJECT_SOURCE_DIR}/cmake/deb_staging.cmake")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "The hostcall authors")
set(CPACK_PACKAGE_DESCRIPTION
    "hostcall runs a Python, JavaScript or shell program in a sandbox and serves
its calls to functions, commands and MCP servers on the host. This package has
the command, the C library and its headers.")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps sees neither a program that is started nor a library that is loaded at run time.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "bubblewrap, libcurl4 (>= 7.66) | libcurl3-gnutls (>= 7.66), libmicrohttpd12 (>= 0.9.75)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS python3)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "nodejs, qemu-system-x86")
include(CPack)
