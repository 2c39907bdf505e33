/* Finds dynamic symbols as dlsym() does, but allocates nothing and leaves dlerror() alone. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

struct loaded_module {
    const char *path;
    uintptr_t start, end;
};

struct definition {
    void *address; /* NULL if there is none */
    ElfW(Sym) * symbol;
    struct loaded_module module;
};

/* In the loader's order, where the program and the vDSO come before this library. */
enum lookup_scope { BEFORE_LIBRARY, IN_LIBRARY, AFTER_LIBRARY };

struct definition find_definition(const char *name, enum lookup_scope scope);

/* Takes one of the library's own symbols out of its table, so that nothing binds to it from now. */
void withdraw_definition(const char *name);

static inline bool module_holds(const struct loaded_module *module, const void *address)
{
    return (uintptr_t)address - module->start < module->end - module->start;
}
