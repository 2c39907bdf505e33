/* Turns an interval into a protocol's requests, split to the servers' limits. */
#pragma once

#include "push/owners.h"
#include "push/requests.h"
#include "push/url.h"

struct encode_options {
    enum protocol protocol;
    const struct labels *labels;
    unsigned include;     /* enum include */
    bool is_uncompressed; /* for OTLP */
};

/* Takes a finalized profile. Stacks, weights and the names of processes are sent, as
 * profile_for_sharing() leaves them, and command lines if `include` has them. The profile's
 * properties are not. */
bool push_encode(const struct profile *recorded, const struct encode_options *options,
                 struct services *services, struct requests *requests, struct error *err);
