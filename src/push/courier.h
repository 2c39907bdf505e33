/* Takes the queue's requests to the server, and tells what goes wrong. One thread at a time. */
#pragma once

#include "base/monitor.h"
#include "push/address.h"
#include "push/queue.h"
#include "push/verdict.h"

struct courier;

/* Everything is borrowed for the life of the courier. */
struct courier_options {
    const struct address *address;
    const char *authorities;       /* as in struct http_options */
    const struct secrets *secrets; /* from the environment */
    const char *secrets_path;      /* or NULL; read again whenever access is denied */
    const struct monitor *monitor;
};

/* What to do after a round. */
struct round {
    enum verdict verdict; /* VERDICT_ACCEPTED once nothing is left; else what stopped it */
    int64_t pause_ns;     /* before the next try, with back-off and jitter */
    int64_t asked_ns;     /* the part of that which the server asked for */
};

struct courier_totals {
    uint64_t accepted, refused;
};

struct courier *courier_new(const struct courier_options *options,
                            const _Atomic int64_t *deadline_ns, struct error *err);
void courier_free(struct courier *courier);
DEFINE_AUTO(courier);

/* Sends what is queued until one has to wait or the deadline passes. The oldest goes first, unless
 * rounds keep failing: one that never passes holds up no other. */
struct round courier_deliver(struct courier *courier, struct queue *queue);

struct courier_totals courier_totals(const struct courier *courier);

/* Differs between servers and between tenants, and stays when a password changes. */
uint64_t courier_destination(const struct courier *courier);
