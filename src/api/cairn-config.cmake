# Gives the targets cairn::cairn (shared) and cairn::static.
include(${CMAKE_CURRENT_LIST_DIR}/cairn-targets.cmake)
