#include "format/syscap/embedded.h"

#include "base/numbers.h"
#include "base/text.h"

/* JIT tokens are consecutive numbers, and a caller is named by the byte before its address. So each
 * token is given a small range of its own, here. */
#define JIT_ADDRESSES UINT64_C(0xe100000000000000)
enum { JIT_RANGE_BYTES = 2 };

static const char *const PATHS[EMBEDDED_COUNT] = {KERNEL_SYMBOLS_FILE, SYMBOLS_FILE};

void embedded_names_fini(struct embedded_names *names)
{
    for (size_t i = 0; i < EMBEDDED_COUNT; i++) {
        buffer_fini(&names->plain[i].bytes);
        buffer_fini(&names->gzipped[i].bytes);
    }
    map_fini(&names->jit_addresses);
}

static struct embedded_file *find_file(struct embedded_names *names, const char *path)
{
    for (size_t i = 0; i < EMBEDDED_COUNT; i++) {
        const char *rest = text_starts_with(path, PATHS[i]) ? path + strlen(PATHS[i]) : NULL;
        if (rest && (!*rest || text_equal(rest, ".gz")))
            return *rest ? &names->gzipped[i] : &names->plain[i];
    }
    return NULL;
}

static bool take_chunk(struct embedded_names *names, struct cursor in)
{
    bool is_last = cursor_u16(&in) & (in.big_endian ? 0x8000 : 1);
    uint16_t size = cursor_u16(&in);
    struct cursor path = cursor_slice(&in, FILE_PATH_BYTES);
    struct embedded_file *file = find_file(names, cursor_string(&path));
    const uint8_t *bytes = cursor_bytes(&in, size);
    if (file && bytes && !file->whole) {
        buffer_put(&file->bytes, bytes, size);
        file->whole = is_last;
        names->out_of_memory |= file->bytes.failed;
    }
    return !in.failed;
}

static bool take_jit_names(struct embedded_names *names, struct pipeline *pipeline,
                           struct cursor in)
{
    for (uint32_t left = cursor_u32(&in); left; left--) {
        uint64_t token = cursor_u64(&in);
        const char *name = cursor_string(&in);
        if (in.failed)
            break;
        uint64_t start = JIT_ADDRESSES + names->jit_addresses.count * JIT_RANGE_BYTES;
        struct map_entry *entry = map_put(&names->jit_addresses, token);
        names->out_of_memory |= !entry;
        if (entry && !entry->number) {
            entry->number = start + 1;
            pipeline_add_symbol(pipeline, KERNEL_PID, start, start + JIT_RANGE_BYTES, name,
                                CODE_JIT);
        }
    }
    return !in.failed;
}

bool embedded_names_take(struct embedded_names *names, struct pipeline *pipeline,
                         const struct capture_frame *frame)
{
    return frame->type == FRAME_JITMAP ? take_jit_names(names, pipeline, frame->body)
                                       : take_chunk(names, frame->body);
}

/* False if the table is damaged. */
static bool load_user_symbols(struct pipeline *pipeline, struct cursor in)
{
    for (struct cursor strings = in;;) {
        uint64_t start = cursor_u64(&in), end = cursor_u64(&in);
        int32_t pid = (int32_t)cursor_u32(&in);
        uint32_t name_offset = cursor_u32(&in);
        cursor_skip(&in, 2 * sizeof(uint32_t)); /* library's label, padding */
        if (in.failed || (!start && !end && !pid && !name_offset))
            return !in.failed;
        cursor_seek(&strings, name_offset);
        const char *name = name_offset ? cursor_string(&strings) : "";
        if (strings.failed)
            return false;
        if (*name && start < end && !is_inlined_address(start))
            pipeline_add_symbol(pipeline, MAX(pid, 0), start, end, name, CODE_USER);
    }
}

/* Leaves in `plain` what the capture has of the file. Damaged gzip data leaves it not whole. */
static bool unpack(struct embedded_file *plain, const struct embedded_file *gzipped,
                   const char *capture_name, uint64_t expansion_limit, struct error *err)
{
    if (plain->bytes.size || !gzipped->bytes.size)
        return true;
    AUTO(input) *input =
        input_from_memory(capture_name, gzipped->bytes.bytes, gzipped->bytes.size, err);
    if (!input)
        return false;
    bool read = input_read_all(input, &plain->bytes, expansion_limit, err);
    plain->whole = read && !input_is_truncated(input);
    struct error damage;
    return read || (!input_check(input, &damage) && damage.kind != ERROR_MEMORY);
}

bool embedded_names_load(struct embedded_names *names, struct pipeline *pipeline, bool big_endian,
                         const char *capture_name, const struct read_options *options,
                         struct error *err)
{
    if (names->out_of_memory)
        return fail_memory(err);
    for (size_t i = 0; i < EMBEDDED_COUNT; i++) {
        struct embedded_file *file = &names->plain[i];
        if (!unpack(file, &names->gzipped[i], capture_name, options->expansion_limit, err))
            return false;
        struct cursor in = cursor_over(file->bytes.bytes, file->bytes.size);
        in.big_endian = big_endian;
        /* In a part of the kernel's list, the last name would stand for all the code after it. */
        bool sound = file->whole && (i == EMBEDDED_KERNEL || load_user_symbols(pipeline, in));
        if (sound && i == EMBEDDED_KERNEL)
            pipeline_set_kernel_symbols(pipeline, (const char *)in.next, cursor_left(&in));
        if (!sound && (file->bytes.size || names->gzipped[i].bytes.size))
            monitor_warn(options->monitor,
                         "%s: its copy of %s is cut short or damaged, so some frames lack names",
                         capture_name, PATHS[i]);
        buffer_fini(&file->bytes);
    }
    return true;
}
