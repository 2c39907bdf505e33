#include "cli/top/feed.h"

#include <string.h>
#include <sys/eventfd.h>

#include "analysis/missing_symbols.h"
#include "profile/merge.h"

#define MOST_MESSAGE_BYTES MIB

static void add_message(struct feed *feed, const char *prefix, const char *message)
{
    LOCK_SCOPE(&feed->lock);
    size_t size = strlen(prefix) + strlen(message) + 1;
    if (feed->messages.size > MOST_MESSAGE_BYTES || !buffer_reserve(&feed->messages, size)) {
        feed->dropped_messages++;
        return;
    }
    feed->latest_message = feed->messages.size;
    feed->message_count++;
    buffer_put_text(&feed->messages, prefix);
    buffer_put(&feed->messages, message, strlen(message) + 1);
    eventfd_write(feed->news_fd, 1);
}

static void on_warning(void *context, const char *message)
{
    add_message(context, "warning: ", message);
}

static void on_news(void *context, const char *message)
{
    add_message(context, "", message);
}

static struct buffer take_messages(struct feed *feed, size_t *dropped)
{
    LOCK_SCOPE(&feed->lock);
    struct buffer messages = feed->messages;
    *dropped = feed->dropped_messages;
    feed->messages = (struct buffer){0};
    feed->message_count = feed->dropped_messages = 0;
    return messages;
}

void feed_print_messages(struct feed *feed, struct console *console)
{
    size_t dropped;
    SCOPED(buffer) messages = take_messages(feed, &dropped);
    for (size_t start = 0; start < messages.size;) {
        const char *message = (const char *)messages.bytes + start;
        console_say(console, "%s", message);
        start += strlen(message) + 1;
    }
    if (dropped)
        console_say(console, "warning: %zu more messages found no room", dropped);
}

bool feed_init(struct feed *feed, const struct feed_options *options, struct error *err)
{
    *feed = (struct feed){
        .options = *options,
        .monitor = {.warn = on_warning, .say = on_news, .context = feed},
        .news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .history = {.window_ns = options->window_ns},
    };
    return feed->news_fd >= 0 || fail_errno(err, "cannot start recording");
}

void feed_fini(struct feed *feed)
{
    fd_close(&feed->news_fd);
    map_fini(&feed->explained);
    history_fini(&feed->history);
    profile_free(feed->events);
    profile_free(feed->latest);
    buffer_fini(&feed->messages);
}

static bool add_interval(struct feed *feed, struct profile *profile, struct error *err)
{
    SCOPED(aggregate) interval = {0};
    if (!interval_read(&interval, profile, feed->options.reading, feed->options.by_thread, err))
        return false;
    missing_symbols_explain(profile, &feed->explained, &feed->monitor);
    LOCK_SCOPE(&feed->lock);
    if (!feed->events && !(feed->events = profile_new_interval(profile, 0, err)))
        return false;
    feed->intervals++;
    return history_add(&feed->history, &interval, err);
}

struct profile *feed_exchange_latest(struct feed *feed, struct profile *profile)
{
    LOCK_SCOPE(&feed->lock);
    struct profile *earlier = feed->latest;
    feed->latest = profile;
    return earlier;
}

void feed_take_interval(void *context, struct profile *profile)
{
    struct feed *feed = context;
    struct error failure = {0};
    if (!add_interval(feed, profile, &failure))
        feed_fail(feed, &failure);
    profile_free(feed_exchange_latest(feed, profile));
    eventfd_write(feed->news_fd, 1);
}

void feed_fail(struct feed *feed, const struct error *failure)
{
    LOCK_SCOPE(&feed->lock);
    if (!feed->failure.kind)
        feed->failure = *failure;
    stop_request(feed->options.stop);
}

void feed_end(struct feed *feed)
{
    feed->is_over = true;
    eventfd_write(feed->news_fd, 1);
}

bool feed_acknowledge(struct feed *feed)
{
    eventfd_t changes;
    eventfd_read(feed->news_fd, &changes);
    return !feed->is_over;
}
