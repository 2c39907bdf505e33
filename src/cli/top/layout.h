/* What stands where on the screen. */
#pragma once

#include "cli/top/navigation.h"
#include "cli/tui/canvas.h"

/* All that a screen shows, beside the browser's state. All zeros is one without samples. */
struct scene {
    const struct profile *events; /* NULL until the first interval */
    struct listing listing;       /* the answer to the browser's question */
    struct listing processes;
    bool by_thread;
    struct buffer message; /* the latest that is still to be printed */
    size_t message_count;
    uint64_t held_bytes; /* of the command's output */
};

void scene_fini(struct scene *scene);

/* How many rows of the listing a terminal has room for. */
size_t layout_page_rows(const struct scene *scene, struct terminal_size size);

/* Draws every line of a canvas that has been begun. The browser has settled on the listing. */
void layout_draw(struct canvas *canvas, const struct scene *scene, const struct browser *browser);
