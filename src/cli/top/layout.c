#include "cli/top/layout.h"

#include "base/text.h"
#include "cli/print_costs.h"
#include "cli/top/columns.h"
#include "profile/events.h"

/* A smaller terminal gives up the line of each, in favour of rows. */
enum { ROWS_FOR_HEADING = 2, ROWS_FOR_TITLES = 4, ROWS_FOR_KEYS = 5, ROWS_FOR_MORE = 8 };

static const char *const OWNERS[][2] = {{"process", "processes"}, {"thread", "threads"}};

struct painter {
    struct canvas *canvas;
    const struct scene *scene;
    const struct browser *browser;
    const struct place *place;
};

void scene_fini(struct scene *scene)
{
    listing_fini(&scene->listing);
    listing_fini(&scene->processes);
    buffer_fini(&scene->message);
}

static bool has_notice(const struct scene *scene, struct terminal_size size)
{
    return size.rows >= ROWS_FOR_MORE && (scene->message_count || scene->held_bytes);
}

size_t layout_page_rows(const struct scene *scene, struct terminal_size size)
{
    return size.rows - (size.rows >= ROWS_FOR_HEADING) - (size.rows >= ROWS_FOR_TITLES) -
           (size.rows >= ROWS_FOR_KEYS) - (size.rows >= ROWS_FOR_MORE) - has_notice(scene, size);
}

static void draw_line(const struct painter *painter, enum style style,
                      void (*draw)(const struct painter *painter))
{
    canvas_begin_line(painter->canvas, style);
    if (draw)
        draw(painter);
    canvas_end_line(painter->canvas);
}

/* Above the rows. */

static void draw_heading(const struct painter *painter)
{
    const struct aggregate_totals *totals = &painter->scene->listing.totals;
    if (painter->browser->paused)
        canvas_text(painter->canvas, STYLE_NOTICE, "PAUSED ");
    if (!totals->duration_ns) {
        canvas_text(painter->canvas, STYLE_STRONG, "Waiting for samples");
        return;
    }
    SCOPED(buffer) text = {0};
    events_spell_shown(painter->scene->events, &text);
    canvas_textf(painter->canvas, STYLE_STRONG, "%s, %s %s: ", buffer_text(&text),
                 painter->browser->span == SPAN_RECENT ? "last" : "all",
                 quantity_duration((double)totals->duration_ns).text);
    buffer_clear(&text);
    totals_describe(totals, &text);
    canvas_text(painter->canvas, totals->losses.lost ? STYLE_NOTICE : STYLE_PLAIN,
                buffer_text(&text));
}

/* As many as fit whole, and at least one. */
static void draw_hottest_processes(const struct painter *painter)
{
    struct canvas *canvas = painter->canvas;
    const struct listing *processes = &painter->scene->processes;
    size_t count = processes->rows.count;
    canvas_textf(canvas, STYLE_QUIET, "%s %s", quantity_count((int64_t)count).text,
                 OWNERS[painter->scene->by_thread][count != 1]);
    for (size_t i = 0; i < count; i++) {
        const struct listing_row *row = &processes->rows.items[i];
        SCOPED(buffer) text = {0};
        buffer_printf(&text, "%s %s (%s) %s", i ? "," : ":", row->subject.label,
                      subject_number(&row->subject).text,
                      cost_share(row->total, processes->whole).text);
        if (i && canvas->column + text_width(buffer_text(&text)) > canvas->size.columns)
            return;
        canvas_text(canvas, STYLE_PLAIN, buffer_text(&text));
    }
}

static void draw_scope(const struct painter *painter)
{
    const struct place *place = painter->place;
    const struct listing *listing = &painter->scene->listing;
    if (*place->filter)
        canvas_textf(painter->canvas, STYLE_NOTICE, "Matching '%s'. ", place->filter);
    if (place->process)
        canvas_textf(painter->canvas, STYLE_QUIET, "Only %s, %s of all. ", place->process_label,
                     cost_share(listing->whole, listing->totals.whole).text);
    if (place->function)
        canvas_textf(painter->canvas, STYLE_QUIET, "Calls of %s", place->function_label);
    if (!place->process && !place->function)
        draw_hottest_processes(painter);
}

/* The rows. */

static void draw_row(const struct painter *painter, const struct listing_row *row, enum style style)
{
    const struct columns columns = {painter->canvas, painter->scene->events,
                                    &painter->scene->listing, browser_question(painter->browser),
                                    painter->scene->by_thread};
    canvas_begin_line(painter->canvas, style);
    columns_draw(&columns, row);
    canvas_end_line(painter->canvas);
}

static void draw_absence(const struct painter *painter)
{
    const struct listing *listing = &painter->scene->listing;
    if (listing->totals.duration_ns)
        canvas_text(painter->canvas, STYLE_PLAIN,
                    *painter->place->filter && listing->whole.count ? " Nothing matches."
                                                                    : " No samples in this time.");
}

static void draw_rows(const struct painter *painter, size_t page_rows)
{
    const struct listing *listing = &painter->scene->listing;
    const struct place *place = painter->place;
    for (size_t i = place->first_row; i < place->first_row + page_rows; i++) {
        if (i >= listing->rows.count) {
            draw_line(painter, STYLE_PLAIN, i ? NULL : draw_absence);
            continue;
        }
        const struct listing_row *row = &listing->rows.items[i];
        bool stands_out = place->kind == LIST_CALLS && row->role == ROLE_ITSELF;
        draw_row(painter, row,
                 i == place->cursor ? STYLE_CHOSEN
                 : stands_out       ? STYLE_STRONG
                                    : STYLE_PLAIN);
    }
}

/* Below the rows, and in place of everything. */

static void draw_notice(const struct painter *painter)
{
    const struct scene *scene = painter->scene;
    canvas_text(painter->canvas, STYLE_STRONG, "o");
    canvas_text(painter->canvas, STYLE_PLAIN, " shows ");
    if (scene->held_bytes)
        canvas_textf(painter->canvas, STYLE_PLAIN, "%s of output%s",
                     quantity_bytes((double)scene->held_bytes).text,
                     scene->message_count ? " and " : "");
    if (scene->message_count)
        canvas_textf(painter->canvas, STYLE_NOTICE, "%zu message%s: %.*s", scene->message_count,
                     scene->message_count == 1 ? "" : "s", (int)scene->message.size,
                     (const char *)scene->message.bytes);
}

static void draw_keys(const struct painter *painter)
{
    const struct browser *browser = painter->browser;
    if (browser->mode == MODE_TYPING) {
        canvas_textf(painter->canvas, STYLE_STRONG, "/%s", painter->place->filter);
        canvas_text(painter->canvas, STYLE_CHOSEN, " ");
        canvas_text(painter->canvas, STYLE_QUIET, "  Enter keeps it, Esc clears it");
        return;
    }
    bool of_processes = painter->place->kind == LIST_PROCESSES;
    const char *const keys[][2] = {
        {"?", "help"},
        {"q", "quit"},
        {"Enter", of_processes ? "narrow" : "callers"},
        {browser->trail_length ? "Esc" : "Tab", browser->trail_length ? "back"
                                                : of_processes
                                                    ? "functions"
                                                    : OWNERS[painter->scene->by_thread][1]},
        {"/", "filter"},
        {"w", browser->span == SPAN_RECENT ? "all" : "recent"},
        {"p", browser->paused ? "go on" : "pause"},
        {"s", "sort"},
        {"a", "annotate"},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        size_t width = strlen(keys[i][0]) + 1 + strlen(keys[i][1]);
        if (painter->canvas->column + width > painter->canvas->size.columns)
            return;
        canvas_text(painter->canvas, STYLE_STRONG, keys[i][0]);
        canvas_textf(painter->canvas, STYLE_QUIET, " %s  ", keys[i][1]);
    }
}

static void draw_help(struct canvas *canvas)
{
    static const char *const KEYS[][2] = {
        {"Up Down j k", "move; also PgUp, PgDn, Home and End"},
        {"Enter Right", "a function's callers and callees; a process's functions"},
        {"a", "annotate a function, by the last interval"},
        {"Esc Left", "back"},
        {"Tab", "processes (threads with -H), or functions"},
        {"/", "filter by name, module, PID or TID"},
        {"s", "sort by self, or by total"},
        {"w", "the recent window, or all since the start"},
        {"p Space", "pause the screen; the sampling goes on"},
        {"r", "reset: forget all samples so far"},
        {"o", "show the command's output, and Cairn's messages"},
        {"Ctrl-L", "redraw"},
        {"q", "quit, and leave the target running"},
        {"", ""},
        {"Self", "the cost of a function's own code"},
        {"Total", "with all that it calls"},
        {"Of it", "a share of the total of the function whose calls are shown"},
        {"Load", "time for each second: 100% is one busy thread"},
        {"[k] [j]", "kernel code; code generated at run time"},
        {"", ""},
        {"Any key", "goes back"},
    };
    for (size_t i = 0; i < canvas->size.rows; i++) {
        canvas_begin_line(canvas, STYLE_PLAIN);
        if (i < COUNT_OF(KEYS)) {
            canvas_textf(canvas, STYLE_STRONG, "%12s  ", KEYS[i][0]);
            canvas_text(canvas, STYLE_PLAIN, KEYS[i][1]);
        }
        canvas_end_line(canvas);
    }
}

void layout_draw(struct canvas *canvas, const struct scene *scene, const struct browser *browser)
{
    const struct painter painter = {canvas, scene, browser, &browser->place};
    if (browser->mode == MODE_HELP) {
        draw_help(canvas);
        return;
    }
    if (canvas->size.rows >= ROWS_FOR_HEADING)
        draw_line(&painter, STYLE_PLAIN, draw_heading);
    if (canvas->size.rows >= ROWS_FOR_MORE)
        draw_line(&painter, STYLE_PLAIN, draw_scope);
    if (canvas->size.rows >= ROWS_FOR_TITLES)
        draw_row(&painter, NULL, STYLE_BAR);
    draw_rows(&painter, layout_page_rows(scene, canvas->size));
    if (has_notice(scene, canvas->size))
        draw_line(&painter, STYLE_PLAIN, draw_notice);
    if (canvas->size.rows >= ROWS_FOR_KEYS)
        draw_line(&painter, STYLE_PLAIN, draw_keys);
}
