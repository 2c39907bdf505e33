# A GDB server describes its target's registers in XML.
cairn_need_library(cairn_needs expat.h expat libexpat1-dev)
