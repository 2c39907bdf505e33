#include "push/sender.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/bsearch.h"
#include "base/hash.h"
#include "format/otlp/otlp_encoder.h"
#include "push/log_limiter.h"

#define FIRST_PAUSE_NS NS_PER_SECOND
#define LONGEST_PAUSE_NS (30 * NS_PER_SECOND)
#define LONGEST_ASKED_NS (600 * NS_PER_SECOND)
enum { TRIES_IN_ORDER = 3 };

/* Head-of-line blocking: a server or firewall may reject one request for ever, with a status that
 * looks temporary. After TRIES_IN_ORDER failed rounds the queue is no longer sent in order. */
struct head_of_line {
    unsigned rounds;                /* that have failed in a row */
    struct queue_entry newest;      /* in the queue at the last of them */
    struct queue_entry last_failed; /* the latest of the older requests to fail */
};

/* Requests of one interval that are sent side by side. */
struct batch {
    size_t count;
    const struct queue_entry *entries[HTTP_MOST_POSTS];
    struct queue_claim claims[HTTP_MOST_POSTS];
    struct http_post posts[HTTP_MOST_POSTS];
};

/* What has come of a round so far. */
struct progress {
    size_t turn;                      /* of the next entry */
    const struct queue_entry *failed; /* the latest that has to wait, or NULL */
    enum verdict verdict;             /* on that one */
    int64_t asked_ns;
};

struct sender {
    struct batch batch; /* too large for a stack */
    struct sender_options options;
    const _Atomic int64_t *deadline_ns;
    struct credentials secrets;
    struct http *http;
    struct sender_totals totals;

    int64_t backoff_ns;
    struct head_of_line head_of_line;
    struct log_limiter limiters[VERDICT_COUNT], unreadable;
    bool warned_of_backlog;
};

static bool load_secrets(struct sender *sender, struct error *err)
{
    SCOPED(credentials) fresh = {0};
    if (!credentials_init(&fresh, sender->options.secrets, sender->options.secrets_path, err) ||
        !http_set_secrets(sender->http, &fresh, err))
        return false;
    credentials_fini(&sender->secrets);
    sender->secrets = fresh;
    fresh = (struct credentials){0};
    return true;
}

/* Reads the credentials again, unless they came from a pipe. If the file is faulty just now, the
 * old ones stay in use. */
static void reload_secrets(struct sender *sender)
{
    const char *path = sender->options.secrets_path;
    struct stat status;
    if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        load_secrets(sender, NULL);
}

static void warn_of_plain_text(const struct sender *sender)
{
    const struct server_url *address = sender->options.address;
    char *const *values = sender->secrets.values;
    if ((values[SECRET_PASSWORD] || values[SECRET_TOKEN] || values[SECRET_HEADERS]) &&
        !address->is_encrypted && !address->is_loopback)
        monitor_warn(sender->options.monitor, "the credentials go to %s unencrypted; use https",
                     address->origin);
}

static const char *const *headers_of(enum protocol protocol)
{
    static const char *const PYROSCOPE[] = {"Content-Type: application/json", NULL};
    static const char *const OTLP[] = {"Content-Type: application/x-protobuf", OTLP_VERSION_HEADER,
                                       NULL};
    return protocol == PROTOCOL_OTLP ? OTLP : PYROSCOPE;
}

struct sender *sender_new(const struct sender_options *options, const _Atomic int64_t *deadline_ns,
                          struct error *err)
{
    AUTO(sender) *sender = calloc(1, sizeof *sender);
    if (!sender)
        return as_null(fail_memory(err));
    sender->options = *options;
    sender->deadline_ns = deadline_ns;
    /* A proxy's loopback is another machine's, and the credentials would go there unencrypted. */
    const struct http_options http = {options->address->url, headers_of(options->address->protocol),
                                      options->settings, deadline_ns,
                                      options->address->is_loopback};
    if (!(sender->http = http_new(&http, err)) || !load_secrets(sender, err))
        return NULL;
    warn_of_plain_text(sender);
    return TAKE(sender);
}

void sender_free(struct sender *sender)
{
    if (!sender)
        return;
    http_free(sender->http);
    credentials_fini(&sender->secrets);
    free(sender);
}

static void warn_of_reply(struct sender *sender, const struct http_reply *reply,
                          enum verdict verdict)
{
    if (!log_limiter_allows(&sender->limiters[verdict]))
        return;
    const char *origin = sender->options.address->origin;
    SCOPED(buffer) reason = {0};
    response_explain(reply, verdict, &sender->secrets, &reason);
    if (verdict_is_final(verdict))
        monitor_warn(sender->options.monitor, "requests for %s are dropped, %" PRIu64 " so far: %s",
                     origin, sender->totals.refused, buffer_text(&reason));
    else
        monitor_warn(sender->options.monitor, "requests for %s wait in the queue: %s", origin,
                     buffer_text(&reason));
    sender->warned_of_backlog |= !verdict_is_final(verdict);
}

/* The jitter keeps many machines from coming back at one moment. */
static struct round back_off(struct sender *sender, enum verdict verdict, int64_t asked_ns)
{
    sender->backoff_ns = MIN(MAX(2 * sender->backoff_ns, FIRST_PAUSE_NS), LONGEST_PAUSE_NS);
    uint64_t half_ns = (uint64_t)sender->backoff_ns / 2;
    uint64_t jitter_ns = hash_mix((uint64_t)getpid(), (uint64_t)clock_wall_ns()) % half_ns;
    asked_ns = MIN(asked_ns, LONGEST_ASKED_NS);
    return (struct round){verdict, MAX((int64_t)half_ns, asked_ns) + (int64_t)jitter_ns, asked_ns};
}

static size_t count_up_to(const struct queue_list *list, const struct queue_entry *entry)
{
    return COUNT_LEADING(i, list->entries.count,
                         strcmp(list->entries.items[i].name, entry->name) <= 0);
}

/* While the head is blocked, requests queued since the last round go first, and the older ones
 * follow in rotation. */
static const struct queue_entry *entry_at_turn(const struct head_of_line *head_of_line,
                                               const struct queue_list *list, size_t turn)
{
    size_t older =
        head_of_line->rounds >= TRIES_IN_ORDER ? count_up_to(list, &head_of_line->newest) : 0;
    size_t newer = list->entries.count - older;
    if (turn < newer)
        return &list->entries.items[older + turn];
    return &list->entries
                .items[(count_up_to(list, &head_of_line->last_failed) + turn - newer) % older];
}

/* A denial counts as blocking at once: it will not clear by itself, and a short recording has few
 * rounds. */
static void note_blocking(struct head_of_line *head_of_line, const struct queue_list *list,
                          const struct queue_entry *failed, enum verdict verdict)
{
    if (head_of_line->rounds < TRIES_IN_ORDER ||
        strcmp(failed->name, head_of_line->newest.name) <= 0)
        head_of_line->last_failed = *failed;
    head_of_line->newest = list->entries.items[list->entries.count - 1];
    head_of_line->rounds += verdict == VERDICT_UNAUTHORIZED ? TRIES_IN_ORDER : 1;
}

/* Claims the next requests that are of one interval. Another process may have some or all. */
static void claim_batch(struct sender *sender, struct queue *queue, const struct queue_list *list,
                        size_t *turn)
{
    struct batch *batch = &sender->batch;
    for (batch->count = 0; *turn < list->entries.count && batch->count < HTTP_MOST_POSTS; ++*turn) {
        const struct queue_entry *entry = entry_at_turn(&sender->head_of_line, list, *turn);
        if (batch->count && !queue_entries_share_interval(batch->entries[0], entry))
            return;
        struct queue_claim *claim = &batch->claims[batch->count];
        batch->entries[batch->count] = entry;
        if (queue_claim_init(claim, queue, entry))
            batch->posts[batch->count++].body = &claim->body;
        else
            queue_claim_fini(claim);
    }
}

static enum verdict handle_reply(struct sender *sender, struct queue *queue,
                                 const struct queue_entry *entry, struct http_reply *reply)
{
    enum verdict verdict = response_classify(reply, sender->options.address->protocol);
    if (verdict_is_final(verdict)) {
        queue_remove(queue, entry);
        ++*(verdict == VERDICT_ACCEPTED ? &sender->totals.accepted : &sender->totals.refused);
        sender->backoff_ns = 0;
    }
    if (verdict != VERDICT_ACCEPTED)
        warn_of_reply(sender, reply, verdict);
    return verdict;
}

/* False if the round is to end. While the server takes some requests, those that have to wait are
 * at fault themselves, as when one service is over its quota. */
static bool deliver_batch(struct sender *sender, struct queue *queue, const struct queue_list *list,
                          struct progress *progress)
{
    struct batch *batch = &sender->batch;
    claim_batch(sender, queue, list, &progress->turn);
    http_post_all(sender->http, batch->posts, batch->count);
    bool any_final = !batch->count;
    for (size_t i = 0; i < batch->count; i++) {
        struct http_reply *reply = &batch->posts[i].reply;
        enum verdict verdict = handle_reply(sender, queue, batch->entries[i], reply);
        queue_claim_fini(&batch->claims[i]);
        if (verdict_is_final(verdict))
            any_final = true;
        else
            *progress = (struct progress){progress->turn, batch->entries[i], verdict,
                                          MAX(progress->asked_ns, reply->retry_after_ns)};
    }
    return any_final && !progress->asked_ns;
}

static struct round deliver_list(struct sender *sender, struct queue *queue,
                                 const struct queue_list *list)
{
    struct progress progress = {0};
    for (bool goes_on = true; goes_on && progress.turn < list->entries.count;) {
        if (clock_monotonic_ns() >= *sender->deadline_ns)
            return back_off(sender, VERDICT_UNREACHABLE, 0);
        goes_on = deliver_batch(sender, queue, list, &progress);
    }
    if (!progress.failed) {
        sender->head_of_line.rounds = 0;
        return (struct round){VERDICT_ACCEPTED};
    }
    if (progress.verdict == VERDICT_UNAUTHORIZED)
        reload_secrets(sender);
    note_blocking(&sender->head_of_line, list, progress.failed, progress.verdict);
    return back_off(sender, progress.verdict, progress.asked_ns);
}

struct round sender_deliver(struct sender *sender, struct queue *queue)
{
    SCOPED(queue_list) list = {0};
    struct error err = {0};
    if (!queue_list_init(&list, queue, &err)) {
        if (log_limiter_allows(&sender->unreadable))
            monitor_warn(sender->options.monitor, "%s", err.message);
        return back_off(sender, VERDICT_UNREACHABLE, 0);
    }
    uint64_t accepted_before = sender->totals.accepted;
    struct round round = deliver_list(sender, queue, &list);
    if (round.verdict == VERDICT_ACCEPTED && sender->totals.accepted > accepted_before &&
        sender->warned_of_backlog) {
        monitor_say(sender->options.monitor, "%s has taken what was waiting",
                    sender->options.address->origin);
        sender->warned_of_backlog = false;
    }
    return round;
}

struct sender_totals sender_totals(const struct sender *sender)
{
    return sender->totals;
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    return hash_mix(hash, text ? hash_bytes(text, strlen(text)) : 0);
}

uint64_t sender_destination(const struct sender *sender)
{
    uint64_t hash = mix_text(0, sender->options.address->url);
    const char *tenant = sender->secrets.values[SECRET_TENANT];
    hash = mix_text(hash, tenant ? tenant : pairs_find(&sender->secrets.headers, HEADER_TENANT));
    return mix_text(hash, sender->secrets.values[SECRET_USER]);
}

uint32_t sender_token_hash(const struct sender *sender)
{
    char *const *values = sender->secrets.values;
    return (uint32_t)mix_text(mix_text(0, values[SECRET_TOKEN]), values[SECRET_HEADERS]);
}
