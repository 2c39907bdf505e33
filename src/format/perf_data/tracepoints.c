/* The kernel's descriptions of tracepoints: their fields, and in older pipes their names. */
#include <stdio.h>

#include "base/numbers.h"
#include "format/perf_data/perf_reader.h"

#define TRACING_MAGIC "\x17\x08\x44tracing"

static struct cursor read_text_file(struct cursor *in)
{
    return cursor_slice(in, cursor_u64(in));
}

static void name_tracepoint(struct perf_reader *reader, const char *system, struct cursor text)
{
    char start[512] = "", name[256], whole[512];
    struct cursor format = text;
    cursor_copy(&text, start, MIN(cursor_left(&text), sizeof start - 1));
    int id_at = 0;
    if (sscanf(start, "name: %255s ID: %n", name, &id_at) != 1 || !id_at)
        return;
    snprintf(whole, sizeof whole, "%.255s:%s", system, name);
    perf_events_describe_tracepoint(&reader->events, strtoull(start + id_at, NULL, 10),
                                    profile_intern_string(reader->profile, whole), format);
}

static void read_system(struct perf_reader *reader, const char *system, struct cursor *in)
{
    for (uint32_t left = cursor_u32(in); left && !in->failed; left--)
        name_tracepoint(reader, system, read_text_file(in));
}

void perf_read_tracepoints(struct perf_reader *reader, struct cursor in)
{
    if (!cursor_starts_with(in, TRACING_MAGIC, strlen(TRACING_MAGIC)))
        return;
    cursor_skip(&in, strlen(TRACING_MAGIC));
    cursor_string(&in); /* version */
    in.big_endian = cursor_u8(&in);
    cursor_skip(&in, 1 + sizeof(uint32_t)); /* the sizes of a long and of a page */
    for (int i = 0; i < 2; i++) {           /* "header_page", "header_event" */
        cursor_string(&in);
        read_text_file(&in);
    }
    read_system(reader, "ftrace", &in);
    for (uint32_t left = cursor_u32(&in); left && !in.failed; left--)
        read_system(reader, cursor_string(&in), &in);
}
