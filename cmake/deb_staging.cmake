# Run by CPack on the staged files. Debian keeps manual pages compressed.
file(GLOB_RECURSE pages "${CPACK_TEMPORARY_DIRECTORY}/hostcall.1")
foreach(page IN LISTS pages)
  execute_process(COMMAND gzip -9n "${page}" COMMAND_ERROR_IS_FATAL ANY)
endforeach()

# CPack strips no archive, and this one's debugging data names the builder's folders.
file(GLOB_RECURSE archive "${CPACK_TEMPORARY_DIRECTORY}/libhostcall.a")
execute_process(COMMAND "${CPACK_HOSTCALL_STRIP}" --strip-debug ${archive}
                COMMAND_ERROR_IS_FATAL ANY)
