#include "format/perf_data/kernel.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/numbers.h"
#include "base/text.h"
#include "format/perf_data/kernel_excerpt.h"
#include "io/input.h"
#include "os/thread.h"
#include "symbolize/kernel/kallsyms.h"

#define KERNEL_IMAGE "[kernel.kallsyms]"

void recorded_kernel_note_build_id(struct recorded_kernel *kernel, const char *path,
                                   const uint8_t *build_id, size_t size)
{
    bool is_image =
        text_starts_with(path, KERNEL_IMAGE) || text_starts_with(text_base_name(path), "vmlinux");
    if (is_image && size && size <= LONGEST_BUILD_ID && !kernel->searching)
        text_from_bytes(kernel->build_id, build_id, size);
}

void recorded_kernel_note_mapping(struct recorded_kernel *kernel, const struct mmap_event *mapping)
{
    if (kernel->searching || !text_starts_with(mapping->path, KERNEL_IMAGE))
        return;
    snprintf(kernel->ref_symbol, sizeof kernel->ref_symbol, "%s",
             mapping->path + strlen(KERNEL_IMAGE));
    kernel->ref_address = mapping->file_offset;
    recorded_kernel_note_build_id(kernel, mapping->path, mapping->identity.build_id,
                                  mapping->identity.build_id_size);
}

void recorded_kernel_note_code(struct recorded_kernel *kernel, uint64_t address, const char *name)
{
    buffer_printf(&kernel->ksymbols, "%016" PRIx64 " t %.*s\n", address,
                  (int)strcspn(name, " \t\n"), name);
}

/* Leaves `to` empty if the file cannot be read. */
static void read_file(struct recorded_kernel *kernel, const char *path, struct buffer *to)
{
    struct error why = {0};
    AUTO(input) *input = input_open(path, &why);
    if (!input || !input_read_all(input, to, GIB, &why))
        buffer_clear(to);
    if (is_resource_error(why.system_code))
        kernel->resource_error = why;
}

static bool was_recorded_here(const struct profile *profile)
{
    const char *host = profile_property(profile, PROPERTY_FACT, FACT_HOST);
    const char *release = profile_property(profile, PROPERTY_FACT, FACT_KERNEL);
    struct utsname system;
    return host && release && uname(&system) == 0 && text_equal(host, system.nodename) &&
           text_equal(release, system.release);
}

static bool is_running(const struct recorded_kernel *kernel)
{
    if (!*kernel->build_id)
        return kernel->recorded_here;
    char build_id[BUILD_ID_TEXT_SIZE];
    kernel_build_id(build_id);
    return text_equal(build_id, kernel->build_id);
}

static void read_cached(struct recorded_kernel *kernel, struct buffer *to)
{
    const char *cache = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
    SCOPED(buffer) path = {0};
    if (cache)
        buffer_put_text(&path, cache);
    else
        buffer_printf(&path, "%s/.debug", home ? home : "");
    buffer_printf(&path, "/" KERNEL_IMAGE "/%s/kallsyms", kernel->build_id);
    to->failed |= path.failed;
    read_file(kernel, buffer_text(&path), to);
}

/* 0 if the list lacks it, or hides its addresses. */
static uint64_t find_ref_address(const struct recorded_kernel *kernel, struct buffer *symbols)
{
    char ending[sizeof kernel->ref_symbol + 2];
    snprintf(ending, sizeof ending, " %s\n", kernel->ref_symbol);
    const char *text = buffer_text(symbols);
    const char *line = strstr(text, ending);
    while (line && line > text && line[-1] != '\n')
        line--;
    return line ? strtoull(line, NULL, 16) : 0;
}

/* A list from the recording's own boot is best, since it has the modules right. */
static void *search(void *context)
{
    struct recorded_kernel *kernel = context;
    SCOPED(buffer) running = {0}, cached = {0};
    if (is_running(kernel))
        read_file(kernel, "/proc/kallsyms", &running);
    struct buffer *best = &running;
    uint64_t address = find_ref_address(kernel, best);
    if (address != kernel->ref_address && !*kernel->build_id) {
        address = 0; /* only the same boot can stand in for a build ID */
    } else if (address != kernel->ref_address) {
        read_cached(kernel, &cached);
        uint64_t cached_address = find_ref_address(kernel, &cached);
        best = cached_address ? &cached : best;
        address = cached_address ? cached_address : address;
    }
    if (address) {
        kernel->symbols = *best;
        kernel->kaslr_shift = kernel->ref_address - address;
        *best = (struct buffer){0};
    }
    kernel->symbols.failed |= running.failed || cached.failed;
    return NULL;
}

static bool can_search(const struct recorded_kernel *kernel)
{
    return (*kernel->build_id || kernel->recorded_here) && *kernel->ref_symbol &&
           kernel->ref_address;
}

void recorded_kernel_begin_search(struct recorded_kernel *kernel, const struct profile *profile)
{
    if (kernel->searching || !kernel->ref_address)
        return;
    kernel->recorded_here = !*kernel->build_id && was_recorded_here(profile);
    if (!can_search(kernel))
        return;
    kernel->searching = true;
    kernel->on_thread = thread_start(&kernel->thread, search, kernel);
    if (!kernel->on_thread)
        search(kernel);
}

static void await_search(struct recorded_kernel *kernel)
{
    if (kernel->on_thread)
        pthread_join(kernel->thread, NULL);
    kernel->on_thread = false;
}

static const char *why_no_symbols(const struct recorded_kernel *kernel)
{
    if (!*kernel->build_id)
        return "the file lacks the kernel's build ID; record with perf record --buildid-mmap";
    if (!can_search(kernel))
        return "the kernel hid its addresses from perf; record as root";
    if (is_running(kernel))
        return "kptr_restrict hides the kernel's addresses; run as root";
    return "recorded on another kernel, which perf's cache lacks; run perf archive on that machine "
           "and unpack the result into ~/.debug";
}

bool recorded_kernel_set_symbols(struct recorded_kernel *kernel, struct pipeline *pipeline,
                                 const struct profile *profile, struct error *err)
{
    await_search(kernel);
    if (kernel->resource_error.kind)
        return fail_as(err, &kernel->resource_error);
    SCOPED(buffer) excerpt = {0};
    if (kernel->symbols.size) {
        kernel_excerpt(&excerpt, buffer_text(&kernel->symbols), kernel->kaslr_shift, profile);
        buffer_put(&excerpt, kernel->ksymbols.bytes, kernel->ksymbols.size);
    }
    if (kernel->symbols.failed || kernel->ksymbols.failed || excerpt.failed)
        return fail_memory(err);
    if (excerpt.size)
        pipeline_set_kernel_symbols(pipeline, (const char *)excerpt.bytes, excerpt.size);
    buffer_fini(&kernel->symbols);
    return true;
}

void recorded_kernel_explain(const struct recorded_kernel *kernel, struct profile *profile)
{
    for (module_id id = 1; id < profile->modules.count; id++) {
        struct module *module = &profile->modules.items[id];
        if (module->kind == CODE_KERNEL && !(module->flags & MODULE_HAS_SYMBOLS))
            module->problem = profile_intern_string(profile, why_no_symbols(kernel));
    }
}

void recorded_kernel_fini(struct recorded_kernel *kernel)
{
    await_search(kernel);
    buffer_fini(&kernel->symbols);
    buffer_fini(&kernel->ksymbols);
}
