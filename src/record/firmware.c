#include "record/firmware.h"

#include "base/text.h"

struct pipeline *firmware_open_pipeline(struct recording *recording, const char *elf,
                                        enum arch arch, const char *address, struct error *err)
{
    const struct task task = {.pid = FIRMWARE_PID, .tid = FIRMWARE_PID};
    struct pipeline *pipeline = recording_open_pipeline(recording, arch, false, err);
    if (!pipeline)
        return NULL;
    SCOPED(buffer) target = {0};
    buffer_printf(&target, "%s at %s", elf, address);
    if (target.failed)
        return as_null(fail_memory(err));
    profile_set_property(recording_profile(recording), PROPERTY_FACT, FACT_TARGET,
                         buffer_text(&target));
    pipeline_rename(pipeline, task, text_base_name(elf));
    return pipeline_map_image(pipeline, task, elf, err) ? pipeline : NULL;
}
