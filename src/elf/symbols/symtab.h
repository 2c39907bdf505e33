/*
 * A table of functions: one compact array in address order. Its index by name, of four bytes a
 * symbol, is built when a name is first asked for. Any thread may read a finished table.
 */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/vector.h"

enum symbol_binding { SYMBOL_GLOBAL, SYMBOL_WEAK, SYMBOL_LOCAL };

enum symbol_label {
    LABEL_NONE,
    LABEL_ORIGIN,      /* the source file of a local symbol, which may have no name */
    LABEL_VERSION,     /* name@@label */
    LABEL_OLD_VERSION, /* name@label */
};

enum { MOST_LABELS = 1 << 24 };

struct __attribute__((packed, aligned(4))) symbol {
    uint64_t address;
    uint32_t size;
    uint32_t name;           /* an offset in `text`; the name has no version */
    uint32_t label : 24;     /* an index in `labels` */
    uint32_t label_kind : 2; /* enum symbol_label */
    uint32_t binding : 2;    /* enum symbol_binding */
    uint32_t unsized : 1;    /* it states no size, so `size` is the room up to what follows */
    uint32_t is_stub : 1;    /* in the PLT */
    uint32_t is_thumb : 1;   /* Arm's 16-bit instruction set */
};
_Static_assert(sizeof(struct symbol) == 20, "a symbol takes 20 bytes");

/* All zeros is an empty table. */
struct symbols {
    VECTOR(struct symbol) rows; /* of those at one address, the best name is first */
    VECTOR(uint32_t) labels;    /* offsets in `text` */
    struct buffer text;
    _Atomic(uint32_t *) by_name;
};

void symbols_fini(struct symbols *symbols);

/* Ends the building: puts the rows in order, drops repeats, and cuts unsized ones at the next.
 * If memory ran out, now or before, `text.failed` is set and the table is empty. */
void symbols_finish(struct symbols *symbols);

static inline const char *symbol_name(const struct symbols *symbols, const struct symbol *symbol)
{
    return (const char *)symbols->text.bytes + symbol->name;
}

/* "" for LABEL_NONE. */
const char *symbol_label(const struct symbols *symbols, const struct symbol *symbol);

/* The function that holds an address, by the name that a programmer would look for; or NULL. */
const struct symbol *symbols_at(const struct symbols *symbols, uint64_t address);

/* Whether `name` is as good a name for the function as `best`, which symbols_at() gave. */
bool symbols_is_equal_alias(const struct symbols *symbols, const struct symbol *best,
                            const char *name);

/* A place in the order of names. */
struct symbol_cursor {
    const struct symbols *symbols;
    const uint32_t *next, *end;
    const char *version; /* that the name asked for, with its @; or NULL */
    bool failed;         /* there was no memory for the index */
};

/* The first symbol of that name, or NULL; `cursor`, unless NULL, then leads to the others. "memcpy"
 * finds every version, and "memcpy@GLIBC_2.14" that one. The cursor borrows `name`. */
const struct symbol *symbols_find(const struct symbols *symbols, const char *name,
                                  struct symbol_cursor *cursor);

/* The same for all names that start with `prefix`, in the order of their bytes. */
const struct symbol *symbols_find_prefix(const struct symbols *symbols, const char *prefix,
                                         struct symbol_cursor *cursor);

/* NULL at the end. */
const struct symbol *symbols_next(struct symbol_cursor *cursor);
