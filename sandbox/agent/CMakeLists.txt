# The sandbox's first process runs where no sanitizer or coverage runtime can work.
foreach(flags CMAKE_C_FLAGS CMAKE_EXE_LINKER_FLAGS)
  string(REGEX REPLACE "--coverage|-f(sanitize|profile|test-coverage|coverage)[^ ]*" "" ${flags}
                       "${${flags}}")
endforeach()
foreach(property COMPILE_OPTIONS LINK_OPTIONS)
  get_directory_property(options ${property})
  list(FILTER options EXCLUDE REGEX "sanitize|coverage|profile")
  set_directory_properties(PROPERTIES ${property} "${options}")
endforeach()

add_executable(hc_bwrap_init init.c init_files.c loopback.c memory_use.c process_table.c staging.c
                             subreaper.c tracker.c watchdog.c)
add_executable(hc_vm loopback.c vm/boot.c vm/bridge.c vm/inside.c vm/main.c vm/mux.c vm/outside.c)
add_executable(hc_container_listen listen.c loopback.c)
target_link_options(hc_container_listen PRIVATE -static LINKER:--gc-sections)
foreach(program hc_bwrap_init hc_vm hc_container_listen)
  target_include_directories(${program} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_definitions(${program} PRIVATE _GNU_SOURCE)
  target_link_options(${program} PRIVATE -s)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/embedded")
endforeach()
