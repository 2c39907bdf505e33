/* Source text with the cost of each line: the function's own, then each function inlined in it. */
#include <inttypes.h>

#include "cli/annotate/annotate_view.h"

/* The lines of one function in one file, in order. */
struct passage {
    const struct tally_row *first, *end;
    struct frame frame; /* of the first */
    bool is_own;
    struct cost self;
};

struct listing {
    const struct annotation *annotation;
    const struct annotate_view *view;
    struct source_file source;
    bool has_advised; /* on a missing file: once is enough */
};

static struct frame frame_of(const struct profile *profile, const struct tally_row *spot)
{
    return profile->frames.items[spot->id];
}

static int compare_passages(const void *left, const void *right)
{
    const struct passage *a = left, *b = right;
    int order = COMPARE(b->is_own, a->is_own);
    order = order ? order : COMPARE(b->self.weight, a->self.weight);
    return order ? order : COMPARE(a->first, b->first);
}

static struct passage passage_from(const struct annotation *annotation,
                                   const struct tally_row *first)
{
    const struct tally_row *end = annotation->lines.rows.items + annotation->lines.rows.count;
    struct passage passage = {first, first, frame_of(annotation->profile, first)};
    passage.is_own = passage.frame.function == annotation->function;
    for (; passage.end < end; passage.end++) {
        struct frame frame = frame_of(annotation->profile, passage.end);
        if (frame.function != passage.frame.function || frame.file != passage.frame.file)
            break;
        cost_add(&passage.self, passage.end->self);
    }
    return passage;
}

static void print_line(const struct listing *listing, uint64_t line, const struct tally_row *spot)
{
    struct output *out = listing->view->out;
    const char *text = source_file_line(&listing->source, (uint32_t)line);
    if (!text && !spot)
        return;
    annotation_print_shares(out, listing->annotation, spot);
    if (line)
        output_printf(out, " %6" PRIu64 "%s", line, text && *text ? "  " : "");
    else
        output_text(out, "         (code that the compiler gave no line)");
    output_source_line(out, text ? text : "");
    output_char(out, '\n');
}

static void print_plain_lines(const struct listing *listing, uint64_t first, uint64_t end)
{
    for (uint64_t line = first; line < MIN(end, listing->source.lines.count + 1); line++)
        print_line(listing, line, NULL);
}

static void print_heading(const struct listing *listing, const struct passage *passage)
{
    static const char *const REMARKS[] = {
        [SOURCE_MISSING] = (" (the file is " SOURCE_MISSING_ADVICE ")"),
        [SOURCE_FOUND] = "",
        [SOURCE_NEWER] = " (the file is newer than the binary, so lines may have moved)",
    };
    const struct profile *profile = listing->annotation->profile;
    struct output *out = listing->view->out;
    output_char(out, '\n');
    output_safe_text(out, profile_function_name(profile, passage->frame.function));
    output_text(out, passage->is_own ? "" : " [i]");
    if (passage->frame.file) {
        output_text(out, " in ");
        output_safe_text(out, profile_text(profile, passage->frame.file));
        bool repeats = listing->source.state == SOURCE_MISSING && listing->has_advised;
        output_text(out, repeats ? " (no source either)" : REMARKS[listing->source.state]);
    }
    output_text(out, "\n" SHARES_HEADING "   Line\n");
}

/* The function's own text starts at its first line. An inlined one gets only the lines with a cost,
 * and those between that are near. */
static void print_passage(const struct listing *listing, const struct passage *passage)
{
    const struct profile *profile = listing->annotation->profile;
    const struct function *function = &profile->functions.items[passage->frame.function];
    uint64_t context = MIN(listing->view->context, UINT32_MAX);
    uint64_t next = 0; /* the line after the last printed */
    print_heading(listing, passage);
    if (passage->is_own && function->file == passage->frame.file)
        next = function->line;
    for (const struct tally_row *spot = passage->first; spot < passage->end; spot++) {
        uint64_t line = frame_of(profile, spot).line;
        if (next && line > next + 2 * context + 1 && listing->source.lines.count) {
            print_plain_lines(listing, next, next + context);
            output_text(listing->view->out, "                   ...\n");
            next = line - context;
        }
        print_plain_lines(listing, next ? next : line, line);
        print_line(listing, line, spot);
        next = line ? line + 1 : next;
    }
    if (passage->is_own && next)
        print_plain_lines(listing, next, next + context);
}

static void json_passage(const struct listing *listing, const struct passage *passage)
{
    static const char *const STATES[] = {
        [SOURCE_MISSING] = "missing", [SOURCE_FOUND] = "found", [SOURCE_NEWER] = "newer"};
    const struct profile *profile = listing->annotation->profile;
    struct json *json = listing->view->json;
    for (const struct tally_row *spot = passage->first; spot < passage->end; spot++) {
        struct frame frame = frame_of(profile, spot);
        const char *text = source_file_line(&listing->source, frame.line);
        json_object(json, NULL);
        json_string(json, "function", profile_function_name(profile, frame.function));
        json_bool(json, "inlined", !passage->is_own);
        json_string(json, "file", profile_text(profile, frame.file));
        json_int(json, "line", frame.line);
        figures_json_costs(json, profile, spot->self, spot->total);
        json_string(json, "source", STATES[listing->source.state]);
        if (text)
            json_string(json, "text", text);
        json_end_object(json);
    }
}

static bool show_passage(struct listing *listing, const struct passage *passage, struct error *err)
{
    const char *path = profile_text(listing->annotation->profile, passage->frame.file);
    listing->source = (struct source_file){0};
    bool ok = source_finder_read(listing->view->sources, path, NULL, &listing->source, err);
    if (ok)
        (listing->view->json ? json_passage : print_passage)(listing, passage);
    listing->has_advised |= *path && listing->source.state == SOURCE_MISSING;
    source_file_fini(&listing->source);
    return ok;
}

bool show_lines(const struct annotation *annotation, const struct annotate_view *view,
                struct error *err)
{
    const struct tally_row *spots = annotation->lines.rows.items;
    size_t count = annotation->has_lines ? annotation->lines.rows.count : 0;
    AUTO_VECTOR(struct passage) passages = {0};
    for (size_t i = 0; i < count; i = (size_t)(passages.items[passages.count - 1].end - spots))
        if (!vector_push(&passages, passage_from(annotation, &spots[i])))
            return fail_memory(err);
    vector_sort(&passages, compare_passages);

    if (view->json)
        json_array(view->json, "lines");
    struct listing listing = {annotation, view};
    for (size_t i = 0; i < passages.count; i++)
        if (!show_passage(&listing, &passages.items[i], err))
            return false;
    if (view->json)
        json_end_array(view->json);
    return true;
}
