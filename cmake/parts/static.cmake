# static/cairn, which needs no library on its host, and static/NOTICES with the licences of what is
# in it. It is linked from the ordinary program's objects. docs/static.md describes it.

# What the ordinary program loads on demand, and what the other archives refer to.
set(static_only
  capstone:libcapstone-dev curl:libcurl4-openssl-dev ssl:libssl-dev crypto:libssl-dev
  nghttp2:libnghttp2-dev idn2:libidn2-dev unistring:libunistring-dev
  brotlidec:libbrotli-dev brotlicommon:libbrotli-dev m:libc6-dev c:libc6-dev)

# Sets `archives`, their `packages`, and the packages that are `missing`.
macro(cairn_find_archives)
  get_property(linked GLOBAL PROPERTY cairn_linked)
  foreach(entry IN LISTS linked static_only)
    string(REGEX MATCH "(.*):(.*)" entry ${entry})
    set(library ${CMAKE_MATCH_1})
    list(APPEND packages ${CMAKE_MATCH_2})
    find_library(CAIRN_${library}_ARCHIVE NAMES lib${library}.a lib${library}_s.a)
    list(APPEND archives ${CAIRN_${library}_ARCHIVE})
    if(NOT CAIRN_${library}_ARCHIVE)
      list(APPEND missing ${CMAKE_MATCH_2})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES packages)
endmacro()

# Lists the first group of PATTERN, for each line of the files that it matches.
function(cairn_names_in result pattern)
  foreach(source IN LISTS ARGN)
    file(STRINGS ${source} lines REGEX ${pattern})
    foreach(line IN LISTS lines)
      string(REGEX MATCH ${pattern} line "${line}")
      list(APPEND names ${CMAKE_MATCH_1})
    endforeach()
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(${result} ${names} PARENT_SCOPE)
endfunction()

# Kerberos, LDAP, RTMP, SSH and the list of suffixes for cookies.
function(cairn_leave_out_of_libcurl target)
  execute_process(COMMAND ${CMAKE_NM} --undefined-only ${CAIRN_curl_ARCHIVE}
    OUTPUT_VARIABLE listing ERROR_QUIET)
  string(REGEX MATCHALL " (gss|GSS|ldap|ber|RTMP|libssh2|psl)_[A-Za-z0-9_]+" options "${listing}")
  list(REMOVE_DUPLICATES options)
  list(TRANSFORM options REPLACE " (.+)" "LINKER:--defsym=\\1=left_out_of_libcurl")
  target_link_options(${target} PRIVATE ${options})
endfunction()

# Runs last, when every part has said which libraries it needs.
function(cairn_add_static_program)
  cairn_find_archives()
  if(missing)
    add_custom_target(cairn_static_program
      COMMAND ${CMAKE_COMMAND} -E echo "Missing the archives (.a) of these packages:" ${missing}
      COMMAND ${CMAKE_COMMAND} -E false)
    return()
  endif()

  file(GLOB sources CONFIGURE_DEPENDS src/static/*.c)
  add_executable(cairn_static_program ${sources} $<TARGET_OBJECTS:cairn_program>)
  add_dependencies(cairn_static_program cairn_program)
  set_target_properties(cairn_static_program PROPERTIES
    OUTPUT_NAME cairn RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/static
    EXCLUDE_FROM_ALL $<NOT:$<BOOL:${CAIRN_TESTS}>>)
  target_include_directories(cairn_static_program SYSTEM PRIVATE
    $<TARGET_PROPERTY:cairn_needs,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(cairn_static_program PRIVATE cairn_flags
    -Wl,--start-group $<TARGET_FILE:cairn_core> ${archives} -Wl,--end-group)
  # A cross compiler would otherwise start the program with the files of its own glibc.
  get_filename_component(libc_folder ${CAIRN_c_ARCHIVE} DIRECTORY)
  target_link_options(cairn_static_program PRIVATE -static-pie -B${libc_folder}
    LINKER:--strip-debug LINKER:-Map=${PROJECT_BINARY_DIR}/static/link.map)
  cairn_leave_out_of_libcurl(cairn_static_program)

  cairn_names_in(wrapped "^WRAP\\([^,]*, ([a-z0-9_]+)," ${sources})
  list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
  target_link_options(cairn_static_program PRIVATE ${wrapped})
  cairn_names_in(loaded "__typeof__\\((c[a-z]+_[a-z_]+)\\)" src/decode/capstone.h src/push/http.c)
  cairn_write_table(loaded_symbols.inc SYMBOL ${loaded})

  add_custom_command(TARGET cairn_static_program POST_BUILD
    COMMAND ${PROJECT_SOURCE_DIR}/packaging/make-notices ${CMAKE_SYSROOT}/
      ${PROJECT_BINARY_DIR}/static/NOTICES ${packages}
    VERBATIM)
endfunction()

# What the archives refer to differs with the release, and Debian 13's libdw.a cannot be linked.
if(EXISTS /etc/debian_version AND EXISTS ${CMAKE_SYSROOT}/var/lib/dpkg/status)
  file(STRINGS /etc/debian_version is_debian_12 REGEX "^12")
endif()
if(is_debian_12 AND CAIRN_GLIBC AND NOT CAIRN_SANITIZE AND NOT CAIRN_FUZZ)
  cmake_language(DEFER CALL cairn_add_static_program)
else()
  add_custom_target(cairn_static_program
    COMMAND ${CMAKE_COMMAND} -E echo "The static program is built from Debian 12's packages, without sanitizers."
    COMMAND ${CMAKE_COMMAND} -E false VERBATIM)
endif()
