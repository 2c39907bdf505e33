# tests/FOLDER/test_NAME.c becomes tests/FOLDER/test_NAME in the build folder, where pytest runs it.
# tests/tools/NAME.c and bench/tools/NAME.c are programs that may use Cairn's internals.

add_library(cairn_cmocka INTERFACE)
cairn_need_library(cairn_cmocka cmocka.h cmocka libcmocka-dev)

file(GLOB support_sources CONFIGURE_DEPENDS tests/support/c/*.c)
add_library(cairn_test_support STATIC ${support_sources})
target_include_directories(cairn_test_support PUBLIC tests)
target_link_libraries(cairn_test_support PUBLIC cairn_core cairn_cmocka)

file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  tests/*/test_*.c tests/tools/*.c bench/tools/*.c)
if(NOT TARGET cairn_bpf)
  list(REMOVE_ITEM programs tests/tools/load_bpf.c)
endif()
foreach(source IN LISTS programs)
  get_filename_component(folder ${source} DIRECTORY)
  get_filename_component(name ${source} NAME_WE)
  string(MAKE_C_IDENTIFIER "${folder}_${name}" target)
  add_executable(${target} ${source})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  target_link_libraries(${target} PRIVATE cairn_test_support)
endforeach()
