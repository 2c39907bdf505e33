/* The GDB remote protocol, from a server that says what the input says and then hangs up. */
#include "fuzz/link.h"
#include "fuzz/targets.h"
#include "record/gdb/remote/server.h"
#include "record/gdb/remote/target_registers.h"
#include "record/gdb/timing/qemu.h"

/* A part that starts with "=" goes as it is; any other is acknowledged and framed as a packet. */
static void write_script(struct fuzz_server *server, struct cursor in)
{
    while (cursor_left(&in)) {
        struct cursor part = fuzz_next_part(&in);
        if (cursor_left(&part) && *part.next == '=')
            buffer_put(&server->output, part.next + 1, cursor_left(&part) - 1);
        else
            fuzz_server_reply(server, part);
    }
}

static void converse(enum arch arch)
{
    SCOPED(gdb_server) server = {0};
    SCOPED(target_xml) description = {.arch = arch};
    if (!gdb_server_connect(&server, "server", NULL, NULL) ||
        !registers_describe(&description, server.client, NULL))
        return;
    struct rsp_client *remote = server.client;
    if (!server.core_threads.count && qemu_counts_instructions(remote))
        qemu_systick_hz(remote);
    for (int round = 0; round < 3; round++) {
        struct unwind_regs regs = {.arch = arch};
        uint8_t memory[64];
        registers_read(&description, remote, round == 2, &regs);
        rsp_client_read_memory(remote, 0x20000000, memory, sizeof memory);
        rsp_client_resume(remote);
        if (round == 2 && !rsp_client_reads_while_running(remote, 0x20000000))
            rsp_client_resume(remote);
        rsp_client_halt(remote);
    }
}

void fuzz_gdb(struct cursor in)
{
    enum arch arch = cursor_u8(&in) % 2 ? ARCH_ARM : ARCH_RISCV32;
    struct fuzz_server server = {0};
    write_script(&server, in);
    fuzz_serve(&server);
    converse(arch);
    buffer_fini(&server.output);
}
