/* The instructions of a page's hottest functions. */
#include "format/html/page_data.h"

#include "base/numbers.h"
#include "format/common/disassembly.h"
#include "query/flat_profile.h"

/* Each function takes a pass over the samples, and its binary's debug information. */
enum { MOST_LISTINGS = 12, LEAST_SELF_PERCENT = 1, CONTEXT_INSTRUCTIONS = 24 };

struct lister {
    const struct profile *profile, *page;
    const function_id *page_functions;
    struct json *json;
    struct binary_options options;
    module_id module; /* of `binary` */
    struct binary *binary;
};

static void lister_fini(struct lister *lister)
{
    binary_free(lister->binary);
}

static double weight_of(const struct profile *profile, struct cost cost)
{
    return (double)cost.weight / (double)profile_shown_event(profile)->scale;
}

static void write_instruction(const struct lister *lister, const struct disassembly *code,
                              size_t index)
{
    const struct instruction *row = &code->instructions.items[index];
    const struct frame *own = disassembly_own_frame(code, index);
    const char *file = own ? profile_text(code->names, own->file) : "";
    struct json *json = lister->json;
    json_object(json, NULL);
    json_address(json, "address", row->spot.key.low);
    json_int(json, "size", (int64_t)row->size);
    json_string(json, "text", (const char *)code->texts.bytes + row->text);
    json_int(json, "file", string_pool_find(&lister->page->strings, file));
    json_int(json, "line", own ? own->line : 0);
    json_double(json, "weight", weight_of(lister->profile, row->spot.total));
    json_end_object(json);
}

static void write_listing(const struct lister *lister, const struct disassembly *code)
{
    struct json *json = lister->json;
    json_object(json, NULL);
    json_int(json, "function", lister->page_functions[code->annotation->function]);
    json_double(json, "weight", weight_of(lister->profile, code->annotation->total));
    json_array(json, "instructions");
    for (size_t i = 0; i < code->instructions.count; i++)
        if (disassembly_is_near_a_cost(code, i, CONTEXT_INSTRUCTIONS) && disassembly_shows(code, i))
            write_instruction(lister, code, i);
    json_end_array(json);
    json_end_object(json);
}

/* A function whose code is not at hand gets no listing. `cairn annotate` says why. */
static bool list_function(struct lister *lister, function_id function, struct error *err)
{
    SCOPED(annotation) annotation = {lister->profile, function};
    if (!annotation_init(&annotation, err))
        return false;
    module_id module = lister->profile->functions.items[function].module;
    struct error why = {0};
    if (!lister->binary || module != lister->module) {
        binary_free(lister->binary);
        lister->binary = disassembly_find_code(&annotation, &lister->options, &why);
        lister->module = module;
    }
    SCOPED(disassembly) code = {&annotation, lister->binary};
    if (lister->binary && annotation.addresses.rows.count && disassembly_init(&code, NULL, &why))
        write_listing(lister, &code);
    if (is_resource_error(why.system_code))
        return fail_as(err, &why);
    return !lister->binary || binary_check(lister->binary, err);
}

/* Leaves the rows of the functions that are worth a listing, those of each module together. */
static bool choose_functions(struct tally *tally, const struct profile *profile, struct error *err)
{
    if (!flat_profile(tally, profile, FLAT_FUNCTION, err))
        return false;
    tally_sort(tally, TALLY_BY_SELF);
    struct cost whole = {0};
    for (size_t i = 0; i < tally->rows.count; i++)
        cost_add(&whole, tally->rows.items[i].self);
    size_t count = 0;
    for (size_t i = 0; i < tally->rows.count && count < MOST_LISTINGS; i++) {
        struct tally_row row = tally->rows.items[i];
        row.key = (struct tally_key){profile->functions.items[row.id].module, row.id};
        if (row.kind == CODE_USER && 100 * cost_fraction(row.self, whole) >= LEAST_SELF_PERCENT)
            tally->rows.items[count++] = row;
    }
    tally->rows.count = count;
    tally_sort(tally, TALLY_BY_KEY);
    return true;
}

bool html_write_listings(const struct profile *profile, const struct profile *page,
                         const struct page_profile_ids *ids, struct json *json,
                         const struct write_options *options, struct error *err)
{
    SCOPED(lister) lister = {profile, page, ids->functions, json, {options->search}};
    SCOPED(tally) chosen = {0};
    if (!choose_functions(&chosen, profile, err))
        return false;
    json_array(json, "listings");
    for (size_t i = 0; i < chosen.rows.count; i++)
        if (!monitor_step(options->monitor, "reading instructions", i, chosen.rows.count, err) ||
            !list_function(&lister, chosen.rows.items[i].id, err))
            return false;
    json_end_array(json);
    return true;
}
