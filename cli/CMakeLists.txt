file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(hc_cli OBJECT ${sources})
target_include_directories(hc_cli PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_compile_definitions(hc_cli PRIVATE _GNU_SOURCE)

# Linked statically, so that the command can be copied anywhere.
add_executable(hostcall_command $<TARGET_OBJECTS:hc_cli>)
target_link_libraries(hostcall_command PRIVATE hostcall_static Threads::Threads)
set_target_properties(hostcall_command PROPERTIES OUTPUT_NAME hostcall
                                                  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

if(HOSTCALL_CHECK_LAYERS)
  # The shared library exports the public API and nothing else.
  add_executable(hc_layer_check_cli $<TARGET_OBJECTS:hc_cli>)
  target_link_libraries(hc_layer_check_cli PRIVATE hostcall_shared Threads::Threads)
endif()
