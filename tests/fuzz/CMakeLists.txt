add_library(hc_fuzz_support STATIC support/fuzz.c)
target_link_libraries(hc_fuzz_support PUBLIC hostcall_static hc_internal)
# Position-independent programs crash clang 14's ASan at random on kernels with wide address
# randomisation.
target_link_options(hc_fuzz_support INTERFACE -fsanitize=fuzzer -no-pie)

file(GLOB targets CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS targets)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(fuzz_${name} "${source}")
  target_link_libraries(fuzz_${name} PRIVATE hc_fuzz_support)
endforeach()

target_link_options(fuzz_launcher PRIVATE
                    LINKER:--wrap=hc_script_launcher,--wrap=hc_script_prelude,--wrap=hc_retry_again)
target_link_options(fuzz_tools_file PRIVATE
                    LINKER:--wrap=hc_servers_start,--wrap=hc_config_read_env_file)
