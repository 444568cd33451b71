# Builds FILE into TARGET as `const char SYMBOL[]` and `const size_t SYMBOL_size`.
function(hc_embed target file symbol)
  set(output "${PROJECT_BINARY_DIR}/embedded/${symbol}.c")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DINPUT=${file}" "-DOUTPUT=${output}" "-DSYMBOL=${symbol}"
            -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
    DEPENDS "${file}" "${PROJECT_SOURCE_DIR}/cmake/embed.cmake" ${ARGN}
    VERBATIM)
  target_sources(${target} PRIVATE "${output}")
endfunction()

# For scripts/check-structure: the project's root, and then a line for each layer.
file(WRITE "${PROJECT_BINARY_DIR}/layers.txt" "${PROJECT_SOURCE_DIR}\n")

# One folder of the library, and the folders that it may include and call. A script or JSON file
# NAME.EXT in it is embedded as hc_embedded_NAME_EXT.
function(hc_layer name)
  string(JOIN " " line ${name} ${ARGN})
  file(APPEND "${PROJECT_BINARY_DIR}/layers.txt" "${line}\n")

  set(folder "${PROJECT_SOURCE_DIR}/${name}")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.c")
  list(FILTER sources EXCLUDE REGEX "/sandbox/agent/(vm/)?[^/]*$")
  if(NOT sources)
    return()
  endif()
  add_library(hc_${name} OBJECT ${sources})
  target_link_libraries(hc_${name} PRIVATE hc_internal)
  set_property(GLOBAL APPEND PROPERTY HC_OBJECTS "$<TARGET_OBJECTS:hc_${name}>")

  file(GLOB_RECURSE embedded CONFIGURE_DEPENDS
       "${folder}/*.sh" "${folder}/*.py" "${folder}/*.?js" "${folder}/*.awk" "${folder}/*.json")
  foreach(file IN LISTS embedded)
    get_filename_component(file_name "${file}" NAME)
    string(MAKE_C_IDENTIFIER "hc_embedded_${file_name}" symbol)
    hc_embed(hc_${name} "${file}" ${symbol})
  endforeach()

  if(HOSTCALL_CHECK_LAYERS)
    add_library(hc_layer_check_${name} MODULE $<TARGET_OBJECTS:hc_${name}>)
    foreach(used IN LISTS ARGN)
      target_sources(hc_layer_check_${name} PRIVATE $<TARGET_OBJECTS:hc_${used}>)
    endforeach()
    target_link_libraries(hc_layer_check_${name} PRIVATE hc_internal)
    target_link_options(hc_layer_check_${name} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()
