# tests/fuzz/replay runs the fuzz targets on files. With clang and CAIRN_FUZZ, tests/fuzz/fuzz is
# the same targets under libFuzzer.
option(CAIRN_FUZZ "Build the fuzzer" OFF)

if(CAIRN_TESTS AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|aarch64|arm64)$")
  file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.c)
  set(fuzz_name replay)
  set(fuzz_wrapped gdb_socket_open gdb_socket_send gdb_socket_receive routine_around)
  if(CAIRN_FUZZ)
    list(FILTER fuzz_sources EXCLUDE REGEX "/replay\\.c$")
    set(fuzz_name fuzz)
    list(APPEND fuzz_wrapped malloc calloc reallocarray free)
  else()
    list(FILTER fuzz_sources EXCLUDE REGEX "/large_blocks\\.c$")
  endif()
  set(cli_parsers suggestions.c help.c option_values.c options.c input_options.c record/request.c symbols/at.c
    top/navigation.c tui/keys.c)
  list(TRANSFORM cli_parsers PREPEND src/cli/)
  add_executable(cairn_fuzz ${fuzz_sources} ${cli_parsers} src/preload/own_stack.c
    src/preload/loaded_symbols.c)
  set_target_properties(cairn_fuzz PROPERTIES
    OUTPUT_NAME ${fuzz_name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fuzz)
  target_link_libraries(cairn_fuzz PRIVATE cairn_test_support)
  target_compile_options(cairn_fuzz PRIVATE -fno-strict-aliasing) # as src/preload needs
  list(TRANSFORM fuzz_wrapped PREPEND LINKER:--wrap=)
  target_link_options(cairn_fuzz PRIVATE ${fuzz_wrapped})
  if(CAIRN_FUZZ)
    target_compile_options(cairn_flags INTERFACE -fsanitize=fuzzer-no-link)
    target_link_options(cairn_fuzz PRIVATE -fsanitize=fuzzer)
    # Their coverage would tell nothing, and take much time.
    set_source_files_properties(tests/fuzz/emulator.c tests/fuzz/large_blocks.c tests/fuzz/link.c
      PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
  endif()
endif()
