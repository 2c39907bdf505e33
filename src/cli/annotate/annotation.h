/* One function's cost by source line and by address, and the two ways of showing it. */
#pragma once

#include "cli/print_costs.h"
#include "elf/binary.h"
#include "symbolize/source/source_finder.h"

/* A line of the function, or of one that is inlined in it; or an address of its code. */
struct spot {
    uint64_t key;      /* a frame_id with no outer frame, or an address inside an instruction */
    struct cost self;  /* of the samples that were taken there */
    struct cost total; /* and of those in what is called or inlined there, each counted once */
    size_t last_stack;
};

struct spots {
    VECTOR(struct spot) rows;
    struct map by_key;
};

struct annotation {
    struct profile *profile;
    function_id function;
    struct cost self, total; /* of the function, as `report` gives them */
    struct cost whole;
    struct spots lines, addresses;
    bool has_lines;
};

/* Set `profile` and `function`; the rest starts as zeros. */
bool annotation_init(struct annotation *annotation, struct error *err);
void annotation_fini(struct annotation *annotation);

/* The columns "Self" and "Total", as shares of the function's total; `spot` may be NULL. */
void annotation_print_shares(struct output *out, const struct annotation *annotation,
                             const struct spot *spot);
#define SHARES_HEADING "   Self   Total"

void annotation_json_costs(struct json *json, const struct annotation *annotation,
                           const struct spot *spot);

/* A line of source, with its tabs as spaces. */
void output_source_line(struct output *out, const char *line);

struct annotate_view {
    struct output *out;
    struct json *json; /* NULL for text */
    const struct monitor *monitor;
    struct source_finder *sources;
    uint64_t context; /* how many lines to show around each that has a cost */
};

/* Puts the lines in another order. In JSON it adds one member. */
bool show_lines(struct annotation *annotation, const struct annotate_view *view, struct error *err);

struct instruction_listing;

/* Puts the addresses in order, and borrows all three arguments. */
struct instruction_listing *instruction_listing_new(struct annotation *annotation,
                                                    const struct annotate_view *view,
                                                    struct binary *binary, struct error *err);
void instruction_listing_free(struct instruction_listing *listing);
DEFINE_AUTO(instruction_listing);

/* In JSON it adds one member. */
void show_instructions(struct instruction_listing *listing);
