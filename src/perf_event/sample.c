#include "perf_event/sample.h"

#include "base/numbers.h"

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

enum {
    WORD = sizeof(uint64_t),
    BRANCH_BYTES = 3 * WORD, /* from, to, flags */
    BRANCH_COUNTERS = 1 << 19,
};

/* The parts of a sample whose sizes vary, up to the stack copy. Nothing after that is of use. */
struct parts {
    struct cursor counts, chain, raw, branches, regs;
    uint64_t regs_abi;
    uint64_t stack_size;
};

static size_t size_of_words(uint64_t bits)
{
    size_t size = 0;
    for (; bits; bits &= bits - 1)
        size += WORD;
    return size;
}

static struct cursor slice_array(struct cursor *in, uint64_t count, size_t item_size)
{
    return cursor_slice(in, MIN(count, LONGEST_PERF_RECORD) * item_size);
}

static size_t size_of_times(uint64_t read_format)
{
    return size_of_words(read_format &
                         (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
}

static struct cursor slice_counts(struct cursor *in, uint64_t read_format)
{
    size_t each = WORD + size_of_words(read_format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
    if (!(read_format & PERF_FORMAT_GROUP))
        return cursor_slice(in, each + size_of_times(read_format));
    uint64_t members = cursor_u64(in);
    cursor_skip(in, size_of_times(read_format));
    return slice_array(in, members, each);
}

static struct cursor slice_branches(struct cursor *in, uint64_t branch_sample_type)
{
    uint64_t count = cursor_u64(in);
    cursor_skip(in, branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX ? WORD : 0);
    struct cursor branches = slice_array(in, count, BRANCH_BYTES);
    if (branch_sample_type & BRANCH_COUNTERS)
        slice_array(in, count, WORD);
    return branches;
}

/* Takes `in` from the end of the fixed fields to the first byte of the stack copy. */
static void find_parts(struct parts *parts, const struct perf_layout *layout, struct cursor *in)
{
    uint64_t type = layout->sample_type;
    struct cursor none = cursor_over(NULL, 0);
    parts->counts = type & PERF_SAMPLE_READ ? slice_counts(in, layout->read_format) : none;
    parts->chain = type & PERF_SAMPLE_CALLCHAIN ? slice_array(in, cursor_u64(in), WORD) : none;
    parts->raw = type & PERF_SAMPLE_RAW ? cursor_slice(in, cursor_u32(in)) : none;
    parts->branches =
        type & PERF_SAMPLE_BRANCH_STACK ? slice_branches(in, layout->branch_sample_type) : none;
    parts->regs_abi = type & PERF_SAMPLE_REGS_USER ? cursor_u64(in) : PERF_SAMPLE_REGS_ABI_NONE;
    parts->regs = parts->regs_abi ? cursor_slice(in, size_of_words(layout->user_regs_mask)) : none;
    parts->stack_size = type & PERF_SAMPLE_STACK_USER ? cursor_u64(in) : 0;
}

static uint64_t word_if(struct cursor *in, uint64_t present)
{
    return present ? cursor_u64(in) : 0;
}

static void read_fixed_fields(struct perf_sample *out, const struct perf_layout *layout,
                              struct cursor *in)
{
    struct raw_sample *sample = &out->sample;
    uint64_t type = layout->sample_type;
    out->id = word_if(in, type & PERF_SAMPLE_IDENTIFIER);
    sample->has_address = type & PERF_SAMPLE_IP;
    sample->address = word_if(in, type & PERF_SAMPLE_IP);
    if (type & PERF_SAMPLE_TID) {
        sample->task.pid = (int32_t)cursor_u32(in);
        sample->task.tid = (int32_t)cursor_u32(in);
    }
    uint64_t time_ns = word_if(in, type & PERF_SAMPLE_TIME);
    sample->task.time_ns = time_ns <= INT64_MAX ? (int64_t)time_ns : 0;
    word_if(in, type & PERF_SAMPLE_ADDR);
    out->id = type & PERF_SAMPLE_ID ? cursor_u64(in) : out->id;
    word_if(in, type & PERF_SAMPLE_STREAM_ID);
    if (type & PERF_SAMPLE_CPU) {
        uint32_t cpu = cursor_u32(in);
        sample->cpu = (uint16_t)MIN(cpu, CPU_UNKNOWN);
        cursor_u32(in);
    }
    uint64_t period =
        type & PERF_SAMPLE_PERIOD ? cursor_u64(in) : (uint64_t)MAX(perf_layout_period(layout), 1);
    sample->weight = (int64_t)MIN(period, INT64_MAX);
}

static bool has_host_order(const struct cursor *in)
{
    return in->big_endian == (BYTE_ORDER == BIG_ENDIAN);
}

static size_t copy_words(uint64_t *to, struct cursor words)
{
    size_t count = 0;
    while (cursor_left(&words))
        to[count++] = cursor_u64(&words);
    return count;
}

static void take_chain(struct perf_sample *out, struct cursor chain)
{
    struct raw_sample *sample = &out->sample;
    size_t length = cursor_left(&chain) / WORD;
    out->deferred = false;
    if (length >= 2) {
        struct cursor last = chain;
        cursor_skip(&last, (length - 2) * WORD);
        out->deferred = cursor_u64(&last) == CONTEXT_USER_DEFERRED;
        out->cookie = cursor_u64(&last);
    }
    sample->callchain_length = length - out->deferred;
    sample->callchain = out->chain;
    if (!out->deferred && has_host_order(&chain) && (uintptr_t)chain.next % WORD == 0)
        sample->callchain = (const void *)chain.next;
    else
        copy_words(out->chain, chain);
    if (out->deferred)
        out->chain[length - 2] = PERF_CONTEXT_USER;
}

static bool is_longest_chain(const struct raw_sample *sample, const struct perf_layout *layout)
{
    size_t frames = 0;
    if (sample->callchain_length < layout->longest_callchain)
        return false;
    for (size_t i = 0; i < sample->callchain_length; i++)
        frames += sample->callchain[i] < PERF_CONTEXT_MAX;
    return frames == layout->longest_callchain;
}

/* With `--call-graph lbr` the processor's list of open calls takes the place of all user frames
 * but the innermost. Each branch is three words of the record, so the result fits. */
static void take_open_calls(struct perf_sample *out, struct cursor branches)
{
    struct raw_sample *sample = &out->sample;
    size_t length = 0;
    for (; length < sample->callchain_length && sample->callchain[length] != PERF_CONTEXT_USER;
         length++)
        out->chain[length] = sample->callchain[length];
    struct cursor first = branches;
    cursor_u64(&first);
    uint64_t innermost = length + 1 < sample->callchain_length ? sample->callchain[length + 1]
                         : sample->in_kernel                   ? cursor_u64(&first)
                                                               : sample->address;
    out->chain[length++] = PERF_CONTEXT_USER;
    out->chain[length++] = innermost;
    for (; cursor_left(&branches); cursor_skip(&branches, BRANCH_BYTES - WORD))
        out->chain[length++] = cursor_u64(&branches) + 1; /* as a return address would name it */
    sample->callchain = out->chain;
    sample->callchain_length = length;
}

static enum arch arch_of_task(enum arch kernel, uint64_t regs_abi)
{
    if (regs_abi != PERF_SAMPLE_REGS_ABI_32)
        return kernel;
    return kernel == ARCH_X86_64 ? ARCH_X86 : kernel == ARCH_ARM64 ? ARCH_ARM : kernel;
}

static bool take_regs(struct perf_sample *out, const struct perf_layout *layout, enum arch arch,
                      const struct parts *parts)
{
    uint64_t swapped[64];
    const void *values = parts->regs.next;
    if (!has_host_order(&parts->regs)) {
        copy_words(swapped, parts->regs);
        values = swapped;
    }
    return unwind_regs_from_perf(&out->regs, arch_of_task(arch, parts->regs_abi),
                                 layout->user_regs_mask, values);
}

/* Registers without a stack copy were asked for for their own sake, and leave the chain alone. */
static void take_user_context(struct perf_sample *out, const struct perf_layout *layout,
                              enum arch arch, const struct parts *parts, struct cursor *in,
                              bool is_trimmed)
{
    const uint64_t both = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    if ((layout->sample_type & both) != both)
        return;
    uint64_t size = is_trimmed ? cursor_left(in) : parts->stack_size;
    const uint8_t *bytes = cursor_bytes(in, size);
    uint64_t valid = is_trimmed ? size : word_if(in, size);
    out->sample.no_user_context = parts->regs_abi == PERF_SAMPLE_REGS_ABI_NONE;
    if (in->failed || out->sample.no_user_context || !take_regs(out, layout, arch, parts))
        return;
    out->stack = (struct stack_memory){
        .start = unwind_regs_sp(&out->regs), .bytes = bytes, .size = MIN(valid, size)};
    out->sample.regs = &out->regs;
    out->sample.stack = &out->stack;
}

bool perf_sample_decode(struct perf_sample *out, const struct perf_layout *layout, enum arch arch,
                        struct perf_record record)
{
    unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    out->sample = (struct raw_sample){
        .cpu = CPU_UNKNOWN,
        .in_kernel = mode != PERF_RECORD_MISC_USER && mode != PERF_RECORD_MISC_CPUMODE_UNKNOWN,
    };
    struct cursor in = perf_record_body(record);
    struct parts parts;
    read_fixed_fields(out, layout, &in);
    find_parts(&parts, layout, &in);
    if (in.failed)
        return false;
    out->counts = parts.counts;
    out->raw = parts.raw;
    take_chain(out, parts.chain);
    out->sample.callchain_is_full = is_longest_chain(&out->sample, layout);
    if (layout->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK && cursor_left(&parts.branches))
        take_open_calls(out, parts.branches);
    take_user_context(out, layout, arch, &parts, &in, record.is_trimmed);
    return !in.failed;
}

bool perf_sample_next_count(struct perf_sample *sample, const struct perf_layout *layout,
                            struct perf_count *count)
{
    struct cursor *in = &sample->counts;
    if (!cursor_left(in))
        return false;
    count->total = cursor_u64(in);
    if (!(layout->read_format & PERF_FORMAT_GROUP))
        cursor_skip(in, size_of_times(layout->read_format));
    count->id = word_if(in, layout->read_format & PERF_FORMAT_ID);
    word_if(in, layout->read_format & PERF_FORMAT_LOST);
    return true;
}

bool perf_deferred_chain_decode(struct perf_deferred_chain *out, struct perf_record record)
{
    struct cursor in = perf_record_body(record);
    out->cookie = cursor_u64(&in);
    out->addresses = slice_array(&in, cursor_u64(&in), WORD);
    return !in.failed;
}

struct perf_stack_span perf_sample_stack_span(const struct perf_layout *layout,
                                              struct perf_record record)
{
    const uint64_t fixed_fields = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                  PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                                  PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
    if (record.type != PERF_RECORD_SAMPLE || !(layout->sample_type & PERF_SAMPLE_STACK_USER))
        return (struct perf_stack_span){0};
    struct cursor in = perf_record_body(record);
    struct parts parts;
    cursor_skip(&in, size_of_words(layout->sample_type & fixed_fields));
    find_parts(&parts, layout, &in);
    if (cursor_left(&in) < WORD || parts.stack_size > cursor_left(&in) - WORD)
        return (struct perf_stack_span){0};
    return (struct perf_stack_span){(uint16_t)cursor_offset(&in), (uint16_t)parts.stack_size};
}

uint16_t perf_record_used_size(const struct perf_layout *layout, struct perf_record record)
{
    struct perf_stack_span span = perf_sample_stack_span(layout, record);
    struct cursor in = perf_record_body(record);
    cursor_seek(&in, span.offset + span.size);
    uint64_t valid = cursor_u64(&in);
    return span.size ? span.offset + MIN(valid, span.size) : record.size;
}
