/* OpenTelemetry's profiles, as a row of the table. */
#include "base/text.h"
#include "format/format.h"
#include "format/otlp/otlp_encoder.h"
#include "os/container.h"
#include "profile/merge.h"
#include "profile/process_containers.h"

/* What the properties say of resources. There may be one for each of many processes. */
struct resources {
    const struct profile *profile;
    const char *host;
    VECTOR(struct property) labels;
    string_id *containers; /* by process */
};

static void resources_fini(struct resources *resources)
{
    vector_fini(&resources->labels);
    free(resources->containers);
}

static bool resources_init(struct resources *resources, const struct profile *profile)
{
    *resources = (struct resources){profile, profile_property(profile, PROPERTY_FACT, FACT_HOST)};
    bool ok = (resources->containers = process_containers(profile));
    for (size_t i = 0; ok && i < profile->properties.count; i++)
        if (profile->properties.items[i].kind == PROPERTY_LABEL)
            ok = vector_push(&resources->labels, profile->properties.items[i]);
    return ok;
}

static void describe(const void *context, process_id process, struct attribute_set *resource)
{
    const struct resources *resources = context;
    const struct profile *profile = resources->profile;
    for (size_t i = 0; i < resources->labels.count; i++)
        attribute_set_add_label(resource, profile_text(profile, resources->labels.items[i].key),
                                profile_text(profile, resources->labels.items[i].value));
    if (resources->host && !text_equal(resources->host, SEVERAL_HOSTS))
        attribute_set_add_text(resource, ATTRIBUTE_HOST, resources->host);
    const struct container container =
        container_of_cgroup(profile_text(profile, resources->containers[process]));
    attribute_set_add_container(resource, container.id, container.pod_uid);
}

static bool write_otlp(const struct profile *profile, struct output *out,
                       const struct write_options *options, struct error *err)
{
    SCOPED(resources) resources;
    if (!resources_init(&resources, profile))
        return fail_memory(err);
    const struct otlp_options choices = {
        .owner = BY_THREAD,
        .by_count = options->count,
        .has_arguments = options->include & INCLUDE_ARGUMENTS,
        .monitor = options->monitor,
        .describe = describe,
        .context = &resources,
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
