#include "cli/top/screen.h"

#include <string.h>

#include "cli/annotate/annotate_function.h"
#include "cli/top/layout.h"
#include "cli/tui/keys.h"
#include "os/clock.h"

/* How long the rest of an escape sequence may take; and how often a job in the background looks
 * whether it has been brought forward, of which a shell gives no signal. */
enum { ESCAPE_MS = 50, BACKGROUND_MS = 250 };

struct screen {
    struct feed *feed;
    const struct screen_options *options;
    struct browser browser;
    struct scene scene;
    struct canvas canvas;

    struct aggregate frozen[SPAN_COUNT]; /* what a pause shows */
    bool is_frozen;
    uint64_t intervals; /* that the scene has seen */

    struct buffer typed; /* not yet a whole key */
    int64_t typed_ns;
    bool is_shown, needs_redraw, quit;
};

static void thaw(struct screen *screen)
{
    for (enum span span = 0; span < SPAN_COUNT; span++)
        aggregate_fini(&screen->frozen[span]);
    screen->is_frozen = false;
}

static void screen_fini(struct screen *screen)
{
    terminal_set_use(screen->options->terminal, TERMINAL_FREE);
    thaw(screen);
    scene_fini(&screen->scene);
    canvas_fini(&screen->canvas);
    buffer_fini(&screen->typed);
}

/* The feed is locked. */
static const struct aggregate *aggregate_to_show(struct screen *screen)
{
    const struct aggregate *spans = screen->feed->history.spans;
    if (!screen->browser.paused)
        thaw(screen);
    for (enum span span = 0; screen->browser.paused && !screen->is_frozen && span < SPAN_COUNT;
         span++)
        aggregate_add(&screen->frozen[span], &spans[span]);
    screen->is_frozen = screen->browser.paused;
    return &(screen->is_frozen ? screen->frozen : spans)[screen->browser.span];
}

static void settle(struct screen *screen)
{
    browser_settle(&screen->browser, &screen->scene.listing,
                   layout_page_rows(&screen->scene, terminal_size()));
}

/* With `only_news`, it does nothing unless an interval has come that is to be shown. */
static bool fetch_rows(struct screen *screen, bool only_news, struct error *err)
{
    struct scene *scene = &screen->scene;
    LOCK_SCOPE(&screen->feed->lock);
    if (only_news && (screen->is_frozen || screen->intervals == screen->feed->intervals))
        return true;
    screen->intervals = screen->feed->intervals;
    scene->events = screen->feed->events;
    const struct aggregate *aggregate = aggregate_to_show(screen);
    const struct question question = browser_question(&screen->browser);
    if (!listing_fill(&scene->listing, aggregate, &question, err) ||
        !listing_fill(&scene->processes, aggregate, &(struct question){LIST_PROCESSES}, err))
        return false;
    if (screen->options->limit && question.kind != LIST_CALLS)
        scene->listing.rows.count = MIN(scene->listing.rows.count, screen->options->limit);
    return true;
}

static void fetch_message(struct scene *scene, struct feed *feed)
{
    LOCK_SCOPE(&feed->lock);
    buffer_clear(&scene->message);
    if (feed->message_count)
        buffer_put_text(&scene->message, (const char *)feed->messages.bytes + feed->latest_message);
    scene->message_count = feed->message_count;
}

/* The ordinary screen shows the command's output and the messages as they come. */
static void step_aside(struct screen *screen)
{
    const struct screen_options *options = screen->options;
    terminal_set_use(options->terminal, TERMINAL_KEYS);
    if (screen->is_shown && screen->browser.mode == MODE_OUTPUT)
        console_say(options->cli->console, "any key goes back");
    if (screen->is_shown)
        child_output_hold(options->child_output, false);
    screen->is_shown = false;
    feed_print_messages(screen->feed, options->cli->console);
}

/* False while there is no interval to go by. */
static bool print_annotation(struct screen *screen)
{
    const struct screen_options *options = screen->options;
    AUTO(profile) *profile = feed_exchange_latest(screen->feed, NULL);
    if (!profile)
        return false;
    SCOPED(annotation) annotation = {.profile = profile};
    for (function_id id = 1; id < profile->functions.count; id++)
        if (interval_function_key(profile, id) == screen->browser.to_annotate)
            annotation.function = id;
    const struct module *module =
        &profile->modules.items[profile->functions.items[annotation.function].module];
    const struct annotate_request request = {.instructions = module->kind != CODE_MANAGED,
                                             .context = 1,
                                             .search = options->search,
                                             .is_brief = true};
    struct error failure;
    if (!annotation.function)
        console_say(options->cli->console, "that function has no sample in the last interval");
    else if (!annotation_init(&annotation, &failure) ||
             !annotate_function(&annotation, &request, options->cli, &failure) ||
             !output_flush(options->cli->out, &failure))
        console_say(options->cli->console, "%s", failure.message);
    console_say(options->cli->console, "any key goes back");
    return true;
}

static bool draw(struct screen *screen, struct error *err)
{
    const struct screen_options *options = screen->options;
    screen->scene.held_bytes = child_output_hold(options->child_output, true);
    screen->is_shown = true;
    screen->needs_redraw |= terminal_set_use(options->terminal, TERMINAL_SCREEN);
    fetch_message(&screen->scene, screen->feed);
    if (!fetch_rows(screen, true, err))
        return false;
    settle(screen);
    canvas_begin(&screen->canvas, terminal_size(), screen->needs_redraw);
    screen->needs_redraw = false;
    layout_draw(&screen->canvas, &screen->scene, &screen->browser);
    if (screen->canvas.changes.failed)
        return fail_memory(err);
    terminal_draw(options->terminal, &screen->canvas.changes);
    return true;
}

static void reset(struct feed *feed)
{
    LOCK_SCOPE(&feed->lock);
    history_clear(&feed->history);
}

static bool press(struct screen *screen, unsigned key, struct error *err)
{
    enum request request = browser_press(&screen->browser, &screen->scene.listing, key);
    screen->quit |= request == REQUEST_QUIT;
    screen->needs_redraw |= request == REQUEST_REDRAW;
    if (request == REQUEST_RESET)
        reset(screen->feed);
    if ((request == REQUEST_RESET || request == REQUEST_ROWS) && !fetch_rows(screen, false, err))
        return false;
    settle(screen);
    return true;
}

static bool press_typed(struct screen *screen, struct error *err)
{
    struct buffer *typed = &screen->typed;
    unsigned key;
    for (size_t size; !screen->quit && (size = key_decode(typed->bytes, typed->size, &key));) {
        memmove(typed->bytes, typed->bytes + size, typed->size -= size);
        if (!press(screen, key, err))
            return false;
    }
    if (!typed->size || clock_monotonic_ns() - screen->typed_ns < ESCAPE_MS * NS_PER_MS)
        return true;
    buffer_clear(typed);
    return press(screen, KEY_ESCAPE, err);
}

static bool await_change(struct screen *screen, struct error *err)
{
    size_t typed_before = screen->typed.size;
    int timeout_ms = typed_before ? ESCAPE_MS : screen->is_shown ? -1 : BACKGROUND_MS;
    screen->quit |= !terminal_wait(screen->options->terminal, screen->feed->news_fd, timeout_ms,
                                   &screen->typed);
    if (screen->typed.size > typed_before)
        screen->typed_ns = clock_monotonic_ns();
    return press_typed(screen, err);
}

bool screen_show(struct feed *feed, const struct screen_options *options, bool *quit,
                 struct error *err)
{
    SCOPED(screen) screen = {
        .feed = feed,
        .options = options,
        .browser = {.order = options->order, .span = options->span},
        .scene = {.by_thread = feed->options.by_thread},
        .canvas = {.has_colour = terminal_has_colour(STDOUT_FILENO)},
    };
    while (!screen.quit && feed_acknowledge(feed)) {
        if (screen.browser.mode >= MODE_OUTPUT || !terminal_is_foreground())
            step_aside(&screen);
        else if (!draw(&screen, err))
            return false;
        if (screen.browser.to_annotate && print_annotation(&screen))
            screen.browser.to_annotate = 0;
        if (!await_change(&screen, err))
            return false;
    }
    if ((*quit = screen.quit))
        stop_request(feed->options.stop);
    return true;
}
