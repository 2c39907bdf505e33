#include "format/perf_data/kernel_excerpt.h"

#include <inttypes.h>
#include <string.h>

#include "base/bsearch.h"
#include "base/numbers.h"
#include "symbolize/kernel/kallsyms.h"

/* An address of the profile, and the last function that starts between it and the one before. */
struct lookup {
    uint64_t address;
    uint64_t function_address;
    const char *lines, *lines_end; /* a function may have several names */
};

static int by_address(const void *left, const void *right)
{
    return COMPARE(((const struct lookup *)left)->address, ((const struct lookup *)right)->address);
}

/* The first lookup at or above the address. The list is nearly sorted, so try `guess` first. */
static size_t find_lookup(const struct lookup *lookups, size_t count, size_t guess,
                          uint64_t address)
{
    if ((guess == count || lookups[guess].address >= address) &&
        (!guess || lookups[guess - 1].address < address))
        return guess;
    return COUNT_LEADING(i, count, lookups[i].address < address);
}

/* Advances past the digits. strtoull() would dominate the time of the whole scan. */
static uint64_t read_address(const char **text)
{
    uint64_t address = 0;
    const char *digit = *text;
    for (; *digit > ' '; digit++)
        address = address << 4 | kallsyms_digit((uint8_t)*digit);
    *text = digit;
    return address;
}

static void match_symbols(struct lookup *lookups, size_t count, const char *line,
                          uint64_t kaslr_shift)
{
    size_t at = 0;
    for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
        const char *rest = line;
        uint64_t address = read_address(&rest) + kaslr_shift;
        bool is_code = end - rest > 2 && ((rest[1] | 0x20) == 't' || (rest[1] | 0x20) == 'w');
        if (!is_code || (kaslr_shift && end[-1] == ']'))
            continue;
        at = find_lookup(lookups, count, at, address);
        struct lookup *lookup = at < count ? &lookups[at] : NULL;
        if (lookup && lookup->lines_end == line && lookup->function_address == address)
            lookup->lines_end = end + 1;
        else if (lookup && address > lookup->function_address)
            *lookup = (struct lookup){lookup->address, address, line, end + 1};
    }
}

void kernel_excerpt(struct buffer *to, const char *list, uint64_t kaslr_shift,
                    const struct profile *profile)
{
    AUTO_VECTOR(struct lookup) lookups = {0};
    for (location_id id = 1; id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        if (location->kind == CODE_KERNEL)
            to->failed |=
                !vector_push(&lookups, (struct lookup){location_lookup_address(location)});
    }
    vector_sort(&lookups, by_address);
    match_symbols(lookups.items, lookups.count, list, kaslr_shift);
    for (size_t i = 0; i < lookups.count; i++) {
        for (const char *line = lookups.items[i].lines, *end; line != lookups.items[i].lines_end;
             line = end) {
            read_address(&line);
            end = strchrnul(line, '\n') + 1;
            buffer_printf(to, "%016" PRIx64, lookups.items[i].function_address);
            buffer_put(to, line, (size_t)(end - line));
        }
    }
}
