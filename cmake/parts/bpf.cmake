# The BPF programs: compiled by clang, and kept as arrays. The target cairn_bpf builds only those.
set(folder src/record/linux/bpf)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(bpf_target ARM64)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(bpf_target X86_64)
endif()
option(CAIRN_BPF "Copy stacks of any depth with a BPF program; needs clang and libbpf" ON)

# Older releases lack helpers that the programs call, and report errors in another way.
find_path(CAIRN_libbpf_dev_INCLUDE bpf/libbpf.h)
if(CAIRN_BPF AND bpf_target AND CAIRN_libbpf_dev_INCLUDE)
  set(version_header ${CAIRN_libbpf_dev_INCLUDE}/bpf/libbpf_version.h) # from 0.6 on
  if(EXISTS ${version_header})
    file(STRINGS ${version_header} libbpf_is_recent REGEX "LIBBPF_MAJOR_VERSION +[1-9]")
  endif()
  if(NOT libbpf_is_recent)
    message(WARNING "Building without BPF, because libbpf is older than 1.0. Stacks are then copied "
      "up to 64 KB; docs/building.md lists what else needs BPF.")
    set(CAIRN_BPF OFF)
  endif()
endif()

if(NOT CAIRN_BPF OR NOT bpf_target)
  set_source_files_properties(${folder}/loader.c ${folder}/sample_program.c
    src/record/linux/offcpu/bpf_source.c src/record/linux/heap/heap_probes.c
    src/record/linux/probes/probe_program.c
    PROPERTIES HEADER_FILE_ONLY ON)
  return()
endif()
set_source_files_properties(${folder}/sample_program_stub.c
  src/record/linux/offcpu/bpf_source_stub.c src/record/linux/heap/heap_probes_stub.c
  src/record/linux/probes/probe_program_stub.c
  PROPERTIES HEADER_FILE_ONLY ON)
cairn_need_library(cairn_needs bpf/libbpf.h bpf libbpf-dev)
cairn_need_program(CAIRN_CLANG clang clang)

# For the BPF target clang does not look where the system keeps <asm/types.h>.
list(TRANSFORM CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES PREPEND -idirafter OUTPUT_VARIABLE includes)
file(GLOB headers CONFIGURE_DEPENDS ${folder}/*.h src/runtime/go/go_thread.h
  src/runtime/cpython/cpython_*.h src/preload/heap_protocol.h src/unwind/rule_table.h src/unwind/mix_word.h)
set(arrays)
foreach(name sample_program offcpu heap probes)
  set(object ${CAIRN_GENERATED}/${name}.o)
  set(array ${CAIRN_GENERATED}/${name}.inc)
  add_custom_command(OUTPUT ${array} BYPRODUCTS ${object}
    COMMAND ${CAIRN_CLANG} -target bpf -mcpu=v3 -O2 -g -Wall -Wextra -Wno-missing-field-initializers
      -fno-stack-protector
      -DCAIRN_TARGET_${bpf_target} ${includes} -idirafter${CAIRN_libbpf_dev_INCLUDE}
      -Isrc -fdebug-compilation-dir=. -c ${folder}/${name}.bpf.c -o ${object}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${object} -DOUTPUT=${array} -P cmake/bytes_to_c.cmake
    DEPENDS ${folder}/${name}.bpf.c ${headers} src/os/kernel_tasks.h cmake/bytes_to_c.cmake
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMENT "Compiling the BPF program ${name}"
    VERBATIM)
  list(APPEND arrays ${array})
endforeach()
add_custom_target(cairn_bpf DEPENDS ${arrays})
add_dependencies(cairn_core cairn_bpf)
