#include "record/gdb/timing/qemu.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/numbers.h"
#include "base/text.h"
#include "os/procfs.h"

/* A step's flags. By default it holds off both interrupts and timers. */
enum { SSTEP_ENABLE = 1, SSTEP_NOIRQ = 2, SSTEP_NOTIMER = 4 };

static void tell_monitor(struct rsp_client *client, const char *command)
{
    SCOPED(buffer) ignored = {0};
    rsp_client_command(client, command, &ignored);
}

/* What follows `key` in the output of a monitor command, or NULL. It is borrowed from `output`. */
static const char *ask_monitor(struct rsp_client *client, const char *command, const char *key,
                               struct buffer *output)
{
    rsp_client_command(client, command, output);
    const char *found = strstr(buffer_text(output), key);
    return found ? found + strlen(key) : NULL;
}

bool qemu_counts_instructions(struct rsp_client *client)
{
    SCOPED(buffer) output = {0};
    return text_starts_with(rsp_client_ask_text(client, "qqemu.sstepbits"), "ENABLE=") &&
           ask_monitor(client, "info jit", "Host - Guest clock", &output);
}

/* Of the first thread that a command lists under a heading; or 0. */
static pid_t ask_for_thread(struct rsp_client *client, const char *command, const char *heading)
{
    static const char KEY[] = "thread_id=";
    SCOPED(buffer) output = {0};
    const char *entry = ask_monitor(client, command, heading, &output);
    const char *id = entry ? strstr(entry, KEY) : NULL;
    return id ? (pid_t)strtol(id + strlen(KEY), NULL, 10) : 0;
}

/* An id from elsewhere may be any process's here. So QEMU is made to start a thread, which must
 * then appear in that process, under the id that QEMU gives. */
pid_t qemu_host_thread(struct rsp_client *client)
{
    pid_t thread = ask_for_thread(client, "info cpus", "CPU #");
    struct proc_path siblings = proc_path(thread, "task");
    SCOPED(id_list) before = {0};
    SCOPED(id_list) after = {0};
    if (thread <= 0 || !id_list_read_folder(&before, siblings.text))
        return 0;
    tell_monitor(client, "object_add iothread,id=cairn-proof");
    pid_t proof = ask_for_thread(client, "info iothreads", "cairn-proof:");
    id_list_read_folder(&after, siblings.text);
    tell_monitor(client, "object_del cairn-proof");
    return id_list_has(&after, proof) && !id_list_has(&before, proof) ? thread : 0;
}

/* The device tree has a line such as `clock-in "cpuclk" freq_hz=25 MHz`. */
double qemu_systick_hz(struct rsp_client *client)
{
    SCOPED(buffer) output = {0};
    const char *frequency = ask_monitor(client, "info qtree", "\"cpuclk\" freq_hz=", &output);
    if (!frequency)
        return 0;
    char *unit;
    double number = strtod(frequency, &unit);
    return number * (text_starts_with(unit, " GHz")   ? 1e9
                     : text_starts_with(unit, " MHz") ? 1e6
                     : text_starts_with(unit, " KHz") ? 1e3
                                                      : 1);
}

/* QEMU 8.1 renamed the command. */
static void slow_down(struct rsp_client *client, bool slow)
{
    tell_monitor(client, slow ? "singlestep on" : "singlestep off");
    tell_monitor(client, slow ? "one-insn-per-tb on" : "one-insn-per-tb off");
}

void qemu_slow_down(struct rsp_client *client)
{
    slow_down(client, true);
}

/* The monitor can make only one such timer: that of a filter which holds a network's packets back.
 * The network is a hub of its own, to which nothing is connected. */
bool qemu_bound_jumps(struct rsp_client *client)
{
    SCOPED(buffer) complaints = {0};
    char add_filter[96];
    snprintf(add_filter, sizeof add_filter,
             "object_add filter-buffer,id=cairn-timer,netdev=cairn-hub,interval=%d",
             (int)(QEMU_BOUNDED_JUMP_NS / NS_PER_US));
    tell_monitor(client, "netdev_del cairn-hub"); /* a dropped connection leaves it */
    rsp_client_command(client, "netdev_add hubport,id=cairn-hub,hubid=2147483647", &complaints);
    return rsp_client_command(client, add_filter, &complaints) && !complaints.size;
}

/* No instruction has an odd address. */
void qemu_set_drag(struct rsp_client *client, unsigned old_drag, unsigned drag)
{
    for (unsigned i = MIN(old_drag, drag); i < MAX(old_drag, drag); i++)
        rsp_client_order(client, "%c1,%x,2", drag > old_drag ? 'Z' : 'z', UINT32_MAX - 2 * i);
}

static void set_step_flags(struct rsp_client *client, bool wakes)
{
    rsp_client_order(client, "Qqemu.sstep=%x",
                     SSTEP_ENABLE | (wakes ? 0 : SSTEP_NOIRQ | SSTEP_NOTIMER));
}

void qemu_start_step_to_wake(struct rsp_client *client)
{
    set_step_flags(client, true);
    rsp_client_resume_by(client, "s");
}

void qemu_end_step_to_wake(struct rsp_client *client)
{
    set_step_flags(client, false);
}

bool qemu_break_at(struct rsp_client *client, uint64_t address, bool breaks)
{
    return rsp_client_order(client, "%c1,%" PRIx64 ",2", breaks ? 'Z' : 'z', address);
}

/* QEMU takes "?" for a new debugger's greeting, and clears a core's breakpoints and watchpoints. */
void qemu_restore(struct gdb_server *server)
{
    rsp_client_halt(server->client);
    for (unsigned core = 0; core < gdb_server_core_count(server); core++) {
        if (server->core_threads.count)
            rsp_client_order(server->client, "Hc%x", server->core_threads.items[core]);
        rsp_client_ask_for_stop(server->client, "?");
    }
    slow_down(server->client, false);
    set_step_flags(server->client, false);
    tell_monitor(server->client, "object_del cairn-proof");
    tell_monitor(server->client, "netdev_del cairn-hub"); /* and its filter */
}

bool qemu_watch_writes(struct rsp_client *client, uint64_t address, unsigned size, bool watch)
{
    return rsp_client_order(client, "%c2,%" PRIx64 ",%x", watch ? 'Z' : 'z', address, size);
}

/* A single step would do, but makes QEMU throw all its translated code away, and samples would then
 * fall wherever it translates again. So the target runs to its next load, from any address.
 *
 * QEMU takes a core that stops at a watchpoint to be asleep, and adds the host's time to the clock
 * once it runs again. A step holds the clock, and this one stops at the same load. So it adds what
 * is owed, and leaves no new debt. Anywhere else a step might meet a wfi, and with the clock held
 * it would never end. */
void qemu_pass_write(struct rsp_client *client, uint64_t address, unsigned size)
{
    qemu_watch_writes(client, address, size, false);
    if (rsp_client_order(client, "Z3,0,ffffffff") && rsp_client_run_to_stop(client))
        rsp_client_ask_for_stop(client, "s");
    rsp_client_order(client, "z3,0,ffffffff");
    qemu_watch_writes(client, address, size, true);
}

void qemu_report_overtaken_hit(struct rsp_client *client, uint64_t pc)
{
    if (qemu_break_at(client, pc, true))
        rsp_client_run_to_stop(client);
    qemu_break_at(client, pc, false);
}
