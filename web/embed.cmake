# Writes FOLDER/assets.c, which defines what src/format/html/assets.h declares.

function(append_asset name file)
  file(READ ${FOLDER}/${file} bytes HEX)
  file(SHA256 ${FOLDER}/${file} digest)
  string(REGEX REPLACE ".." "0x\\0," bytes "${bytes}")
  string(REGEX REPLACE ".." "0x\\0," digest "${digest}")
  string(APPEND code "static const uint8_t ${name}[] = {${bytes}};\n"
    "const struct html_asset html_${name} = {${name}, sizeof ${name}, {${digest}}};\n")
  set(code "${code}" PARENT_SCOPE)
endfunction()

set(code "#include \"format/html/assets.h\"\n")
append_asset(script script.js)
append_asset(style style.css)
file(WRITE ${FOLDER}/assets.c "${code}")
