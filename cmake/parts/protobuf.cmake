# The code that packs and unpacks pprof's records.
cairn_need_library(cairn_needs protobuf-c/protobuf-c.h protobuf-c libprotobuf-c-dev)
cairn_need_program(CAIRN_PROTOC protoc-c protobuf-c-compiler)

set(pprof_folder ${PROJECT_SOURCE_DIR}/src/format/pprof)
add_custom_command(
  OUTPUT ${CAIRN_GENERATED}/pprof.pb-c.c ${CAIRN_GENERATED}/pprof.pb-c.h
  COMMAND ${CAIRN_PROTOC} --proto_path=${pprof_folder} --c_out=${CAIRN_GENERATED} pprof.proto
  DEPENDS ${pprof_folder}/pprof.proto
  VERBATIM)
target_sources(cairn_core PRIVATE ${CAIRN_GENERATED}/pprof.pb-c.c ${CAIRN_GENERATED}/pprof.pb-c.h)
