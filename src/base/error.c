#include "base/error.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char *hint_for(int code)
{
    switch (code) {
    case ENOENT:
    case ENOTDIR:
        return "; check the path";
    case EACCES:
    case EPERM:
        return "; check the permissions, or use another path";
    case EISDIR:
        return "; name a file";
    case EROFS:
        return "; write somewhere else";
    case ENOSPC:
    case EDQUOT:
        return "; free some space, or write somewhere else";
    case EFBIG:
        return "; raise `ulimit -f`, or write somewhere else";
    case EMFILE:
        return "; raise `ulimit -n`";
    case ENOMEM:
        return "; free some memory, or raise `ulimit -v`";
    default:
        return "";
    }
}

static void append(struct error *err, const char *text)
{
    size_t used = strlen(err->message);
    size_t length = strnlen(text, sizeof err->message - 1 - used);
    memcpy(err->message + used, text, length);
    err->message[used + length] = '\0';
}

void error_set(struct error *err, enum error_kind kind, const char *format, ...)
{
    if (!err)
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->kind = kind;
    err->system_code = 0;
}

void error_set_errno(struct error *err, const char *format, ...)
{
    int code = errno;
    if (!err)
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);

    char cause[128];
    append(err, ": ");
    append(err, code == ENOMEM ? "out of memory" : strerror_r(code, cause, sizeof cause));
    append(err, hint_for(code));
    err->kind = code == ENOMEM ? ERROR_MEMORY : ERROR_FAILURE;
    err->system_code = code;
    errno = code;
}

void error_set_memory(struct error *err)
{
    error_set(err, ERROR_MEMORY, "out of memory%s", hint_for(ENOMEM));
    if (err)
        err->system_code = ENOMEM;
}

/* dlerror() sets errno, but not if the library's segments could not be mapped. */
void error_set_dlerror(struct error *err, const char *what, const char *package)
{
    errno = 0;
    const char *cause = dlerror();
    if (is_resource_error(errno))
        error_set_errno(err, "%s", what);
    else if (errno == ENOENT || !cause)
        error_set(err, ERROR_FAILURE, "%s; install %s", what, package);
    else
        error_set(err, ERROR_FAILURE, "%s: %s; install %s, or raise `ulimit -v`", what, cause,
                  package);
}

void error_prefix(struct error *err, const char *format, ...)
{
    if (!err)
        return;
    const struct error cause = *err;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    append(err, ": ");
    append(err, cause.message);
}
