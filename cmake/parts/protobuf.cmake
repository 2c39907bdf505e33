# The code that packs and unpacks the records of pprof and OTLP.
cairn_need_library(cairn_needs protobuf-c/protobuf-c.h protobuf-c libprotobuf-c-dev)
cairn_need_program(CAIRN_PROTOC protoc-c protobuf-c-compiler)

foreach(name otlp pprof)
  set(folder ${PROJECT_SOURCE_DIR}/src/format/${name})
  set(generated ${CAIRN_GENERATED}/${name}.pb-c.c ${CAIRN_GENERATED}/${name}.pb-c.h)
  add_custom_command(
    OUTPUT ${generated}
    COMMAND ${CAIRN_PROTOC} --proto_path=${folder} --c_out=${CAIRN_GENERATED} ${name}.proto
    DEPENDS ${folder}/${name}.proto
    VERBATIM)
  target_sources(cairn_core PRIVATE ${generated})
endforeach()
