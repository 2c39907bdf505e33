# libcairn, shared and static, with its header and the files that let other builds find it.
include(CMakePackageConfigHelpers)

file(GLOB api_sources CONFIGURE_DEPENDS src/api/*.c)
add_library(cairn_api OBJECT ${api_sources})
target_include_directories(cairn_api PRIVATE include)
target_link_libraries(cairn_api PRIVATE cairn_flags cairn_needs)

set(version_script ${PROJECT_SOURCE_DIR}/src/api/cairn.map)
add_library(cairn_shared SHARED $<TARGET_OBJECTS:cairn_api>)
target_link_libraries(cairn_shared PRIVATE cairn_core)
target_link_options(cairn_shared PRIVATE LINKER:--version-script=${version_script})
set_target_properties(cairn_shared PROPERTIES
  OUTPUT_NAME cairn EXPORT_NAME cairn VERSION 1.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH}
  SOVERSION 1 LINK_DEPENDS ${version_script})

# The archive holds one object, in which every name but the public ones is local, so that none can
# clash with a user's. libiberty goes in too, as it has names such as xmalloc.
set(whole_object ${PROJECT_BINARY_DIR}/libcairn.o)
add_custom_command(OUTPUT ${whole_object}
  COMMAND ${CMAKE_LINKER} -r -o ${whole_object}.all $<TARGET_OBJECTS:cairn_api>
          $<TARGET_FILE:cairn_core> ${CAIRN_libiberty_dev_LIBRARY}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden --wildcard --keep-global-symbol=cairn_*
          ${whole_object}.all ${whole_object}
  DEPENDS cairn_api $<TARGET_OBJECTS:cairn_api> cairn_core
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(cairn_static STATIC ${whole_object})
set_target_properties(cairn_static PROPERTIES OUTPUT_NAME cairn EXPORT_NAME static LINKER_LANGUAGE C)

foreach(target cairn_shared cairn_static)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
add_library(cairn::cairn ALIAS cairn_shared)
add_library(cairn::static ALIAS cairn_static)

# Runs last, when every part has said which libraries it needs.
function(cairn_describe_library)
  get_target_property(needed cairn_needs INTERFACE_LINK_LIBRARIES)
  list(TRANSFORM needed REPLACE "^.*/lib([^/]+)\\.(so|a)$" "\\1")
  list(REMOVE_ITEM needed iberty)
  target_link_libraries(cairn_static INTERFACE ${needed})
  list(JOIN needed " -l" private_libraries)
  set(here ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  file(RELATIVE_PATH to_headers ${here} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(src/api/cairn.pc.in cairn.pc @ONLY)
endfunction()
cmake_language(DEFER CALL cairn_describe_library)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/cairn)
write_basic_package_version_file(cairn-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS cairn_shared cairn_static EXPORT cairn INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT cairn NAMESPACE cairn:: FILE cairn-targets.cmake DESTINATION ${package_folder})
install(FILES src/api/cairn-config.cmake ${PROJECT_BINARY_DIR}/cairn-config-version.cmake
  DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/cairn.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES include/cairn.h include/cairn_mark.h TYPE INCLUDE)
