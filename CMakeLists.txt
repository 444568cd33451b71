cmake_minimum_required(VERSION 3.20)
project(hostcall VERSION 0.1.0 LANGUAGES C)

option(HOSTCALL_TESTS "Build the tests, benchmarks and examples" OFF)
option(HOSTCALL_WERROR "Treat warnings as errors" OFF)
option(HOSTCALL_CHECK_LAYERS "Link each folder against only those that it may use" OFF)
set(HOSTCALL_SANITIZE "" CACHE STRING "A value for -fsanitize=")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla)
if(HOSTCALL_WERROR)
  add_compile_options(-Werror)
endif()
if(HOSTCALL_SANITIZE)
  add_compile_options(-fsanitize=${HOSTCALL_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${HOSTCALL_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(HC_DEPS REQUIRED IMPORTED_TARGET libuv libsodium libutf8proc libpcre2-8)
# Only its headers: it is loaded on first use, since linking it slows every start.
pkg_check_modules(HC_CURL REQUIRED libcurl>=7.66)
pkg_search_module(HC_MSGPACK REQUIRED IMPORTED_TARGET msgpack-c msgpack)

add_library(hc_internal INTERFACE)
target_include_directories(hc_internal INTERFACE "${PROJECT_SOURCE_DIR}"
                                                 "${PROJECT_SOURCE_DIR}/include")
target_compile_definitions(hc_internal INTERFACE _GNU_SOURCE)
target_link_libraries(hc_internal INTERFACE PkgConfig::HC_DEPS PkgConfig::HC_MSGPACK
                                            Threads::Threads m ${CMAKE_DL_LIBS})
target_include_directories(hc_internal SYSTEM INTERFACE ${HC_CURL_INCLUDE_DIRS})

include(cmake/layers.cmake)
hc_layer(base)
hc_layer(registry base)
hc_layer(sandbox base)
add_subdirectory(sandbox/guest)
hc_embed(hc_sandbox "${PROJECT_BINARY_DIR}/embedded/hc_bwrap_init" hc_bwrap_init_program
         hc_bwrap_init)
hc_layer(launcher base sandbox)
hc_layer(shim base registry)
hc_layer(transport base registry sandbox launcher shim)
hc_layer(conformance base registry sandbox launcher shim transport)
hc_layer(mcp base registry sandbox launcher shim transport)
target_compile_definitions(hc_mcp PRIVATE HOSTCALL_VERSION="${PROJECT_VERSION}")
get_property(objects GLOBAL PROPERTY HC_OBJECTS)

add_library(hostcall_static STATIC ${objects})
add_library(hostcall_shared SHARED ${objects})
foreach(library hostcall_static hostcall_shared)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME hostcall)
  target_include_directories(${library} PUBLIC "${PROJECT_SOURCE_DIR}/include")
  target_link_libraries(${library} PRIVATE hc_internal)
endforeach()

add_subdirectory(cli)

if(HOSTCALL_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
