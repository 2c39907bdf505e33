cmake_minimum_required(VERSION 3.20)
project(cairn VERSION 0.1.0 LANGUAGES C DESCRIPTION "A sampling profiler for Linux and microcontrollers")

option(CAIRN_TESTS "Build the unit tests and the benchmarks' programs" OFF)
option(CAIRN_WERROR "Treat warnings as errors" OFF)
set(CAIRN_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(cmake/flags.cmake)
include(cmake/needs.cmake)
include(cmake/tables.cmake)

# Everything below the two front doors, the program and the public library.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.c)
list(FILTER core_sources EXCLUDE REGEX "^src/(cli|api|preload|static)/|\\.bpf\\.c$")
add_library(cairn_core STATIC ${core_sources})
target_link_libraries(cairn_core PUBLIC cairn_flags cairn_needs)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(cairn_program ${cli_sources})
set_target_properties(cairn_program PROPERTIES OUTPUT_NAME cairn)
target_link_libraries(cairn_program PRIVATE cairn_core)

# Parts that need more than compiling: each adds its own steps to the targets above.
file(GLOB parts CONFIGURE_DEPENDS cmake/parts/*.cmake)
foreach(part IN LISTS parts)
  include(${part})
endforeach()

if(CAIRN_TESTS)
  include(cmake/tests.cmake)
endif()
cairn_report_missing()
