/* The options that label a recording and send it to a server, and what they set going. */
#pragma once

#include "cli/console.h"
#include "cli/record/request.h"
#include "push/pusher.h"

#define PUSH_EVERY_NS (15 * NS_PER_SECOND)

/* All zeros before parsing. */
struct push {
    const char *url;
    struct option_choice protocol;
    struct server_url address; /* its URL is NULL without --push */
    struct labels labels;
    const char *secrets_path;
    struct http_settings settings;
    uint64_t queue_bytes;
    unsigned include;

    bool is_uncompressed;
    struct credentials secrets;
    struct buffer systemd_secrets_path, state_folder;
    struct pusher *pusher;
};

void push_fini(struct push *push);

struct push_specs {
    struct option_spec options[8];
};
struct push_specs push_specs(struct push *push);

static inline bool push_is_wanted(const struct push *push)
{
    return push->url != NULL;
}

/* Call it after parsing and before the command is forked, which must not inherit the secrets. */
bool push_prepare(struct push *push, struct error *err);

/* Call it before the recording starts: it gets the labels. `folder` is its own, or NULL. */
bool push_start(struct push *push, const struct record_request *request,
                struct recording *recording, const char *folder, struct error *err);

/* For `take_interval` in struct recording_options, with a struct push. */
void push_take_interval(void *push, struct profile *interval);

/* Call it after the last interval. With `quiet` it speaks only of what has not arrived. */
void push_finish(struct push *push, struct console *console, bool quiet);
