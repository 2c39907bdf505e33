/* The static program is the ordinary one's objects, linked with this folder. */
#pragma once

/* Begins the definition that takes all calls of a function, by the linker's --wrap. The build finds
 * the names by this macro. */
#define WRAP(type, name, ...)                                  \
    type wrapped_##name(__VA_ARGS__) __asm__("__wrap_" #name); \
    type wrapped_##name(__VA_ARGS__)
