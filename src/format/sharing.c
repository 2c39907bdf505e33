#include "format/sharing.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/numbers.h"
#include "base/text.h"
#include "profile/folding.h"
#include "profile/heap_events.h"
#include "profile/idle_samples.h"
#include "profile/latency.h"
#include "profile/merge.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define SPACES " \t\n\v\f\r"
#define ADDRESS_MASK "[kernel]"

enum { ADDRESS_DIGITS = 16, SHORT_ADDRESS_DIGITS = 8, MOST_TITLE_NAMES = 4 };

struct sharing {
    const struct profile *from;
    unsigned include;
    bool *is_kernel_name; /* by string */
    struct buffer text;
};

static void sharing_fini(struct sharing *sharing)
{
    free(sharing->is_kernel_name);
    buffer_fini(&sharing->text);
}

/* From where x86-64 starts with five-level paging, to the last page, which stands for errors. */
static bool is_in_kernel_space(uint64_t address)
{
    return address >= UINT64_C(0xff00000000000000) && address < UINT64_C(0xfffffffffffff000);
}

static bool find_kernel_names(struct sharing *sharing)
{
    const struct profile *from = sharing->from;
    bool *marks = array_new(string_pool_count(&from->strings), sizeof *marks);
    for (location_id id = 1; marks && id < from->locations.count; id++) {
        const struct function *function =
            &from->functions.items[profile_location_function(from, id)];
        if (from->locations.items[id].kind == CODE_KERNEL)
            marks[function->name] = marks[function->full_name] = marks[function->linkage_name] =
                true;
    }
    return (sharing->is_kernel_name = marks);
}

/* The length of the kernel address that is spelled at `at`, or 0. Other tools' text has them in
 * place of names. Those of a 32-bit kernel can be told only by the frame that they name. */
static size_t address_length(const char *text, const char *at, bool is_kernel_name)
{
    size_t prefix = text_starts_with(at, "0x") ? 2 : 0;
    bool may_be_hash = !prefix && !text_starts_with(at, "ffffffff"); /* as in a file's name */
    if (at > text && (isalnum((uint8_t)at[-1]) || (may_be_hash && strchr("-_./", at[-1]))))
        return 0;
    size_t digits = strspn(at + prefix, HEX_DIGITS);
    bool is_address = is_kernel_name
                          ? digits >= SHORT_ADDRESS_DIGITS
                          : digits == ADDRESS_DIGITS && is_in_kernel_space(strtoull(at, NULL, 16));
    return is_address && !isalnum((uint8_t)at[prefix + digits]) ? prefix + digits : 0;
}

static const char *without_addresses(struct sharing *sharing, const char *text, bool is_kernel_name)
{
    const char *rest = text;
    buffer_clear(&sharing->text);
    for (const char *at = text; *(at += strcspn(at, is_kernel_name ? HEX_DIGITS : "0fF")); at++) {
        size_t length = address_length(text, at, is_kernel_name);
        if (!length)
            continue;
        buffer_put(&sharing->text, rest, (size_t)(at - rest));
        buffer_put_text(&sharing->text, ADDRESS_MASK);
        rest = at + length;
        at = rest - 1;
    }
    if (rest == text)
        return text;
    buffer_put_text(&sharing->text, rest);
    return buffer_text(&sharing->text);
}

static const char *filter_text(void *context, string_id id)
{
    struct sharing *sharing = context;
    return without_addresses(sharing, profile_text(sharing->from, id), sharing->is_kernel_name[id]);
}

/* Arguments are joined by spaces, so only the program's own path can show that a space is in it. */
static const char *program_of(struct sharing *sharing, const char *command_line, const char *path)
{
    size_t length = strcspn(command_line, SPACES);
    if (text_starts_with(command_line, path) && strchr(SPACES, command_line[strlen(path)]))
        length = MAX(length, strlen(path));
    buffer_clear(&sharing->text);
    buffer_put(&sharing->text, command_line, length);
    return buffer_text(&sharing->text);
}

static const char *filter_command_line(void *context, const struct process *process)
{
    struct sharing *sharing = context;
    const struct profile *from = sharing->from;
    if (sharing->include & INCLUDE_ARGUMENTS)
        return filter_text(sharing, process->command_line);
    return program_of(sharing, profile_text(from, process->command_line),
                      profile_text(from, from->modules.items[process->program].path));
}

static void filter_location(struct location *location)
{
    if (location->kind != CODE_KERNEL && !is_in_kernel_space(location->address))
        return;
    location->address = location->variant = 0;
    location->flags &= ~(LOCATION_HAS_ADDRESS | LOCATION_RETURN_ADDRESS);
}

/* A kind that this version does not know counts as an object. */
static bool keeps_label(void *context, const struct sample_label *label)
{
    const struct sharing *sharing = context;
    bool is_object = label->kind != LABEL_TEXT && label->kind != LABEL_NUMBER;
    return (!is_object || sharing->include & INCLUDE_OBJECTS) &&
           !is_in_kernel_space((uint64_t)label->number);
}

/* The command line of the only process, or else the first few names. */
static const char *describe_processes(struct sharing *sharing, const struct profile *copy)
{
    const struct process *processes = copy->processes.items;
    if (copy->processes.count == 2 && processes[1].command_line)
        return profile_text(copy, processes[1].command_line);
    string_id names[MOST_TITLE_NAMES + 1];
    size_t count = 0;
    buffer_clear(&sharing->text);
    for (size_t id = 1; id < copy->processes.count && count <= MOST_TITLE_NAMES; id++) {
        size_t place = 0;
        for (names[count] = processes[id].name; names[place] != names[count];)
            place++;
        if (place == count && names[count])
            buffer_printf(&sharing->text, "%s%s", place ? ", " : "",
                          count++ < MOST_TITLE_NAMES ? profile_text(copy, names[place]) : "...");
    }
    return buffer_text(&sharing->text);
}

static bool is_of_swo(const struct profile *profile)
{
    const char *method = profile_property(profile, PROPERTY_FACT, FACT_METHOD);
    return method && text_equal(method, "SWO");
}

/* As `record` describes the whole machine, a cgroup, or firmware behind a GDB server. */
static bool is_no_command(const struct profile *profile, const char *target)
{
    if (fnmatch("* at *", target, 0) == 0 && fnmatch("* * * *", target, 0) != 0)
        return profile_property(profile, PROPERTY_FACT, "rate_reached") || is_of_swo(profile);
    return text_equal(target, "the whole machine") ||
           (fnmatch("cgroup /*", target, 0) == 0 && fnmatch("* * *", target, 0) != 0);
}

/* The target may be the command line of a process that was left out, or list several. */
static const char *reduce_target(struct sharing *sharing, const struct profile *copy,
                                 const char *target)
{
    if (sharing->from->is_narrowed || text_starts_with(target, "process "))
        return describe_processes(sharing, copy);
    return is_no_command(sharing->from, target) ? target : program_of(sharing, target, "");
}

/* What a fact or note may reveal: only how the recording was made, the names of processes, or their
 * arguments. */
enum sensitivity { REVEALS_SETUP, REVEALS_PROCESSES, REVEALS_ARGUMENTS };

static const char *const SETUP_KEYS[] = {
    FACT_HOST,
    FACT_KERNEL,
    FACT_FORMAT,
    FACT_METHOD,
    FACT_METHOD_REASON,
    FACT_HEAP_PERIOD,
    NOTE_SAMPLE_COUNTS,
    NOTE_COARSE_TIMES,
    NOTE_JOINED_THREADS,
    NOTE_LATE_PROBES,
    "scope",
    "waits",
    "rate_reached",
    "halted",
    "no_address",
    "firmware",
    "privilege",
    "truncated_stacks",
    "missing_time",
    "open_files",
    "lost_samples",
    "lost_by_event",
    "locked_memory",
    "affinity",
    "lost_task_records",
    FACT_RTOS,
    NOTE_NO_LOAD,
    "cores",
    "clock",
    "tasks",
    "sleep",
};

static enum sensitivity sensitivity_of(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(SETUP_KEYS); i++)
        if (text_equal(key, SETUP_KEYS[i]))
            return REVEALS_SETUP;
    if (text_equal(key, "setuid_programs") || text_equal(key, "children") ||
        text_equal(key, "denied_processes"))
        return REVEALS_PROCESSES;
    return REVEALS_ARGUMENTS; /* for all that is not known to be harmless */
}

/* The value to share, or "". */
static const char *filter_property(struct sharing *sharing, const struct profile *copy,
                                   const struct property *property)
{
    const struct profile *from = sharing->from;
    const char *key = profile_text(from, property->key);
    if (property->kind == PROPERTY_CONTAINER) /* the copy has those of its processes */
        return "";
    if (property->kind == PROPERTY_CHECKSUM)
        return sharing->include & INCLUDE_SOURCE && string_pool_find(&copy->strings, key)
                   ? profile_text(from, property->value)
                   : "";
    enum sensitivity allowed = from->is_narrowed                      ? REVEALS_SETUP
                               : sharing->include & INCLUDE_ARGUMENTS ? REVEALS_ARGUMENTS
                                                                      : REVEALS_PROCESSES;
    if (property->kind == PROPERTY_LABEL || sensitivity_of(key) <= allowed)
        return filter_text(sharing, property->value);
    if (text_equal(key, FACT_TARGET))
        return reduce_target(sharing, copy, profile_text(from, property->value));
    return "";
}

struct profile *profile_for_sharing(const struct profile *profile, unsigned include,
                                    struct error *err)
{
    SCOPED(sharing) sharing = {profile, include};
    if (!find_kernel_names(&sharing))
        return as_null(fail_memory(err));
    const struct copy_filter filter = {&sharing, filter_text, filter_command_line, filter_location,
                                       keeps_label};
    AUTO(profile) *copy = profile_copy_through(profile, &filter, err);
    if (!copy)
        return NULL;
    for (size_t i = 0; i < profile->properties.count; i++) {
        const struct property *property = &profile->properties.items[i];
        const char *value = filter_property(&sharing, copy, property);
        if (*value)
            profile_set_property(copy, property->kind, profile_text(profile, property->key), value);
    }
    if (sharing.text.failed)
        return as_null(fail_memory(err));
    return profile_check(copy, err) ? TAKE(copy) : NULL;
}
