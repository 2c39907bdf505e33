/* Reads one interval, on any thread: what it has to say is kept for the caller's. */
#pragma once

#include "format/format.h"
#include "store/summary.h"

struct interval_part {
    struct summary content; /* without a profile after a failure */
    struct error failure;
    struct buffer warning;
};

struct interval_request {
    const char *folder;
    struct interval_span span;
    enum detail detail;
    struct wall_range range; /* an interval that is not all inside it keeps every sample */
};

/* NULL when memory runs out. */
struct interval_part *interval_part_new(struct interval_request request,
                                        const struct read_options *options);
void interval_part_free(struct interval_part *part);
DEFINE_AUTO(interval_part);

/* Refuses a link to a FIFO or a device, which others may have put there. */
struct input *input_open_in_folder(const char *folder, const char *name, struct error *err);
bool fail_irregular(const char *path, struct error *err);
