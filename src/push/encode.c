#include "push/encode.h"

#include "format/sharing.h"
#include "push/protocols.h"
#include "push/sample_labels.h"
#include "query/filter/heap_history.h"

bool push_encode(const struct profile *recorded, const struct encode_options *options,
                 struct services *services, struct requests *requests, struct error *err)
{
    AUTO(profile) *profile = profile_for_sharing(recorded, options->include, err);
    if (!profile)
        return false;
    const struct heap_query whole = {{INT64_MIN, INT64_MAX}};
    if (!heap_history_resolve(profile, &whole))
        return fail_memory(err);
    if (!sample_labels_generalize(profile, err))
        return false;
    bool is_otlp = options->protocol == PROTOCOL_OTLP;
    SCOPED(owners) owners = {is_otlp, is_otlp && options->include & INCLUDE_ARGUMENTS};
    bool ok = services_begin_interval(services, recorded, err) &&
              owners_init(&owners, profile, options->labels, services, err);
    services_end_interval(services);
    const struct interval interval = {profile, &owners, options};
    return ok && (is_otlp ? otlp_encode_interval : pyroscope_encode)(&interval, requests, err);
}
