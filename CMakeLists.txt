cmake_minimum_required(VERSION 3.20)
file(STRINGS include/hostcall/base.h version REGEX "^#define HC_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(hostcall VERSION ${version} LANGUAGES C
        DESCRIPTION "Lets programs in a sandbox call tools on the host")

# Inside another project, the build type, the options and what is installed are that project's.
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  option(HOSTCALL_TESTS "Build the tests, benchmarks and examples" OFF)
  option(HOSTCALL_PYTHON "Build the Python package" OFF)
  option(HOSTCALL_FUZZ "Build the fuzz targets, with clang" OFF)
  option(HOSTCALL_WERROR "Treat warnings as errors" OFF)
  option(HOSTCALL_CHECK_LAYERS "Link each folder against only those that it may use" OFF)
  set(HOSTCALL_SANITIZE "" CACHE STRING "A value for -fsanitize=")
  option(HOSTCALL_INSTALL "Build the manual page, and add the rules that install" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The type of build" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(hc_is_top_level ON)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla)
if(HOSTCALL_WERROR)
  add_compile_options(-Werror)
endif()
if(HOSTCALL_SANITIZE)
  add_compile_options(-fsanitize=${HOSTCALL_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${HOSTCALL_SANITIZE})
  # These builds exist to find faults, so they keep their asserts whatever the build type.
  add_compile_options(-UNDEBUG)
endif()
if(HOSTCALL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(HC_DEPS REQUIRED IMPORTED_TARGET libuv libsodium libutf8proc libpcre2-8
                  libseccomp>=2.5)
# Only their headers: they are loaded on first use, since linking them slows every start.
pkg_check_modules(HC_CURL REQUIRED libcurl>=7.66)
pkg_check_modules(HC_MHD REQUIRED libmicrohttpd>=0.9.75)
pkg_search_module(HC_MSGPACK REQUIRED IMPORTED_TARGET msgpack-c msgpack)
# Snowball's libstemmer and http-parser have no pkg-config files.
find_path(HC_STEMMER_INCLUDE_DIR libstemmer.h PATH_SUFFIXES libstemmer REQUIRED)
find_library(HC_STEMMER_LIBRARY stemmer REQUIRED)
find_path(HC_HTTP_PARSER_INCLUDE_DIR http_parser.h REQUIRED)
find_library(HC_HTTP_PARSER_LIBRARY http_parser REQUIRED)

add_library(hc_internal INTERFACE)
target_include_directories(hc_internal INTERFACE "${PROJECT_SOURCE_DIR}"
                                                 "${PROJECT_SOURCE_DIR}/include")
target_compile_definitions(hc_internal INTERFACE _GNU_SOURCE)
target_link_libraries(hc_internal INTERFACE PkgConfig::HC_DEPS PkgConfig::HC_MSGPACK
                                            ${HC_STEMMER_LIBRARY} ${HC_HTTP_PARSER_LIBRARY}
                                            Threads::Threads m ${CMAKE_DL_LIBS})
target_include_directories(hc_internal SYSTEM INTERFACE ${HC_CURL_INCLUDE_DIRS}
                                                        ${HC_MHD_INCLUDE_DIRS}
                                                        ${HC_STEMMER_INCLUDE_DIR}
                                                        ${HC_HTTP_PARSER_INCLUDE_DIR})

include(cmake/layers.cmake)
hc_layer(base)
hc_layer(schema base)
hc_layer(registry base schema)
hc_layer(egress base)
hc_layer(sandbox base egress)
add_subdirectory(sandbox/agent)
hc_embed(hc_sandbox "${PROJECT_BINARY_DIR}/embedded/hc_bwrap_init" hc_bwrap_init_program
         hc_bwrap_init)
hc_embed(hc_sandbox "${PROJECT_BINARY_DIR}/embedded/hc_vm" hc_vm_program hc_vm)
hc_embed(hc_sandbox "${PROJECT_BINARY_DIR}/embedded/hc_container_listen"
         hc_container_listen_program hc_container_listen)
set(below base schema registry egress sandbox shim launcher transport run)
hc_layer(shim base schema registry)
hc_layer(launcher base schema registry egress sandbox shim)
hc_layer(transport base schema registry egress sandbox shim launcher)
hc_layer(run base schema registry egress sandbox shim launcher transport)
hc_layer(session ${below})
hc_layer(mcp ${below} session)
hc_layer(config ${below} session mcp)
hc_layer(conformance ${below})
get_property(objects GLOBAL PROPERTY HC_OBJECTS)

add_library(hostcall_static STATIC ${objects})
add_library(hostcall_shared SHARED ${objects})
foreach(library hostcall_static hostcall_shared)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME hostcall)
  target_include_directories(${library} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
  target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:hc_internal>)
endforeach()
set(version_script "${PROJECT_SOURCE_DIR}/cmake/hostcall.map")
set_target_properties(
  hostcall_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                             EXPORT_NAME hostcall LINK_DEPENDS "${version_script}")
target_link_options(hostcall_shared PRIVATE "LINKER:--version-script=${version_script}")
add_library(hostcall::hostcall ALIAS hostcall_shared)
add_library(hostcall::hostcall_static ALIAS hostcall_static)

add_subdirectory(cli)

# All that is installed, without the tests.
add_custom_target(hostcall_products)
add_dependencies(hostcall_products hostcall_command hostcall_shared hostcall_static)
if(TARGET hostcall_manual)
  add_dependencies(hostcall_products hostcall_manual)
endif()

if(HOSTCALL_PYTHON OR SKBUILD)
  add_subdirectory(python)
endif()

if(HOSTCALL_INSTALL)
  include(cmake/install.cmake)
  if(hc_is_top_level)
    include(cmake/deb.cmake)
  endif()
endif()

if(HOSTCALL_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
elseif(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT SKBUILD)
  add_subdirectory(examples EXCLUDE_FROM_ALL) # scripts/demo builds one
endif()
if(HOSTCALL_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
