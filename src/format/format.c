#include "format/format.h"

#include "base/numbers.h"
#include "base/text.h"
#include "os/atomic_file.h"
#include "store/destination.h"

#define FORMAT(name) extern const struct format format_##name;
#include "formats.inc"
#undef FORMAT

static const struct format *const FORMATS[] = {
#define FORMAT(name) &format_##name,
#include "formats.inc"
#undef FORMAT
};

/* Leaves `*best` alone if none reaches `least`. False when memory runs out. */
static bool find_best(struct input *input, size_t head_size, enum match least,
                      const struct read_options *options, const struct format **best)
{
    struct cursor head = input_peek_exactly(input, head_size);
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        enum match match =
            FORMATS[i]->recognize ? FORMATS[i]->recognize(head, options) : MATCH_NONE;
        if (match == MATCH_NO_MEMORY)
            return false;
        if (match >= least) {
            *best = FORMATS[i];
            least = match + 1;
        }
    }
    return true;
}

const struct format *format_of_input(struct input *input, const struct read_options *options,
                                     struct error *err)
{
    struct cursor head = input_peek(input, 1);
    if (!cursor_left(&head))
        return as_null(input_check(input, err) &&
                       fail(err, "%s: %s", input_name(input),
                            input_is_truncated(input)
                                ? "cut short before any content; get a fresh copy"
                                : "empty; name a file that holds a profile"));
    const struct format *format = NULL;
    if (!find_best(input, SHORT_HEAD, MATCH_MAGIC, options, &format) ||
        (!format && !find_best(input, LONG_HEAD, MATCH_POSSIBLE, options, &format)))
        return as_null(fail_memory(err));
    if (format || !input_check(input, err))
        return format;
    return as_null(fail(err,
                        "%s: unknown format, not a profile that Cairn reads; it takes .cairn, "
                        "perf.data, pprof, Sysprof, gmon.out, Firefox Profiler, speedscope and V8 "
                        "JSON, and perf script, folded, DTrace or bpftrace text in UTF-8 or with a "
                        "byte-order mark",
                        input_name(input)));
}

/* With or without ".gz" after it. */
static bool has_ending(const char *path, const char *ending)
{
    size_t length = strlen(path) - (text_ends_with(path, ".gz") ? strlen(".gz") : 0);
    return length >= strlen(ending) &&
           strncmp(path + length - strlen(ending), ending, strlen(ending)) == 0;
}

/* 0 if it does not suit. Among endings, ".speedscope.json" wins over ".json". */
static size_t suitability(const struct format *format, const char *name, const char *path)
{
    if (!format->write || name)
        return format->write && text_equal(format->name, name);
    size_t longest = 0;
    for (const char *const *ending = format->endings; path && ending && *ending; ending++)
        if (has_ending(path, *ending))
            longest = MAX(longest, strlen(*ending));
    return longest;
}

const struct format *format_for_output(const char *name, const char *path, struct error *err)
{
    const struct format *best = NULL;
    size_t most = 0;
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        size_t found = suitability(FORMATS[i], name, path);
        best = found > most ? FORMATS[i] : best;
        most = MAX(most, found);
    }
    if (most)
        return best;

    SCOPED(buffer) names = {0};
    format_list_writable(&names);
    if (name)
        return as_null(fail_usage(err, "cannot write the format '%s'; use one of %s", name,
                                  buffer_text(&names)));
    return as_null(fail_usage(err, "%s: its ending names no format; add -f with one of %s", path,
                              buffer_text(&names)));
}

bool format_write(const struct format *format, const struct profile *profile, struct output *out,
                  const struct write_options *options, struct error *err)
{
    AUTO(profile) *shared = profile_for_sharing(profile, options->include, err);
    return shared && format->write(shared, out, options, err);
}

struct output *format_create_output(const char *path, bool is_private, struct error *err)
{
    struct file_owner caller;
    const struct atomic_file_options options = {
        .is_private = is_private,
        .owner = is_private && file_owner_of_sudo(&caller) ? &caller : NULL,
        .keeps_earlier = destination_keeps_recording,
    };
    struct output *out = output_create_with(path, &options, err);
    if (out && path && text_ends_with(path, ".gz"))
        output_start_gzip(out);
    return out;
}

void format_list_writable(struct buffer *names)
{
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        if (FORMATS[i]->write) {
            buffer_printf(names, "%s%s", separator, FORMATS[i]->name);
            separator = ", ";
        }
    }
}
