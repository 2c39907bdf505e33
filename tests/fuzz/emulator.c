#include "fuzz/emulator.h"

#include "base/text.h"
#include "support/c/unit.h"

#define SYST_RVR 0xe000e014
#define ICSR 0xe000ed04

enum { FIRST_REGISTER_PLACE = 0xff00, CHANGE_BYTES = 6, INTERRUPT = 3 };
enum { ARM_GENERAL = 15, RISCV_GENERAL = 32 };

static const char *const *special_registers(const struct memory_map *image)
{
    static const char *const CORTEX_M[] = {"pc", "xpsr", "msp", "psp", NULL};
    static const char *const CORTEX_RA[] = {"pc", "cpsr", NULL};
    static const char *const RISCV[] = {"pc", "mcycle", NULL};
    return image->arch != ARCH_ARM ? RISCV : image->has_arm_state ? CORTEX_RA : CORTEX_M;
}

static void describe(const struct memory_map *image, struct buffer *to)
{
    bool is_arm = image->arch == ARCH_ARM;
    buffer_put_text(to, "l<target>");
    for (int i = 0; i < (is_arm ? ARM_GENERAL : RISCV_GENERAL); i++)
        buffer_printf(to, "<reg name='%c%d' bitsize='32'/>", is_arm ? 'r' : 'x', i);
    for (const char *const *name = special_registers(image); *name; name++)
        buffer_printf(to, "<reg name='%s' bitsize='32'/>", *name);
    buffer_put_text(to, "</target>");
}

static void put_hex(struct buffer *to, const void *bytes, size_t size)
{
    text_from_bytes((char *)buffer_reserve(to, 2 * size + 1), bytes, size);
    to->size += 2 * size;
}

static void put_ram(struct emulator *emulator, uint64_t address, size_t size)
{
    const struct memory_map *image = emulator->image;
    require(memory_map_ram_end(image, address) - address >= size);
    AUTO_FREE uint8_t *bytes = calloc(size, 1);
    uint64_t offset, room = elf_file_locate(image->file, address, &offset);
    if (room)
        elf_file_read(image->file, offset, bytes, MIN(size, room));
    for (struct cursor in = emulator->changes_made; cursor_left(&in);) {
        uint16_t place = cursor_u16(&in);
        uint64_t at = image->ram.items[0].start + place - address;
        const uint8_t *word = cursor_bytes(&in, 4);
        if (place < FIRST_REGISTER_PLACE && at < size)
            memcpy(bytes + at, word, MIN(4, size - at));
    }
    put_hex(&emulator->reply, bytes, size);
}

static void put_memory(struct emulator *emulator, const char *request)
{
    char *comma;
    uint64_t address = strtoull(request + 1, &comma, 16);
    if (address == SYST_RVR)
        put_hex(&emulator->reply, &emulator->registers[EMULATOR_SYSTICK_RELOAD], 8);
    else if (address == ICSR)
        put_hex(&emulator->reply, &emulator->registers[EMULATOR_ICSR], 4);
    else
        put_ram(emulator, address, strtoul(comma + 1, NULL, 16));
}

static void send_reply(struct emulator *emulator)
{
    fuzz_server_reply(&emulator->server, cursor_over(emulator->reply.bytes, emulator->reply.size));
    buffer_clear(&emulator->reply);
}

/* Every command of the monitor gives the same. */
static void send_monitor_text(struct emulator *emulator)
{
    SCOPED(buffer) text = {0};
    buffer_put(&text, emulator->monitor_text.next, cursor_left(&emulator->monitor_text));
    emulator->clock_lag += emulator->registers[EMULATOR_CLOCK_LAG_STEP];
    buffer_printf(&text, "Host - Guest clock %d", (int32_t)emulator->clock_lag);
    buffer_put_byte(&emulator->reply, 'O');
    put_hex(&emulator->reply, text.bytes, text.size);
    send_reply(emulator);
}

static const char *fixed_reply(const struct emulator *emulator, const char *request)
{
    if (strchr("?s", *request) || text_starts_with(request, "vCont;s"))
        return emulator->registers[EMULATOR_AT_WATCHPOINT] ? "T05watch:0;" : "T05";
    if (text_starts_with(request, "qSupported"))
        return "PacketSize=4000";
    if (text_equal(request, "qfThreadInfo") && emulator->has_two_cores)
        return "m1,2";
    return text_equal(request, "qqemu.sstepbits") && emulator->counts_instructions ? "ENABLE=1"
                                                                                   : "OK";
}

static void answer(struct emulator *emulator, const char *request)
{
    if (text_starts_with(request, "qRcmd"))
        send_monitor_text(emulator);
    if (*request == 'g')
        put_hex(&emulator->reply, emulator->registers, sizeof(uint32_t) * (EMULATOR_MCYCLE + 1));
    else if (*request == 'p')
        put_hex(&emulator->reply, &emulator->registers[EMULATOR_MCYCLE], sizeof(uint32_t));
    else if (*request == 'm')
        put_memory(emulator, request);
    else if (text_starts_with(request, "qXfer"))
        describe(emulator->image, &emulator->reply);
    else
        buffer_put_text(&emulator->reply, fixed_reply(emulator, request));
    send_reply(emulator);
}

/* It runs only in emulator_run(), so a run that is meant to end by itself is halted. */
static void hear(struct fuzz_server *server, struct cursor sent)
{
    struct emulator *emulator = (struct emulator *)server;
    if (memchr(sent.next, INTERRUPT, cursor_left(&sent)))
        answer(emulator, "?");
    while (cursor_left(&sent)) {
        if (packet_decode(&emulator->decoder, &sent) != PACKET_WHOLE)
            continue;
        const char *request = buffer_text(&emulator->decoder.payload);
        if (text_equal(request, "c"))
            buffer_put_byte(&server->output, '+');
        else
            answer(emulator, request);
    }
}

void emulator_start(struct emulator *emulator)
{
    emulator->server.hear = hear;
    emulator->changes_made = cursor_over(emulator->changes.next, 0);
    fuzz_serve(&emulator->server);
}

void emulator_fini(struct emulator *emulator)
{
    buffer_fini(&emulator->server.output);
    packet_decoder_fini(&emulator->decoder);
    buffer_fini(&emulator->reply);
}

bool emulator_run(struct emulator *emulator)
{
    struct cursor *in = &emulator->changes;
    const uint8_t *first = emulator->changes_made.next, *before = in->next;
    for (unsigned number = 0; number != EMULATOR_HALT && cursor_left(in) >= CHANGE_BYTES;) {
        number = (uint16_t)(cursor_u16(in) - FIRST_REGISTER_PLACE);
        uint32_t word = cursor_u32(in);
        if (number < EMULATOR_REGISTER_COUNT)
            emulator->registers[number] = word;
    }
    emulator->changes_made = cursor_over(first, (size_t)(in->next - first));
    return in->next != before;
}
