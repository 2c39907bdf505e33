/* The two ways of showing an annotation: by source line and by instruction. */
#pragma once

#include "cli/print_costs.h"
#include "format/common/disassembly.h"
#include "symbolize/source/source_finder.h"

/* The columns "Self" and "Total", as shares of the function's total; `spot` may be NULL. */
void annotation_print_shares(struct output *out, const struct annotation *annotation,
                             const struct tally_row *spot);
#define SHARES_HEADING "   Self   Total"

/* A line of source, with its tabs as spaces. */
void output_source_line(struct output *out, const char *line);

struct annotate_view {
    struct output *out;
    struct json *json; /* NULL for text */
    const struct monitor *monitor;
    struct source_finder *sources;
    uint64_t context; /* how many lines to show around each that has a cost */
    bool is_brief;    /* and likewise how many instructions */
};

/* In JSON it adds one member. */
bool show_lines(const struct annotation *annotation, const struct annotate_view *view,
                struct error *err);

/* In JSON it adds one member. */
void show_instructions(const struct disassembly *code, const struct annotate_view *view);
