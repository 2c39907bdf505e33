#include "runtime/v8/v8_code.h"

#include "base/numbers.h"
#include "runtime/v8/v8_maglev.h"

#define MOST_CODE_BYTES (2 * MIB)
enum { CODE_ALIGNMENT = 32, SEARCH_BYTES = 4096, PROLOGUE_BYTES = 128 };

/* These objects start with what matters, in every version. */
enum { STREAM_CODE = 8, STREAM_RELOCATIONS = 16 };
enum { SHARED_DATA = 8, INTERPRETER_DATA_BYTECODE = 8, WRAPPER_SHARED = 8 };

void v8_code_free(struct v8_code *code)
{
    if (code)
        v8_positions_fini(&code->positions);
    free(code);
}

static struct v8_code *code_new(struct v8_code value)
{
    struct v8_code *code = malloc(sizeof *code);
    if (code) {
        *code = value;
        code->entry_row.position = (struct v8_position){-1, -1};
    }
    return code;
}

struct v8_code *v8_bytecode_read(struct v8_heap *heap, uint64_t pointer)
{
    const struct v8_layout *layout = heap->layout;
    struct v8_object array = v8_read_typed(heap, pointer, layout->type.bytecode);
    uint64_t start = pointer - V8_TAG + layout->bytecode_start;
    uint32_t size = v8_smi(v8_field(&array, layout->array_length));
    return array.address ? code_new((struct v8_code){V8_BYTECODE, pointer, start, start + size,
                                                     .bytecode = pointer})
                         : NULL;
}

/* Sparkplug's code, and that of --interpreted-frames-native-stack, stand between a function and
 * its bytecode. */
static uint64_t bytecode_behind(struct v8_heap *heap, uint64_t pointer)
{
    const struct v8_layout *layout = heap->layout;
    struct v8_object data = v8_read_object(heap, pointer);
    if (data.type == layout->type.code)
        data = v8_read_object(heap, v8_field(&data, layout->version.code_data));
    if (data.type == layout->type.interpreter_data)
        return v8_field(&data, INTERPRETER_DATA_BYTECODE);
    return data.type == layout->type.bytecode ? data.address : 0;
}

bool v8_code_runs(struct v8_heap *heap, const struct v8_code *code, uint64_t shared)
{
    if (code->shared || !code->bytecode)
        return shared && shared == code->shared;
    uint64_t data = v8_read_field(heap, shared, SHARED_DATA);
    return data == code->bytecode || bytecode_behind(heap, data) == code->bytecode;
}

static uint64_t find_prologue(struct v8_heap *heap, const struct v8_code *code)
{
    static const char PUSH_AND_MOVE[] = "\x55\x48\x89\xe5";
    uint8_t bytes[PROLOGUE_BYTES];
    size_t size = MIN(code->end - code->start, sizeof bytes);
    const uint8_t *found = v8_read(heap, code->start, bytes, size)
                               ? memmem(bytes, size, PUSH_AND_MOVE, strlen(PUSH_AND_MOVE))
                               : NULL;
    return found ? code->start + (found - bytes) : 0;
}

static void read_deoptimization_data(struct v8_heap *heap, struct v8_code *code, uint64_t pointer)
{
    const struct v8_layout *layout = heap->layout;
    struct v8_object data = v8_read_object(heap, pointer);
    int32_t inlinings = layout->array_items + layout->code.inlinings_index * V8_WORD;
    if (v8_smi(v8_field(&data, layout->array_length)) <= layout->code.inlinings_index + 1)
        return; /* it was dropped when the code was deoptimized */
    code->literals = v8_field(&data, layout->array_items + layout->code.literals_index * V8_WORD);
    code->inlinings = v8_field(&data, inlinings);
    /* Its neighbours have no constants. */
    struct v8_object shared = v8_read_object(heap, v8_field(&data, inlinings - V8_WORD));
    int32_t exits = v8_smi(v8_field(&data, inlinings + V8_WORD));
    code->shared =
        shared.type == layout->type.shared ? shared.address : v8_field(&shared, WRAPPER_SHARED);
    code->exits_start = exits > 0 ? code->start + exits : 0;
}

static struct v8_code *read_generated(struct v8_heap *heap, const struct v8_object *object,
                                      uint64_t start)
{
    const struct v8_layout *layout = heap->layout;
    struct v8_code code = {V8_OTHER_CODE, object->address, start,
                           start + v8_field32(object, layout->code.size),
                           .position_table = v8_field(object, layout->version.code_positions)};
    int32_t kind = (int32_t)v8_field32(object, layout->code.flags) & layout->code.kind_mask;
    uint64_t data = v8_field(object, layout->version.code_data);
    if (kind == layout->code.baseline_kind) {
        code.kind = V8_BASELINE;
        code.bytecode = bytecode_behind(heap, data);
    } else if (kind > layout->code.baseline_kind) {
        code.kind = kind == layout->code.baseline_kind + 1 ? V8_MAGLEV : V8_TURBOFAN;
        code.metadata_size = v8_field32(object, layout->code.size + (int32_t)sizeof(uint32_t));
        code.frame_start = find_prologue(heap, &code);
        read_deoptimization_data(heap, &code, data);
    }
    return code_new(code);
}

/* The Code object of an instruction stream that starts with these two words, if it is one. */
static struct v8_object code_of_stream(struct v8_heap *heap, uint64_t stream, const uint64_t *words)
{
    const struct v8_layout *layout = heap->layout;
    int32_t back = layout->version.code_stream;
    if (!v8_is_pointer(words[0]) || !v8_is_pointer(words[1]) ||
        v8_type_of_map(heap, words[0]) != layout->type.stream)
        return (struct v8_object){0};
    struct v8_object code =
        v8_read_typed(heap, back ? words[STREAM_CODE / V8_WORD] : stream, layout->type.code);
    return !back || v8_field(&code, back) == stream ? code : (struct v8_object){0};
}

/* Nothing leads from an instruction to its object, so this goes back to the nearest header. */
struct v8_code *v8_code_around(struct v8_heap *heap, uint64_t runtime_addr, uint64_t lowest_addr)
{
    uint64_t words[SEARCH_BYTES / V8_WORD], page = 0;
    uint64_t header_size = heap->layout->code.stream_header;
    for (uint64_t start = runtime_addr - runtime_addr % CODE_ALIGNMENT;
         start >= lowest_addr + header_size && runtime_addr - start < MOST_CODE_BYTES;
         start -= CODE_ALIGNMENT) {
        uint64_t header = (start - header_size) & -(uint64_t)(2 * V8_WORD);
        if (header - header % SEARCH_BYTES != page &&
            !v8_read(heap, page = header - header % SEARCH_BYTES, words, sizeof words))
            return NULL;
        struct v8_object object =
            code_of_stream(heap, header + V8_TAG, &words[(header - page) / V8_WORD]);
        if (!object.address)
            continue;
        AUTO(v8_code) *code = read_generated(heap, &object, start);
        return code && runtime_addr < code->end ? TAKE(code) : NULL;
    }
    return NULL;
}

static bool read_table(struct v8_heap *heap, uint64_t pointer, struct buffer *bytes)
{
    return v8_read_bytes(heap, pointer, heap->layout->array_items, bytes);
}

static struct cursor all_of(const struct buffer *bytes)
{
    return cursor_over(bytes->bytes, bytes->size);
}

static bool translate_positions(struct v8_heap *heap, struct v8_code *code)
{
    SCOPED(buffer) bytecode = {0};
    SCOPED(buffer) table = {0};
    return v8_read_bytes(heap, code->bytecode, heap->layout->bytecode_start, &bytecode) &&
           read_table(heap, code->position_table, &table) &&
           v8_positions_translate(&code->positions, heap->layout, all_of(&bytecode),
                                  all_of(&table));
}

/* Node asks V8 for every table. Otherwise a small integer or `undefined` may stand in its place. */
static uint64_t positions_of_bytecode(struct v8_heap *heap, uint64_t bytecode)
{
    const struct v8_layout *layout = heap->layout;
    uint64_t pointer = v8_read_field(heap, bytecode, layout->version.bytecode_positions);
    struct v8_object table = v8_read_object(heap, pointer);
    return table.type == layout->type.oddball ? 0 : table.address;
}

static bool read_maglev_positions(struct v8_heap *heap, struct v8_code *code)
{
    const struct v8_layout *layout = heap->layout;
    SCOPED(buffer) instructions = {0};
    SCOPED(buffer) relocations = {0};
    SCOPED(buffer) inlinings = {0};
    uint64_t size = code->end - code->start, header = code->start - layout->code.stream_header;
    read_table(heap, code->inlinings, &inlinings);
    return v8_read_range(heap, code->start, size + code->metadata_size, &instructions) &&
           read_table(heap, v8_read_word(heap, header + STREAM_RELOCATIONS), &relocations) &&
           v8_maglev_positions(&code->positions, &layout->version,
                               &(struct v8_maglev_code){all_of(&instructions), size,
                                                        code->exits_start - code->start,
                                                        all_of(&relocations), all_of(&inlinings)});
}

static bool read_positions(struct v8_heap *heap, struct v8_code *code)
{
    if (code->kind == V8_MAGLEV)
        return read_maglev_positions(heap, code);
    SCOPED(buffer) table = {0};
    uint64_t pointer =
        code->bytecode ? positions_of_bytecode(heap, code->bytecode) : code->position_table;
    return read_table(heap, pointer, &table) &&
           v8_positions_decode(&code->positions, all_of(&table)) &&
           (code->kind != V8_BASELINE || translate_positions(heap, code));
}

void v8_code_read_positions(struct v8_heap *heap, struct v8_code *code)
{
    if (!read_positions(heap, code))
        v8_positions_fini(&code->positions);
}

static struct managed_frame frame_in(const struct v8_function *function, int32_t source_offset)
{
    if (!function)
        return (struct managed_frame){0};
    uint32_t line =
        source_offset < 0 ? function->first_line : v8_script_line(function->script, source_offset);
    return (struct managed_frame){function->name, NULL, function->script->file,
                                  function->first_line, line};
}

size_t v8_code_frames(struct v8_heap *heap, struct v8_functions *functions,
                      const struct v8_code *code, struct v8_position position,
                      struct managed_frame *frames, size_t most)
{
    size_t count = 0;
    for (; position.inlining >= 0; count++) {
        struct v8_inlining call;
        uint64_t address =
            code->inlinings - V8_TAG + heap->layout->array_items + position.inlining * sizeof call;
        if (count == most - 1 || !code->inlinings || !v8_read(heap, address, &call, sizeof call))
            return 0;
        const struct v8_function *function =
            call.literal < 0
                ? code->function
                : v8_function_at(functions, heap, v8_read_item(heap, code->literals, call.literal));
        frames[count] = frame_in(function, position.source_offset);
        position = v8_position_of(call.caller);
    }
    frames[count] = frame_in(code->function, position.source_offset);
    return count + 1;
}
