/* A listing's rows on the screen. Their columns follow only its width, so they stand still. */
#pragma once

#include "cli/tui/canvas.h"
#include "query/rolling/listing.h"

struct columns {
    struct canvas *canvas;
    const struct profile *events; /* may be NULL while there are no rows */
    const struct listing *listing;
    struct question question; /* that the listing answers */
    bool by_thread;
};

/* Draws a row on the present line, or the titles for NULL. */
void columns_draw(const struct columns *columns, const struct listing_row *row);
