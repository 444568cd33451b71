pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(hc_test_support STATIC ${support})
target_link_libraries(hc_test_support PUBLIC hostcall_static hc_internal PkgConfig::CMOCKA)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS unit_tests)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE hc_test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
  if(name MATCHES "_sweeps$") # see support/countdown.h
    set_tests_properties(${name} PROPERTIES TIMEOUT 1800)
    foreach(function malloc calloc realloc reallocarray strdup strndup vasprintf pthread_create)
      target_link_options(${name} PRIVATE "LINKER:--wrap=${function}")
    endforeach()
  endif()
endforeach()

# Programs that the end-to-end tests drive.
file(GLOB drivers CONFIGURE_DEPENDS drivers/*.c)
foreach(source IN LISTS drivers)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE hc_test_support)
endforeach()

add_library(usage_at_exit MODULE bench/usage_at_exit.c)
target_link_libraries(usage_at_exit PRIVATE hc_internal)
