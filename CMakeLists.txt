cmake_minimum_required(VERSION 3.18)
project(weft VERSION 0.1.0 LANGUAGES C)

if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_LESS 11)
  message(FATAL_ERROR "Weft needs GCC 11 or later, and this is ${CMAKE_C_COMPILER_VERSION}")
endif()
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  message(FATAL_ERROR "Weft needs 64-bit Linux")
endif()

set(WEFT_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")
option(WEFT_WERROR "Treat compiler warnings as errors" OFF)
option(WEFT_TESTS "Build the tests" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

add_compile_definitions(_GNU_SOURCE WEFT_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers $<$<BOOL:${WEFT_WERROR}>:-Werror>)
if(WEFT_SANITIZE)
  add_compile_options(-fsanitize=${WEFT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WEFT_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(CORE_DEPS REQUIRED IMPORTED_TARGET glib-2.0>=2.68 jansson>=2.13 libarchive>=3.3)
pkg_check_modules(PORT_DEPS REQUIRED IMPORTED_TARGET libibumad>=3.1 sqlite3>=3.26)

# RHEL 9 has GLib 2.68. With these a newer GLib warns of any later call, and WEFT_WERROR refuses it.
add_compile_definitions(GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68
                        GLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68)

# weft_library(NAME FOLDERS ... NEEDS ...) makes a library of the C files in folders of src/.
function(weft_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "" "FOLDERS;NEEDS")
  list(TRANSFORM library_FOLDERS REPLACE "(.+)" "src/\\1/*.c" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC src)
  target_link_libraries(${name} PUBLIC ${library_NEEDS})
endfunction()

# `weft` links only the first, so a use of the manager in it fails to link.
weft_library(weft_common
             FOLDERS base wire topology fabric config state settings routing plan sim rpc cli/text
             NEEDS PkgConfig::CORE_DEPS Threads::Threads m)
weft_library(weft_core
             FOLDERS transport mad sa perf history smp discovery apply election sm report monitor commands
             NEEDS weft_common PkgConfig::PORT_DEPS)

include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME weft)

add_custom_target(programs)
add_custom_target(benchmarks)
file(GLOB program_lists CONFIGURE_DEPENDS cmake/*.cmake)
foreach(list_file IN LISTS program_lists)
  include(${list_file})
endforeach()

add_subdirectory(packaging)

if(WEFT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
