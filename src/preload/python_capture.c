#include "preload/python_capture.h"

#include "base/numbers.h"
#include "preload/loaded_symbols.h"
#include "preload/machine_code.h"
#include "runtime/cpython/known_layouts.h"

enum {
    MOST_FRAMES = 2048,
    LONGEST_PART_BYTES = 16 << 10,
    WALKS_UNTIL_TRUSTED = 32,
};

struct chunk {
    uint32_t type, size;
};

static struct {
    struct cpython_plan plan;
    uint64_t (*running_state)(void), (*own_state)(void); /* NULL without CPython */
    struct loaded_module loader;
    uint32_t whole_walks;
} python;

static __thread uint64_t latest_state;

/* Finding it. */

static void *find_anywhere(const char *name)
{
    void *address = find_definition(name, BEFORE_LIBRARY).address;
    return address ? address : find_definition(name, AFTER_LIBRARY).address;
}

static const struct cpython_layout *find_layout(const uint64_t *runtime)
{
    const uint32_t *stated = find_anywhere("Py_Version");
    uint32_t version = stated                           ? *stated
                       : find_anywhere("PyCMethod_New") ? old_version(find_anywhere("PyIter_Send"))
                                                        : 0;
    return known_layout(version, runtime[DEBUG_OFFSETS_FREE_THREADED / sizeof *runtime]);
}

void python_capture_init(void)
{
    const uint64_t *runtime = find_anywhere("_PyRuntime");
    const struct cpython_layout *layout = runtime ? find_layout(runtime) : NULL;
    if (!layout)
        return;
    python.plan.layout = *layout;
    python.plan.code_type = (uintptr_t)find_anywhere("PyCode_Type");
    python.loader = find_definition("__tls_get_addr", AFTER_LIBRARY).module;
    python.running_state = find_anywhere(layout->minor >= 13 ? "PyThreadState_GetUnchecked"
                                                             : "_PyThreadState_UncheckedGet");
    python.own_state = python.running_state ? find_anywhere("PyGILState_GetThisThreadState") : NULL;
}

/* Reading it. `memory` is NULL where an address may lead nowhere, and the kernel must do the
 * reading. So it must too where a read may run past its object's page. */

bool python_read_bytes_here(bool is_sure, void *to, size_t size, uintptr_t address)
{
    bool is_in_place = is_sure && address >= SMALLEST_PAGE_BYTES &&
                       address % SMALLEST_PAGE_BYTES + size <= SMALLEST_PAGE_BYTES;
    size_t done = is_in_place ? 0 : read_own_memory(to, size, address);
    for (size_t i = done; i < size; i++)
        ((char *)to)[i] = is_in_place ? ((const char *)address)[i] : 0;
    return is_in_place || done;
}

/* New code goes along with its first sample: it or its process may soon be gone. */
static void describe_part(struct python_capture *capture, void *memory, uint64_t address,
                          uint64_t size)
{
    struct chunk *chunk = (struct chunk *)((char *)capture->chunks + capture->size);
    size_t whole = sizeof *chunk + sizeof address + align_up(size, sizeof address);
    if (size > LONGEST_PART_BYTES || whole > sizeof capture->chunks - capture->size)
        return;
    uint64_t *words = (uint64_t *)(chunk + 1);
    *chunk = (struct chunk){CPYTHON_MEMORY, (uint32_t)(whole - sizeof *chunk)};
    words[0] = address;
    if (cpython_read(memory, words + 1, chunk->size - sizeof address, address))
        capture->size += (uint32_t)whole;
}

static void describe_code(struct python_capture *capture, void *memory, uint64_t address)
{
    struct cpython_walk *walk = &capture->walk;
    const struct cpython_layout *layout = &walk->plan.layout;
    if (!cpython_read_code(walk, memory, address))
        return;
    describe_part(capture, memory, address, cpython_code_bytes(layout));
    const uint8_t members[] = {layout->code.name, layout->code.file, layout->code.lines};
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        address = cpython_field(&walk->code, members[i]);
        cpython_read_string_start(walk, memory, address);
        struct cpython_text text = members[i] == layout->code.lines
                                       ? cpython_bytes_at(layout, memory, address)
                                       : cpython_text_of(layout, &walk->string);
        describe_part(capture, memory, address, text.start + text.size + text.width);
    }
}

/* A cache of decoded frames: a fingerprint reads a few words, and decoding some hundreds. */

static uint64_t word_at(uint64_t object, uint64_t offset)
{
    return *(const uint64_t *)(object + offset);
}

/* Its length, and the two ends of its characters if they are ASCII. */
static uint64_t fingerprint_text(uint64_t string)
{
    const struct cpython_layout *layout = &python.plan.layout;
    uint64_t length = word_at(string, layout->object.header);
    uint64_t text = string + layout->object.ascii_text;
    if (!cpython_text_of(layout, (const struct cpython_object *)string).start)
        return string;
    return mix_word(string + length, word_at(text, 0)) + word_at(text, length & ~UINT64_C(7));
}

/* Of all that decoding the frame depends on. Never 0. */
static uint64_t fingerprint_frame(uint64_t frame)
{
    const struct cpython_layout *layout = &python.plan.layout;
    const uint8_t *bytes = (const uint8_t *)frame;
    uint8_t owner = layout->frame.owner ? bytes[layout->frame.owner] : 0;
    if (layout->minor >= 12 && owner >= CPYTHON_OWNED_BY_C)
        return mix_word(0, owner) | 1;
    uint64_t code = word_at(frame, layout->frame.code) & ~(uint64_t)CPYTHON_TAG_BITS;
    uint64_t place = word_at(frame, layout->frame.instruction);
    uint64_t hash = mix_word(code, layout->minor >= 11 ? place : (uint32_t)place);
    hash += owner << 8 | (layout->frame.is_entry ? bytes[layout->frame.is_entry] : 0);
    hash = mix_word(hash, *(const uint32_t *)(code + layout->code.first_line));
    if (layout->code.version)
        return mix_word(hash, *(const uint32_t *)(code + layout->code.version)) | 1;
    hash = mix_word(hash, word_at(code, layout->code.lines) + word_at(code, layout->object.header));
    hash = mix_word(hash, fingerprint_text(word_at(code, layout->code.name)));
    return mix_word(hash, fingerprint_text(word_at(code, layout->code.file))) | 1;
}

/* False if it is new. */
static bool next_frame(struct python_capture *capture, void *memory, struct cpython_frame *frame)
{
    struct cpython_walk *walk = &capture->walk;
    uint64_t fingerprint = memory ? fingerprint_frame(walk->frame_address) : 0;
    struct known_frame *known = &capture->known[fingerprint >> (64 - KNOWN_FRAME_BITS)];
    if (fingerprint && known->fingerprint == fingerprint) {
        *frame = known->frame;
        walk->frame_address = word_at(walk->frame_address, python.plan.layout.frame.previous);
        return true;
    }
    for (size_t i = 0; i < CPYTHON_HASHED_FILES; i++)
        walk->files[i].address = 0;
    walk->code_address = 0;
    cpython_read(memory, &walk->object, cpython_frame_bytes(&walk->plan.layout),
                 walk->frame_address);
    cpython_take_frame(walk, memory, frame);
    if (fingerprint && !(frame->flags & CPYTHON_TORN))
        *known = (struct known_frame){fingerprint, *frame};
    return false;
}

/* Gives the `memory` to read the frames by. They are sound while their thread is attached to the
 * interpreter, as for tracemalloc, and once the layout has proved right. The loader allocates while
 * its table of thread-local storage is torn, and so CPython cannot be asked then. */
static void *begin_walk(struct cpython_walk *walk, const void *caller)
{
    const struct cpython_layout *layout = &python.plan.layout;
    uint64_t running = 0;
    if (!module_holds(&python.loader, caller)) {
        running = python.running_state();
        latest_state = running && layout->minor >= 12 ? running : python.own_state();
    }
    if (!walk->plan.code_type)
        walk->plan = python.plan;
    walk->anchor = (uintptr_t)__builtin_thread_pointer();
    walk->frame_address = 0;
    if (!running || running != latest_state ||
        __atomic_load_n(&python.whole_walks, __ATOMIC_RELAXED) < WALKS_UNTIL_TRUSTED) {
        if (latest_state)
            cpython_try_thread(walk, NULL, latest_state);
        return NULL;
    }
    walk->frame_address = word_at(running, layout->thread.frame);
    if (layout->minor == 11 || layout->minor == 12)
        walk->frame_address = word_at(walk->frame_address, layout->thread.cframe_frame);
    return walk;
}

static void describe_if_new(struct python_capture *capture, void *memory,
                            const struct cpython_frame *frame)
{
    uint64_t key = mix_word(mix_word(frame->code, frame->stamp.of_header), frame->stamp.of_text);
    uint64_t *described = &capture->described[key >> (64 - KNOWN_FRAME_BITS)];
    if (frame->code && *described != key)
        describe_code(capture, memory, frame->code);
    *described = key;
}

void python_capture(struct python_capture *capture, const void *caller)
{
    if (!python.own_state)
        return;
    void *memory = begin_walk(&capture->walk, caller);
    struct cpython_frame *frames = (struct cpython_frame *)(capture->chunks + 1);
    uint64_t signature = 0;
    uint32_t count = 0;
    bool are_known = true;
    for (; capture->walk.frame_address && count < MOST_FRAMES; count++) {
        are_known &= next_frame(capture, memory, &frames[count]);
        const struct cpython_frame *frame = &frames[count];
        signature =
            mix_word(signature + frame->code + frame->stamp.of_text,
                     (uint64_t)frame->stamp.of_header << 32 | frame->offset << 3 | frame->flags);
    }
    if (capture->walk.frame_address)
        frames[count - 1] = (struct cpython_frame){.flags = CPYTHON_TORN};
    *(struct chunk *)capture->chunks = (struct chunk){CPYTHON_FRAMES, count * sizeof *frames};
    capture->size = sizeof(struct chunk) + count * sizeof *frames;
    capture->signature = signature;
    for (uint32_t i = 0; !are_known && i < count; i++)
        describe_if_new(capture, memory, &frames[i]);
    if (!memory && count && !(frames[count - 1].flags & CPYTHON_TORN))
        __atomic_store_n(&python.whole_walks, MIN(python.whole_walks + 1, WALKS_UNTIL_TRUSTED),
                         __ATOMIC_RELAXED);
}
