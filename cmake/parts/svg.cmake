# The flame graph's script, as the bytes of an array.
set(array ${CAIRN_GENERATED}/flame_script.inc)
add_custom_command(OUTPUT ${array}
  COMMAND ${CMAKE_COMMAND} -DINPUT=src/format/svg/flame.js -DOUTPUT=${array} -P cmake/bytes_to_c.cmake
  DEPENDS src/format/svg/flame.js cmake/bytes_to_c.cmake
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  VERBATIM)
target_sources(cairn_core PRIVATE ${array})
