# libcurl is loaded when a recording is pushed, so only its header is needed here.
cairn_need_library(cairn_needs curl/curl.h "" libcurl4-openssl-dev)
