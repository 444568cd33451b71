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
target_include_directories(hc_bwrap_init PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_definitions(hc_bwrap_init PRIVATE _GNU_SOURCE)
target_link_options(hc_bwrap_init PRIVATE -s)
set_target_properties(hc_bwrap_init PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/embedded")
