#include "format/perf_data/kernel_excerpt.h"

#include <inttypes.h>
#include <string.h>

#include "base/bsearch.h"
#include "base/numbers.h"
#include "symbolize/kernel/kallsyms.h"

/* An address of the profile, and the last function that starts between it and the one before. */
struct need {
    uint64_t address;
    uint64_t function_address;
    const char *lines, *lines_end; /* a function may have several names */
};

static int by_address(const void *left, const void *right)
{
    return COMPARE(((const struct need *)left)->address, ((const struct need *)right)->address);
}

/* The first need at or above the address. The list mostly rises, so it is mostly `guess` again. */
static size_t find_need(const struct need *needs, size_t count, size_t guess, uint64_t address)
{
    if ((guess == count || needs[guess].address >= address) &&
        (!guess || needs[guess - 1].address < address))
        return guess;
    return COUNT_LEADING(i, count, needs[i].address < address);
}

/* Passes the digits, of which strtoull() would make the largest cost here. */
static uint64_t read_address(const char **text)
{
    uint64_t address = 0;
    const char *digit = *text;
    for (; *digit > ' '; digit++)
        address = address << 4 | kallsyms_digit((uint8_t)*digit);
    *text = digit;
    return address;
}

static void meet_needs(struct need *needs, size_t count, const char *line, uint64_t distance)
{
    size_t at = 0;
    for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
        const char *rest = line;
        uint64_t address = read_address(&rest) + distance;
        bool is_code = end - rest > 2 && ((rest[1] | 0x20) == 't' || (rest[1] | 0x20) == 'w');
        if (!is_code || (distance && end[-1] == ']'))
            continue;
        at = find_need(needs, count, at, address);
        struct need *need = at < count ? &needs[at] : NULL;
        if (need && need->lines_end == line && need->function_address == address)
            need->lines_end = end + 1;
        else if (need && address > need->function_address)
            *need = (struct need){need->address, address, line, end + 1};
    }
}

void kernel_excerpt(struct buffer *to, const char *list, uint64_t distance,
                    const struct profile *profile)
{
    AUTO_VECTOR(struct need) needs = {0};
    for (location_id id = 1; id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        if (location->kind == CODE_KERNEL)
            to->failed |= !vector_push(&needs, (struct need){location_lookup_address(location)});
    }
    vector_sort(&needs, by_address);
    meet_needs(needs.items, needs.count, list, distance);
    for (size_t i = 0; i < needs.count; i++) {
        for (const char *line = needs.items[i].lines, *end; line != needs.items[i].lines_end;
             line = end) {
            read_address(&line);
            end = strchrnul(line, '\n') + 1;
            buffer_printf(to, "%016" PRIx64, needs.items[i].function_address);
            buffer_put(to, line, (size_t)(end - line));
        }
    }
}
