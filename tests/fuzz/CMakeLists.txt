add_library(hc_fuzz_support STATIC support/fuzz.c)
target_link_libraries(hc_fuzz_support PUBLIC hostcall_static hc_internal)
# Position-independent programs crash clang 14's ASan at random on kernels with wide address
# randomisation.
target_link_options(hc_fuzz_support INTERFACE -fsanitize=fuzzer -no-pie)

file(GLOB targets CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS targets)
  get_filename_component(name "${source}" NAME_WE)
  file(GLOB parts CONFIGURE_DEPENDS ${name}/*.c)
  add_executable(fuzz_${name} "${source}" ${parts})
  target_link_libraries(fuzz_${name} PRIVATE hc_fuzz_support)
endforeach()

target_sources(fuzz_vm_port PRIVATE "${PROJECT_SOURCE_DIR}/sandbox/agent/vm/mux.c")
target_link_options(fuzz_launcher PRIVATE
                    LINKER:--wrap=hc_script_launcher,--wrap=hc_script_prelude,--wrap=hc_retry_again)
target_link_options(fuzz_tools_file PRIVATE
                    LINKER:--wrap=hc_servers_start,--wrap=hc_config_read_env_file)
foreach(name peers replies)
  target_sources(fuzz_${name} PRIVATE support/one_thread.c)
  target_link_options(fuzz_${name} PRIVATE LINKER:--wrap=hc_workers_run,--wrap=hc_bound_sleep)
endforeach()
target_link_options(
  fuzz_peers PRIVATE
  LINKER:--wrap=hc_stdio_wire_open,--wrap=hc_run_code
  LINKER:--wrap=hc_pool_take,--wrap=hc_pool_warm,--wrap=hc_pool_return,--wrap=hc_pool_discard
  LINKER:--wrap=hc_pooled_open_template,--wrap=hc_pooled_open_workspace
  LINKER:--wrap=hc_session_execute,--wrap=hc_session_has_expired)
target_link_options(
  fuzz_replies PRIVATE
  LINKER:--wrap=hc_launch_prepare,--wrap=hc_loop_start_timer,--wrap=hc_loop_run
  LINKER:--wrap=hc_process_capture,--wrap=hc_process_start,--wrap=hc_capture_pump
  LINKER:--wrap=hc_process_exit_fd,--wrap=hc_process_collect
  LINKER:--wrap=hc_token_make,--wrap=hc_layout_make_tags,--wrap=hc_owner_judge)
