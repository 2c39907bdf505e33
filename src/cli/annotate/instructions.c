/* A disassembly as text, with its source lines, or as JSON. */
#include <inttypes.h>

#include "base/text.h"
#include "cli/annotate/annotate_view.h"
#include "cli/annotate/jumps.h"
#include "symbolize/source/source_text.h"

struct listing {
    const struct disassembly *code;
    const struct annotate_view *view;
    struct jumps jumps;
    VECTOR(struct source_file) sources;
    struct map source_of; /* by the string of its path: an index in `sources`, plus 1 */
};

static void listing_fini(struct listing *listing)
{
    for (size_t i = 0; i < listing->sources.count; i++)
        source_file_fini(&listing->sources.items[i]);
    jumps_fini(&listing->jumps);
    vector_fini(&listing->sources);
    map_fini(&listing->source_of);
}

/* NULL when memory runs out. */
static const struct source_file *source_at(struct listing *listing, string_id path)
{
    struct map_entry *entry = map_put(&listing->source_of, path);
    if (!entry || entry->number)
        return entry ? &listing->sources.items[entry->number - 1] : NULL;
    if (!vector_push(&listing->sources, (struct source_file){0}))
        return NULL;
    entry->number = listing->sources.count;
    struct source_file *source = &listing->sources.items[entry->number - 1];
    const char *text = profile_text(listing->code->names, path);
    struct source_finder *finder = listing->view->sources;
    struct binary *named_by = source_finder_trusts(finder, finder->only, listing->code->binary)
                                  ? listing->code->binary
                                  : NULL;
    if (source_finder_read(finder, text, named_by, source, NULL) && source->state != SOURCE_FOUND)
        monitor_warn(listing->view->monitor,
                     source->state == SOURCE_NEWER
                         ? "%s is newer than the binary, so its lines may have moved"
                         : "%s is " SOURCE_MISSING_ADVICE,
                     text);
    return source;
}

static void print_place(struct listing *listing, const struct frame *frame, size_t instruction)
{
    struct output *out = listing->view->out;
    const struct source_file *source = source_at(listing, frame->file);
    const char *text = source ? source_file_line(source, frame->line) : NULL;
    annotation_print_shares(out, listing->code->annotation, NULL);
    output_char(out, ' ');
    jumps_print_margin(&listing->jumps, out, instruction, true);
    output_char(out, ' ');
    output_safe_text(out, text_base_name(profile_text(listing->code->names, frame->file)));
    output_printf(out, ":%" PRIu32, frame->line);
    if (frame->outer) {
        output_char(out, ' ');
        output_safe_text(out, profile_function_name(listing->code->names, frame->function));
        output_text(out, " [i]");
    }
    output_text(out, text ? "  " : "");
    output_source_line(out, text ? text + strspn(text, " \t") : "");
    output_char(out, '\n');
}

static void print_text(struct listing *listing)
{
    struct output *out = listing->view->out;
    jumps_init(&listing->jumps, listing->code);
    output_text(out, "\n" SHARES_HEADING);
    jumps_print_margin(&listing->jumps, out, 0, true);
    output_text(out, "     Address  Instruction\n");
    const struct frame *place = NULL;
    uint64_t next = 0;
    for (size_t i = 0; i < listing->code->instructions.count; i++) {
        const struct instruction *row = &listing->code->instructions.items[i];
        if (!disassembly_shows(listing->code, i) ||
            (listing->view->is_brief &&
             !disassembly_is_near_a_cost(listing->code, i, listing->view->context)))
            continue;
        if (place && row->spot.key.low != next)
            output_text(out, "                        ...\n");
        const struct frame *frame = disassembly_frame(listing->code, i);
        if (frame != place && frame->line)
            print_place(listing, frame, i);
        place = frame;
        next = row->spot.key.low + row->size;
        annotation_print_shares(out, listing->code->annotation, &row->spot);
        output_char(out, ' ');
        jumps_print_margin(&listing->jumps, out, i, false);
        output_printf(out, " %#10" PRIx64 "  ", row->spot.key.low);
        output_safe_text(out, (const char *)listing->code->texts.bytes + row->text);
        output_char(out, '\n');
    }
}

static void print_json(struct listing *listing)
{
    struct json *json = listing->view->json;
    json_array(json, "instructions");
    for (size_t i = 0; i < listing->code->instructions.count; i++) {
        const struct instruction *row = &listing->code->instructions.items[i];
        const struct frame *frame = disassembly_frame(listing->code, i);
        if (!disassembly_shows(listing->code, i))
            continue;
        json_object(json, NULL);
        json_address(json, "address", row->spot.key.low);
        json_int(json, "size", (int64_t)row->size);
        json_string(json, "text", (const char *)listing->code->texts.bytes + row->text);
        json_string(json, "function", profile_function_name(listing->code->names, frame->function));
        json_string(json, "file", profile_text(listing->code->names, frame->file));
        json_int(json, "line", frame->line);
        figures_json_costs(json, listing->code->annotation->profile, row->spot.self,
                           row->spot.total);
        json_end_object(json);
    }
    json_end_array(json);
}

void show_instructions(const struct disassembly *code, const struct annotate_view *view)
{
    SCOPED(listing) listing = {code, view};
    (view->json ? print_json : print_text)(&listing);
}
