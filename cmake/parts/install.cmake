# Installs the program with its manual, completion and service, and describes the Debian package.

install(TARGETS cairn_program)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE RENAME copyright DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

# Each shell's file finds completion-words from its own place.
set(share ${CMAKE_INSTALL_DATADIR})
set(zsh_folder site-functions)
if(CMAKE_INSTALL_PREFIX STREQUAL /usr AND EXISTS /etc/debian_version)
  set(zsh_folder vendor-completions)
endif()
install(PROGRAMS packaging/completion/words RENAME completion-words DESTINATION ${share}/cairn)
install(FILES packaging/completion/cairn.bash RENAME cairn
  DESTINATION ${share}/bash-completion/completions)
install(FILES packaging/completion/cairn.zsh RENAME _cairn DESTINATION ${share}/zsh/${zsh_folder})
install(FILES packaging/completion/cairn.fish DESTINATION ${share}/fish/vendor_completions.d)

configure_file(packaging/cairn.service.in cairn.service @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cairn.service DESTINATION lib/systemd/system)
install(FILES packaging/cairn.sysusers RENAME cairn.conf DESTINATION lib/sysusers.d)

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
  set(CPACK_PACKAGE_CONTACT "The Cairn authors" CACHE STRING "The package's maintainer")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "sampling profiler for Linux and microcontrollers")
  set(CPACK_PACKAGE_DESCRIPTION
    "Cairn gets whole stacks from unmodified programs on Linux and from firmware\non microcontrollers, and reads and writes other profilers' formats.\nThis package holds the program, libcairn, and a service that is not enabled.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
  file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA packaging/deb/*)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcapstone4") # loaded on demand, so shlibdeps misses it
  # Needed only by the commands that use them.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, libcurl4, libdebuginfod1")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libc6-dbg")
  include(CPack)
endif()
