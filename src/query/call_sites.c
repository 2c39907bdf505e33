#include "query/call_sites.h"

#include "base/numbering.h"
#include "query/tally.h"

struct builder {
    struct call_sites *sites;
    const struct profile *profile;
    const struct value_table *table;
    struct tally tally; /* a row for each site */
    struct stack_steps steps;
    size_t *last_row; /* by function: the last row of the table that called it, plus one */
};

static void builder_fini(struct builder *builder)
{
    tally_fini(&builder->tally);
    stack_steps_fini(&builder->steps);
    free(builder->last_row);
}

static void add_values(const struct builder *builder, int64_t *to, size_t row)
{
    const int64_t *values = value_table_row(builder->table, row);
    for (size_t i = 0; i < builder->table->columns.count; i++)
        to[i] = add_saturating(to[i], MAX(values[i], 0));
}

/* Readers add up a function's calls for its total, so only the outermost call of a recursive
 * function in a stack bears the values. */
static bool charge(struct builder *builder, struct call_site site, size_t row)
{
    struct tally *tally = &builder->tally;
    size_t columns = builder->table->columns.count;
    struct tally_key key = {id_pair(site.place.location, site.place.frame),
                            id_pair(site.callee, site.process)};
    struct tally_row *counted =
        tally_intern(tally, (struct tally_row){key, (uint32_t)tally->rows.count});
    if (tally->failed || !vector_resize(&builder->sites->values, tally->rows.count * columns))
        return false;
    cost_add(&counted->total, builder->table->groups.rows.items[row].cost);
    if (!site.callee || builder->last_row[site.callee] != row + 1)
        add_values(builder, &builder->sites->values.items[counted->id * columns], row);
    builder->last_row[site.callee] = row + 1;
    return true;
}

static bool add_row(struct builder *builder, size_t row)
{
    struct group_key key = builder->table->groups.rows.items[row].key;
    if (!stack_steps_read(&builder->steps, builder->profile, key.stack))
        return false;
    struct call_site site = {.process = key.process};
    for (size_t i = builder->steps.rows.count; i--;) {
        struct stack_step step = builder->steps.rows.items[i];
        site.callee = builder->profile->frames.items[step.frame].function;
        if (!charge(builder, site, row))
            return false;
        site = (struct call_site){.place = step};
    }
    add_values(builder, builder->sites->totals.items, row);
    for (size_t i = 0; i < builder->table->columns.count; i++)
        builder->sites->negative_values += value_table_row(builder->table, row)[i] < 0;
    return charge(builder, site, row);
}

static struct call_site site_of(const struct builder *builder, const struct tally_row *row)
{
    return (struct call_site){
        .function = builder->profile->frames.items[pair_low(row->key.high)].function,
        .process = pair_low(row->key.low),
        .place = {pair_high(row->key.high), pair_low(row->key.high)},
        .callee = pair_high(row->key.low),
        .samples = row->total.count,
        .values = &builder->sites->values.items[row->id * builder->table->columns.count],
    };
}

static int compare_sites(const void *left, const void *right)
{
    const struct call_site *a = left;
    const struct call_site *b = right;
    int order = COMPARE(id_pair(a->function, a->process), id_pair(b->function, b->process));
    return order ? order : COMPARE(a->values, b->values);
}

bool call_sites_init(struct call_sites *sites, const struct profile *profile,
                     const struct value_table *table)
{
    SCOPED(builder) builder = {sites, profile, table};
    builder.last_row = array_new(profile->functions.count, sizeof *builder.last_row);
    bool ok = builder.last_row && vector_resize(&sites->totals, table->columns.count);
    for (size_t row = 0; ok && row < table->groups.rows.count; row++)
        ok = add_row(&builder, row);
    for (size_t i = 0; ok && i < builder.tally.rows.count; i++)
        ok = vector_push(&sites->rows, site_of(&builder, &builder.tally.rows.items[i]));
    vector_sort(&sites->rows, compare_sites);
    return ok;
}

void call_sites_fini(struct call_sites *sites)
{
    vector_fini(&sites->rows);
    vector_fini(&sites->values);
    vector_fini(&sites->totals);
}
