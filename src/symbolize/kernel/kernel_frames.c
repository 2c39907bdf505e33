#include "symbolize/kernel/kernel_frames.h"

#include "os/thread.h"
#include "symbolize/kernel/kallsyms.h"

static void *read_live(void *context)
{
    struct kernel_frames *kernel = context;
    live_kernel_read(&kernel->live_ahead, &kernel->symbols, &kernel->why_not);
    return NULL;
}

void kernel_frames_read_ahead(struct kernel_frames *kernel)
{
    if (kernel->module && kernel->source->live && !kernel->sought && !kernel->reads_ahead)
        kernel->reads_ahead = thread_start(&kernel->reader, read_live, kernel);
}

static void finish_reading(struct kernel_frames *kernel)
{
    if (kernel->reads_ahead)
        pthread_join(kernel->reader, NULL);
    else
        read_live(kernel);
    kernel->reads_ahead = false;
    kernel->live = kernel->live_ahead;
}

void kernel_frames_fini(struct kernel_frames *kernel)
{
    if (kernel->reads_ahead)
        finish_reading(kernel);
    symbols_fini(&kernel->symbols);
    live_kernel_fini(&kernel->live);
    vector_fini(&kernel->pending);
}

bool kernel_frames_set_symbols(struct kernel_frames *kernel, const char *text, size_t size)
{
    if (kernel->reads_ahead)
        finish_reading(kernel);
    symbols_fini(&kernel->symbols);
    kernel->sought = true;
    if (kallsyms_parse(&kernel->symbols, text, size, &kernel->why_not))
        kernel->why_not.kind = ERROR_NONE;
    return kernel->why_not.kind != ERROR_MEMORY;
}

const struct symbols *kernel_frames_symbols(struct kernel_frames *kernel)
{
    if (!kernel->sought && !kernel->source->live) {
        error_set(&kernel->why_not, ERROR_FAILURE,
                  "the symbols of the recorded kernel are not at hand; convert the file on the "
                  "machine that recorded it");
    } else if (!kernel->sought) {
        finish_reading(kernel);
        if (kernel->why_not.kind)
            monitor_warn(kernel->source->monitor, "%s", kernel->why_not.message);
    }
    kernel->sought = true;
    return kernel->why_not.kind ? NULL : &kernel->symbols;
}

location_id kernel_frames_locate(struct kernel_frames *kernel, struct profile *profile,
                                 struct location location)
{
    if (!kernel->module) {
        struct module module = {.path = profile_intern_string(profile, "[kernel]"),
                                .kind = CODE_KERNEL,
                                .arch = profile->arch};
        kernel->module = profile_intern_module(profile, module);
    }
    location.kind = CODE_KERNEL;
    location.module = kernel->module;
    location.variant = live_kernel_variant(&kernel->live, location_lookup_address(&location));
    size_t count_before = profile->locations.count;
    location_id id = profile_intern_location(profile, location);
    if (id == count_before && !vector_push(&kernel->pending, id))
        profile->failure = PROFILE_NO_MEMORY;
    return id;
}

/* Leaves pending only the locations whose symbols are right, and calls the others [kernel]. */
static bool drop_stale(struct kernel_frames *kernel, struct profile *profile, struct error *err)
{
    struct location_batch batch = {kernel->module, kernel->pending.items, kernel->pending.count};
    live_kernel_update(&kernel->live, &kernel->symbols, profile, batch);
    kernel->pending.count = 0;
    for (size_t i = 0; i < batch.count; i++) {
        const struct location *location = &profile->locations.items[batch.ids[i]];
        struct location_batch one = {batch.module, &batch.ids[i], 1};
        if (live_kernel_vouches(&kernel->live, &kernel->symbols, location_lookup_address(location)))
            kernel->pending.items[kernel->pending.count++] = batch.ids[i];
        else if (!symbolize_kernel_code(profile, one, NULL, err))
            return false;
    }
    return true;
}

bool kernel_frames_symbolize(struct kernel_frames *kernel, struct profile *profile,
                             struct error *err)
{
    if (!kernel->module)
        return true;
    const struct symbols *symbols = kernel_frames_symbols(kernel);
    if (kernel->source->live && !drop_stale(kernel, profile, err))
        return false;
    struct location_batch batch = {kernel->module, kernel->pending.items, kernel->pending.count};
    if (!symbolize_kernel_code(profile, batch, symbols, err))
        return false;
    kernel->pending.count = 0;
    profile->modules.items[kernel->module].problem =
        symbols ? 0 : profile_intern_string(profile, kernel->why_not.message);
    return true;
}
