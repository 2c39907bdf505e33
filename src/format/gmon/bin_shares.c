#include "format/gmon/bin_shares.h"

#include "base/bsearch.h"
#include "base/quantity.h"
#include "format/gmon/gmon.h"

/* Of wider bins, only this many bytes are searched for the functions that share them. */
enum { WIDEST_SHARED_BIN = 64 * 1024 };

/* Bins up to this size, such as the C library's, blur no more than the edges of functions. */
enum { WIDEST_SHARP_BIN = 8, MOST_DOUBTFUL_PERCENT = 5 };

/* A run of a bin's bytes that belong to one function, or to none. */
struct piece {
    const struct symbol *function;
    uint64_t size;
};

/* NULL if there is none. */
static const struct symbol *first_symbol_above(const struct symbols *symbols, uint64_t address)
{
    size_t above = COUNT_LEADING(i, symbols->rows.count, symbols->rows.items[i].address <= address);
    return above < symbols->rows.count ? &symbols->rows.items[above] : NULL;
}

/* As in gprof, a step of two bytes belongs to a function that starts at its second. */
static struct piece piece_at(const struct symbols *symbols, uint64_t start, uint64_t most)
{
    const struct symbol *late = symbols_at(symbols, start + 1);
    const struct symbol *function = late ? late : symbols_at(symbols, start);
    const struct symbol *next = first_symbol_above(symbols, start + 1);
    uint64_t size = next ? MIN(next->address - start, most) : most;
    if (function)
        size = MIN(size, function->address + function->size - start);
    return (struct piece){function, MAX(size - size % GMON_SMALLEST_BIN, GMON_SMALLEST_BIN)};
}

/* The bytes that functions have in a bin. */
static uint64_t code_bytes(const struct symbols *symbols, uint64_t start, uint64_t size,
                           bool *has_several)
{
    const struct symbol *last = NULL;
    uint64_t bytes = 0;
    for (uint64_t at = 0; at < size;) {
        struct piece piece = piece_at(symbols, start + at, size - at);
        at += piece.size;
        if (!piece.function)
            continue;
        *has_several |= last && last != piece.function;
        last = piece.function;
        bytes += piece.size;
    }
    return bytes;
}

/* Unlike gprof this gives nothing to the padding between functions, which cannot run. */
void gmon_share_bin(struct gmon_sharing *sharing, uint64_t start, uint64_t size, uint64_t count)
{
    bool has_several = false;
    uint64_t searched = MIN(size, WIDEST_SHARED_BIN), given = 0;
    uint64_t code = code_bytes(sharing->symbols, start, searched, &has_several);
    for (uint64_t at = 0, done = 0; done < code;) {
        struct piece piece = piece_at(sharing->symbols, start + at, searched - at);
        if (piece.function) {
            done += piece.size;
            uint64_t due = (count * done + code / 2) / code;
            address_counter_add(sharing->counter, MAX(start + at, piece.function->address),
                                due - given);
            given = due;
        }
        at += piece.size;
    }
    address_counter_add(sharing->counter, start, count - given);

    sharing->samples += count;
    if (has_several && size > WIDEST_SHARP_BIN) {
        sharing->doubtful_samples += count;
        sharing->widest_doubtful_bytes = MAX(sharing->widest_doubtful_bytes, size);
    }
}

/* One stray sample, as of a sleeping core or of code in RAM, widens all of OpenOCD's bins. */
void gmon_sharing_warn(const struct gmon_sharing *sharing)
{
    if (sharing->doubtful_samples * 100 <= sharing->samples * MOST_DOUBTFUL_PERCENT)
        return;
    monitor_warn(sharing->counter->monitor,
                 "%s: %s of the samples lie in bins of %s that span several functions, so they "
                 "are shared out by size alone; profile a narrower range, as with OpenOCD's "
                 "'profile SECONDS FILE START END'",
                 sharing->counter->input_name,
                 quantity_share(sharing->doubtful_samples, sharing->samples).text,
                 quantity_bytes(sharing->widest_doubtful_bytes).text);
}
