# The library that `record --heap` preloads, kept as an array. It runs inside other programs, so it
# gets no sanitizer and links to nothing.
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|aarch64|arm64)$")
  file(CONFIGURE OUTPUT ${CAIRN_GENERATED}/preload.inc CONTENT "0")
  return()
endif()

file(GLOB preload_sources CONFIGURE_DEPENDS src/preload/*.c)
add_library(cairn_preload MODULE ${preload_sources})
set_target_properties(cairn_preload PROPERTIES
  OUTPUT_NAME cairn-heap LIBRARY_OUTPUT_DIRECTORY ${CAIRN_GENERATED})
target_include_directories(cairn_preload PRIVATE src)
target_compile_definitions(cairn_preload PRIVATE _GNU_SOURCE)
target_compile_options(cairn_preload PRIVATE ${CAIRN_WARNINGS} -O2 -g0 -ffreestanding
  -fno-strict-aliasing -ftls-model=initial-exec -fasynchronous-unwind-tables -fno-stack-protector
  -fno-sanitize=all)
target_link_options(cairn_preload PRIVATE -nostdlib -fno-sanitize=all
  LINKER:-z,now LINKER:-z,separate-code LINKER:-z,noexecstack LINKER:--eh-frame-hdr)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  target_compile_options(cairn_preload PRIVATE -mno-outline-atomics)
else()
  target_compile_options(cairn_preload PRIVATE -mprfchw)
endif()

add_custom_command(OUTPUT ${CAIRN_GENERATED}/preload.inc
  COMMAND ${CMAKE_COMMAND} -DINPUT=$<TARGET_FILE:cairn_preload>
    -DOUTPUT=${CAIRN_GENERATED}/preload.inc -P ${PROJECT_SOURCE_DIR}/cmake/bytes_to_c.cmake
  DEPENDS cairn_preload cmake/bytes_to_c.cmake
  VERBATIM)
add_custom_target(cairn_preload_bytes DEPENDS ${CAIRN_GENERATED}/preload.inc)
add_dependencies(cairn_core cairn_preload_bytes)
