#include "format/common/import.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/numbers.h"
#include "base/text.h"
#include "elf/symbols/demangle.h"
#include "profile/managed.h"

enum code_kind code_kind_of_path(const char *path)
{
    static const struct {
        const char *pattern;
        enum code_kind kind;
    } NAMES[] = {
        {"\\[kernel*", CODE_KERNEL},     {"\\[guest.kernel*", CODE_KERNEL},
        {"vmlinux", CODE_KERNEL},        {"vmlinux-[0-9]*", CODE_KERNEL},
        {"*.ko", CODE_KERNEL},           {"*.ko.[gxz]*", CODE_KERNEL},
        {"bpf_prog_*", CODE_KERNEL},     {"perf-[0-9]*.map", CODE_JIT},
        {"jitted-[0-9]*.so", CODE_JIT},  {"jit-[0-9]*.dump", CODE_JIT},
        {"\\[[jJ][iI][tT]]*", CODE_JIT},
    };
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (fnmatch(NAMES[i].pattern, text_base_name(path), 0) == 0)
            return NAMES[i].kind;
    return language_of_module(path) ? CODE_MANAGED : CODE_USER;
}

event_id import_event(struct profile *profile, const char *name, const char *unit,
                      struct event rest)
{
    rest.name = profile_intern_string(profile, name);
    rest.unit = profile_intern_string(profile, unit);
    return profile_intern_event(profile, rest);
}

string_id import_build_id(struct profile *profile, const char *text)
{
    char lower[129] = "";
    for (size_t i = 0; text[i]; i++) {
        if (i + 1 == sizeof lower || !isxdigit((uint8_t)text[i]))
            return 0;
        lower[i] = (char)tolower((uint8_t)text[i]);
    }
    return profile_intern_string(profile, lower);
}

string_id profile_demangled(struct profile *profile, string_id name)
{
    const char *given = profile_text(profile, name);
    if (!name_is_mangled(given) && !name_is_half_demangled(given))
        return name;
    SCOPED(buffer) text = {0};
    demangle(&text, given);
    return profile_intern_buffer(profile, &text);
}

void sample_apply_marker(struct sample *sample, enum marker marker, bool innermost)
{
    if (is_root_marker(marker))
        sample->end = marker == MARKER_BROKEN ? WALK_BROKEN : WALK_TRUNCATED;
    else if (innermost && is_state_marker(marker))
        sample->state = marker == MARKER_BLOCKED ? STATE_BLOCKED : STATE_RUNNABLE;
}

void thread_table_fini(struct thread_table *table)
{
    numbering_fini(&table->processes);
    numbering_fini(&table->names);
    numbering_fini(&table->threads);
}

/* Row 0 of a profile's table stands for "none", so number N is row N + 1. */
static uint32_t row_of(const struct thread_table *table, struct profile *profile, uint32_t number)
{
    if (table->processes.failed || table->names.failed || table->threads.failed)
        profile->failure = PROFILE_NO_MEMORY;
    return profile->failure ? 0 : number + 1;
}

process_id thread_table_process(struct thread_table *table, struct profile *profile, int32_t pid,
                                string_id name)
{
    uint32_t number;
    if (!pid && !name)
        return 0;
    if (numbering_add(&table->processes, id_pair((uint32_t)pid, name), &number))
        profile_add_process(profile, (struct process){.pid = pid, .name = name});
    return row_of(table, profile, number);
}

thread_id thread_table_thread(struct thread_table *table, struct profile *profile,
                              struct thread thread)
{
    if (!thread.tid && !thread.name && !thread.process)
        return 0;
    uint32_t name = numbering_of(&table->names, id_pair((uint32_t)thread.tid, thread.name));
    uint32_t number;
    if (numbering_add(&table->threads, id_pair(thread.process, name), &number))
        profile_add_thread(profile, thread);
    return row_of(table, profile, number);
}

uint64_t expanded_bytes(const struct profile *profile)
{
    uint64_t rows = profile->samples.rows + profile->stacks.count + profile->frames.count +
                    2 * (profile->threads.count + profile->processes.count);
    return rows * EXPANDED_ROW_BYTES + profile->strings.arena.size;
}

bool expansion_check(const struct profile *profile, uint64_t own_bytes, const struct input *input,
                     const struct read_options *options, struct error *err)
{
    return !input_is_compressed(input) ||
           own_bytes + expanded_bytes(profile) <= options->expansion_limit ||
           fail_expansion(input, options->expansion_limit, err);
}
