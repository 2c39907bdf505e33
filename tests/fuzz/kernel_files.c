/* The text of /proc and /sys, in which processes choose the names, and which containers imitate. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/numbers.h"
#include "format/perf_data/kernel_excerpt.h"
#include "fuzz/targets.h"
#include "pipeline/tracepoint_fields.h"
#include "process/proc_access.h"
#include "push/services.h"
#include "record/linux/events/pmu.h"
#include "record/linux/offcpu/proc_source.h"
#include "record/linux/offcpu/wait_objects.h"
#include "record/linux/probes/code_files.h"
#include "record/linux/target/cgroup.h"
#include "record/linux/target/synthesize.h"
#include "support/c/unit.h"
#include "symbolize/kernel/kallsyms.h"
#include "symbolize/kernel/kernel_modules.h"

/* No real process can have this number. */
#define PID 2000000000
#define PROCESS "/proc/2000000000"
#define THREAD PROCESS "/task/2000000000"

static void read_process(struct cursor in)
{
    mkdir("%proc%2000000000%task", 0700);
    fuzz_put_file("%proc%2000000000%task/2000000000", cursor_over("", 0));
    fuzz_put_file(THREAD "/stat", fuzz_next_part(&in));
    fuzz_put_file(THREAD "/cmdline", fuzz_next_part(&in));
    fuzz_put_file(THREAD "/maps", in);
    AUTO(profile) *profile = profile_new(NULL);
    AUTO(pipeline) *pipeline =
        pipeline_new(profile, &(struct pipeline_options){.live = true}, NULL);
    synthesize_process(pipeline, PID);
}

static void read_status(struct cursor in)
{
    struct cursor status = fuzz_next_part(&in);
    fuzz_put_file(THREAD "/status", status);
    fuzz_put_file(PROCESS "/status", status);
    fuzz_put_file(PROCESS "/stat", in);
    proc_process_of(PID);
    proc_read_owner(PID, &(struct proc_owner){0});
    proc_wall_start_ns(PID);
}

static void read_schedule(struct cursor in)
{
    enum { DIGITS_OF_ANY_UPTIME = 17 };
    struct cursor counts = fuzz_next_part(&in);
    fuzz_put_file(THREAD "/schedstat",
                  cursor_slice(&counts, MIN(cursor_left(&counts), DIGITS_OF_ANY_UPTIME)));
    fuzz_put_file(THREAD "/syscall", fuzz_next_part(&in));
    fuzz_put_file(THREAD "/status", in);
    AUTO(profile) *profile = profile_new(NULL);
    profile_intern_event(profile, (struct event){.scale = 1});
    AUTO(pipeline) *pipeline = pipeline_new(profile, &(struct pipeline_options){0}, NULL);
    SCOPED(known_processes) known_processes = {pipeline};
    known_processes_add(&known_processes, PID);
    struct offcpu_account account = {&known_processes, .period_ns = NS_PER_MS};
    SCOPED(offcpu_proc) poller = {&account};
    offcpu_proc_note_fork(&poller, (struct task){1, PID, PID});
    offcpu_proc_poll(&poller, 1);
}

static void read_mounts(struct cursor in)
{
    struct cursor memberships = fuzz_next_part(&in);
    fuzz_put_file(PROCESS "/cgroup", memberships);
    SCOPED(buffer) service = {0};
    service_of_pid(PID, &service);
    fuzz_put_file("/proc/self/cgroup", memberships);
    fuzz_put_file("/proc/self/mountinfo", in);
    struct error err = {0};
    AUTO_FD fd = cgroup_open("member", &err);
    require(fd >= 0 || err.message[0]);
}

static void read_ids(struct cursor in)
{
    fuzz_put_file("ids", in);
    SCOPED(id_list) list = {0};
    id_list_read_file(&list, AT_FDCWD, "ids");
}

static void read_kallsyms(struct cursor in)
{
    fuzz_put_file("/proc/kallsyms", in);
    SCOPED(symbols) symbols = {0}, chosen = {0};
    bool has_symbols = kallsyms_read(&symbols, NULL);
    AUTO(profile) *profile = profile_new(NULL);
    for (uint64_t address = 0xf80; address < 0x1400; address += 0x100) {
        profile_intern_location(profile, (struct location){address, .kind = CODE_KERNEL,
                                                           .flags = LOCATION_HAS_ADDRESS});
        const struct symbol *symbol = has_symbols ? symbols_at(&symbols, address) : NULL;
        require(!symbol || symbol->address <= address);
    }
    SCOPED(buffer) list = {0}, excerpt = {0};
    kernel_excerpt(&excerpt, fuzz_text(&list, in), cursor_left(&in) % 2 * 16, profile);
    kallsyms_parse(&chosen, buffer_text(&excerpt), excerpt.size, NULL);
}

static void read_notes(struct cursor in)
{
    fuzz_put_file("/sys/kernel/notes", in);
    char text[BUILD_ID_TEXT_SIZE];
    kernel_build_id(text);
    require(!text[strspn(text, "0123456789abcdef")]);
}

static void read_modules(struct cursor in)
{
    fuzz_put_file("/sys/module/a", cursor_over("", 0));
    fuzz_put_file("/proc/modules", in);
    SCOPED(kernel_parts) parts = {0};
    kernel_parts_add_modules(&parts);
    for (size_t i = 0; i < parts.list.count; i++)
        require(parts.list.items[i].start && kernel_part_is_loaded(&parts.list.items[i]));
}

static void read_tracepoint(struct cursor in)
{
    struct tracepoint_fields *fields = tracepoint_fields_new(fuzz_next_part(&in));
    AUTO(profile) *profile = profile_new(NULL);
    struct sample_label labels[MOST_TRACEPOINT_FIELDS];
    require(!fields || tracepoint_labels(fields, in, profile, labels) <= COUNT_OF(labels));
    tracepoint_fields_free(fields);
}

/* A PMU's type, its CPUs, a term's format and a named event; then the terms that a user gave. */
static void read_pmu(struct cursor in)
{
    static const char *const FILES[] = {"pmus/cpu/type", "pmus/cpu/cpus", "pmus/cpu/format/a",
                                        "pmus/cpu/events/b"};
    static const char *const FOLDERS[] = {"pmus", "pmus/cpu", "pmus/cpu/format", "pmus/cpu/events"};
    for (size_t i = 0; i < COUNT_OF(FOLDERS); i++)
        mkdir(FOLDERS[i], 0700);
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        fuzz_put_file(FILES[i], fuzz_next_part(&in));
    SCOPED(buffer) terms = {0};
    struct perf_event_attr attr = {0};
    struct error err = {0};
    require(pmu_parse_terms(&attr, "pmus", "cpu", fuzz_text(&terms, in), &err) || err.message[0]);
    SCOPED(core_pmus) cores = {0};
    core_pmus_init(&cores, "pmus");
}

/* A thread's /proc/PID/syscall, and the memory that its arguments lead to. */
static void read_wait_object(struct cursor in)
{
    SCOPED(buffer) call = {0};
    fuzz_text(&call, fuzz_next_part(&in));
    fuzz_put_memory(0x7000, in);
    wait_object_from_proc(&(struct wait_object){0}, FUZZ_PID, buffer_text(&call));
}

static void read_ldd_listing(struct cursor in)
{
    SCOPED(buffer) listing = {0};
    SCOPED(code_files) files = {0};
    code_files_add_listed(&files, (char *)fuzz_text(&listing, in), &(struct code_search){0});
}

void fuzz_kernel_files(struct cursor in)
{
    static void (*const READERS[])(struct cursor) = {
        read_process,  read_status,  read_mounts,     read_ids, read_kallsyms,    read_notes,
        read_schedule, read_modules, read_tracepoint, read_pmu, read_wait_object, read_ldd_listing};
    size_t choice = cursor_u8(&in) % COUNT_OF(READERS);
    READERS[choice](in);
}
