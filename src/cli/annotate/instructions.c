/* The instructions of each sampled copy of a function, with their cost and their source lines. */
#include <inttypes.h>

#include "base/text.h"
#include "cli/annotate/annotate_view.h"
#include "elf/disassemble.h"
#include "process/dso_unwind.h"
#include "symbolize/frames/location_batch.h"
#include "symbolize/short_names.h"
#include "symbolize/source/source_text.h"

struct instruction {
    struct tally_row spot; /* its key is the address */
    size_t size;
    size_t text; /* an offset in `texts` */
};

struct instruction_listing {
    const struct annotation *annotation;
    const struct annotate_view *view;
    struct binary *binary;
    VECTOR(struct instruction) instructions;
    struct buffer texts;
    struct profile *names; /* location 1 + N is the Nth instruction */
    VECTOR(struct source_file) sources;
    struct map source_of; /* by the string of its path: an index in `sources`, plus 1 */
};

void instruction_listing_free(struct instruction_listing *listing)
{
    if (!listing)
        return;
    vector_fini(&listing->instructions);
    buffer_fini(&listing->texts);
    profile_free(listing->names);
    for (size_t i = 0; i < listing->sources.count; i++)
        source_file_fini(&listing->sources.items[i]);
    vector_fini(&listing->sources);
    map_fini(&listing->source_of);
    free(listing);
}

static struct unwind_range range_around(struct binary *binary, struct unwind_table *table,
                                        uint64_t elf_addr)
{
    const struct symbol *symbol = symbols_at(binary_symbols(binary), elf_addr);
    struct unwind_range range;
    if (symbol)
        return (struct unwind_range){symbol->address, symbol->address + symbol->size};
    return unwind_table_function(table, elf_addr, &range)
               ? range
               : (struct unwind_range){elf_addr, elf_addr + 1};
}

/* Passes the spots that lie in the range. */
static bool read_range(struct instruction_listing *listing, struct disassembler *disassembler,
                       struct unwind_range range, const struct tally_row **spot, struct error *err)
{
    const struct tally *spots = &listing->annotation->addresses;
    const struct tally_row *end = spots->rows.items + spots->rows.count;
    for (uint64_t address = range.start; address < range.end;) {
        struct instruction row = {.spot.key.low = address, .text = listing->texts.size};
        row.size = disassemble(disassembler, address, &listing->texts);
        if (!row.size)
            break;
        buffer_put_byte(&listing->texts, '\0');
        for (address += row.size; *spot < end && (*spot)->key.low < address; ++*spot) {
            cost_add(&row.spot.self, (*spot)->self);
            cost_add(&row.spot.total, (*spot)->total);
        }
        if (listing->texts.failed || !vector_push(&listing->instructions, row))
            return fail_memory(err);
    }
    return true;
}

static bool read_instructions(struct instruction_listing *listing, struct error *err)
{
    AUTO(disassembler) *disassembler =
        disassembler_new(listing->binary, listing->view->monitor, err);
    AUTO(unwind_table) *table = disassembler ? dso_unwind_table_new(listing->binary, err) : NULL;
    const struct tally *spots = &listing->annotation->addresses;
    for (const struct tally_row *spot = spots->rows.items;
         table && spot < spots->rows.items + spots->rows.count;) {
        const struct tally_row *first = spot;
        if (!read_range(listing, disassembler, range_around(listing->binary, table, spot->key.low),
                        &spot, err))
            return false;
        if (spot == first)
            return fail(err,
                        "%s holds no code at 0x%" PRIx64 "; give the binary itself with --elf "
                        "or --debug-dir",
                        binary_facts(listing->binary)->path, spot->key.low);
    }
    return table != NULL;
}

static bool name_instructions(struct instruction_listing *listing, struct error *err)
{
    size_t count = listing->instructions.count;
    AUTO_FREE uint64_t *elf_addrs = array_new(count, sizeof *elf_addrs);
    if (!elf_addrs)
        return fail_memory(err);
    for (size_t i = 0; i < count; i++)
        elf_addrs[i] = listing->instructions.items[i].spot.key.low;
    listing->names = profile_of_addresses(listing->binary, elf_addrs, count, SYMBOLIZE_LINES, err);
    return listing->names && profile_shorten_names(listing->names, err);
}

static const struct frame *frame_at(const struct instruction_listing *listing, size_t instruction)
{
    return &listing->names->frames.items[listing->names->locations.items[instruction + 1].frame];
}

/* Whether a function of the listing's own names is the annotated one, and not just a namesake. */
static bool is_annotated(const struct instruction_listing *listing, function_id id)
{
    const struct profile *profile = listing->annotation->profile, *names = listing->names;
    const struct function *wanted = &profile->functions.items[listing->annotation->function];
    const struct function *found = &names->functions.items[id];
    return text_equal(profile_text(names, found->full_name),
                      profile_text(profile, wanted->full_name)) &&
           (!wanted->line ||
            (found->line == wanted->line &&
             text_equal(profile_text(names, found->file), profile_text(profile, wanted->file))));
}

/* Of a function in which this one is inlined, only this one's instructions are shown. */
static bool is_shown(const struct instruction_listing *listing, size_t instruction)
{
    for (const struct frame *frame = frame_at(listing, instruction); frame->function;
         frame = &listing->names->frames.items[frame->outer]) {
        if (is_annotated(listing, frame->function))
            return true;
    }
    return !listing->annotation->has_lines || !binary_has_lines(listing->binary) ||
           cost_is_some(listing->instructions.items[instruction].spot.total);
}

/* NULL when memory runs out. */
static const struct source_file *source_at(struct instruction_listing *listing, string_id path)
{
    struct map_entry *entry = map_put(&listing->source_of, path);
    if (!entry || entry->number)
        return entry ? &listing->sources.items[entry->number - 1] : NULL;
    if (!vector_push(&listing->sources, (struct source_file){0}))
        return NULL;
    entry->number = listing->sources.count;
    struct source_file *source = &listing->sources.items[entry->number - 1];
    const char *text = profile_text(listing->names, path);
    struct source_finder *finder = listing->view->sources;
    struct binary *named_by =
        source_finder_trusts(finder, finder->only, listing->binary) ? listing->binary : NULL;
    if (source_finder_read(finder, text, named_by, source, NULL) && source->state != SOURCE_FOUND)
        monitor_warn(listing->view->monitor,
                     source->state == SOURCE_NEWER
                         ? "%s is newer than the binary, so its lines may have moved"
                         : "%s is " SOURCE_MISSING_ADVICE,
                     text);
    return source;
}

static void print_place(struct instruction_listing *listing, const struct frame *frame)
{
    struct output *out = listing->view->out;
    const struct source_file *source = source_at(listing, frame->file);
    const char *text = source ? source_file_line(source, frame->line) : NULL;
    annotation_print_shares(out, listing->annotation, NULL);
    output_text(out, "  ");
    output_safe_text(out, text_base_name(profile_text(listing->names, frame->file)));
    output_printf(out, ":%" PRIu32, frame->line);
    if (frame->outer) {
        output_char(out, ' ');
        output_safe_text(out, profile_function_name(listing->names, frame->function));
        output_text(out, " [i]");
    }
    output_text(out, text ? "  " : "");
    output_source_line(out, text ? text + strspn(text, " \t") : "");
    output_char(out, '\n');
}

static void print_text(struct instruction_listing *listing)
{
    struct output *out = listing->view->out;
    output_text(out, "\n" SHARES_HEADING "     Address  Instruction\n");
    const struct frame *place = NULL;
    uint64_t next = 0;
    for (size_t i = 0; i < listing->instructions.count; i++) {
        const struct instruction *row = &listing->instructions.items[i];
        if (!is_shown(listing, i))
            continue;
        if (place && row->spot.key.low != next)
            output_text(out, "                        ...\n");
        if (frame_at(listing, i) != place && frame_at(listing, i)->line)
            print_place(listing, frame_at(listing, i));
        place = frame_at(listing, i);
        next = row->spot.key.low + row->size;
        annotation_print_shares(out, listing->annotation, &row->spot);
        output_printf(out, "  %#10" PRIx64 "  ", row->spot.key.low);
        output_safe_text(out, (const char *)listing->texts.bytes + row->text);
        output_char(out, '\n');
    }
}

static void print_json(struct instruction_listing *listing)
{
    struct json *json = listing->view->json;
    json_array(json, "instructions");
    for (size_t i = 0; i < listing->instructions.count; i++) {
        const struct instruction *row = &listing->instructions.items[i];
        const struct frame *frame = frame_at(listing, i);
        if (!is_shown(listing, i))
            continue;
        json_object(json, NULL);
        json_address(json, "address", row->spot.key.low);
        json_int(json, "size", (int64_t)row->size);
        json_string(json, "text", (const char *)listing->texts.bytes + row->text);
        json_string(json, "function", profile_function_name(listing->names, frame->function));
        json_string(json, "file", profile_text(listing->names, frame->file));
        json_int(json, "line", frame->line);
        annotation_json_costs(json, listing->annotation, &row->spot);
        json_end_object(json);
    }
    json_end_array(json);
}

struct instruction_listing *instruction_listing_new(const struct annotation *annotation,
                                                    const struct annotate_view *view,
                                                    struct binary *binary, struct error *err)
{
    AUTO(instruction_listing) *listing = malloc(sizeof *listing);
    if (!listing)
        return as_null(fail_memory(err));
    *listing = (struct instruction_listing){annotation, view, binary};
    return read_instructions(listing, err) && name_instructions(listing, err) ? TAKE(listing)
                                                                              : NULL;
}

void show_instructions(struct instruction_listing *listing)
{
    (listing->view->json ? print_json : print_text)(listing);
}
