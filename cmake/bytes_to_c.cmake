# cmake -DINPUT=FILE -DOUTPUT=FILE -P bytes_to_c.cmake: a file's bytes as the inside of a C array.
file(READ ${INPUT} digits HEX)
string(REGEX REPLACE "(................................)" "\\1\n" digits "${digits}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${digits}")
file(WRITE ${OUTPUT} "${bytes}\n")
