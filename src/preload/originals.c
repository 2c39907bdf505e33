#include "preload/originals.h"

#include "preload/byte_sampler.h"
#include "preload/stack_sender.h"

struct originals originals;

static const char *const NAMES[HOOK_COUNT] = {
#define AS_TEXT(name) #name,
    HOOKED_FUNCTIONS(AS_TEXT)};

/* A program must not find by dlopen() or dlsym() what only this library has: a C++ plug-in of a C
 * program brings its own operators. Only a weak reference can have been bound already. */
static void *fallback_for(enum hooked function)
{
    withdraw_definition(NAMES[function]);
    return originals.functions[function >= HOOK_free_sized ? HOOK_free : HOOK_malloc];
}

/* The C++ runtime's own operators delete only call one another, and in the end free(). Calling
 * free() directly makes up for the cost of the hooks. */
static void shorten_deletes(void)
{
    const struct loaded_module runtime = find_definition("__cxa_throw", AFTER_LIBRARY).module;
    for (enum hooked function = HOOK__ZdlPv; function < HOOK_COUNT; function++)
        if (!module_holds(&runtime, originals.functions[function]) ||
            !originals.calls_other_hook[function] ||
            find_definition(NAMES[function], BEFORE_LIBRARY).address)
            return;
    for (enum hooked function = HOOK__ZdlPv; function < HOOK_COUNT; function++) {
        originals.functions[function] = originals.functions[HOOK_free];
        originals.calls_other_hook[function] = false;
    }
}

void originals_find(void)
{
    if (originals.functions[HOOK_malloc])
        return;
    originals.allocator = find_definition("malloc", AFTER_LIBRARY).module;
    bool is_libc = module_holds(&originals.allocator,
                                find_definition("__libc_start_main", AFTER_LIBRARY).address);
    for (enum hooked function = 0; function < HOOK_COUNT; function++) {
        void *found = find_definition(NAMES[function], AFTER_LIBRARY).address;
        originals.calls_other_hook[function] =
            found && function >= HOOK_strdup &&
            (is_libc || !module_holds(&originals.allocator, found));
        originals.functions[function] = found ? found : fallback_for(function);
    }
    bool is_bypassed = find_definition("malloc", BEFORE_LIBRARY).address;
    if (!is_bypassed && !find_definition("free", BEFORE_LIBRARY).address)
        shorten_deletes();
    stack_sender_init();
    channel_init(find_definition("malloc", IN_LIBRARY).module, is_bypassed);
}

/* glibc's pthread_atfork() is linked into each caller, and passes one more argument on. */
__attribute__((constructor)) static void start_library(void)
{
    originals_find();
    int (*at_fork)(void *prepare, void *parent, void (*child)(void), void *module) =
        find_definition("__register_atfork", AFTER_LIBRARY).address;
    if (!at_fork)
        at_fork = find_definition("pthread_atfork", AFTER_LIBRARY).address;
    if (!channel_is_open() || !at_fork)
        return;
    uint64_t countdown = bytes_until_sample;
    bytes_until_sample = UINT64_MAX; /* musl allocates for it, which is not the program's doing */
    at_fork(NULL, NULL, sampler_restart_in_child, NULL);
    bytes_until_sample = countdown;
}
