# The viewer: esbuild bundles web/, and the bundles become arrays in the program.
cairn_need_program(CAIRN_ESBUILD esbuild esbuild)

file(GLOB_RECURSE viewer_sources CONFIGURE_DEPENDS web/src/*.ts web/styles/*.css)
set(viewer_folder ${CAIRN_GENERATED}/viewer)
add_custom_command(
  OUTPUT ${viewer_folder}/assets.c
  COMMAND ${CAIRN_ESBUILD} script=src/main.ts style=styles/main.css --bundle --minify
    --target=es2022 --log-level=warning --outdir=${viewer_folder}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${viewer_folder} -P ${PROJECT_SOURCE_DIR}/web/embed.cmake
  DEPENDS ${viewer_sources} web/tsconfig.json web/embed.cmake
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/web
  COMMENT "Bundling the viewer"
  VERBATIM)
target_sources(cairn_core PRIVATE ${viewer_folder}/assets.c)
