/* The lines that `perf script` prints, with any choice of fields. Each is parsed on its own. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A part of a line. All zeros is one that is absent. */
struct span {
    const char *start;
    size_t length;
};

bool span_is(struct span span, const char *text);

/* ADDRESS [SYMBOL[+0xOFFSET]] [(MODULE) | (inlined)] */
struct frame_line {
    uint64_t address;
    struct span symbol, module;
    bool inlined;
};

/* [COMM] [[PID/]TID] [[CPU]] [MISC] [DATE] [TIME:] [PERIOD] [EVENT:] [...] [FRAME] */
struct header_line {
    struct span comm, event;
    int32_t pid, tid, cpu; /* -1 if absent */
    int64_t time_ns;       /* -1 if absent */
    int64_t period;        /* -1 if absent */
    const char *rest;      /* what follows the fields above */
    bool has_frame;        /* as it has when no callchain was recorded */
    struct frame_line frame;
};

/* FILE:LINE [(inlined)], which follows the frame that it belongs to. */
struct source_line {
    struct span file;
    uint32_t line;
    bool inlined;
};

/* As line_is_remark(), but for the header of a thread whose name starts like a comment. */
bool is_comment(const char *line);

bool parse_frame_line(const char *line, struct frame_line *frame);
bool parse_source_line(const char *line, struct source_line *source);

/* Any text at all might be a COMM, so this cannot fail. */
struct header_line parse_header_line(const char *line);

/* True if it has fields that other text is unlikely to have. */
bool header_is_convincing(const struct header_line *header);

/* Registers, branches, instructions and source code, which Cairn has no use for. */
bool is_detail_line(const char *line);
