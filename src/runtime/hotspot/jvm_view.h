/* What every reader of one JVM works with. */
#pragma once

#include "runtime/hotspot/java_sites.h"
#include "runtime/hotspot/lifetimes.h"

struct jvm_view {
    struct vm vm;
    struct epochs code_epochs, class_epochs;
    struct java_sites sites;
    int64_t sample_ns; /* the instant of the sample at hand */
};

/* What to call a frame. */
struct naming {
    site_id site;
    enum trust trust; /* of the least trusted of its methods, which has no name if that is none */
    bool is_approximate; /* the address may instead be a caller's of the innermost of them */
};
