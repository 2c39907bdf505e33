/* The instructions of a page's hottest functions. */
#include "format/html/page_data.h"

#include "base/numbers.h"
#include "format/common/disassembly.h"
#include "query/flat_profile.h"

/* These keep a page small and quick to write. */
enum { MOST_LISTINGS = 200, LEAST_SELF_PER_MILLE = 1, CONTEXT_INSTRUCTIONS = 24 };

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

/* Passes the spots that lie in the instruction. */
static void write_frames(struct json *json, const struct instruction *row,
                         const struct tally *spots, size_t *spot)
{
    json_array(json, "frames");
    for (; *spot < spots->rows.count; ++*spot) {
        if (spots->rows.items[*spot].key.low >= row->spot.key.low + row->size)
            break;
        json_int(json, NULL, spots->rows.items[*spot].id);
    }
    json_end_array(json);
}

static void write_instruction(const struct lister *lister, const struct disassembly *code,
                              size_t index, size_t *spot)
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
    write_frames(json, row, &code->annotation->addresses, spot);
    json_end_object(json);
}

static void write_listing(const struct lister *lister, const struct disassembly *code)
{
    struct json *json = lister->json;
    json_object(json, NULL);
    json_int(json, "function", lister->page_functions[code->annotation->function]);
    json_array(json, "instructions");
    for (size_t i = 0, spot = 0; i < code->instructions.count; i++)
        if (disassembly_is_near_a_cost(code, i, CONTEXT_INSTRUCTIONS) && disassembly_shows(code, i))
            write_instruction(lister, code, i, &spot);
    json_end_array(json);
    json_end_object(json);
}

/* The page works out the costs, so a spot has only a token one. Its id is a location of the page.
 */
static bool find_spots(struct annotation *annotation, const struct lister *lister)
{
    const struct profile *page = lister->page;
    for (location_id id = 1; id < page->locations.count; id++) {
        const struct location *location = &page->locations.items[id];
        const struct frame *frame = &page->frames.items[location->frame];
        if (!(location->flags & LOCATION_HAS_ADDRESS) ||
            frame->function != lister->page_functions[annotation->function])
            continue;
        const struct tally_row spot = {{.low = location->address}, id, .total.weight = 1};
        if (!vector_push(&annotation->addresses.rows, spot))
            return false;
        annotation->has_lines |= frame->line != 0;
    }
    tally_sort(&annotation->addresses, TALLY_BY_KEY);
    return true;
}

/* A function whose code is not at hand gets no listing. `cairn annotate` says why. */
static bool list_function(struct lister *lister, function_id function, struct error *err)
{
    SCOPED(annotation) annotation = {lister->profile, function};
    if (!find_spots(&annotation, lister))
        return fail_memory(err);
    if (!annotation.addresses.rows.count)
        return true;
    module_id module = lister->profile->functions.items[function].module;
    struct error why = {0};
    if (module != lister->module) {
        binary_free(lister->binary);
        lister->binary = disassembly_find_code(&annotation, &lister->options, &why);
        lister->module = module;
    }
    SCOPED(disassembly) code = {&annotation, lister->binary};
    if (lister->binary && disassembly_init(&code, NULL, &why))
        write_listing(lister, &code);
    if (is_resource_error(why.system_code))
        return fail_as(err, &why);
    return !lister->binary || binary_check(lister->binary, err);
}

void html_listed_fini(struct html_listed *listed)
{
    tally_fini(&listed->chosen);
    free(listed->marks);
}

bool html_listed_init(struct html_listed *listed, const struct profile *profile, struct error *err)
{
    struct tally *tally = &listed->chosen;
    if (!(listed->marks = array_new(profile->functions.count, sizeof *listed->marks)))
        return fail_memory(err);
    if (!flat_profile(tally, profile, FLAT_FUNCTION, err))
        return false;
    tally_sort(tally, TALLY_BY_SELF);
    size_t count = 0;
    for (size_t i = 0; i < tally->rows.count && count < MOST_LISTINGS; i++) {
        struct tally_row row = tally->rows.items[i];
        if (row.kind != CODE_USER ||
            1000 * cost_fraction(row.self, tally->whole) < LEAST_SELF_PER_MILLE)
            continue;
        row.key = (struct tally_key){profile->functions.items[row.id].module, row.id};
        tally->rows.items[count++] = row;
        listed->marks[row.id] = true;
    }
    tally->rows.count = count;
    tally_sort(tally, TALLY_BY_KEY);
    return true;
}

bool html_write_listings(const struct html_content *content, struct json *json,
                         const struct write_options *options, struct error *err)
{
    SCOPED(lister) lister = {
        content->profile, content->page, content->roots->ids.functions, json, {options->search}};
    const struct tally *chosen = &content->listed->chosen;
    json_array(json, "listings");
    for (size_t i = 0; i < chosen->rows.count; i++)
        if (!monitor_step(options->monitor, "reading instructions", i, chosen->rows.count, err) ||
            !list_function(&lister, chosen->rows.items[i].id, err))
            return false;
    json_end_array(json);
    return true;
}
