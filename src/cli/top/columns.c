#include "cli/top/columns.h"

#include "base/text.h"
#include "cli/print_costs.h"

enum { COLUMNS_FOR_MODULES = 60, COLUMNS_FOR_WEIGHTS = 76, WIDEST_NAME = 100, WIDEST_MODULE = 28 };
enum { SHARE_COLUMNS = 7, WEIGHT_COLUMNS = 10, GAP = 2 };

#define HOT_SHARE 0.05
#define WARM_SHARE 0.005

static void draw_share(const struct columns *columns, const char *title, const struct cost *cost,
                       struct cost whole)
{
    double share = cost ? cost_fraction(*cost, whole) : 0;
    enum style style = share >= HOT_SHARE    ? STYLE_HOT
                       : share >= WARM_SHARE ? STYLE_WARM
                                             : STYLE_PLAIN;
    canvas_textf(columns->canvas, style, "%*s", SHARE_COLUMNS,
                 cost ? cost_share(*cost, whole).text : title);
}

static void draw_cost(const struct columns *columns, const char *title, const struct cost *cost)
{
    draw_share(columns, title, cost, columns->listing->whole);
    if (columns->canvas->size.columns >= COLUMNS_FOR_WEIGHTS)
        canvas_textf(columns->canvas, STYLE_PLAIN, "%*s", WEIGHT_COLUMNS,
                     cost ? figures_weight(columns->events, cost->weight).text : "");
}

static void draw_name(const struct columns *columns, const struct listing_row *row, unsigned indent)
{
    struct canvas *canvas = columns->canvas;
    canvas_pad(canvas, canvas->column + GAP);
    unsigned room = canvas->size.columns - canvas->column;
    unsigned for_module =
        canvas->size.columns >= COLUMNS_FOR_MODULES ? MIN(room / 3, WIDEST_MODULE) : 0;
    unsigned module_column = canvas->column + MIN(room - for_module, WIDEST_NAME);
    const char *mark = row ? subject_mark(&row->subject) : "";
    canvas_pad(canvas, canvas->column + indent);
    unsigned taken = canvas->column + (unsigned)strlen(mark) + (for_module ? GAP : 0);
    canvas_fitted(canvas, STYLE_PLAIN, row ? row->subject.label : "Function",
                  MAX(module_column, taken) - taken);
    canvas_text(canvas, STYLE_QUIET, mark);
    canvas_pad(canvas, module_column);
    if (for_module)
        canvas_fitted(canvas, STYLE_QUIET,
                      row ? function_place_of(subject_facts(&row->subject)).text : "Module",
                      canvas->size.columns - canvas->column);
}

static void draw_function(const struct columns *columns, const struct listing_row *row)
{
    bool by_self = columns->question.order == TALLY_BY_SELF;
    draw_cost(columns, by_self ? "*Self" : "Self", row ? &row->self : NULL);
    draw_cost(columns, by_self ? "Total" : "*Total", row ? &row->total : NULL);
    draw_name(columns, row, 0);
}

static void draw_call(const struct columns *columns, const struct listing_row *row)
{
    static const char *const ROLES[ROLE_COUNT] = {"caller", "itself", "callee"};
    bool is_itself = row && row->role == ROLE_ITSELF;
    const struct cost *cost = !row ? NULL : is_itself ? &row->self : &row->total;
    canvas_textf(columns->canvas, STYLE_QUIET, " %-6s", row ? ROLES[row->role] : "");
    draw_cost(columns, "Of all", cost);
    draw_share(columns, "Of it", cost, columns->listing->itself);
    draw_name(columns, row, row && !is_itself ? GAP : 0);
}

/* Time for each unit of time is a share of one CPU, or with waits, of one thread. */
static void draw_pace(const struct columns *columns, const struct listing_row *row)
{
    const struct profile *events = columns->events;
    if (!events)
        return;
    bool is_time =
        text_equal(profile_text(events, profile_shown_event(events)->unit), UNIT_NANOSECONDS);
    double pace =
        share_of(row ? (double)row->total.weight : 0, (double)columns->listing->totals.duration_ns);
    if (!row)
        canvas_textf(columns->canvas, STYLE_PLAIN, "%12s", is_time ? "Load" : "A second");
    else if (is_time)
        canvas_textf(columns->canvas, STYLE_PLAIN, "%11.1f%%", 100 * pace);
    else
        canvas_textf(columns->canvas, STYLE_PLAIN, "%12s",
                     figures_weight(events, (int64_t)(pace * NS_PER_SECOND)).text);
}

static void draw_process(const struct columns *columns, const struct listing_row *row)
{
    draw_cost(columns, "Share", row ? &row->total : NULL);
    if (columns->canvas->size.columns >= COLUMNS_FOR_MODULES)
        draw_pace(columns, row);
    canvas_textf(columns->canvas, STYLE_PLAIN, "%9s",
                 row ? subject_pid(&row->subject).text : "PID");
    if (columns->by_thread)
        canvas_textf(columns->canvas, STYLE_PLAIN, "%9s",
                     row ? subject_number(&row->subject).text : "TID");
    const char *title = columns->by_thread ? "Thread" : "Process";
    canvas_textf(columns->canvas, STYLE_PLAIN, "  %s", row ? row->subject.label : title);
}

void columns_draw(const struct columns *columns, const struct listing_row *row)
{
    if (columns->question.kind == LIST_FUNCTIONS)
        draw_function(columns, row);
    else if (columns->question.kind == LIST_CALLS)
        draw_call(columns, row);
    else
        draw_process(columns, row);
}
