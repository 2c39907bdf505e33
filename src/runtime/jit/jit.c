/* Reads perf maps and jitdump files, as far as they have been written. */
#include "runtime/jit/jit.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/limits.h"
#include "base/text.h"
#include "os/regular_file.h"
#include "runtime/jit/code_index.h"

enum {
    DUMP_MAGIC = 0x4a695444,
    DUMP_HEADER_BYTES = 40,
    DUMP_COUNTS_CYCLES = 1, /* its times are not on the samples' clock */
    V8_LINE_SHIFT = 0x40,   /* the ELF header that `perf inject` puts before code */
    RECORD_HEADER_BYTES = 16,
    LOAD_NAME_OFFSET = RECORD_HEADER_BYTES + 40,
    RECORD_LOAD = 0,
    RECORD_MOVE = 1,
    RECORD_LINES = 2,
    RECORD_UNWINDING = 4,
    PIECE_BYTES = 256 * 1024,
};

#define V8_PADDING 0xdeadbeef

/* One growing file. */
struct feed {
    int fd;
    char *path;
    uint64_t offset; /* of the first byte that has not been understood */
    bool stopped;
    struct jit_index index;
};

struct jit {
    struct feed feeds[JIT_SOURCE_COUNT];
    struct string_pool strings;
    int64_t refreshed_ns;
    bool out_of_memory;

    /* Of the jitdump. */
    bool big_endian, has_times;
    uint32_t line_shift;
    uint64_t lines_address; /* of the code that the lines from `first_line` on are waiting for */
    size_t first_line;
    struct buffer eh_frames; /* end to end; those from `first_eh_frame` on wait for their code */
    size_t first_eh_frame;
    uint64_t read_offset; /* of the latest record that was read, whole or not */
};

struct jit *jit_new(struct error *err)
{
    struct jit *jit = calloc(1, sizeof *jit);
    if (!jit)
        return as_null(fail_memory(err));
    for (size_t i = 0; i < JIT_SOURCE_COUNT; i++)
        jit->feeds[i].fd = -1;
    return jit;
}

void jit_free(struct jit *jit)
{
    if (!jit)
        return;
    for (size_t i = 0; i < JIT_SOURCE_COUNT; i++) {
        fd_close(&jit->feeds[i].fd);
        free(jit->feeds[i].path);
        jit_index_fini(&jit->feeds[i].index);
    }
    string_pool_fini(&jit->strings);
    buffer_fini(&jit->eh_frames);
    free(jit);
}

void jit_attach(struct jit *jit, enum jit_source source, int fd, const char *path)
{
    struct feed *feed = &jit->feeds[source];
    fd_close(&feed->fd);
    free(feed->path);
    *feed = (struct feed){.fd = fd, .path = strdup(path), .index = feed->index};
}

bool jit_is_attached(const struct jit *jit, enum jit_source source)
{
    return jit->feeds[source].fd >= 0;
}

static string_id intern(struct jit *jit, const void *text, size_t length)
{
    string_id id = 0;
    jit->out_of_memory |=
        !string_pool_intern(&jit->strings, text, MIN(length, LIMIT_NAME_BYTES), &id);
    return id;
}

static void add_code(struct jit *jit, enum jit_source source, struct jit_entry entry)
{
    jit->out_of_memory |= !jit_index_add(&jit->feeds[source].index, entry);
}

/* Hexadecimal, with or without "0x", and the blanks after it. */
static uint64_t map_number(struct cursor *line)
{
    if (cursor_left(line) > 2 && line->next[0] == '0' && line->next[1] == 'x')
        cursor_skip(line, 2);
    uint64_t number = 0;
    size_t digits = 0;
    for (; cursor_left(line) && text_hex_digit(*line->next) >= 0; digits++)
        number = number << 4 | (uint64_t)text_hex_digit(cursor_u8(line));
    size_t end = cursor_offset(line);
    while (cursor_left(line) && (*line->next == ' ' || *line->next == '\t'))
        cursor_skip(line, 1);
    if (!digits || digits > 16 || cursor_offset(line) == end)
        cursor_fail(line);
    return number;
}

/* "START SIZE NAME". Other lines are passed over: several threads may have written at once. */
static void read_map_line(struct jit *jit, struct cursor line)
{
    static const uint8_t BYTE_ORDER_MARK[] = {0xef, 0xbb, 0xbf};
    if (cursor_left(&line) > 3 && memcmp(line.next, BYTE_ORDER_MARK, 3) == 0)
        cursor_skip(&line, 3);
    struct jit_entry entry = {.time_ns = jit->refreshed_ns};
    entry.start = map_number(&line);
    entry.size = map_number(&line);
    size_t length = cursor_left(&line);
    length -= length && line.next[length - 1] == '\r';
    if (!line.failed && (entry.name = intern(jit, line.next, length)))
        add_code(jit, JIT_PERF_MAP, entry);
}

/* Each reader passes what is whole. It gives how many bytes it needs to go on; 0 for damage. */
static uint64_t read_map(struct jit *jit, struct cursor *in, bool is_last)
{
    for (const uint8_t *end; (end = memchr(in->next, '\n', cursor_left(in)));) {
        read_map_line(jit, cursor_slice(in, (size_t)(end - in->next)));
        cursor_skip(in, 1);
    }
    if (is_last)
        read_map_line(jit, cursor_slice(in, cursor_left(in)));
    return cursor_left(in) > LIMIT_LINE_BYTES ? 0 : 2 * cursor_left(in) + 1;
}

static void read_load(struct jit *jit, struct cursor *in, int64_t time_ns)
{
    struct jit_index *index = &jit->feeds[JIT_DUMP].index;
    struct jit_entry entry = {.time_ns = time_ns};
    cursor_skip(in, 16); /* pid, tid, and the address once more */
    entry.start = cursor_u64(in);
    entry.size = cursor_u64(in);
    cursor_skip(in, 8);
    const char *name = cursor_string(in);
    entry.name = intern(jit, name, strlen(name));
    if (jit->lines_address == entry.start) {
        entry.first_line = (uint32_t)jit->first_line;
        entry.line_count = (uint32_t)(index->lines.count - jit->first_line);
    }
    jit->first_line = index->lines.count;
    entry.eh_frame_offset = (uint32_t)jit->first_eh_frame;
    entry.eh_frame_size = (uint32_t)(jit->eh_frames.size - jit->first_eh_frame);
    jit->first_eh_frame = jit->eh_frames.size;
    if (!in->failed && entry.name)
        add_code(jit, JIT_DUMP, entry);
}

static void read_move(struct jit *jit, struct cursor *in, int64_t time_ns)
{
    cursor_skip(in, 16);
    const struct jit_entry *old =
        jit_index_find(&jit->feeds[JIT_DUMP].index, cursor_u64(in), time_ns);
    struct jit_entry entry = old ? *old : (struct jit_entry){0};
    entry.start = cursor_u64(in);
    entry.size = cursor_u64(in);
    entry.time_ns = time_ns;
    if (old && !in->failed)
        add_code(jit, JIT_DUMP, entry);
}

static bool is_file_name(const char *text)
{
    bool sound = *text;
    while (sound && *text)
        sound = !text_is_unsafe(text_decode(&text));
    return sound;
}

/* Node 20 can write stray memory in place of a file's name. A bad record costs only its lines. */
static void read_lines(struct jit *jit, struct cursor in)
{
    struct jit_index *index = &jit->feeds[JIT_DUMP].index;
    index->lines.count = jit->first_line;
    jit->lines_address = cursor_u64(&in);
    struct jit_line line = {0};
    for (uint64_t count = cursor_u64(&in); count && !in.failed; count--) {
        line.offset = (uint32_t)(cursor_u64(&in) - jit->lines_address - jit->line_shift);
        line.line = cursor_u32(&in);
        cursor_skip(&in, 4);
        const char *file = cursor_string(&in);
        if (is_file_name(file))
            line.file = intern(jit, file, strlen(file));
        else if (!text_equal(file, "\xff")) /* the same file as before */
            cursor_fail(&in);
        jit->out_of_memory |= !vector_push(&index->lines, line);
    }
    if (in.failed)
        index->lines.count = jit->first_line;
}

/* An .eh_frame, and then its .eh_frame_hdr. They belong to the next code that is loaded. */
static void read_unwinding(struct jit *jit, struct cursor in)
{
    uint64_t size = cursor_u64(&in);
    size -= cursor_u64(&in);
    cursor_skip(&in, 8); /* how much of it is mapped */
    const uint8_t *bytes = cursor_bytes(&in, size);
    jit->eh_frames.size = jit->first_eh_frame;
    if (!in.failed && size <= UINT32_MAX - jit->eh_frames.size)
        buffer_put(&jit->eh_frames, bytes, size);
    jit->out_of_memory |= jit->eh_frames.failed;
}

static bool read_record(struct jit *jit, struct cursor in)
{
    uint32_t kind = cursor_u32(&in);
    cursor_skip(&in, 4);
    int64_t time_ns = (int64_t)cursor_u64(&in);
    time_ns = jit->has_times ? time_ns : jit->refreshed_ns;
    if (kind == RECORD_LOAD)
        read_load(jit, &in, time_ns);
    else if (kind == RECORD_MOVE)
        read_move(jit, &in, time_ns);
    else if (kind == RECORD_LINES)
        read_lines(jit, in);
    else if (kind == RECORD_UNWINDING)
        read_unwinding(jit, in);
    return !in.failed;
}

static bool read_dump_header(struct jit *jit, struct cursor in)
{
    uint32_t magic = cursor_u32(&in);
    in.big_endian = jit->big_endian = magic != DUMP_MAGIC;
    cursor_seek(&in, 16);
    jit->line_shift = cursor_u32(&in) == V8_PADDING ? V8_LINE_SHIFT : 0;
    cursor_seek(&in, 32);
    jit->has_times = !(cursor_u64(&in) & DUMP_COUNTS_CYCLES);
    return !in.failed;
}

/* The size of the header or record that `in` starts with; 0 if it is none. */
static uint64_t stated_size(const struct jit *jit, struct cursor in, bool is_header)
{
    uint32_t magic = cursor_u32(&in);
    if (is_header && magic != DUMP_MAGIC && magic != __builtin_bswap32(DUMP_MAGIC))
        return 0;
    in.big_endian = is_header ? magic != DUMP_MAGIC : jit->big_endian;
    cursor_skip(&in, is_header ? 4 : 0);
    uint64_t size = cursor_u32(&in);
    return size >= (is_header ? DUMP_HEADER_BYTES : RECORD_HEADER_BYTES) && size <= GIB ? size : 0;
}

/* Node writes whole blocks only, so the instructions that end its latest record, which is often of
 * the hottest code, may not come until it exits. They are not needed. */
static bool holds_a_name(struct cursor record)
{
    bool is_load = cursor_u32(&record) == RECORD_LOAD;
    cursor_seek(&record, LOAD_NAME_OFFSET);
    cursor_string(&record);
    return is_load && !record.failed;
}

static uint64_t read_dump(struct jit *jit, struct cursor *in)
{
    while (cursor_left(in) >= RECORD_HEADER_BYTES) {
        uint64_t offset = jit->feeds[JIT_DUMP].offset + cursor_offset(in);
        uint64_t size = stated_size(jit, *in, !offset);
        struct cursor record = cursor_over(in->next, MIN(size, cursor_left(in)));
        record.big_endian = offset && jit->big_endian;
        bool is_whole = size <= cursor_left(in);
        if (!size || (!is_whole && !(offset && holds_a_name(record))))
            return size;
        if (offset ? offset != jit->read_offset && !read_record(jit, record)
                   : !read_dump_header(jit, record))
            return 0;
        jit->read_offset = offset;
        if (!is_whole)
            return size;
        cursor_skip(in, size);
    }
    return RECORD_HEADER_BYTES;
}

static bool read_feed(struct jit *jit, enum jit_source source, bool is_over, struct error *err)
{
    struct feed *feed = &jit->feeds[source];
    struct stat status;
    if (feed->fd < 0 || feed->stopped || fstat(feed->fd, &status) != 0)
        return true;
    uint64_t end = (uint64_t)status.st_size;
    feed->offset = end < feed->offset ? 0 : feed->offset; /* it was begun again */

    SCOPED(buffer) piece = {0};
    uint64_t needed = 1;
    for (bool is_last = feed->offset == end; needed && !is_last && !jit->out_of_memory;) {
        size_t size = MIN(MAX(needed, PIECE_BYTES), end - feed->offset);
        uint8_t *bytes = buffer_reserve(&piece, size);
        size_t got = bytes ? regular_file_read(feed->fd, feed->offset, bytes, size) : 0;
        struct cursor in = cursor_over(bytes, got);
        is_last = got < size || feed->offset + got == end;
        needed = source == JIT_DUMP ? read_dump(jit, &in) : read_map(jit, &in, is_last && is_over);
        feed->offset += cursor_offset(&in);
    }
    feed->stopped = !needed || jit->out_of_memory || piece.failed;
    if (needed)
        return !feed->stopped || fail_memory(err);
    return fail(err,
                "%s is damaged at byte %" PRIu64 ", so later generated code has no names; "
                "record again",
                feed->path ? feed->path : "a JIT's file", feed->offset);
}

bool jit_refresh(struct jit *jit, int64_t now_ns, struct error *err)
{
    bool map_is_sound = read_feed(jit, JIT_PERF_MAP, !now_ns, err);
    bool dump_is_sound = read_feed(jit, JIT_DUMP, !now_ns, err);
    jit->refreshed_ns = MAX(jit->refreshed_ns, now_ns);
    return map_is_sound && dump_is_sound;
}

bool jit_find(const struct jit *jit, uint64_t runtime_addr, int64_t time_ns, struct jit_code *code)
{
    for (unsigned source = JIT_SOURCE_COUNT; source-- > 0;) {
        const struct jit_index *index = &jit->feeds[source].index;
        const struct jit_entry *entry = jit_index_find(index, runtime_addr, time_ns);
        if (!entry)
            continue;
        struct jit_line line = jit_index_line(index, entry, runtime_addr);
        *code = (struct jit_code){
            .name = string_pool_text(&jit->strings, entry->name),
            .start = entry->start,
            .size = entry->size,
            .time_ns = entry->time_ns,
            .serial = (uint32_t)(entry - index->entries.items) * JIT_SOURCE_COUNT + source + 1,
            .file = line.file ? string_pool_text(&jit->strings, line.file) : NULL,
            .line = line.line,
            .eh_frame = entry->eh_frame_size ? jit->eh_frames.bytes + entry->eh_frame_offset : NULL,
            .eh_frame_size = entry->eh_frame_size,
        };
        return true;
    }
    return false;
}
