#include "runtime/cpython/python_codes.h"

#include "base/text.h"
#include "os/clock.h"
#include "os/regular_file.h"
#include "profile/managed.h"
#include "runtime/cpython/python_lines.h"
#include "runtime/cpython/python_scopes.h"

/* BPF describes a code object anew well within this time. */
#define SWEEP_NS (10 * NS_PER_SECOND)
#define LARGEST_SOURCE_BYTES (8 * MIB)

static void python_code_free(struct python_code *code)
{
    if (!code)
        return;
    free(code->name);
    free(code->file);
    buffer_fini(&code->line_table);
    free(code);
}
DEFINE_AUTO(python_code);

static void forget_scopes(struct python_codes *codes)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&codes->scopes, entry));) {
        python_scopes_fini(entry->pointer);
        free(entry->pointer);
    }
    map_fini(&codes->scopes);
}

void python_codes_fini(struct python_codes *codes)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&codes->by_key, entry));)
        python_code_free(entry->pointer);
    map_fini(&codes->by_key);
    map_fini(&codes->locations);
    forget_scopes(codes);
    fd_close(&codes->root_fd);
}

static void read_source(int root_fd, const char *path, struct buffer *to)
{
    AUTO_FD fd = text_ends_with(path, ".py") || !strchr(text_base_name(path), '.')
                     ? regular_file_open(root_fd, path)
                     : -1;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || (uint64_t)status.st_size > LARGEST_SOURCE_BYTES)
        return;
    uint8_t *room = buffer_reserve(to, (size_t)status.st_size);
    to->size += room ? regular_file_read(fd, 0, room, (size_t)status.st_size) : 0;
}

/* NULL when memory runs out. */
static const struct python_scopes *scopes_of(struct python_codes *codes, const char *path)
{
    uint64_t key = hash_bytes(path, strlen(path));
    struct python_scopes *known = map_pointer(&codes->scopes, key);
    if (known)
        return known;
    AUTO_FREE struct python_scopes *scopes = malloc(sizeof *scopes);
    if (!scopes || !map_put_pointer(&codes->scopes, key, scopes))
        return NULL;
    SCOPED(buffer) source = {0};
    read_source(codes->root_fd, path, &source);
    python_scopes_init(scopes, buffer_text(&source));
    return TAKE(scopes);
}

static bool qualify_name(struct python_codes *codes, struct python_code *code)
{
    if (codes->plan->layout.minor >= 11 || *code->file != '/')
        return true;
    const struct python_scopes *scopes = scopes_of(codes, code->file);
    SCOPED(buffer) whole = {0};
    if (scopes)
        python_scopes_qualify(scopes, code->name, code->first_line, &whole);
    free(code->name);
    return (code->name = whole.size && !whole.failed ? strdup(buffer_text(&whole)) : NULL);
}

static char *read_text(struct python_memory *memory, const struct cpython_walk *walk, __u8 member)
{
    SCOPED(buffer) text = {0};
    return python_read_string(memory, &walk->plan.layout, cpython_field(&walk->code, member), &text)
               ? strdup(buffer_text(&text))
               : NULL;
}

static bool has_stamp(struct cpython_walk *walk, struct python_memory *memory,
                      const struct cpython_frame *frame)
{
    return cpython_read_code(walk, memory, frame->code) &&
           walk->stamp.of_header == frame->stamp.of_header &&
           (!frame->stamp.of_text || walk->stamp.of_text == frame->stamp.of_text);
}

/* An allocator links a free block by its first word. A live object has a count of 32 bits there;
 * in a free-threaded build, two counts follow that word. */
static bool is_freed(const struct cpython_walk *walk)
{
    const __u64 *words = walk->code.words;
    if (walk->plan.layout.is_free_threaded)
        return !(words[1] >> 32) && !(words[2] >> 2);
    return !(uint32_t)words[0] || (uint16_t)(words[0] >> 32);
}

bool python_codes_is_alive(const struct python_codes *codes, const struct python_code *code)
{
    struct cpython_walk walk = {*codes->plan};
    return has_stamp(&walk, codes->live, &code->identity) && !is_freed(&walk);
}

/* Generated code may be given any path. */
static bool is_from_a_module(const struct python_codes *codes, const char *file)
{
    AUTO_FD fd = *file == '/' ? regular_file_open(codes->root_fd, file) : -1;
    return fd >= 0 || text_starts_with(file, "<frozen ");
}

bool python_codes_is_transient(const struct python_codes *codes, struct python_code *code)
{
    if (code->origin == ORIGIN_UNKNOWN)
        code->origin = is_from_a_module(codes, code->file) ? ORIGIN_MODULE : ORIGIN_TRANSIENT;
    return code->origin == ORIGIN_TRANSIENT;
}

/* NULL unless all of it is there. */
static struct python_code *read_code(const struct python_codes *codes, struct python_memory *memory,
                                     const struct cpython_frame *frame)
{
    const struct cpython_layout *layout = &codes->plan->layout;
    struct cpython_walk walk = {*codes->plan};
    AUTO(python_code) *code = has_stamp(&walk, memory, frame) ? calloc(1, sizeof *code) : NULL;
    if (!code || !(code->name = read_text(memory, &walk, layout->code.name)) ||
        !(code->file = read_text(memory, &walk, layout->code.file)))
        return NULL;
    code->identity = *frame;
    code->first_line = (uint32_t)cpython_field(&walk.code, layout->code.first_line);
    code->first_seen_ns = clock_monotonic_ns();

    code->is_in_use = true;
    if (!python_read_bytes(memory, layout, cpython_field(&walk.code, layout->code.lines),
                           &code->line_table))
        buffer_fini(&code->line_table);
    return TAKE(code);
}

/* The process may free it meanwhile, and give its strings to another. */
static struct python_code *read_live_code(const struct python_codes *codes,
                                          const struct cpython_frame *frame)
{
    remote_memory_invalidate(&codes->live->process);
    AUTO(python_code) *code = read_code(codes, codes->live, frame);
    remote_memory_invalidate(&codes->live->process);
    return code && python_codes_is_alive(codes, code) ? TAKE(code) : NULL;
}

/* BPF cannot read a page that is not resident, and sends no table that is very long. */
static struct python_code *read_best_code(const struct python_codes *codes,
                                          const struct cpython_frame *frame,
                                          struct runtime_data captured)
{
    AUTO(python_code) *from_capture =
        read_code(codes, &(struct python_memory){.captured = captured}, frame);
    struct python_code *live =
        from_capture && from_capture->line_table.bytes ? NULL : read_live_code(codes, frame);
    return live ? live : TAKE(from_capture);
}

code_key python_codes_require(struct python_codes *codes, const struct cpython_frame *frame,
                              struct runtime_data captured)
{
    code_key key =
        hash_mix(hash_mix(0, frame->code), id_pair(frame->stamp.of_header, frame->stamp.of_text));
    if (python_codes_get(codes, key))
        return key;
    AUTO(python_code) *code = frame->code ? read_best_code(codes, frame, captured) : NULL;
    struct map_entry *entry =
        code && qualify_name(codes, code) ? map_put(&codes->by_key, key) : NULL;
    if (!entry)
        return 0;
    entry->pointer = TAKE(code);
    return key;
}

bool python_codes_push(struct python_codes *codes, const struct cpython_frame *frame,
                       struct runtime_data captured, struct python_stack *stack)
{
    /* Also for a hidden one, since its description comes only once. */
    const struct python_frame shown = {python_codes_require(codes, frame, captured), frame->offset,
                                       stack->calls};
    stack->calls = frame->flags & CPYTHON_TORN ? 0 : stack->calls + (frame->flags & CPYTHON_ENTRY);
    return frame->flags & CPYTHON_HIDDEN || vector_push(&stack->frames, shown);
}

bool python_codes_push_captured(struct python_codes *codes, struct runtime_data captured,
                                struct python_stack *stack)
{
    struct cursor in = cursor_over(captured.bytes, captured.size), chunk;
    while (runtime_data_next(&in, CPYTHON_FRAMES, &chunk)) {
        for (struct cpython_frame frame; cursor_left(&chunk) >= sizeof frame;) {
            cursor_copy(&chunk, &frame, sizeof frame);
            if (!python_codes_push(codes, &frame, captured, stack))
                return false;
        }
    }
    return true;
}

static struct managed_frame describe(const struct python_codes *codes, code_key key,
                                     uint32_t offset)
{
    struct python_code *code = python_codes_get(codes, key);
    if (!code)
        return (struct managed_frame){0};
    code->is_in_use = true;
    struct managed_frame frame = {code->name, .file = code->file, .first_line = code->first_line};
    if (offset != NO_OFFSET && code->line_table.bytes)
        frame.line = python_line_at(codes->plan->layout.minor,
                                    cursor_over(code->line_table.bytes, code->line_table.size),
                                    code->first_line, offset);
    return frame;
}

location_id python_codes_locate(struct python_codes *codes, struct profile *profile,
                                const struct unwind_frame *frame)
{
    struct map_entry *entry =
        map_put(&codes->locations, hash_mix(hash_mix(0, frame->runtime_addr),
                                            id_pair(frame->position, frame->guessed)));
    if (!entry) {
        profile->failure = PROFILE_NO_MEMORY;
        return 0;
    }
    if (!entry->number) {
        const struct managed_frame named = describe(codes, frame->runtime_addr, frame->position);
        entry->number =
            profile_managed_location(profile, LANGUAGE_PYTHON, &named, 1, frame->guessed);
    }
    return (location_id)entry->number;
}

static void sweep(struct python_codes *codes)
{
    struct map kept = {0};
    for (struct map_entry *entry = NULL; (entry = map_next(&codes->by_key, entry));) {
        AUTO(python_code) *code = entry->pointer;
        struct map_entry *place = code->is_in_use ? map_put(&kept, entry->key) : NULL;
        code->is_in_use = false;
        if (place)
            place->pointer = TAKE(code);
    }
    map_fini(&codes->by_key);
    codes->by_key = kept;
    forget_scopes(codes);
}

void python_codes_rotate(struct python_codes *codes)
{
    int64_t now_ns = clock_monotonic_ns();
    map_fini(&codes->locations);
    if (now_ns - codes->swept_ns < SWEEP_NS)
        return;
    codes->swept_ns = now_ns;
    sweep(codes);
}
