# The flame graph's script, as the bytes of an array.
set(flame_script ${PROJECT_SOURCE_DIR}/src/format/svg/flame.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${flame_script})
file(READ ${flame_script} flame_bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," flame_bytes ${flame_bytes})
file(CONFIGURE OUTPUT ${CAIRN_GENERATED}/flame_script.inc CONTENT "${flame_bytes}\n")
