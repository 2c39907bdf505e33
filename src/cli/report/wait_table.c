#include "cli/report/wait_table.h"

#include "analysis/offcpu/wait_sites.h"

enum { USUAL_ROWS = 10 };

static const char *call_name(const struct profile *profile, const struct wait_site *site)
{
    return site->place.call ? profile_function_name(profile, site->place.call) : "";
}

static void add_row(struct table *table, const struct profile *profile,
                    const struct wait_sites *sites, const struct wait_site *site, struct cost whole)
{
    SCOPED(buffer) name = {0};
    place_forks_spell(&sites->forks, profile, &site->place, &name);
    table_cell(table, cost_share(wait_site_cost(site), whole).text);
    table_cell(table, figures_weight(profile, site->blocked.weight).text);
    table_cell(table, figures_weight(profile, site->runnable.weight).text);
    table_cell_buffer(table, &name);
    table_cell(table, call_name(profile, site));
}

bool wait_table_print(struct output *out, const struct profile *profile, struct cost whole,
                      uint64_t limit, struct error *err)
{
    static const struct table_column COLUMNS[] = {{"Share"},
                                                  {"Blocked"},
                                                  {"For a CPU"},
                                                  {"Function that waited", ALIGN_SHRINK},
                                                  {"In", ALIGN_SHRINK},
                                                  {0}};
    SCOPED(wait_sites) sites = {0};
    if (!wait_sites_init(&sites, profile, err))
        return false;
    if (!sites.rows.count)
        return true;
    SCOPED(table) table = {.columns = COLUMNS};
    size_t count = figures_rows(limit, output_is_terminal(out) ? USUAL_ROWS : 0, sites.rows.count);
    for (size_t i = 0; i < count; i++)
        add_row(&table, profile, &sites, &sites.rows.items[i], whole);
    output_char(out, '\n');
    table_print(&table, out);
    figures_print_rest(out, count, sites.rows.count);
    output_text(out, "`cairn waits` shows what they waited on, and who woke them.\n");
    return true;
}

bool wait_table_json(struct json *json, const struct profile *profile, uint64_t limit,
                     struct error *err)
{
    SCOPED(wait_sites) sites = {0};
    if (!wait_sites_init(&sites, profile, err))
        return false;
    if (!sites.rows.count)
        return true;
    json_array(json, "waits");
    for (size_t i = 0; i < figures_rows(limit, 0, sites.rows.count); i++) {
        const struct wait_site *site = &sites.rows.items[i];
        json_object(json, NULL);
        json_string(json, "name", wait_place_name(profile, &site->place));
        figures_json_functions(json, "callers", profile, site->place.callers, PLACE_CALLERS);
        json_string(json, "call", call_name(profile, site));
        figures_json_weight(json, "blocked", profile, site->blocked.weight);
        figures_json_weight(json, "runnable", profile, site->runnable.weight);
        json_end_object(json);
    }
    json_end_array(json);
    return true;
}
