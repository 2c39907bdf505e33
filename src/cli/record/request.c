#include "cli/record/request.h"

#include <ctype.h>
#include <string.h>

#include "base/numbers.h"
#include "record/linux/heap/preload_folder.h"

static bool option_pids(const char *text, void *target, struct error *err)
{
    struct record_request *request = target;
    for (const char *next = text;;) {
        char *end;
        long pid = strtol(next, &end, 10);
        if (!isdigit((unsigned char)*next) || pid < 1 || pid > INT32_MAX || (*end && *end != ','))
            return fail_usage(err, "'%s' is not a list of PIDs; write one such as 812,940", text);
        if (!vector_push(&request->pids, (pid_t)pid))
            return fail_memory(err);
        if (!*end)
            return true;
        next = end + 1;
    }
}

static bool option_heap_period(const char *text, void *target, struct error *err)
{
    return option_size(text, target, err) &&
           (*(uint64_t *)target <= LONGEST_HEAP_PERIOD ||
            fail_usage(err, "'%s' is too long; give at most 1G", text));
}

static bool check_heap(const struct record_request *request, struct error *err)
{
    if (request->processes.heap_period && !request->processes.heap)
        return fail_usage(err, "--heap-period is for --heap; add that, or leave it out");
    return !request->processes.heap || request->command || request->pids.count ||
           fail_usage(err, "--heap is for a COMMAND or -p; name the processes, or leave it out");
}

/* A PMU's terms have commas of their own, between its slashes. */
static size_t event_length(const char *text)
{
    size_t length = strcspn(text, ",");
    const char *slash = memchr(text, '/', length);
    const char *closing = slash && !memchr(text, ':', length) ? strchr(slash + 1, '/') : NULL;
    return closing ? (size_t)(closing - text) + strcspn(closing, ",") : length;
}

static bool option_events(const char *text, void *target, struct error *err)
{
    struct record_request *request = target;
    for (size_t length;; text += length + 1) {
        if (request->event_count == MOST_EVENTS)
            return fail_usage(err, "that is too many events; give at most %d", MOST_EVENTS);
        length = event_length(text);
        if (!(request->processes.events[request->event_count++].name = strndup(text, length)))
            return fail_memory(err);
        if (!text[length])
            return true;
    }
}

static bool check_target(const struct record_request *request, const char *command_name,
                         struct error *err)
{
    int targets = !!request->command + !!request->pids.count + !!request->processes.cgroup +
                  request->processes.everything + !!request->firmware.address +
                  !!request->swo_address;
    if (!targets)
        return fail_usage(err,
                          "nothing to record; try `cairn %s -- COMMAND`, or give -p, "
                          "--cgroup, -a, --gdb or --swo",
                          command_name);
    if (targets > 1)
        return fail_usage(err, "more than one target; give only one of COMMAND, -p, --cgroup, -a, "
                               "--gdb and --swo, and limit the time with -d");
    return true;
}

static bool check_fit(const struct record_request *request, struct error *err)
{
    const struct linux_options *processes = &request->processes;
    const struct gdb_options *firmware = &request->firmware;
    if (request->delay_ns && request->starts_paused)
        return fail_usage(err, "--delay and --paused both say when to start; give one of them");
    if (request->rate_hz && processes->events->period)
        return fail_usage(err, "-F and --period both set the pace; give one of them");
    if (processes->follows_threads && !request->command && !request->pids.count)
        return fail_usage(err, "--no-cgroup is for a COMMAND or -p; leave it out");
    if (processes->children && !request->pids.count)
        return fail_usage(err, "--children is for -p; leave it out");
    bool is_firmware = firmware->address || request->swo_address;
    if (is_firmware && processes->spans.count)
        return fail_usage(err, "--span sets probes in Linux processes; leave it out for firmware");
    if (is_firmware && !firmware->elf)
        return fail_usage(err, "%s needs the firmware's code; add --elf FILE",
                          firmware->address ? "--gdb" : "--swo");
    if (request->swo_address && (request->rate_hz || processes->wall))
        return fail_usage(err, "-F and --wall are not for --swo, where the target decides what it "
                               "sends; leave them out");
    if (is_firmware && (processes->events->name || processes->events->period || processes->method))
        return fail_usage(err, "-e, --period and --method are not for firmware; leave them out");
    if (firmware->wall && (firmware->pc_only || firmware->no_tasks))
        return fail_usage(err,
                          "--wall needs the firmware's tasks; leave out --pc-only and --no-tasks");
    if (!firmware->address &&
        (firmware->pc_only || firmware->leave_halted || firmware->no_tasks || firmware->ram_end))
        return fail_usage(err, "--pc-only, --no-tasks, --leave-halted and --ram are for firmware; "
                               "add --gdb ADDRESS, or leave them out");
    return true;
}

static void complete(struct record_request *request, const struct cli *cli, unsigned method,
                     struct option_range ram)
{
    request->command = cli->operand_count ? cli->operands : NULL;
    request->processes.pids = request->pids.items;
    request->processes.pid_count = request->pids.count;
    request->processes.method = method;
    request->firmware.rate_hz = request->rate_hz;
    for (size_t i = 0; i < MOST_EVENTS; i++) {
        request->processes.events[i].rate_hz = request->rate_hz;
        request->processes.events[i].period = request->period;
    }
    request->firmware.ram_start = ram.start;
    request->firmware.ram_end = ram.end;
    request->firmware.wall = request->firmware.address && request->processes.wall;
    request->firmware.elf = request->search.elf;
}

bool record_request_parse(struct record_request *request, struct cli *cli,
                          const struct option_spec *options, struct option_group more,
                          struct error *err)
{
    struct linux_options *processes = &request->processes;
    struct gdb_options *firmware = &request->firmware;
    struct option_choice method = {STACK_METHOD_NAMES};
    struct option_range ram = {0};
    const struct option_spec targets[] = {
        {"pid", 'p', "PID[,PID...]", option_pids, request, "running processes, with all threads"},
        {"children", 0, NULL, option_flag, &processes->children,
         "with -p, also the descendants that are running already"},
        {"cgroup", 0, "PATH", option_text, &processes->cgroup, "a cgroup and those below it"},
        {"all", 'a', NULL, option_flag, &processes->everything, "the whole machine"},
        {"gdb", 0, "ADDRESS", option_text, &firmware->address,
         "firmware, through a GDB server at HOST:PORT, a socket or a serial device; needs --elf"},
        {"swo", 0, "ADDRESS", option_text, &request->swo_address,
         "a Cortex-M's SWO stream, from a server's port; needs --elf"},
        {0},
    };
    const struct option_spec sampling[] = {
        {"frequency", 'F', "HZ", option_positive, &request->rate_hz, "samples a second (999)"},
        {"duration", 'd', "SECONDS", option_duration, &request->duration_ns,
         "stop after this long"},
        {"wall", 0, NULL, option_flag, &processes->wall,
         "add the time that threads are blocked or wait for a CPU"},
        {"delay", 0, "SECONDS", option_duration, &request->delay_ns, "start this much later"},
        {"paused", 0, NULL, option_flag, &request->starts_paused,
         "start at SIGUSR1; SIGUSR2 pauses again"},
        {"event", 'e', "EVENT[,EVENT...]", option_events, request,
         "cpu-clock (the default), page-faults, cycles:pp, r01c2, PMU/TERMS/, SUBSYSTEM:NAME, "
         "call:FUNCTION[@FILE], usdt:PROVIDER:NAME[@FILE]"},
        {"span", 0, "FUNCTION[@FILE]", option_word, &processes->spans, "time each call of it"},
        {"period", 0, "N", option_positive, &request->period,
         "a sample every N events, in place of -F"},
        {"method", 0, "METHOD", option_choice, &method,
         "how stacks are taken: auto, bpf, perf, or fp for frame pointers"},
        {"user", 0, "USER", option_text, &request->user,
         request->writes_file ? "who runs COMMAND and owns the file, in place of sudo's caller"
                              : "who runs COMMAND, in place of sudo's caller"},
        {"no-cgroup", 0, NULL, option_flag, &processes->follows_threads,
         "let the events follow the target's threads, and open none on a whole CPU"},
        {0},
    };
    const struct option_spec memory[] = {
        {"heap", 0, NULL, option_flag, &processes->heap,
         "add who allocates and who holds memory, for `cairn heap`"},
        {"heap-period", 0, "BYTES", option_heap_period, &processes->heap_period,
         "a sample every so many bytes, or with 1 every allocation; by default it grows from 1 to "
         "512K"},
        {0},
    };
    const struct option_spec probing[] = {
        {"pc-only", 0, NULL, option_flag, &firmware->pc_only,
         "program counters only, without halting where the core has DWT_PCSR"},
        {"no-tasks", 0, NULL, option_flag, &firmware->no_tasks, "read nothing of an RTOS's tasks"},
        {"leave-halted", 0, NULL, option_flag, &firmware->leave_halted,
         "leave the target halted at the end"},
        {"ram", 0, "START END", option_range, &ram,
         "more RAM that stacks may lie in, in hexadecimal, END excluded"},
        {0},
    };
    const struct search_specs search = search_options_specs(&request->search);
    const struct option_group groups[] = {
        {"Options", options},
        {"Targets, in place of COMMAND", targets},
        {"Sampling", sampling},
        {"Memory", request->writes_file ? memory : memory + COUNT_OF(memory) - 1},
        {"Firmware", probing},
        {"Finding code", search.options},
        more,
        {0},
    };
    if (!cli_parse_groups(cli, groups, err))
        return false;
    complete(request, cli, method.chosen, ram);
    return check_target(request, cli->command->name, err) && check_fit(request, err) &&
           check_heap(request, err);
}

void record_request_fini(struct record_request *request)
{
    for (size_t i = 0; i < request->event_count; i++)
        free((void *)request->processes.events[i].name);
    option_words_fini(&request->processes.spans);
    vector_fini(&request->pids);
    option_words_fini(&request->search.debug_dirs);
}
