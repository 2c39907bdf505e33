/* What a terminal sends to `cairn top`, and where the keys lead. */
#include "cli/tui/keys.h"
#include "cli/top/navigation.h"
#include "fuzz/targets.h"
#include "support/c/unit.h"

enum { MOST_ROWS = 12, PAGE_ROWS = 4 };

/* Rows come and go between keys. */
static void fill(struct listing *listing, uint64_t *seed)
{
    listing->rows.count = 0;
    for (uint64_t left = random_below(seed, MOST_ROWS); left; left--) {
        struct listing_row row = {
            .subject = {.key = 1 + random_below(seed, MOST_ROWS), .label = "row"}};
        require(vector_push(&listing->rows, row));
    }
}

void fuzz_keys(struct cursor in)
{
    AUTO_FREE struct browser *browser = calloc(1, sizeof *browser);
    SCOPED(listing) listing = {0};
    uint64_t seed = 0;
    unsigned key;
    for (size_t used; (used = key_decode(in.next, cursor_left(&in), &key));) {
        require(browser && used <= cursor_left(&in));
        cursor_skip(&in, used);
        fill(&listing, &seed);
        browser_settle(browser, &listing, PAGE_ROWS);
        require(browser->place.cursor - browser->place.first_row < PAGE_ROWS);
        browser_press(browser, &listing, key);
        require(strlen(browser_question(browser).filter) < PLACE_TEXT_BYTES);
    }
}
