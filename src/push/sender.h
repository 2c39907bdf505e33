/* Sends the queue's requests to the server, and warns of failures. One thread at a time. */
#pragma once

#include "base/monitor.h"
#include "push/queue.h"
#include "push/response.h"
#include "push/url.h"

struct sender;

/* Everything is borrowed for the life of the sender. */
struct sender_options {
    const struct server_url *address;
    struct http_settings settings;
    const struct credentials *secrets; /* from the environment */
    const char *secrets_path;          /* or NULL; read again whenever access is denied */
    const struct monitor *monitor;
};

/* What to do after a round. */
struct round {
    enum verdict verdict; /* VERDICT_ACCEPTED once nothing is left; else what stopped it */
    int64_t pause_ns;     /* before the next try, with back-off and jitter */
    int64_t asked_ns;     /* the part of that which the server asked for */
};

struct sender_totals {
    uint64_t accepted, refused;
};

struct sender *sender_new(const struct sender_options *options, const _Atomic int64_t *deadline_ns,
                          struct error *err);
void sender_free(struct sender *sender);
DEFINE_AUTO(sender);

/* Sends what is queued until the server takes no more or the deadline passes. The requests of one
 * interval go side by side. The oldest interval goes first, unless rounds keep failing: a request
 * that never passes holds up no other. */
struct round sender_deliver(struct sender *sender, struct queue *queue);

struct sender_totals sender_totals(const struct sender *sender);

/* Differs between servers and between tenants, and stays when a password changes. */
uint64_t sender_destination(const struct sender *sender);
/* A hash of the token and of OpenTelemetry's headers, from which a server may infer the tenant. */
uint32_t sender_token_hash(const struct sender *sender);
