# How the project's own C is compiled.
set(CAIRN_GENERATED ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${CAIRN_GENERATED})

add_library(cairn_flags INTERFACE)
target_include_directories(cairn_flags INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(cairn_flags SYSTEM INTERFACE ${CAIRN_GENERATED})
target_compile_definitions(cairn_flags INTERFACE _GNU_SOURCE CAIRN_VERSION="${PROJECT_VERSION}")
set(CAIRN_WARNINGS
  -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla -Wundef
  -Wwrite-strings -Wno-format-nonliteral -Wno-missing-field-initializers
  $<$<BOOL:${CAIRN_WERROR}>:-Werror>)
target_compile_options(cairn_flags INTERFACE ${CAIRN_WARNINGS}
  -ffunction-sections -fdata-sections -fstack-protector-strong)
target_link_options(cairn_flags INTERFACE LINKER:--as-needed LINKER:--gc-sections)

include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ features.h CAIRN_GLIBC)
if(NOT CAIRN_GLIBC)
  target_compile_options(cairn_flags INTERFACE -include${PROJECT_SOURCE_DIR}/src/os/musl.h)
endif()

if(CAIRN_SANITIZE)
  target_compile_options(cairn_flags INTERFACE
    -O1 -fsanitize=${CAIRN_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(cairn_flags INTERFACE -fsanitize=${CAIRN_SANITIZE})
endif()
