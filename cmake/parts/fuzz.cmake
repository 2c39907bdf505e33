# tests/fuzz/replay runs the fuzz targets on files. With clang and CAIRN_FUZZ, tests/fuzz/fuzz is
# the same targets under libFuzzer.
option(CAIRN_FUZZ "Build the fuzzer" OFF)

if(CAIRN_TESTS)
  file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.c)
  set(fuzz_name replay)
  if(CAIRN_FUZZ)
    list(FILTER fuzz_sources EXCLUDE REGEX "/replay\\.c$")
    set(fuzz_name fuzz)
  endif()
  set(cli_parsers suggestions.c help.c option_values.c options.c input_options.c record/request.c symbols/at.c
    top/navigation.c tui/keys.c)
  list(TRANSFORM cli_parsers PREPEND src/cli/)
  add_executable(cairn_fuzz ${fuzz_sources} ${cli_parsers})
  set_target_properties(cairn_fuzz PROPERTIES
    OUTPUT_NAME ${fuzz_name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fuzz)
  target_link_libraries(cairn_fuzz PRIVATE cairn_test_support)
  if(CAIRN_FUZZ)
    target_compile_options(cairn_flags INTERFACE -fsanitize=fuzzer-no-link)
    target_link_options(cairn_fuzz PRIVATE -fsanitize=fuzzer)
  endif()
endif()
