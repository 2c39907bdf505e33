#include "query/standard_library.h"

#include "base/numbers.h"
#include "base/text.h"
#include "profile/managed.h"

static const struct {
    enum { MODULE_PREFIX, NAME_PREFIX, NAME, JAVA_PACKAGE } match;
    const char *text;
    unsigned traits; /* enum library_trait */
} TABLE[] = {
    {MODULE_PREFIX, "libc.so", LIBRARY_STANDARD | LIBRARY_RUNTIME},
    {MODULE_PREFIX, "libc-2.", LIBRARY_STANDARD | LIBRARY_RUNTIME},
    {MODULE_PREFIX, "ld-", LIBRARY_STANDARD | LIBRARY_RUNTIME},
    {MODULE_PREFIX, "libpthread", LIBRARY_STANDARD},
    {MODULE_PREFIX, "libstdc++", LIBRARY_STANDARD},
    {MODULE_PREFIX, "libc++", LIBRARY_STANDARD},
    {MODULE_PREFIX, "[vdso", LIBRARY_STANDARD},
    /* Much of the standard libraries of C++ and Rust is compiled into the program. */
    {NAME_PREFIX, "std::", LIBRARY_STANDARD},
    {NAME_PREFIX, "<std::", LIBRARY_STANDARD},
    {NAME_PREFIX, "core::", LIBRARY_STANDARD},
    {NAME_PREFIX, "__gthread_", LIBRARY_STANDARD},
    {NAME_PREFIX, "runtime.", LIBRARY_STANDARD | LIBRARY_RUNTIME},
    {NAME_PREFIX, "runtime/", LIBRARY_STANDARD},
    {NAME_PREFIX, "internal/", LIBRARY_STANDARD},
    {NAME_PREFIX, "syscall.", LIBRARY_STANDARD},
    {NAME_PREFIX, "os.", LIBRARY_STANDARD},
    {NAME_PREFIX, "net.", LIBRARY_STANDARD},
    {NAME_PREFIX, "sync.", LIBRARY_STANDARD},
    {NAME_PREFIX, "time.", LIBRARY_STANDARD},
    {MODULE_PREFIX, "libjvm.so", LIBRARY_STANDARD | LIBRARY_RUNTIME},
    {MODULE_PREFIX, "[hotspot]", LIBRARY_STANDARD | LIBRARY_RUNTIME},
    {MODULE_PREFIX, "libjava.so", LIBRARY_STANDARD},
    {MODULE_PREFIX, "libnio.so", LIBRARY_STANDARD},
    {MODULE_PREFIX, "libnet.so", LIBRARY_STANDARD},
    {JAVA_PACKAGE, "java.", LIBRARY_STANDARD},
    {JAVA_PACKAGE, "javax.", LIBRARY_STANDARD},
    {JAVA_PACKAGE, "jdk.", LIBRARY_STANDARD},
    {JAVA_PACKAGE, "sun.", LIBRARY_STANDARD},
    {MODULE_PREFIX, "libnode.so", LIBRARY_STANDARD},
    {NAME_PREFIX, "node::", LIBRARY_STANDARD},
    {NAME_PREFIX, "uv_", LIBRARY_STANDARD},
    {NAME_PREFIX, "v8::", LIBRARY_STANDARD | LIBRARY_RUNTIME},
    {NAME_PREFIX, "Builtins_", LIBRARY_STANDARD},
    {MODULE_PREFIX, "libjemalloc", LIBRARY_ALLOCATOR},
    {MODULE_PREFIX, "libtcmalloc", LIBRARY_ALLOCATOR},
    {MODULE_PREFIX, "libmimalloc", LIBRARY_ALLOCATOR},
    {MODULE_PREFIX, "libasan", LIBRARY_ALLOCATOR},
    {NAME_PREFIX, "operator new", LIBRARY_ALLOCATOR},
    {NAME_PREFIX, "__gnu_cxx::", LIBRARY_ALLOCATOR},
    {NAME_PREFIX, "alloc::", LIBRARY_ALLOCATOR},
    {NAME_PREFIX, "<alloc::", LIBRARY_ALLOCATOR},
    {NAME_PREFIX, "<T as alloc::", LIBRARY_ALLOCATOR},
    {NAME_PREFIX, "<u8 as alloc::", LIBRARY_ALLOCATOR},
    {NAME_PREFIX, "<core::", LIBRARY_ALLOCATOR},
    {NAME_PREFIX, "hashbrown::", LIBRARY_ALLOCATOR},
    {NAME_PREFIX, "__rust", LIBRARY_ALLOCATOR},
    {NAME_PREFIX, "__rdl_", LIBRARY_ALLOCATOR},
    {NAME_PREFIX, "__libc_", LIBRARY_ALLOCATOR},
    {NAME_PREFIX, "_IO_", LIBRARY_ALLOCATOR},
    {NAME, "strdup", LIBRARY_ALLOCATOR},
    {NAME, "__strdup", LIBRARY_ALLOCATOR},
    {NAME, "strndup", LIBRARY_ALLOCATOR},
    {NAME, "__strndup", LIBRARY_ALLOCATOR},
    {NAME, "reallocarray", LIBRARY_ALLOCATOR},
    {NAME_PREFIX, "os::malloc", LIBRARY_ALLOCATOR},
    {NAME, "_start", LIBRARY_STARTUP},
    {MODULE_PREFIX, "libjli.so", LIBRARY_STARTUP},
    {MODULE_PREFIX, "python", LIBRARY_INTERPRETER},
    {MODULE_PREFIX, "libpython", LIBRARY_INTERPRETER},
    {MODULE_PREFIX, "libnode", LIBRARY_INTERPRETER},
    {MODULE_PREFIX, "node", LIBRARY_INTERPRETER},
    /* Not read() or poll(), in which a thread as often awaits an answer. */
    {NAME, "pthread_cond_wait", LIBRARY_AWAITS_WORK},
    {NAME, "pthread_cond_timedwait", LIBRARY_AWAITS_WORK},
    {NAME, "pthread_cond_clockwait", LIBRARY_AWAITS_WORK},
    {NAME, "sem_wait", LIBRARY_AWAITS_WORK},
    {NAME, "__new_sem_wait_slow64", LIBRARY_AWAITS_WORK},
    {NAME, "epoll_wait", LIBRARY_AWAITS_WORK},
    {NAME, "epoll_pwait", LIBRARY_AWAITS_WORK},
    {NAME, "accept", LIBRARY_AWAITS_WORK},
    {NAME, "accept4", LIBRARY_AWAITS_WORK},
    {NAME, "runtime.stopm", LIBRARY_AWAITS_WORK},
};

/* Installed packages lie in the same folder. */
static bool is_pythons_own(const char *file)
{
    return text_starts_with(file, "<frozen ") ||
           ((strstr(file, "/lib/python3") || strstr(file, "/lib64/python3")) &&
            !strstr(file, "-packages/"));
}

bool function_has_trait(const struct profile *profile, function_id function,
                        enum library_trait trait)
{
    const char *name = profile_function_name(profile, function);
    const char *module = profile_module_name(profile, profile->functions.items[function].module);
    if (trait == LIBRARY_RUNTIME &&
        (text_equal(name, "runtime.goexit") || text_equal(name, "runtime.main")))
        return false; /* a program's goroutines, which are its handlers, hang under these */
    const char *file = profile_text(profile, profile->functions.items[function].file);
    const struct module *own = &profile->modules.items[profile->functions.items[function].module];
    if (trait & LIBRARY_INTERPRETER && strstr(profile_text(profile, own->path), "/lib-dynload/"))
        return true; /* one of Python's own extensions */
    enum language language = language_of_module(module);
    if (language == LANGUAGE_PYTHON)
        return trait & LIBRARY_STANDARD && is_pythons_own(file);
    if (language == LANGUAGE_JAVASCRIPT)
        return trait & LIBRARY_STANDARD && text_starts_with(file, "node:");
    bool is_java = language == LANGUAGE_JAVA; /* whose users have packages such as Go's "net." */
    for (size_t i = 0; i < COUNT_OF(TABLE); i++) {
        if (!(TABLE[i].traits & trait) || is_java != (TABLE[i].match == JAVA_PACKAGE))
            continue;
        if (TABLE[i].match == NAME
                ? text_equal(name, TABLE[i].text)
                : text_starts_with(TABLE[i].match == MODULE_PREFIX ? module : name, TABLE[i].text))
            return true;
    }
    return false;
}
