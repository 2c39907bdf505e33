/* Sysprof captures. */
#include "format/syscap/syscap.h"

#include "format/syscap/frames.h"

static enum match recognize(struct cursor head, const struct read_options *options)
{
    (void)options;
    const uint8_t *magic = cursor_bytes(&head, strlen(CAPTURE_MAGIC));
    return magic && memcmp(magic, CAPTURE_MAGIC, strlen(CAPTURE_MAGIC)) == 0 ? MATCH_MAGIC
                                                                             : MATCH_NONE;
}

const struct format format_syscap = {
    .name = "syscap",
    .endings = (const char *const[]){".syscap", NULL},
    .binary = true,
    .one_event = true,
    .extra_event = ALLOCATIONS_EVENT,
    .recognize = recognize,
    .read = syscap_read,
    .write = syscap_write,
    .stream = syscap_stream,
};
