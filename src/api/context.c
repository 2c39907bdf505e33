/* Errors, progress and cancelling, and the structs that callers fill. */
#include <inttypes.h>
#include <string.h>

#include "api/api.h"
#include "base/numbers.h"

/* No struct of any release is larger, so such a size was never set. */
enum { LARGEST_STRUCT = 4096 };

const char *cairn_version(void)
{
    return CAIRN_VERSION;
}

static void on_progress(void *opaque, const char *task, uint64_t done, uint64_t total)
{
    const struct cairn_context *context = opaque;
    if (task && context->options.progress)
        context->options.progress(context->options.user, task, done, total);
}

static void on_warning(void *opaque, const char *message)
{
    const struct cairn_context *context = opaque;
    if (context->options.warn)
        context->options.warn(context->options.user, message);
}

struct cairn_context *cairn_context_new(const struct cairn_context_options *options)
{
    AUTO_FREE struct cairn_context *context = calloc(1, sizeof *context);
    if (!context || !api_read_struct(&context->options, sizeof *options, options, NULL))
        return NULL;
    context->monitor = (struct monitor){.warn = on_warning,
                                        .progress = on_progress,
                                        .cancelled = &context->cancelled,
                                        .context = context};
    return TAKE(context);
}

void cairn_context_free(struct cairn_context *context)
{
    free(context);
}

enum cairn_error cairn_error_code(const struct cairn_context *context)
{
    static const enum cairn_error CODES[] = {
        [ERROR_NONE] = CAIRN_OK,
        [ERROR_FAILURE] = CAIRN_ERROR_FAILED,
        [ERROR_USAGE] = CAIRN_ERROR_INVALID,
        [ERROR_MEMORY] = CAIRN_ERROR_MEMORY,
        [ERROR_CANCELLED] = CAIRN_ERROR_CANCELLED,
    };
    return CODES[context->error.kind];
}

const char *cairn_error_message(const struct cairn_context *context)
{
    return context->error.kind == ERROR_NONE ? "" : context->error.message;
}

void cairn_cancel(struct cairn_context *context)
{
    atomic_store(&context->cancelled, true);
}

bool api_begin(struct cairn_context *context, const char *task)
{
    context->error.kind = ERROR_NONE;
    return monitor_step(&(struct monitor){.cancelled = &context->cancelled}, task, 0, 0,
                        &context->error);
}

bool api_begin_on(struct cairn_context *context, const struct cairn_profile *profile,
                  const char *task)
{
    return api_begin(context, task) &&
           (profile ||
            fail_usage(&context->error, "the profile is NULL; check the call that gave it"));
}

bool api_end(struct cairn_context *context, bool succeeded)
{
    if (succeeded)
        context->error.kind = ERROR_NONE;
    else if (context->error.kind == ERROR_CANCELLED)
        atomic_store(&context->cancelled, false);
    return succeeded;
}

bool api_read_struct(void *own, size_t own_size, const void *given, struct error *err)
{
    if (!given)
        return true;
    size_t size;
    memcpy(&size, given, sizeof size);
    if (size < sizeof size || size > LARGEST_STRUCT || size % sizeof(uint32_t))
        return fail_usage(err, "a struct's `size` is %zu; set it to the struct's sizeof", size);
    for (size_t i = own_size; i < size; i++)
        if (((const char *)given)[i])
            return fail_usage(err, "a member is set that libcairn " CAIRN_VERSION
                                   " does not have; use a later release");
    memcpy(own, given, MIN(size, own_size));
    return true;
}

bool api_check_flags(uint64_t flags, uint64_t known, struct error *err)
{
    return !(flags & ~known) ||
           fail_usage(err,
                      "libcairn " CAIRN_VERSION " has no flag 0x%" PRIx64 "; use a later release",
                      flags & ~known);
}

bool api_check_path(const char *path, struct error *err)
{
    return (path && *path) || fail_usage(err, "the path is empty; give one");
}

struct word_list api_words(const char *const *words)
{
    struct word_list list = {words, 0};
    while (words && words[list.count])
        list.count++;
    return list;
}

bool api_read_search(struct code_search *search, const struct cairn_open_options *given,
                     struct error *err)
{
    struct cairn_open_options options = {0};
    if (!api_read_struct(&options, sizeof options, given, err))
        return false;
    *search = (struct code_search){api_words(options.debug_dirs), options.sysroot, options.elf};
    return true;
}
