# Capstone is loaded when instructions are first asked for, so only its header is needed here.
cairn_need_library(cairn_needs capstone/capstone.h "" libcapstone-dev)
