# The tables of commands, formats and runtimes follow from the files that are there.

function(cairn_write_table file macro)
  list(TRANSFORM ARGN REPLACE "(.+)" "${macro}(\\1)\n" OUTPUT_VARIABLE lines)
  list(JOIN lines "" content)
  file(CONFIGURE OUTPUT ${CAIRN_GENERATED}/${file} CONTENT "${content}")
endfunction()

file(GLOB commands CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src/cli/commands
  src/cli/commands/*.c)
list(TRANSFORM commands REPLACE "\\.c$" "")
cairn_write_table(commands.inc COMMAND ${commands})

file(GLOB format_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src/format src/format/*/*.c)
set(formats)
foreach(file IN LISTS format_files)
  get_filename_component(name ${file} DIRECTORY)
  if(file STREQUAL "${name}/${name}.c")
    list(APPEND formats ${name})
  endif()
endforeach()
cairn_write_table(formats.inc FORMAT ${formats})

file(GLOB runtimes CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src/runtime
  src/runtime/*/*_runtime.c)
list(TRANSFORM runtimes REPLACE "/.*" "")
cairn_write_table(runtimes.inc RUNTIME ${runtimes})
