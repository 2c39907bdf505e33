#include "record/linux/probes/probe_sites.h"

#include "base/suggest.h"
#include "base/text.h"
#include "elf/symbols/demangle.h"
#include "elf/symbols/simplify_name.h"
#include "elf/symbols/symbol_sections.h"
#include "elf/usdt.h"

void probe_sites_fini(struct probe_sites *sites)
{
    vector_fini(&sites->list);
}

static uint64_t file_offset_of(const struct binary *binary, uint64_t elf_addr)
{
    const struct segment *segment = elf_addr ? binary_segment_at(binary, elf_addr) : NULL;
    return segment ? segment->file_offset + (elf_addr - segment->address) : 0;
}

/* After its prefixes it is "0f 1f", or the no-op of one byte if they leave room for a call. */
static bool is_long_nop(struct binary *binary, uint64_t elf_addr)
{
    enum { LONGEST_INSTRUCTION = 15, CALL_BYTES = 5 };
    char code[LONGEST_INSTRUCTION + 1] = {0};
    binary_read(binary, elf_addr, code, LONGEST_INSTRUCTION);
    size_t prefixes = strspn(code, "\x66\x2e");
    return arch_of_host() == ARCH_X86_64 &&
           (text_starts_with(code + prefixes, "\x0f\x1f") ||
            (text_starts_with(code + prefixes, "\x90") && prefixes + 1 >= CALL_BYTES));
}

void probe_sites_add(struct probe_sites *sites, struct binary *binary, uint64_t elf_addr,
                     uint64_t semaphore_elf_addr, union probe_cookie cookie)
{
    const struct probe_site site = {binary, file_offset_of(binary, elf_addr),
                                    file_offset_of(binary, semaphore_elf_addr), cookie,
                                    is_long_nop(binary, elf_addr)};
    sites->failed |= site.file_offset && !vector_push(&sites->list, site);
}

static int by_place(const void *left, const void *right)
{
    const struct probe_site *a = left, *b = right;
    return a->binary != b->binary ? COMPARE((uintptr_t)a->binary, (uintptr_t)b->binary)
                                  : COMPARE(a->file_offset, b->file_offset);
}

static bool are_rivals(union probe_cookie a, union probe_cookie b)
{
    return (a.is.event && b.is.event && a.is.event != b.is.event) ||
           (a.is.roles & b.is.roles & PROBE_ENTRY && a.is.span != b.is.span);
}

bool probe_sites_join(struct probe_sites *sites, union probe_cookie rivals[static 2])
{
    vector_sort(&sites->list, by_place);
    size_t count = 0;
    for (size_t i = 0; i < sites->list.count; i++) {
        struct probe_site site = sites->list.items[i];
        if (count && by_place(&sites->list.items[count - 1], &site) == 0) {
            union probe_cookie other = sites->list.items[--count].cookie;
            rivals[0] = other;
            rivals[1] = site.cookie;
            if (are_rivals(other, site.cookie))
                return false;
            site.cookie.is.roles |= other.is.roles;
            site.cookie.is.mark = MAX(site.cookie.is.mark, other.is.mark);
            site.cookie.is.span = MAX(site.cookie.is.span, other.is.span);
            site.cookie.is.event = MAX(site.cookie.is.event, other.is.event);
        }
        sites->list.items[count++] = site;
    }
    sites->list.count = count;
    return true;
}

void probed_function_fini(struct probed_function *function)
{
    vector_fini(&function->copies);
}

/* Empty for what no call enters: a PLT stub, or a part that was split off a function. */
static const char *shown_name(const struct symbols *symbols, const struct symbol *symbol,
                              struct buffer *to)
{
    const char *name = symbol_name(symbols, symbol);
    size_t length = name_length_without_clone(name);
    SCOPED(buffer) plain = {0}, whole = {0};
    buffer_clear(to);
    if (symbol->is_stub || strstr(name + length, ".cold") || strstr(name + length, ".part"))
        return "";
    buffer_put(&plain, name, length);
    demangle(&whole, buffer_text(&plain));
    name_shorten(to, buffer_text(&whole), DETAIL_LEAST);
    return buffer_text(to);
}

/* Demangling every name is slow, and a mangled name holds the last part of the shown one. */
static bool may_be(const char *linkage_name, const char *name)
{
    const char *colon = strrchr(name, ':'), *last = colon ? colon + 1 : name;
    return strpbrk(last, "<~(") || text_starts_with(last, "operator") || strstr(linkage_name, last);
}

static bool find_in(struct probed_function *function, const char *name, struct near_names *near)
{
    const struct symbols *symbols = binary_symbols(function->binary);
    SCOPED(buffer) shown = {0};
    for (size_t i = 0; i < symbols->rows.count; i++) {
        const struct symbol *symbol = &symbols->rows.items[i];
        const char *own = symbol_name(symbols, symbol);
        if (near)
            near_names_offer(near, shown_name(symbols, symbol, &shown));
        else if (((text_equal(own, name) && !symbol->is_stub) ||
                  (may_be(own, name) && text_equal(shown_name(symbols, symbol, &shown), name))) &&
                 !vector_push(&function->copies, symbol))
            return false;
    }
    return true;
}

/* The symbol of such a function is only that of the code that chooses. */
static bool is_chosen_at_load(const struct probed_function *function)
{
    const struct elf_file *file = binary_file(function->binary);
    struct elf_table table = elf_dynamic_table(file);
    SCOPED(elf_table_reader) reader = {file, table.count ? table : elf_full_table(file)};
    for (GElf_Sym symbol; elf_table_next(&reader, &symbol);)
        for (size_t i = 0;
             GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC && i < function->copies.count; i++)
            if (symbol.st_value == function->copies.items[i]->address)
                return true;
    return false;
}

bool probed_function_find(struct probed_function *function, const char *name,
                          struct binary *const *files, size_t file_count, struct error *err)
{
    for (size_t i = 0; i < file_count && !function->copies.count; i++) {
        function->binary = files[i];
        if (!find_in(function, name, NULL))
            return fail_memory(err);
    }
    if (function->copies.count)
        return !is_chosen_at_load(function) ||
               fail(err,
                    "%s is one of several routines, which is chosen at run time; name the one "
                    "that `cairn report` shows",
                    name);
    if (!err)
        return false;
    SCOPED(near_names) near = {name};
    for (size_t i = 0; i < file_count; i++)
        find_in(&(struct probed_function){files[i]}, name, &near);
    return near_names_fail(&near, "the target has no function",
                           "it may be inlined or stripped, or else name its file, as in NAME@FILE",
                           err);
}

bool probe_sites_add_usdt(struct probe_sites *sites, const char *name, union probe_cookie cookie,
                          struct binary *const *files, size_t file_count, struct error *err)
{
    SCOPED(near_names) near = {name};
    SCOPED(buffer) own = {0};
    size_t known = sites->list.count;
    for (size_t i = 0; i < file_count; i++) {
        struct usdt_reader reader = usdt_reader_of(files[i]);
        for (struct usdt_probe probe; usdt_next(&reader, &probe);) {
            buffer_clear(&own);
            buffer_printf(&own, "%s:%s", probe.provider, probe.name);
            near_names_offer(&near, buffer_text(&own));
            if (text_equal(buffer_text(&own), name))
                probe_sites_add(sites, files[i], probe.elf_addr, probe.semaphore_elf_addr, cookie);
        }
    }
    return sites->list.count > known ||
           near_names_fail(&near, "the target has no USDT probe",
                           "`readelf -n FILE` lists those of a file, which @FILE names", err);
}

void probe_sites_add_marks(struct probe_sites *sites, struct binary *binary)
{
    static const char *const NAMES[] = {[MARK_BEGIN] = "begin",
                                        [MARK_END] = "end",
                                        [MARK_LABEL] = "label",
                                        [MARK_PAUSE] = "pause",
                                        [MARK_RESUME] = "resume"};
    struct usdt_reader reader = usdt_reader_of(binary);
    for (struct usdt_probe probe; usdt_next(&reader, &probe);)
        for (int mark = MARK_BEGIN; mark <= MARK_RESUME; mark++)
            if (text_equal(probe.provider, "cairn") && text_equal(probe.name, NAMES[mark]))
                probe_sites_add(sites, binary, probe.elf_addr, 0,
                                (union probe_cookie){.is.mark = (uint8_t)mark});
}
