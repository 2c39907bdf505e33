#include "format/otlp/otlp_encoder.h"
#include "format/sharing.h"
#include "io/output.h"
#include "push/protocols.h"

static void describe(const void *context, process_id process, struct attribute_set *resource)
{
    const struct interval *interval = context;
    const struct profile *profile = interval->profile;
    const struct owner *owner = &interval->owners->of_process.items[process];
    attribute_set_add_text(resource, ATTRIBUTE_SERVICE,
                           owners_service_name(interval->owners, profile, owner->service));
    const struct labels *labels = interval->options->labels;
    for (size_t i = 0; i < labels->list.count; i++)
        attribute_set_add_label(resource, labels->list.items[i].spelling,
                                labels->list.items[i].value);
    attribute_set_add_container(resource, profile_text(profile, owner->container_id),
                                profile_text(profile, owner->pod_uid));
}

static bool add_request(struct otlp_encoder *encoder, bool is_uncompressed,
                        struct requests *requests, struct error *err)
{
    SCOPED(buffer) plain = {0}, packed = {0};
    if (!otlp_encode(encoder, &plain, err))
        return false;
    packed.failed = !is_uncompressed && !gzip_append(&packed, &plain);
    return requests_take(requests, is_uncompressed ? &plain : &packed, err);
}

bool otlp_encode_interval(const struct interval *interval, struct requests *requests,
                          struct error *err)
{
    struct profile *profile = interval->profile;
    thread_id *threads = profile->samples.thread;
    for (size_t row = 0; row < profile->samples.rows; row++)
        threads[row] = owner_of(interval->owners, profile, threads[row])->thread;
    const struct otlp_options options = {
        .owner = BY_PROCESS,
        .has_arguments = interval->options->include & INCLUDE_ARGUMENTS,
        .describe = describe,
        .context = interval,
        .limit_bytes = REQUEST_PROFILE_BYTES,
        .limit_stacks = REQUEST_PROFILE_STACKS,
        .make_id = make_profile_id,
    };
    AUTO(otlp_encoder) *encoder = otlp_encoder_new(profile, &options, err);
    for (; encoder && otlp_encoder_has_more(encoder); profile->wall_start_ns += PART_STEP_NS)
        if (!add_request(encoder, interval->options->is_uncompressed, requests, err))
            return false;
    return encoder != NULL;
}
