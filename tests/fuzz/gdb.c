/* The GDB remote protocol, from a server that says what the input says and then hangs up. */
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "fuzz/targets.h"
#include "record/gdb/remote/rsp_packet.h"
#include "record/gdb/remote/server.h"
#include "record/gdb/remote/target_registers.h"
#include "record/gdb/timing/qemu.h"
#include "support/c/unit.h"

struct server {
    int listener;
    struct buffer script;
};

/* A part that starts with "=" goes as it is; any other is acknowledged and framed as a packet. */
static void write_script(struct buffer *script, struct cursor in)
{
    while (cursor_left(&in)) {
        struct cursor part = fuzz_next_part(&in);
        size_t size = cursor_left(&part);
        if (size && *part.next == '=') {
            buffer_put(script, part.next + 1, size - 1);
            continue;
        }
        uint8_t sum = 0;
        for (size_t i = 0; i < size; i++)
            sum += part.next[i];
        buffer_put_text(script, "+$");
        buffer_put(script, part.next, size);
        buffer_printf(script, "#%02x", sum);
    }
}

static void *serve(void *context)
{
    const struct server *server = context;
    AUTO_FD fd = accept(server->listener, NULL, NULL);
    send(fd, server->script.bytes, server->script.size, MSG_NOSIGNAL | MSG_DONTWAIT);
    shutdown(fd, SHUT_WR);
    for (char ignored[4096]; read(fd, ignored, sizeof ignored) > 0;)
        ;
    return NULL;
}

static void converse(const char *address, enum arch arch)
{
    SCOPED(gdb_server) server = {0};
    SCOPED(target_xml) description = {.arch = arch};
    if (!gdb_server_connect(&server, address, NULL, NULL) ||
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
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "./fuzz-%d.sock", getpid());
    enum arch arch = cursor_u8(&in) % 2 ? ARCH_ARM : ARCH_RISCV32;
    struct server server = {socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    write_script(&server.script, in);
    pthread_t thread;
    require(bind(server.listener, (struct sockaddr *)&address, sizeof address) == 0 &&
            listen(server.listener, 1) == 0 && pthread_create(&thread, NULL, serve, &server) == 0);
    converse(address.sun_path, arch);
    pthread_join(thread, NULL);
    unlink(address.sun_path);
    fd_close(&server.listener);
    buffer_fini(&server.script);
}
