/* One function's cost by source line and by address. */
#pragma once

#include "query/tally.h"

struct annotation {
    const struct profile *profile;
    function_id function;
    struct cost self, total; /* of the function, as `report` gives them */
    struct cost whole;
    /* Of the function and of those inlined in it, in the order of function, file and line. A row's
     * id is one of its frames. */
    struct tally lines;
    struct tally addresses; /* in order; a row's `key.low` lies inside an instruction */
    bool has_lines;
};

/* Set `profile` and `function`; the rest starts as zeros. */
bool annotation_init(struct annotation *annotation, struct error *err);
void annotation_fini(struct annotation *annotation);
