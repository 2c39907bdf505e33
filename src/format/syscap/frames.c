#include "format/syscap/frames.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <time.h>

#include "base/numbers.h"
#include "base/text.h"

enum { CAPTURE_VERSION = 1, LITTLE_ENDIAN_FLAG = 1, WORD = sizeof(uint64_t) };

/* No mask is stored with the registers, so their number tells the architecture. */
#define X86_64_MASK UINT64_C(0xff01ff)
#define ARM64_MASK UINT64_C(0x1ffffffff)
enum { X86_COUNT = 9, X86_64_COUNT = 17, ARM64_COUNT = 33, X86_PC_INDEX = 8 };

/* Times stay positive, so that the difference of any two fits. */
static int64_t read_time(struct cursor *in)
{
    uint64_t time_ns = cursor_u64(in);
    return time_ns <= INT64_MAX ? (int64_t)time_ns : 0;
}

static int64_t read_date(struct cursor *in)
{
    char text[CAPTURE_DATE_BYTES + 1] = "";
    struct tm date = {0};
    cursor_copy(in, text, CAPTURE_DATE_BYTES);
    const char *zone = strptime(text, "%Y-%m-%dT%H:%M:%S", &date);
    if (!zone)
        return 0;
    strptime(zone + strspn(zone, "." DIGITS), "%z", &date);
    int64_t east_s = date.tm_gmtoff;
    return multiply_saturating(timegm(&date) - east_s, NS_PER_SECOND);
}

bool capture_header_read(struct capture_header *header, struct cursor in, const char *name,
                         struct error *err)
{
    if (cursor_left(&in) < CAPTURE_HEADER_BYTES)
        return fail(err, "%s: a Sysprof capture cut short in its header; get a fresh copy", name);
    cursor_skip(&in, strlen(CAPTURE_MAGIC));
    unsigned version = cursor_u8(&in);
    if (version != CAPTURE_VERSION)
        return fail(err, "%s: a Sysprof capture of version %u; Cairn reads version %d", name,
                    version, CAPTURE_VERSION);
    header->big_endian = in.big_endian = !(cursor_u8(&in) & LITTLE_ENDIAN_FLAG);
    cursor_u16(&in);
    header->wall_start_ns = read_date(&in);
    header->start_ns = read_time(&in);
    header->end_ns = read_time(&in);
    return true;
}

void capture_header_put(struct buffer *to, const struct capture_header *header)
{
    char text[CAPTURE_DATE_BYTES] = "";
    struct tm date;
    if (gmtime_r(&(time_t){header->wall_start_ns / NS_PER_SECOND}, &date))
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &date);
    buffer_put_text(to, CAPTURE_MAGIC);
    buffer_put_byte(to, CAPTURE_VERSION);
    buffer_put_byte(to, LITTLE_ENDIAN_FLAG);
    buffer_put_zeros(to, 2);
    buffer_put(to, text, sizeof text);
    buffer_put_uint(to, (uint64_t)header->start_ns, WORD);
    buffer_put_uint(to, (uint64_t)header->end_ns, WORD);
    buffer_put_zeros(to, CAPTURE_HEADER_BYTES - CAPTURE_INDEX_OFFSET);
}

enum frame_status capture_frame_read(struct capture_frame *frame, struct cursor in)
{
    *frame = (struct capture_frame){.size = FRAME_HEADER_BYTES};
    if (cursor_left(&in) < FRAME_HEADER_BYTES)
        return FRAME_CUT;
    frame->size = cursor_u16(&in);
    uint16_t cpu = cursor_u16(&in);
    frame->cpu = cpu > INT16_MAX ? CPU_UNKNOWN : cpu;
    frame->pid = (int32_t)cursor_u32(&in);
    frame->time_ns = read_time(&in);
    frame->type = cursor_u8(&in);
    cursor_skip(&in, 7);
    if (frame->size < FRAME_HEADER_BYTES || frame->size % FRAME_ALIGNMENT)
        return FRAME_DAMAGED;
    frame->body = cursor_slice(&in, frame->size - FRAME_HEADER_BYTES);
    return in.failed ? FRAME_CUT : FRAME_WHOLE;
}

void capture_frame_begin(struct buffer *to, enum frame_type type, struct task task, uint16_t cpu)
{
    buffer_clear(to);
    buffer_put_zeros(to, sizeof(uint16_t));
    buffer_put_uint(to, cpu, sizeof cpu);
    buffer_put_uint(to, (uint32_t)task.pid, sizeof task.pid);
    buffer_put_uint(to, (uint64_t)task.time_ns, WORD);
    buffer_put_byte(to, type);
    buffer_put_zeros(to, 7);
}

void capture_frame_end(struct buffer *to)
{
    buffer_put_zeros(to, align_up(to->size, FRAME_ALIGNMENT) - to->size);
    uint16_t size = to->big_endian ? htobe16((uint16_t)to->size) : htole16((uint16_t)to->size);
    if (!to->failed)
        memcpy(to->bytes, &size, sizeof size);
}

void capture_sample_put(struct buffer *to, struct task task, uint16_t cpu,
                        const uint64_t *addresses, size_t count)
{
    capture_frame_begin(to, FRAME_SAMPLE, task, cpu);
    buffer_put_uint(to, count, sizeof(uint16_t));
    buffer_put_zeros(to, 2);
    buffer_put_uint(to, (uint32_t)task.tid, sizeof task.tid);
    for (size_t i = 0; i < count; i++)
        buffer_put_uint(to, addresses[i], WORD);
    capture_frame_end(to);
}

static void take_registers(struct capture_sample *out, struct cursor values, uint32_t abi)
{
    uint64_t words[ARM64_COUNT] = {0};
    size_t count = cursor_left(&values) / WORD;
    for (size_t i = 0; i < MIN(count, COUNT_OF(words)); i++)
        words[i] = cursor_u64(&values);
    bool is_x86 = count == X86_COUNT || count == X86_64_COUNT;
    out->sample.no_user_context = abi == PERF_SAMPLE_REGS_ABI_NONE;
    out->sample.has_address = is_x86 && !out->sample.no_user_context;
    out->sample.address = words[X86_PC_INDEX];
    bool is_64 = abi == PERF_SAMPLE_REGS_ABI_64;
    enum arch arch = !is_x86 ? ARCH_ARM64 : is_64 ? ARCH_X86_64 : ARCH_X86;
    bool is_known = is_64 ? count == X86_64_COUNT || count == ARM64_COUNT
                          : is_x86 && abi == PERF_SAMPLE_REGS_ABI_32;
    if (!is_known ||
        !unwind_regs_from_perf(&out->regs, arch, is_x86 ? X86_64_MASK : ARM64_MASK, words))
        return;
    out->stack.start = unwind_regs_sp(&out->regs);
    out->sample.regs = &out->regs;
    out->sample.stack = &out->stack;
}

static void read_stack_copy(struct capture_sample *out, struct cursor *in)
{
    uint64_t size = cursor_u64(in);
    out->sample.task.tid = (int32_t)cursor_u32(in);
    cursor_u32(in);
    out->stack = (struct stack_memory){.bytes = cursor_bytes(in, size), .size = size};
    uint64_t count = cursor_u32(in);
    uint32_t abi = cursor_u32(in);
    struct cursor values = cursor_slice(in, count * WORD);
    if (!in->failed)
        take_registers(out, values, abi);
}

bool capture_sample_read(struct capture_sample *out, const struct capture_frame *frame)
{
    struct raw_sample *sample = &out->sample;
    struct cursor in = frame->body;
    uint64_t count = 0;
    *sample = (struct raw_sample){
        .task = {frame->time_ns, MAX(frame->pid, 0)}, .cpu = frame->cpu, .weight = 1};
    if (frame->type == FRAME_STACK_COPY) {
        read_stack_copy(out, &in);
    } else if (frame->type == FRAME_ALLOCATION) {
        cursor_u64(&in); /* address */
        sample->weight = (int64_t)cursor_u64(&in);
        sample->task.tid = (int32_t)cursor_u32(&in);
        count = cursor_u16(&in);
        cursor_u16(&in);
    } else {
        count = cursor_u16(&in);
        cursor_u16(&in);
        sample->task.tid = (int32_t)cursor_u32(&in);
    }
    sample->task.tid = sample->task.tid > 0 ? sample->task.tid : sample->task.pid;
    out->addresses = cursor_slice(&in, count * WORD);
    return !in.failed;
}

static void read_build_id(struct file_identity *identity, const char *hex)
{
    size_t size = strlen(hex) / 2;
    for (size_t i = 0; i < size && size <= LONGEST_BUILD_ID; i++) {
        int high = text_hex_digit(hex[2 * i]), low = text_hex_digit(hex[2 * i + 1]);
        if (high < 0 || low < 0)
            return;
        identity->build_id[i] = (uint8_t)(high << 4 | low);
    }
    identity->build_id_size = size <= LONGEST_BUILD_ID ? (uint8_t)size : 0;
}

static bool replay_mapping(struct pipeline *pipeline, struct task task, struct cursor in)
{
    struct mmap_event mapping = {.start = cursor_u64(&in)};
    uint64_t end = cursor_u64(&in);
    mapping.size = end - mapping.start;
    mapping.file_offset = cursor_u64(&in);
    mapping.identity.inode = cursor_u64(&in);
    mapping.path = cursor_string(&in);
    if (in.failed || end < mapping.start)
        return false;
    if (cursor_u8(&in) == '@')
        read_build_id(&mapping.identity, cursor_string(&in));
    mapping.path = *mapping.path ? mapping.path : "//anon";
    if (mapping.size)
        pipeline_map(pipeline, task, &mapping);
    return true;
}

/* The slash in a kernel thread's name, such as "kworker/0:1", is no part of a path. */
void capture_process_name(char name[PROCESS_NAME_BYTES], const char *command_line)
{
    const char *end = strchrnul(command_line, ' ');
    const char *slash = memrchr(command_line, '/', (size_t)(end - command_line));
    bool is_path = slash && (*command_line == '/' || *command_line == '.');
    const char *start = is_path ? slash + 1 : command_line;
    snprintf(name, PROCESS_NAME_BYTES, "%.*s", (int)(end - start), start);
}

/* A capture does not tell an exec from a new name, so the mappings stay. */
static bool replay_command_line(struct pipeline *pipeline, struct task task, struct cursor in)
{
    const char *command_line = cursor_string(&in);
    char name[PROCESS_NAME_BYTES];
    capture_process_name(name, command_line);
    if (*name) {
        pipeline_rename(pipeline, task, name);
        pipeline_set_command_line(pipeline, task, command_line);
    }
    return !in.failed;
}

bool capture_frame_replay(struct pipeline *pipeline, const struct capture_frame *frame)
{
    struct task task = {frame->time_ns, MAX(frame->pid, 0), MAX(frame->pid, 0)};
    struct cursor in = frame->body;
    if (frame->type == FRAME_MAP)
        return replay_mapping(pipeline, task, in);
    if (frame->type == FRAME_PROCESS)
        return replay_command_line(pipeline, task, in);
    if (frame->type == FRAME_EXIT)
        pipeline_exit(pipeline, task);
    int32_t child = frame->type == FRAME_FORK ? (int32_t)cursor_u32(&in) : 0;
    if (child > 0 && child != task.pid)
        pipeline_fork(pipeline, (struct task){task.time_ns, child, child}, task.pid, task.tid);
    return !in.failed;
}
