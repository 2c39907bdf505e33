/* The one error convention: return false, and say what failed, on what, and what to do. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

enum error_kind {
    ERROR_NONE,
    ERROR_FAILURE,
    ERROR_USAGE, /* the call was wrong, not the world */
    ERROR_MEMORY,
    ERROR_CANCELLED,
};

struct error {
    enum error_kind kind;
    int system_code;    /* errno, or 0 */
    char message[2048]; /* one line, "thing: cause; hint", not yet escaped for a terminal */
};

/* Each of these fills `err`, which may be NULL, and is false. */
#define fail(err, ...) (error_set(err, ERROR_FAILURE, __VA_ARGS__), error_false())
#define fail_usage(err, ...) (error_set(err, ERROR_USAGE, __VA_ARGS__), error_false())
#define fail_memory(err) (error_set_memory(err), error_false())
/* Appends errno's text, and the usual hint where there is one. */
#define fail_errno(err, ...) (error_set_errno(err, __VA_ARGS__), error_false())
/* Puts "CONTEXT: " before the message of an error that is set. */
#define fail_in(err, ...) (error_prefix(err, __VA_ARGS__), error_false())
/* After dlopen() or dlsym() has failed. `package` is the one that holds the library. */
#define fail_dlerror(err, what, package) (error_set_dlerror(err, what, package), error_false())

/* Memory or file descriptors have run out. That tells nothing about the file in question, which
 * must not pass for absent or damaged. */
static inline bool is_resource_error(int system_code)
{
    return system_code == ENOMEM || system_code == EMFILE || system_code == ENFILE;
}

/* Passes on an error that is set. */
static inline bool fail_as(struct error *err, const struct error *cause)
{
    if (err)
        *err = *cause;
    return false;
}

/* For a function that returns a pointer: `return as_null(fail(err, ...));` */
static inline void *as_null(bool failure)
{
    (void)failure;
    return NULL;
}

void error_set(struct error *err, enum error_kind kind, const char *format, ...) PRINTF_LIKE(3);
void error_set_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2);
void error_set_memory(struct error *err);
void error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);
void error_set_dlerror(struct error *err, const char *what, const char *package);

/* Lets compilers and analysers see the value of the macros above. */
static inline bool error_false(void)
{
    return false;
}
