/* The state that all readers of one JVM share. */
#pragma once

#include "runtime/hotspot/lifetimes.h"
#include "runtime/sites.h"

struct jvm_view {
    struct vm vm;
    struct epochs code_epochs, class_epochs;
    struct sites sites;
    int64_t sample_ns; /* the instant of the sample at hand */
};

/* The result of symbolizing a frame. */
struct naming {
    site_id site;
    enum trust trust;    /* the least of its methods'; one with TRUST_NONE has no name */
    bool is_approximate; /* the address may belong to the innermost method's caller */
};
