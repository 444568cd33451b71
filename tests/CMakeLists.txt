pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(hc_test_support STATIC ${support})
target_link_libraries(hc_test_support PUBLIC hostcall_static hc_internal PkgConfig::CMOCKA)

# Regular expressions for the tests that get the label "full", and so run only with --full.
set(full_only "^test_failure_sweeps\\.memory_that_runs_out" "^test_session_sweeps\\..*whole_life")
list(APPEND full_only "^test_part_sweeps\\.a_confined_server_loads")
if(NOT HOSTCALL_SANITIZE) # the build with sanitizers runs these, and also finds their leaks
  list(APPEND full_only "^test_(failure|session)_sweeps\\..*failed_allocation")
else() # and the other build runs these
  list(APPEND full_only "^test_(failure|session)_sweeps\\..*backend" "^test_conformance_")
endif()

function(hc_add_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
  foreach(pattern IN LISTS full_only)
    if(name MATCHES "${pattern}")
      set_tests_properties(${name} PROPERTIES LABELS full)
    endif()
  endforeach()
endfunction()

# Sweeps are slow, so each case is a test of its own, PROGRAM.CASE, and they start first. The
# program takes the name of a case as its argument.
function(hc_add_each_case program source)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
  file(READ "${source}" text)
  string(REGEX MATCHALL "cmocka_unit_test[a-z_]*\\([ \n]*[A-Za-z0-9_]+" cases "${text}")
  if(NOT cases)
    message(FATAL_ERROR "${source} lists no case")
  endif()
  list(TRANSFORM cases REPLACE ".*[( \n]" "")
  foreach(case IN LISTS cases)
    hc_add_test(${program}.${case} ${program} ${case})
    set_tests_properties(${program}.${case} PROPERTIES COST 100 FAIL_REGULAR_EXPRESSION " 0 test")
  endforeach()
endfunction()

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS unit_tests)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE hc_test_support)
  if(name MATCHES "_sweeps$") # see support/countdown.h
    hc_add_each_case(${name} "${source}")
    foreach(function malloc calloc realloc reallocarray strdup strndup vasprintf pthread_create)
      target_link_options(${name} PRIVATE "LINKER:--wrap=${function}")
    endforeach()
  else()
    hc_add_test(${name} ${name})
  endif()
endforeach()

# It is part of a program that the library carries, not of the library.
target_sources(test_vm_mux PRIVATE "${PROJECT_SOURCE_DIR}/sandbox/agent/vm/mux.c")

# Programs that the end-to-end tests drive.
file(GLOB drivers CONFIGURE_DEPENDS drivers/*.c)
foreach(source IN LISTS drivers)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE hc_test_support)
endforeach()

add_library(usage_at_exit MODULE bench/usage_at_exit.c)
target_link_libraries(usage_at_exit PRIVATE hc_internal)
