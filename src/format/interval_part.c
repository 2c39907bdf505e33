#include "format/interval_part.h"

#include "os/regular_file.h"
#include "store/cairn_file.h"

bool fail_irregular(const char *path, struct error *err)
{
    return fail(err, "%s is no regular file; remove it from the folder", path);
}

struct input *input_open_in_folder(const char *folder, const char *name, struct error *err)
{
    SCOPED(buffer) path = {0};
    buffer_printf(&path, "%s/%s", folder, name);
    if (path.failed)
        return as_null(fail_memory(err));
    int fd = regular_file_open(-1, buffer_text(&path));
    if (fd < 0 && errno == EINVAL)
        return as_null(fail_irregular(buffer_text(&path), err));
    return input_from_fd(fd, buffer_text(&path), err);
}

static void keep_warning(void *warning, const char *message)
{
    buffer_clear(warning);
    buffer_put_text(warning, message);
}

static bool read_part(struct interval_part *part, struct interval_request request,
                      const struct read_options *options)
{
    struct error *err = &part->failure;
    const struct monitor monitor = {.warn = keep_warning,
                                    .cancelled =
                                        options->monitor ? options->monitor->cancelled : NULL,
                                    .context = &part->warning};
    struct file_reading reading = {options->expansion_limit, request.detail, &monitor};
    AUTO(input) *input =
        input_open_in_folder(request.folder, interval_name_of(request.span).text, err);
    AUTO(profile) *profile = input ? profile_new(err) : NULL;
    if (!profile || !profile_file_read_with(profile, input, &reading, err) ||
        !profile_finalize(profile, err))
        return false;
    samples_truncate(&profile->samples, profile->samples.rows); /* it may wait for its turn */
    part->content = (struct summary){TAKE(profile), reading.extent};
    return true;
}

/* The name tells where the samples should lie, and only reading tells where they do. */
struct interval_part *interval_part_new(struct interval_request request,
                                        const struct read_options *options)
{
    AUTO(interval_part) *part = calloc(1, sizeof *part);
    if (!part)
        return NULL;
    if (request.detail != DETAIL_SAMPLES &&
        wall_range_is_within(interval_span_range(request.span), request.range)) {
        if (!read_part(part, request, options) ||
            wall_range_is_within(part->content.extent, request.range))
            return part->warning.failed ? NULL : TAKE(part);
        summary_fini(&part->content);
    }
    request.detail = DETAIL_SAMPLES;
    read_part(part, request, options);
    return part->warning.failed ? NULL : TAKE(part);
}

void interval_part_free(struct interval_part *part)
{
    if (!part)
        return;
    summary_fini(&part->content);
    buffer_fini(&part->warning);
    free(part);
}
