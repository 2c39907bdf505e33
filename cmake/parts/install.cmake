# Installs the program with its manual, and describes the Debian package.

install(TARGETS cairn_program)
install(FILES packaging/cairn.bash RENAME cairn
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE RENAME copyright DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

# The man page is made by running the program.
if(NOT CMAKE_CROSSCOMPILING AND NOT CAIRN_SANITIZE)
  set(manual ${PROJECT_BINARY_DIR}/cairn.1)
  add_custom_command(OUTPUT ${manual} ${manual}.gz
    COMMAND ${PROJECT_SOURCE_DIR}/packaging/make-manual $<TARGET_FILE:cairn_program> ${manual}
    COMMAND gzip -9nkf ${manual}
    DEPENDS cairn_program packaging/make-manual packaging/help-to-man.awk packaging/cairn.1.in)
  add_custom_target(cairn_manual ALL DEPENDS ${manual}.gz)
  install(FILES ${manual}.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The Cairn authors")
  set(CPACK_PACKAGE_DESCRIPTION
    "Cairn gets whole stacks from unmodified programs on Linux and from firmware\non microcontrollers, and reads and writes other profilers' formats.\nThis package holds the program and libcairn.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  # Loaded only by the commands that use them.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcapstone4, libcurl4, libdebuginfod1")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libc6-dbg")
  include(CPack)
endif()
