/* Cairn's own format, as a row of the table. */
#include "format/format.h"
#include "store/cairn_file.h"
#include "store/chunk.h"

static enum match recognize(struct cursor head, const struct read_options *options)
{
    (void)options;
    /* With one wrong byte in its magic number a file is damaged, not unknown. */
    size_t wrong = 0;
    for (size_t i = 0; i < FILE_MAGIC_BYTES; i++)
        wrong += cursor_u8(&head) != (uint8_t)FILE_MAGIC[i];
    return wrong <= 1 ? MATCH_MAGIC : MATCH_NONE;
}

static bool read_cairn(struct profile *profile, struct input *input,
                       const struct read_options *options, struct error *err)
{
    struct file_reading reading = {options->expansion_limit, options->detail, options->monitor};
    if (options->range)
        reading.range = *options->range;
    return profile_file_read_with(profile, input, &reading, err);
}

static bool write_cairn(const struct profile *profile, struct output *out,
                        const struct write_options *options, struct error *err)
{
    (void)options;
    AUTO(profile_writer) *writer = profile_writer_new(profile, out, err);
    return writer && profile_writer_finish(writer, err);
}

const struct format format_cairn = {
    .name = "cairn",
    .endings = (const char *const[]){".cairn", NULL},
    .binary = true,
    .is_private = true,
    .whole_names = true,
    .recognize = recognize,
    .read = read_cairn,
    .write = write_cairn,
};
