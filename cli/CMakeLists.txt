file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(hc_cli OBJECT ${sources})
target_include_directories(hc_cli PUBLIC "${PROJECT_SOURCE_DIR}/include")
target_compile_definitions(hc_cli PUBLIC _GNU_SOURCE)
target_link_libraries(hc_cli PUBLIC Threads::Threads)

# Linked statically, so that the command can be copied anywhere.
add_executable(hostcall_command main.c)
target_link_libraries(hostcall_command PRIVATE hc_cli hostcall_static)
set_target_properties(hostcall_command PROPERTIES OUTPUT_NAME hostcall
                                                  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

if(HOSTCALL_CHECK_LAYERS)
  # The shared library exports the public API and nothing else.
  add_executable(hc_layer_check_cli main.c)
  target_link_libraries(hc_layer_check_cli PRIVATE hc_cli hostcall_shared)
endif()

# The page is written by a program that is built here, so it must be able to run here.
if(HOSTCALL_INSTALL AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR))
  add_executable(hc_write_manual manual/write_manual.c)
  target_link_libraries(hc_write_manual PRIVATE hc_cli hostcall_static)
  configure_file(manual/hostcall.1.in hostcall.1.in @ONLY)
  add_custom_command(
    OUTPUT hostcall.1
    COMMAND hc_write_manual < hostcall.1.in > hostcall.1
    DEPENDS hc_write_manual "${CMAKE_CURRENT_BINARY_DIR}/hostcall.1.in")
  add_custom_target(hostcall_manual ALL DEPENDS hostcall.1)
endif()
