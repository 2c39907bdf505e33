/* cairn heap: who allocates, who holds the peak, and what is never freed. */
#include "analysis/heap_sites.h"
#include "base/text.h"
#include "cli/input_options.h"
#include "cli/print_costs.h"
#include "profile/managed.h"

enum { USUAL_ROWS = 10 };

/* One table: bytes, and the counts that go with them. */
static const struct section {
    const char *title, *margin_key;
    enum heap_event space, counts[2];
    size_t count_count;
} SECTIONS[] = {
    {"Allocated", "alloc_space_margin", ALLOC_SPACE, {ALLOC_OBJECTS, TEMPORARY_OBJECTS}, 2},
    {"At the peak", "peak_space_margin", PEAK_SPACE},
    {"Not freed", "inuse_space_margin", INUSE_SPACE, {INUSE_OBJECTS}, 1},
};

struct view {
    const struct profile *profile;
    struct heap_sites sites;
    struct labeller labeller;
    uint64_t limit;
    bool has_range;
};

static void view_fini(struct view *view)
{
    heap_sites_fini(&view->sites);
    labeller_fini(&view->labeller);
}

static struct quantity margin_of(const struct view *view, const struct heap_figures *figures,
                                 enum heap_event event)
{
    return quantity_bytes((double)heap_margin(&view->sites, figures, event));
}

static void print_title(struct output *out, const struct view *view, const struct section *section)
{
    const struct heap_sites *sites = &view->sites;
    bool is_growth = view->has_range && section->space == INUSE_SPACE;
    output_printf(out, "\n%s: %s",
                  is_growth ? "Allocated in the range, and live at its end" : section->title,
                  quantity_bytes((double)sites->whole.weights[section->space]).text);
    if (sites->period > 0)
        output_printf(out, " +/- %s", margin_of(view, &sites->whole, section->space).text);
    for (size_t i = 0; i < section->count_count; i++) {
        int64_t count = sites->whole.weights[section->counts[i]];
        if (count)
            output_printf(out,
                          i            ? ", %s temporary"
                          : count == 1 ? " in %s block"
                                       : " in %s blocks",
                          quantity_count(count).text);
    }
    if (section->space == PEAK_SPACE && sites->peak_ns > 0)
        output_printf(out, ", at %s", quantity_duration((double)sites->peak_ns).text);
    output_char(out, '\n');
}

static void add_row(struct table *table, struct view *view, const struct section *section,
                    const struct heap_site *site)
{
    const struct frame *frame = &view->profile->frames.items[site->frames[section->space]];
    double bytes = (double)site->figures.weights[section->space];
    table_cell(table,
               quantity_share(bytes, (double)view->sites.whole.weights[section->space]).text);
    table_cell(table, quantity_bytes(bytes).text);
    if (view->sites.period > 0)
        table_cell(table, margin_of(view, &site->figures, section->space).text);
    for (size_t i = 0; i < section->count_count; i++)
        table_cell(table, quantity_count(site->figures.weights[section->counts[i]]).text);
    table_cell(table, labeller_name_beside_place(&view->labeller, site->function));
    if (frame->line)
        table_cellf(table, "%s:%u", source_short_name(profile_text(view->profile, frame->file)),
                    frame->line);
    else
        table_cell(table, function_facts_of(view->profile, site->function).module);
}

static void print_section(struct output *out, struct view *view, const struct section *section)
{
    struct table_column columns[8] = {{"Share"}, {"Bytes"}}, *next = columns + 2;
    if (view->sites.period > 0)
        *next++ = (struct table_column){"+/-"};
    for (size_t i = 0; i < section->count_count; i++)
        *next++ = (struct table_column){i ? "Temporary" : "Blocks"};
    *next++ = (struct table_column){"Function", ALIGN_SHRINK};
    *next = (struct table_column){"Mostly at", ALIGN_SHRINK};

    heap_sites_sort(&view->sites, section->space);
    const struct heap_site *sites = view->sites.rows.items;
    size_t rows = 0;
    while (rows < view->sites.rows.count && sites[rows].figures.weights[section->space] > 0)
        rows++;
    size_t count = figures_rows(view->limit, USUAL_ROWS, rows);
    SCOPED(table) table = {.columns = columns};
    for (size_t i = 0; i < count; i++)
        add_row(&table, view, section, &sites[i]);
    print_title(out, view, section);
    if (count)
        table_print(&table, out);
    figures_print_rest(out, count, rows);
}

static void print_text(struct output *out, struct view *view)
{
    const struct heap_sites *sites = &view->sites;
    if (sites->period > 0)
        output_printf(out, "Heap: estimates from %s samples, with their 95%% margins\n",
                      quantity_count((int64_t)sites->samples).text);
    else
        output_printf(out, "Heap: %s\n",
                      sites->period ? "as the file has it, with no known margin"
                      : profile_loss_totals(view->profile).lost
                          ? "every allocation that was not lost"
                          : "exact, from every allocation");
    const struct heap_events events = heap_events_find(view->profile);
    for (const struct section *section = SECTIONS; section < SECTIONS + COUNT_OF(SECTIONS);
         section++)
        if (events.ids[section->space] != NO_EVENT)
            print_section(out, view, section);
}

static void json_figures(struct json *json, const struct view *view,
                         const struct heap_figures *figures)
{
    for (enum heap_event event = 0; event < HEAP_EVENT_COUNT; event++)
        json_int(json, heap_event_name(event), figures->weights[event]);
    for (size_t i = 0; view->sites.period >= 0 && i < COUNT_OF(SECTIONS); i++)
        json_int(json, SECTIONS[i].margin_key,
                 heap_margin(&view->sites, figures, SECTIONS[i].space));
}

static void print_json(struct output *out, struct view *view)
{
    struct json json = {.out = out};
    struct heap_sites *sites = &view->sites;
    uint64_t lost = profile_loss_totals(view->profile).lost;
    json_object(&json, NULL);
    json_figures(&json, view, &sites->whole);
    json_int(&json, "peak_ns", sites->peak_ns);
    json_int(&json, "samples", (int64_t)sites->samples);
    json_int(&json, "lost", (int64_t)lost);
    json_bool(&json, "exact", !sites->period && !lost);
    heap_sites_sort(sites, ALLOC_SPACE);
    json_array(&json, "sites");
    for (size_t i = 0; i < figures_rows(view->limit, 0, sites->rows.count); i++) {
        json_object(&json, NULL);
        figures_json_function(&json, view->profile, sites->rows.items[i].function);
        json_figures(&json, view, &sites->rows.items[i].figures);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}

/* Warns of what the recording lacks. A heap that was not traced must not pass for an empty one. */
static bool check_tracing(const struct view *view, const struct monitor *monitor, struct error *err)
{
    const struct profile *profile = view->profile;
    const struct heap_events events = heap_events_find(profile);
    if (events.ids[ALLOC_SPACE] == NO_EVENT && events.ids[INUSE_SPACE] == NO_EVENT)
        return fail(err, "this profile has no heap events; record with `cairn record --heap`");
    bool has_gaps = false;
    for (size_t i = 0; i < profile->properties.count; i++) {
        const struct property *note = &profile->properties.items[i];
        if (note->kind != PROPERTY_NOTE ||
            !text_starts_with(profile_text(profile, note->key), NOTE_HEAP))
            continue;
        monitor_warn(monitor, "%s", profile_text(profile, note->value));
        has_gaps = true;
    }
    return view->sites.rows.count || !has_gaps ||
           fail(err, "no allocation was traced, so there is nothing to show");
}

static bool run(struct cli *cli, struct error *err)
{
    SCOPED(view) view = {.limit = LIMIT_NOT_GIVEN};
    bool json = false;
    const struct option_spec options[] = {
        {"limit", 'n', "ROWS", option_count, &view.limit,
         "at most this many in each table (10; with --json, all); 0 is all"},
        {"json", 0, NULL, option_flag, &json, "print JSON"},
        {0},
    };
    SCOPED(open_options) source = {.detail = DETAIL_WEIGHTS};
    if (!source_parse(&source, cli, options, err))
        return false;
    if (source.selection.events.count)
        return fail_usage(err, "--event: this shows all of the heap's events; for one of them, use "
                               "`cairn report -e EVENT`");
    source.selection.shows_heap = true;
    AUTO(profile) *profile = source_load(&source, cli, 0, err);
    view.profile = view.labeller.profile = profile;
    view.has_range = source.selection.from || source.selection.to;
    if (!profile || !heap_sites_init(&view.sites, profile, err) ||
        !check_tracing(&view, cli->monitor, err))
        return false;
    (json ? print_json : print_text)(cli->out, &view);
    return true;
}

const struct command command_heap = {
    .name = "heap",
    .rank = 85,
    .operands = "[FILE...]",
    .summary = "Show who allocates, who holds the peak, and what is never freed",
    .details =
        "Reads a recording that was made with --heap. A function is charged with what it gets\n"
        "from the allocator or through the standard library; --hide charges a wrapper's\n"
        "callers instead. With --from and --to, the last table has what was allocated in that\n"
        "range and was still live at its end. The other commands take the same figures as\n"
        "events: alloc_space, alloc_objects, peak_space, inuse_space, inuse_objects, and\n"
        "temporary_objects for blocks that were freed before their thread's next allocation.\n\n"
        "  cairn record --heap -- ./server\n"
        "  cairn heap --hide xmalloc\n"
        "  cairn heap --from 60 --to 120\n"
        "  cairn tree -e inuse_space\n",
    .run = run,
};
