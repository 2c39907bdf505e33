/* The source text of a page. */
#include "format/html/page_data.h"

#include <stdio.h>

#include "base/numbers.h"
#include "symbolize/source/source_finder.h"

/* The first two are as in web/src/views/source_lines.ts. */
enum { CONTEXT_LINES = 3, LONGEST_BRIDGE = 40, LONGEST_LINE_BYTES = 400 };

/* A line that was sampled, or where a function starts. */
struct anchor {
    string_id file;
    function_id function;
    uint32_t line;
};

static int compare_anchors(const void *left, const void *right)
{
    const struct anchor *a = left;
    const struct anchor *b = right;
    if (a->file != b->file)
        return COMPARE(a->file, b->file);
    return COMPARE(id_pair(a->function, a->line), id_pair(b->function, b->line));
}

/* Fills `anchors`, which has room for two a frame, and gives their number. */
static size_t find_anchors(struct anchor *anchors, const struct profile *page)
{
    size_t count = 0;
    for (size_t id = 1; id < page->frames.count; id++) {
        const struct frame *frame = &page->frames.items[id];
        const struct function *function = &page->functions.items[frame->function];
        if (frame->file && frame->line)
            anchors[count++] = (struct anchor){frame->file, frame->function, frame->line};
        if (function->file && function->line)
            anchors[count++] = (struct anchor){function->file, frame->function, function->line};
    }
    qsort(anchors, count, sizeof *anchors, compare_anchors);
    return count;
}

/* `wanted` is by line, up to and including `line_count`. */
static void mark_lines(bool *wanted, size_t line_count, const struct anchor *anchors, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t line = anchors[i].line;
        bool bridges = i && anchors[i - 1].function == anchors[i].function &&
                       line - anchors[i - 1].line <= LONGEST_BRIDGE;
        size_t first = line > CONTEXT_LINES ? line - CONTEXT_LINES : 1;
        for (size_t at = bridges ? anchors[i - 1].line : first;
             at <= line + CONTEXT_LINES && at <= line_count; at++)
            wanted[at] = true;
    }
}

/* Gives the first line after the excerpt. */
static uint32_t write_excerpt(const struct source_file *file, const bool *wanted, uint32_t line,
                              struct json *json)
{
    json_object(json, NULL);
    json_int(json, "firstLine", line);
    json_array(json, "lines");
    for (; line <= file->lines.count && wanted[line]; line++) {
        const char *whole = source_file_line(file, line);
        char text[LONGEST_LINE_BYTES];
        snprintf(text, sizeof text, "%s", whole ? whole : "");
        json_string(json, NULL, text);
    }
    json_end_array(json);
    json_end_object(json);
    return line;
}

static bool write_file(const struct source_file *file, const struct anchor *anchors, size_t count,
                       struct json *json, struct error *err)
{
    static const char *const PROBLEMS[] = {
        [SOURCE_MISSING] = SOURCE_MISSING_ADVICE,
        [SOURCE_FOUND] = "",
        [SOURCE_NEWER] = "changed since the recording, so its lines may have moved",
    };
    AUTO_FREE bool *wanted = array_new(file->lines.count + 1, sizeof *wanted);
    if (!wanted)
        return fail_memory(err);
    mark_lines(wanted, file->lines.count, anchors, count);

    json_object(json, NULL);
    json_int(json, "file", anchors->file);
    json_string(json, "problem", PROBLEMS[file->state]);
    json_array(json, "excerpts");
    for (uint32_t line = 1; line <= file->lines.count; line++)
        if (wanted[line])
            line = write_excerpt(file, wanted, line, json);
    json_end_array(json);
    json_end_object(json);
    return true;
}

bool html_write_sources(const struct profile *profile, const struct profile *page,
                        struct json *json, const struct write_options *options, struct error *err)
{
    AUTO_FREE struct anchor *rows = array_new(2 * page->frames.count, sizeof *rows);
    if (!rows)
        return fail_memory(err);
    size_t count = find_anchors(rows, page);
    SCOPED(source_finder) finder = {profile, &options->search, page->wall_start_ns};
    json_array(json, "sources");
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && rows[end].file == rows[first].file)
            end++;
        SCOPED(source_file) file = {0};
        if (!monitor_step(options->monitor, "reading sources", first, count, err) ||
            !source_finder_read(&finder, profile_text(page, rows[first].file), NULL, &file, err) ||
            !write_file(&file, &rows[first], end - first, json, err))
            return false;
    }
    json_end_array(json);
    return true;
}
