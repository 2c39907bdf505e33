#include "record/gdb/timing/qemu.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "base/text.h"

/* A step's flags. By default it holds off both interrupts and timers. */
enum { SSTEP_ENABLE = 1, SSTEP_NOIRQ = 2, SSTEP_NOTIMER = 4 };

bool qemu_read_clock_lag(struct rsp_client *client, int64_t *lag_ms)
{
    static const char KEY[] = "Host - Guest clock";
    SCOPED(buffer) report = {0};
    const char *line =
        rsp_client_command(client, "info jit", &report) ? strstr(buffer_text(&report), KEY) : NULL;
    if (line)
        *lag_ms = strtoll(line + strlen(KEY), NULL, 10);
    return line;
}

bool qemu_counts_instructions(struct rsp_client *client)
{
    return text_starts_with(rsp_client_ask_text(client, "qqemu.sstepbits"), "ENABLE=") &&
           qemu_read_clock_lag(client, &(int64_t){0});
}

static bool set_step_flags(struct rsp_client *client, bool holds_clock)
{
    return rsp_client_order(client, "Qqemu.sstep=%x",
                            SSTEP_ENABLE | SSTEP_NOIRQ | (holds_clock ? SSTEP_NOTIMER : 0));
}

/* A plain "s" would resume the other cores. */
bool qemu_step_first_core(struct rsp_client *client, bool holds_clock)
{
    if (!set_step_flags(client, holds_clock))
        return false;
    bool has_stepped = rsp_client_run_to_stop_by(client, "vCont;s:1");
    return set_step_flags(client, true) && has_stepped;
}

/* The device tree has a line such as `clock-in "cpuclk" freq_hz=25 MHz`. */
double qemu_systick_hz(struct rsp_client *client)
{
    static const char KEY[] = "\"cpuclk\" freq_hz=";
    SCOPED(buffer) tree = {0};
    rsp_client_command(client, "info qtree", &tree);
    const char *line = strstr(buffer_text(&tree), KEY);
    if (!line)
        return 0;
    char *unit;
    double number = strtod(line + strlen(KEY), &unit);
    return number * (text_starts_with(unit, " GHz")   ? 1e9
                     : text_starts_with(unit, " MHz") ? 1e6
                     : text_starts_with(unit, " KHz") ? 1e3
                                                      : 1);
}

/* QEMU 8.1 renamed the command. */
static void slow_down(struct rsp_client *client, bool slow)
{
    SCOPED(buffer) ignored = {0};
    rsp_client_command(client, slow ? "singlestep on" : "singlestep off", &ignored);
    rsp_client_command(client, slow ? "one-insn-per-tb on" : "one-insn-per-tb off", &ignored);
}

void qemu_slow_down(struct rsp_client *client)
{
    slow_down(client, true);
}

/* No instruction has an odd address. */
void qemu_set_drag(struct rsp_client *client, unsigned old_drag, unsigned drag)
{
    for (unsigned i = MIN(old_drag, drag); i < MAX(old_drag, drag); i++)
        rsp_client_order(client, "%c1,%x,2", drag > old_drag ? 'Z' : 'z', UINT32_MAX - 2 * i);
}

/* QEMU takes "?" for a new debugger's greeting, and removes a core's breakpoints and watchpoints.
 */
void qemu_restore(struct gdb_server *server)
{
    rsp_client_halt(server->client);
    for (unsigned core = 0; core < gdb_server_core_count(server); core++) {
        if (server->core_threads.count)
            rsp_client_order(server->client, "Hc%x", server->core_threads.items[core]);
        rsp_client_ask_for_stop(server->client, "?");
    }
    slow_down(server->client, false);
    set_step_flags(server->client, true);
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
    if (rsp_client_order(client, "Z1,%" PRIx64 ",2", pc))
        rsp_client_run_to_stop(client);
    rsp_client_order(client, "z1,%" PRIx64 ",2", pc);
}
