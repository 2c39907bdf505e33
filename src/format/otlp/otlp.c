/* OpenTelemetry's profiles, as a row of the table. */
#include "base/text.h"
#include "format/format.h"
#include "format/otlp/container.h"
#include "format/otlp/otlp_encoder.h"

static void describe(const void *context, process_id process, struct attribute_set *resource)
{
    (void)process;
    const struct profile *profile = context;
    for (size_t i = 0; i < profile->properties.count; i++) {
        const struct property *property = &profile->properties.items[i];
        if (property->kind == PROPERTY_LABEL)
            attribute_set_add_label(resource, profile_text(profile, property->key),
                                    profile_text(profile, property->value));
    }
    const char *host = profile_property(profile, PROPERTY_FACT, FACT_HOST);
    if (host)
        attribute_set_add_text(resource, ATTRIBUTE_HOST, host);
    const char *target = profile_property(profile, PROPERTY_FACT, FACT_TARGET);
    if (target && text_starts_with(target, "cgroup /")) {
        const struct container container = container_of_cgroup(target);
        attribute_set_add_container(resource, container.id, container.pod_uid);
    }
}

static bool write_otlp(const struct profile *profile, struct output *out,
                       const struct write_options *options, struct error *err)
{
    const struct otlp_options choices = {
        .owner = BY_THREAD,
        .by_count = options->count,
        .has_arguments = options->include & INCLUDE_ARGUMENTS,
        .monitor = options->monitor,
        .describe = describe,
        .context = profile,
    };
    AUTO(otlp_encoder) *encoder = otlp_encoder_new(profile, &choices, err);
    SCOPED(buffer) message = {0};
    if (!encoder || !otlp_encode(encoder, &message, err))
        return false;
    output_buffer(out, &message);
    return true;
}

const struct format format_otlp = {
    .name = "otlp",
    .endings = (const char *const[]){".otlp", ".otlp.pb", NULL},
    .detail = DETAIL_THREADS,
    .binary = true,
    .write = write_otlp,
};
