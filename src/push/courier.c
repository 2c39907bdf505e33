#include "push/courier.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/search.h"
#include "push/notice.h"

#define FIRST_PAUSE_NS NS_PER_SECOND
#define LONGEST_PAUSE_NS (30 * NS_PER_SECOND)
#define LONGEST_ASKED_NS (600 * NS_PER_SECOND)
enum { TRIES_IN_ORDER = 3 };

/* A server or a firewall may turn one request away for ever, in the words of a passing trouble. */
struct jam {
    unsigned rounds;            /* that have failed in a row */
    struct queue_entry newest;  /* in the queue at the last of them */
    struct queue_entry stopper; /* the latest of the older requests to fail */
};

struct courier {
    struct courier_options options;
    const _Atomic int64_t *deadline_ns;
    struct secrets secrets;
    struct http *http;
    struct courier_totals totals;

    int64_t backoff_ns;
    struct jam jam;
    struct notice notices[VERDICT_COUNT], unreadable;
    bool told_of_waiting;
};

static bool load_secrets(struct courier *courier, struct error *err)
{
    SCOPED(secrets) fresh = {0};
    if (!secrets_init(&fresh, courier->options.secrets, courier->options.secrets_path, err) ||
        !http_set_secrets(courier->http, &fresh, err))
        return false;
    secrets_fini(&courier->secrets);
    courier->secrets = fresh;
    fresh = (struct secrets){0};
    return true;
}

/* A pipe gives its lines only once. A file that is faulty just now leaves the old ones in use. */
static void reload_secrets(struct courier *courier)
{
    const char *path = courier->options.secrets_path;
    struct stat status;
    if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        load_secrets(courier, NULL);
}

static void warn_of_plain_text(const struct courier *courier)
{
    const struct address *address = courier->options.address;
    char *const *values = courier->secrets.values;
    if ((values[SECRET_PASSWORD] || values[SECRET_TOKEN]) && !address->is_encrypted &&
        !address->is_loopback)
        monitor_warn(courier->options.monitor, "the credentials go to %s unencrypted; use https",
                     address->origin);
}

struct courier *courier_new(const struct courier_options *options,
                            const _Atomic int64_t *deadline_ns, struct error *err)
{
    AUTO(courier) *courier = calloc(1, sizeof *courier);
    if (!courier)
        return as_null(fail_memory(err));
    courier->options = *options;
    courier->deadline_ns = deadline_ns;
    /* A proxy's loopback is another machine's, and the credentials would go there unencrypted. */
    const struct http_options http = {options->address->url, options->authorities, deadline_ns,
                                      options->address->is_loopback};
    if (!(courier->http = http_new(&http, err)) || !load_secrets(courier, err))
        return NULL;
    warn_of_plain_text(courier);
    return TAKE(courier);
}

void courier_free(struct courier *courier)
{
    if (!courier)
        return;
    http_free(courier->http);
    secrets_fini(&courier->secrets);
    free(courier);
}

static void tell(struct courier *courier, const struct http_reply *reply, enum verdict verdict)
{
    if (!notice_is_due(&courier->notices[verdict]))
        return;
    const char *origin = courier->options.address->origin;
    SCOPED(buffer) reason = {0};
    verdict_explain(reply, &courier->secrets, &reason);
    if (verdict_is_final(verdict))
        monitor_warn(courier->options.monitor,
                     "requests for %s are dropped, %" PRIu64 " so far: %s", origin,
                     courier->totals.refused, buffer_text(&reason));
    else
        monitor_warn(courier->options.monitor, "requests for %s wait in the queue: %s", origin,
                     buffer_text(&reason));
    courier->told_of_waiting |= !verdict_is_final(verdict);
}

/* The jitter keeps many machines from coming back at one moment. */
static struct round back_off(struct courier *courier, enum verdict verdict, int64_t asked_ns)
{
    courier->backoff_ns = MIN(MAX(2 * courier->backoff_ns, FIRST_PAUSE_NS), LONGEST_PAUSE_NS);
    uint64_t half_ns = (uint64_t)courier->backoff_ns / 2;
    uint64_t jitter_ns = hash_mix((uint64_t)getpid(), (uint64_t)clock_wall_ns()) % half_ns;
    asked_ns = MIN(asked_ns, LONGEST_ASKED_NS);
    return (struct round){verdict, MAX((int64_t)half_ns, asked_ns) + (int64_t)jitter_ns, asked_ns};
}

static struct round deliver_one(struct courier *courier, struct queue *queue,
                                const struct queue_entry *entry)
{
    SCOPED(queue_claim) claim;
    if (!queue_claim_init(&claim, queue, entry))
        return (struct round){VERDICT_ACCEPTED};
    const struct http_reply reply = http_post(courier->http, &claim.body);
    enum verdict verdict = verdict_of(&reply);
    if (verdict_is_final(verdict)) {
        queue_remove(queue, entry);
        ++*(verdict == VERDICT_ACCEPTED ? &courier->totals.accepted : &courier->totals.refused);
        courier->backoff_ns = 0;
    }
    if (verdict != VERDICT_ACCEPTED)
        tell(courier, &reply, verdict);
    if (verdict == VERDICT_UNAUTHORIZED)
        reload_secrets(courier);
    return verdict_is_final(verdict) ? (struct round){VERDICT_ACCEPTED}
                                     : back_off(courier, verdict, reply.retry_after_ns);
}

static size_t count_up_to(const struct queue_list *list, const struct queue_entry *entry)
{
    return COUNT_LEADING(i, list->entries.count,
                         strcmp(list->entries.items[i].name, entry->name) <= 0);
}

/* In a jam, what has come since the last round goes first, and the rest take turns to be next. */
static const struct queue_entry *entry_at_turn(const struct jam *jam, const struct queue_list *list,
                                               size_t turn)
{
    size_t older = jam->rounds >= TRIES_IN_ORDER ? count_up_to(list, &jam->newest) : 0;
    size_t newer = list->entries.count - older;
    if (turn < newer)
        return &list->entries.items[older + turn];
    return &list->entries.items[(count_up_to(list, &jam->stopper) + turn - newer) % older];
}

/* A denial does not pass by itself, and a short recording has no rounds to spare. */
static void note_jam(struct jam *jam, const struct queue_list *list,
                     const struct queue_entry *failed, enum verdict verdict)
{
    if (jam->rounds < TRIES_IN_ORDER || strcmp(failed->name, jam->newest.name) <= 0)
        jam->stopper = *failed;
    jam->newest = list->entries.items[list->entries.count - 1];
    jam->rounds += verdict == VERDICT_UNAUTHORIZED ? TRIES_IN_ORDER : 1;
}

static struct round deliver_list(struct courier *courier, struct queue *queue,
                                 const struct queue_list *list)
{
    for (size_t turn = 0; turn < list->entries.count; turn++) {
        if (clock_monotonic_ns() >= *courier->deadline_ns)
            return back_off(courier, VERDICT_UNREACHABLE, 0);
        const struct queue_entry *entry = entry_at_turn(&courier->jam, list, turn);
        struct round round = deliver_one(courier, queue, entry);
        if (round.verdict != VERDICT_ACCEPTED) {
            note_jam(&courier->jam, list, entry, round.verdict);
            return round;
        }
    }
    courier->jam.rounds = 0;
    return (struct round){VERDICT_ACCEPTED};
}

struct round courier_deliver(struct courier *courier, struct queue *queue)
{
    SCOPED(queue_list) list = {0};
    struct error err = {0};
    if (!queue_list_init(&list, queue, &err)) {
        if (notice_is_due(&courier->unreadable))
            monitor_warn(courier->options.monitor, "%s", err.message);
        return back_off(courier, VERDICT_UNREACHABLE, 0);
    }
    uint64_t accepted_before = courier->totals.accepted;
    struct round round = deliver_list(courier, queue, &list);
    if (round.verdict == VERDICT_ACCEPTED && courier->totals.accepted > accepted_before &&
        courier->told_of_waiting) {
        monitor_say(courier->options.monitor, "%s has taken what was waiting",
                    courier->options.address->origin);
        courier->told_of_waiting = false;
    }
    return round;
}

struct courier_totals courier_totals(const struct courier *courier)
{
    return courier->totals;
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    return hash_mix(hash, text ? hash_bytes(text, strlen(text)) : 0);
}

uint64_t courier_destination(const struct courier *courier)
{
    uint64_t hash = mix_text(0, courier->options.address->url);
    hash = mix_text(hash, courier->secrets.values[SECRET_TENANT]);
    return mix_text(hash, courier->secrets.values[SECRET_USER]);
}
