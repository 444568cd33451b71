# What `cmake --install` gives, in the components library, development and command.
# No installed file names the prefix, so that it can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# As flags and not as packages, so that users of the shared library need none of their headers.
set(system_libraries -lstemmer -lhttp_parser -pthread -lm -ldl)
foreach(flag IN LISTS HC_DEPS_LDFLAGS HC_MSGPACK_LDFLAGS system_libraries)
  target_link_libraries(hostcall_static INTERFACE "$<INSTALL_INTERFACE:${flag}>")
endforeach()

install(TARGETS hostcall_shared hostcall_static EXPORT hostcall
        LIBRARY COMPONENT library NAMELINK_COMPONENT development
        ARCHIVE COMPONENT development
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(FILES LICENSE TYPE DOC RENAME copyright COMPONENT library)
install(DIRECTORY include/hostcall TYPE INCLUDE COMPONENT development)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/hostcall")
install(EXPORT hostcall NAMESPACE hostcall:: FILE hostcallConfig.cmake
        DESTINATION "${package_folder}" COMPONENT development)
write_basic_package_version_file(hostcallConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/hostcallConfigVersion.cmake"
        DESTINATION "${package_folder}" COMPONENT development)

set(pc_folder "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig")
file(RELATIVE_PATH pc_to_prefix "${pc_folder}" "${CMAKE_INSTALL_PREFIX}")
file(RELATIVE_PATH pc_to_headers "${pc_folder}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
string(JOIN " " pc_private_libraries ${HC_DEPS_STATIC_LDFLAGS} ${HC_MSGPACK_STATIC_LDFLAGS}
       ${system_libraries})
configure_file(cmake/hostcall.pc.in hostcall.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/hostcall.pc"
        DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig" COMPONENT development)

install(TARGETS hostcall_command RUNTIME COMPONENT command)
install(FILES cli/completion.sh RENAME hostcall
        DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" COMPONENT command)
install(FILES README.md CHANGELOG.md TYPE DOC COMPONENT command)
install(DIRECTORY docs TYPE DOC COMPONENT command)
if(TARGET hostcall_manual)
  install(FILES "${PROJECT_BINARY_DIR}/cli/hostcall.1"
          DESTINATION "${CMAKE_INSTALL_MANDIR}/man1" COMPONENT command)
endif()
