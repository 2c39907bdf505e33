#include "cli/report/attribute_table.h"

#include "base/map.h"
#include "base/text.h"
#include "profile/latency.h"
#include "query/attributes.h"

struct attribute_rows {
    const struct profile *profile;
    const char *by;
    const char *label_key; /* or NULL */
    int64_t slice_ns;      /* or 0 */
    struct tally tally;
    struct buffer name;
};

static void attribute_rows_fini(struct attribute_rows *rows)
{
    tally_fini(&rows->tally);
    buffer_fini(&rows->name);
}

bool is_attribute(const char *by)
{
    return text_equal(by, "cpu") || text_equal(by, "time") ||
           (text_starts_with(by, BY_LABEL_PREFIX) && by[strlen(BY_LABEL_PREFIX)]);
}

enum detail attribute_detail(const char *by)
{
    return text_equal(by, "time")  ? DETAIL_SLICES
           : text_equal(by, "cpu") ? DETAIL_CPUS
                                   : DETAIL_SUMS;
}

/* A slice is called by its start, as --from takes it. */
static const char *name_of(struct attribute_rows *rows, const struct tally_row *row)
{
    buffer_clear(&rows->name);
    if (rows->slice_ns)
        buffer_printf(&rows->name, "%.15gs",
                      (double)row->id * (double)rows->slice_ns / NS_PER_SECOND);
    else if (rows->label_key && row->id)
        label_put_value(rows->profile, &rows->profile->labels.items[row->id], &rows->name);
    else if (!rows->label_key && row->id != CPU_UNKNOWN)
        buffer_printf(&rows->name, "%u", row->id);
    else
        return rows->label_key ? "[none]" : "[unknown]";
    return buffer_text(&rows->name);
}

static void print_json(struct attribute_rows *rows, struct output *out, uint64_t limit)
{
    struct json json = {.out = out};
    json_object(&json, NULL);
    figures_json_heading(&json, rows->profile);
    json_string(&json, "by", rows->by);
    json_array(&json, "functions");
    for (size_t i = 0; i < figures_rows(limit, 0, rows->tally.rows.count); i++) {
        const struct tally_row *row = &rows->tally.rows.items[i];
        json_object(&json, NULL);
        json_string(&json, "name", name_of(rows, row));
        if (rows->slice_ns) {
            json_int(&json, "from_ns", row->id * rows->slice_ns);
            json_int(&json, "to_ns", ((int64_t)row->id + 1) * rows->slice_ns);
        }
        figures_json_costs(&json, rows->profile, row->self, row->total);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}

static void print_text(struct attribute_rows *rows, struct output *out, uint64_t limit)
{
    const struct table_column columns[] = {{"Share"},
                                           {"Cost"},
                                           {"Samples"},
                                           {rows->label_key  ? "Value"
                                            : rows->slice_ns ? "From"
                                                             : "CPU",
                                            rows->label_key ? ALIGN_SHRINK : ALIGN_RIGHT},
                                           {0}};
    SCOPED(table) table = {.columns = columns};
    size_t count = figures_row_limit(out, rows->slice_ns && limit == LIMIT_NOT_GIVEN ? 0 : limit,
                                     rows->tally.rows.count);
    for (size_t i = 0; i < count; i++) {
        const struct tally_row *row = &rows->tally.rows.items[i];
        figures_cells(&table, rows->profile, row->self, rows->tally.whole);
        table_cell_count(&table, row->self.count);
        table_cell(&table, name_of(rows, row));
    }
    figures_print_heading(out, rows->profile);
    if (count) {
        output_char(out, '\n');
        table_print(&table, out);
    }
    figures_print_rest(out, count, rows->tally.rows.count);
}

static bool add_up(struct attribute_rows *rows, struct error *err)
{
    if (text_equal(rows->by, "time")) {
        rows->slice_ns = time_slice_ns(rows->profile);
        return tally_by_time(&rows->tally, rows->profile, rows->slice_ns, err);
    }
    rows->label_key = text_equal(rows->by, "cpu") ? NULL : rows->by + strlen(BY_LABEL_PREFIX);
    if (!(rows->label_key ? tally_by_label(&rows->tally, rows->profile, rows->label_key, err)
                          : tally_by_cpu(&rows->tally, rows->profile, err)))
        return false;
    tally_sort(&rows->tally, TALLY_BY_SELF);
    return true;
}

static bool check_key(const struct profile *profile, const char *key, struct error *err)
{
    SCOPED(map) seen = {0};
    SCOPED(buffer) keys = {0};
    for (label_id id = 1; id < profile->labels.count; id++) {
        string_id own = profile->labels.items[id].key;
        if (text_equal(profile_text(profile, own), key))
            return true;
        if (!map_find(&seen, own) && map_put(&seen, own))
            buffer_printf(&keys, "%s%s", keys.size ? ", " : "", profile_text(profile, own));
    }
    return fail(err, "--by: the profile has no label '%s'; %s%s", key,
                keys.size ? "use one of " : "it has none at all", buffer_text(&keys));
}

bool attribute_table_print(struct output *out, const struct profile *profile, const char *by,
                           uint64_t limit, bool as_json, struct error *err)
{
    SCOPED(attribute_rows) rows = {profile, by};
    if (!add_up(&rows, err) || (rows.label_key && !check_key(profile, rows.label_key, err)))
        return false;
    (as_json ? print_json : print_text)(&rows, out, limit);
    return !rows.name.failed || fail_memory(err);
}
