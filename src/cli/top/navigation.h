/* Where the user is, how they came there, and what each key does to that. */
#pragma once

#include "query/rolling/history.h"
#include "query/rolling/listing.h"

enum { PLACE_TEXT_BYTES = 256, TRAIL_PLACES = 64 };

struct place {
    enum listing_kind kind;
    uint64_t process, function; /* as in struct question */
    char process_label[PLACE_TEXT_BYTES], function_label[PLACE_TEXT_BYTES];
    char filter[PLACE_TEXT_BYTES];

    size_t cursor, first_row;
    uint64_t chosen; /* the key that the cursor follows; until there is one, it stays at the top */
    enum role chosen_role;
};

enum browser_mode { MODE_ROWS, MODE_TYPING, MODE_HELP, MODE_OUTPUT, MODE_ANNOTATION };

/* Set `order` and `span`; the rest starts as zeros. */
struct browser {
    enum tally_order order;
    enum span span;
    enum browser_mode mode;
    bool paused;
    uint64_t to_annotate; /* the key of a function, until it has been printed */
    size_t page_rows;
    struct place place;
    struct place trail[TRAIL_PLACES]; /* oldest first */
    size_t trail_length;
};

/* What a key asks of the browser's caller. */
enum request { REQUEST_NOTHING, REQUEST_ROWS, REQUEST_RESET, REQUEST_REDRAW, REQUEST_QUIT };

/* It borrows from the browser. */
struct question browser_question(const struct browser *browser);

/* Puts the cursor on its row of a listing that answers the question, and scrolls to show it. */
void browser_settle(struct browser *browser, const struct listing *listing, size_t page_rows);

/* `listing` is the one that it last settled on. */
enum request browser_press(struct browser *browser, const struct listing *listing, unsigned key);
