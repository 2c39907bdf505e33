/* What a recording has brought, of late and since its start. */
#pragma once

#include "query/rolling/rolling_aggregate.h"

enum span { SPAN_RECENT, SPAN_WHOLE, SPAN_COUNT };

/* Set `window_ns`; the rest starts as zeros. */
struct history {
    int64_t window_ns;
    struct aggregate spans[SPAN_COUNT];
    VECTOR(struct aggregate) parts; /* of the window, oldest first */
};

void history_fini(struct history *history);

/* Forgets all costs. */
void history_clear(struct history *history);

bool history_add(struct history *history, const struct aggregate *interval, struct error *err);
