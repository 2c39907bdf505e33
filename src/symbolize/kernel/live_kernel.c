#include "symbolize/kernel/live_kernel.h"

#include <malloc.h>

#include "base/text.h"
#include "os/clock.h"
#include "symbolize/kernel/kallsyms.h"

/* A token bucket lets rereading kallsyms take a thousandth of the elapsed time. Unused time
 * accumulates for at most LONGEST_SAVING_NS. */
enum { REST_FOR_WORK = 1000 };
#define LONGEST_SAVING_NS (300 * NS_PER_SECOND)

void live_kernel_fini(struct live_kernel *kernel)
{
    kernel_parts_fini(&kernel->parts);
}

/* Not symbols_find(), whose index would be built for this alone. */
static uint64_t address_of(const struct symbols *symbols, const char *name)
{
    for (size_t i = 0; i < symbols->rows.count; i++)
        if (text_equal(symbol_name(symbols, &symbols->rows.items[i]), name))
            return symbols->rows.items[i].address;
    return 0;
}

/* Lists modules and BPF programs before it reads kallsyms, so that each one that is still loaded
 * later has its symbols in the table. */
bool live_kernel_read(struct live_kernel *kernel, struct symbols *symbols, struct error *err)
{
    struct kernel_parts parts = {0};
    struct symbols fresh = {0};
    kernel_parts_read(&parts);
    bool ok = kallsyms_read(&fresh, err);
    kernel->generation += ok && symbols->rows.count;
    kernel_parts_fini(ok ? &kernel->parts : &parts);
    symbols_fini(ok ? symbols : &fresh);
    if (!ok)
        return false;
    kernel->parts = parts;
    *symbols = fresh;
    kernel->core_start = address_of(symbols, "_stext");
    kernel->core_end = address_of(symbols, "_etext");
    return true;
}

static bool is_in_core(const struct live_kernel *kernel, uint64_t runtime_addr)
{
    return !kernel->core_end ||
           (kernel->core_start <= runtime_addr && runtime_addr < kernel->core_end);
}

uint32_t live_kernel_variant(const struct live_kernel *kernel, uint64_t runtime_addr)
{
    return is_in_core(kernel, runtime_addr) ? 0 : kernel->generation;
}

/* What follows a module's last function is not known, but the next part is a page further on. */
static bool is_past_module(const struct live_kernel *kernel, const struct kernel_part *part,
                           const struct symbol *symbol, uint64_t runtime_addr)
{
    uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    return *part->module &&
           kernel_parts_at(&kernel->parts, symbol->address + symbol->size) != part &&
           runtime_addr >= align_up(symbol->address + 1, page_bytes) + page_bytes;
}

bool live_kernel_vouches(const struct live_kernel *kernel, const struct symbols *symbols,
                         uint64_t runtime_addr)
{
    if (is_in_core(kernel, runtime_addr))
        return true;
    const struct kernel_part *part = kernel_parts_at(&kernel->parts, runtime_addr);
    const struct symbol *symbol = symbols_at(symbols, runtime_addr);
    return part && symbol && symbol->address >= part->start &&
           !is_past_module(kernel, part, symbol, runtime_addr);
}

static uint64_t address_in(const struct profile *profile, struct location_batch batch, size_t index)
{
    return location_lookup_address(&profile->locations.items[batch.ids[index]]);
}

/* Checks every module and BPF program that was ever sampled, not only those of this batch: new code
 * at the same address must not reuse their locations. */
static void forget_unloaded(struct live_kernel *kernel, const struct profile *profile,
                            struct location_batch batch)
{
    for (size_t i = 0; i < batch.count; i++) {
        struct kernel_part *part = kernel_parts_at(&kernel->parts, address_in(profile, batch, i));
        if (part)
            part->is_in_use = true;
    }
    struct kernel_part *parts = kernel->parts.list.items;
    size_t kept = 0;
    for (size_t i = 0; i < kernel->parts.list.count; i++)
        if (!parts[i].is_in_use || kernel_part_is_loaded(&parts[i]))
            parts[kept++] = parts[i];
    kernel->generation += kept < kernel->parts.list.count;
    kernel->parts.list.count = kept;
}

/* Some code has no symbol at all, as seccomp filters have not, and is not worth a reading. */
static bool has_new_part(const struct live_kernel *kernel, const struct symbols *symbols,
                         const struct profile *profile, struct location_batch batch)
{
    SCOPED(kernel_parts) present = {0};
    bool has_looked = false;
    for (size_t i = 0; i < batch.count; i++) {
        uint64_t runtime_addr = address_in(profile, batch, i);
        if (live_kernel_vouches(kernel, symbols, runtime_addr))
            continue;
        if (!has_looked)
            kernel_parts_read(&present);
        has_looked = true;
        const struct kernel_part *part = kernel_parts_at(&present, runtime_addr);
        const struct kernel_part *known = kernel_parts_at(&kernel->parts, runtime_addr);
        if (part && (!known || known->start != part->start))
            return true;
    }
    return false;
}

void live_kernel_update(struct live_kernel *kernel, struct symbols *symbols,
                        const struct profile *profile, struct location_batch batch)
{
    forget_unloaded(kernel, profile, batch);
    int64_t now_ns = clock_monotonic_ns();
    if (!batch.count || now_ns < kernel->next_look_ns)
        return;
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    if (has_new_part(kernel, symbols, profile, batch) && live_kernel_read(kernel, symbols, NULL)) {
        forget_unloaded(kernel, profile, batch);
        malloc_trim(0); /* the earlier table's megabytes would stay in the heap */
    }
    int64_t work_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    int64_t earliest_ns = now_ns - LONGEST_SAVING_NS;
    kernel->next_look_ns =
        (kernel->next_look_ns ? MAX(kernel->next_look_ns, earliest_ns) : earliest_ns) +
        work_ns * REST_FOR_WORK;
}
