#include "format/llvm_sample/instruction_lines.h"

#define FLAGS_HINT                                                                 \
    "build it with clang -gline-tables-only -fdebug-info-for-profiling, or rustc " \
    "-Cdebuginfo=1 -Zdebug-info-for-profiling, and record again"

/* LLVM packs several numbers into a discriminator, each in 1, 7 or 14 bits: first the base, which
 * tells the block, then the duplication factor. Passes one. */
static uint32_t take_component(uint32_t *packed)
{
    uint32_t bits = *packed;
    bool is_zero = bits & 1, is_long = bits & 0x40;
    *packed >>= is_zero ? 1 : is_long ? 14 : 7;
    return is_zero ? 0 : (bits >> 1 & 0x1f) | (is_long ? bits >> 2 & 0xfe0 : 0);
}

static const struct source_function *function_of(const struct addr2line *map, uint32_t scope)
{
    return &map->functions.items[map->scopes.items[scope].function];
}

const char *name_of_scope(const struct instruction_lines *lines, uint32_t scope)
{
    return string_pool_text(&lines->map.strings, function_of(&lines->map, scope)->compiler_name);
}

line_key key_of_place(const struct instruction_lines *lines, struct source_place place)
{
    return id_pair((place.line - function_of(&lines->map, place.scope)->line) & UINT16_MAX,
                   take_component(&place.discriminator));
}

line_key key_of_scope(const struct instruction_lines *lines, uint32_t scope)
{
    struct source_scope call = lines->map.scopes.items[scope];
    return key_of_place(lines, (struct source_place){call.outer, .line = call.call_line,
                                                     .discriminator = call.call_discriminator});
}

uint32_t duplication_factor(struct source_place place)
{
    take_component(&place.discriminator);
    uint32_t factor = take_component(&place.discriminator);
    return MAX(factor, 1);
}

static bool look_up_instructions(struct addr2line *map, const struct execution_counts *counts,
                                 struct error *err)
{
    AUTO_VECTOR(uint64_t) addresses = {0};
    for (size_t id = 0; id < counts->functions.count; id++) {
        const struct function_code *code = &counts->functions.items[id].code;
        for (size_t i = 0; i < code->instructions.count; i++)
            if (!vector_push(&addresses, code->instructions.items[i].address))
                return fail_memory(err);
    }
    return addr2line_add(map, counts->module->binary, addresses.items, addresses.count, err);
}

/* Forgets the places that are of no use. Padding bears the line of the block before it. Without a
 * function's own first line, which plain -gline-tables-only leaves out, there are no offsets. */
static struct function_lines drop_unusable_places(const struct instruction_lines *lines,
                                                  const struct function_code *code,
                                                  struct source_place *places)
{
    uint32_t scope = 0;
    for (size_t i = 0; i < code->instructions.count; i++) {
        if (!places[i].line || !function_of(&lines->map, places[i].scope)->line ||
            code->instructions.items[i].control == CONTROL_PADS)
            places[i] = (struct source_place){0};
        scope = scope ? scope : places[i].scope;
    }
    while (lines->map.scopes.items[scope].outer)
        scope = lines->map.scopes.items[scope].outer;
    return (struct function_lines){places, scope ? name_of_scope(lines, scope) : NULL};
}

static bool mentions(struct binary *binary, const char *section, const char *word)
{
    struct binary_bytes text = binary_section(binary, section);
    return text.size && memmem(text.bytes, text.size, word, strlen(word));
}

/* Compilers sign in .comment, but for older rustc. GCC is there anyhow, from the start-up files. */
static bool is_from_llvm(struct binary *binary)
{
    return mentions(binary, ".comment", "clang") || mentions(binary, ".comment", "rustc") ||
           mentions(binary, ".debug_str", "clang ");
}

static bool has_discriminators(const struct addr2line *map)
{
    for (size_t i = 0; i < map->places.count; i++)
        if (map->places.items[i].discriminator)
            return true;
    return false;
}

static bool check_lines(const struct instruction_lines *lines,
                        const struct execution_counts *counts, const struct monitor *monitor,
                        struct error *err)
{
    struct binary *binary = counts->module->binary;
    const char *path = binary_facts(binary)->path;
    double all = counts->module->self, covered = 0;
    for (size_t i = 0; i < counts->contexts.count; i++)
        if (lines->functions.items[counts->contexts.items[i].function].name)
            covered += counts->contexts.items[i].self;
    if (binary_section(binary, ".pseudo_probe_desc").size)
        return fail(err,
                    "%s has pseudo-probes in place of discriminators; without "
                    "-fpseudo-probe-for-profiling, " FLAGS_HINT,
                    path);
    if (covered <= 0)
        return fail(err, "%s lacks the debug information for a sample profile; " FLAGS_HINT, path);
    if (!is_from_llvm(binary))
        monitor_warn(monitor,
                     "%s is from a compiler whose blocks and inlining LLVM does not "
                     "know; " FLAGS_HINT,
                     path);
    else if (!has_discriminators(&lines->map))
        monitor_warn(monitor,
                     "%s has no discriminators, so the blocks of one line cannot be told "
                     "apart; " FLAGS_HINT,
                     path);
    if (covered < 0.9 * all)
        monitor_warn(monitor,
                     "%s: %s of its samples are left out, in code without debug "
                     "information; " FLAGS_HINT,
                     path, quantity_share(all - covered, all).text);
    return true;
}

bool instruction_lines_init(struct instruction_lines *lines, const struct execution_counts *counts,
                            const struct monitor *monitor, struct error *err)
{
    *lines = (struct instruction_lines){0};
    if (!look_up_instructions(&lines->map, counts, err))
        return false;
    struct source_place *places = lines->map.places.items;
    for (size_t id = 0; id < counts->functions.count; id++) {
        const struct function_code *code = &counts->functions.items[id].code;
        if (!vector_push(&lines->functions, drop_unusable_places(lines, code, places)))
            return fail_memory(err);
        places += code->instructions.count;
    }
    return binary_check(counts->module->binary, err) && check_lines(lines, counts, monitor, err);
}

void instruction_lines_fini(struct instruction_lines *lines)
{
    addr2line_fini(&lines->map);
    vector_fini(&lines->functions);
}
