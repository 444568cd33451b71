find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

set(package "${CMAKE_CURRENT_BINARY_DIR}/hostcall")
file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(hostcall_python MODULE ${sources})
target_compile_definitions(hostcall_python PRIVATE Py_LIMITED_API=0x030A0000 PY_SSIZE_T_CLEAN)
target_link_libraries(hostcall_python PRIVATE hostcall_static Python::Module Threads::Threads)
# Keeps this copy of the library apart from any other in the process.
target_link_options(hostcall_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(hostcall_python PROPERTIES OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so
                                                 LIBRARY_OUTPUT_DIRECTORY "${package}")

if(SKBUILD)
  install(TARGETS hostcall_python DESTINATION hostcall COMPONENT python)
  install(TARGETS hostcall_command DESTINATION "${SKBUILD_SCRIPTS_DIR}" COMPONENT python)
else()
  # So that the package can be imported from the build directory.
  file(MAKE_DIRECTORY "${package}")
  file(GLOB modules CONFIGURE_DEPENDS hostcall/*.py hostcall/*.pyi hostcall/py.typed)
  foreach(module IN LISTS modules)
    get_filename_component(name "${module}" NAME)
    file(CREATE_LINK "${module}" "${package}/${name}" SYMBOLIC)
  endforeach()
endif()
