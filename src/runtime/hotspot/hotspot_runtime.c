/*
 * Java frames in HotSpot, on x86-64.
 *
 * All of them lie on the thread's native stack, so a sample's copy holds them as they were at its
 * instant. Their code is generated at run time, into the code cache, and has no unwind tables and
 * mostly no frame pointer. The code cache is divided into blobs, and the blob of a frame's program
 * counter says what the frame is:
 *
 *   Interpreted   One blob is the interpreter. Its frames do have a frame pointer, and below that
 *                 the `Method`, the address of the present bytecode and the caller's stack pointer.
 *
 *   Compiled      An nmethod, from C1 or C2, has a frame of a fixed size. Its debug information
 *                 gives the chain of inlined methods at each call and each poll for a safepoint.
 *                 When it is deoptimized, its frames are made to return to a handler.
 *
 *   JNI           An nmethod wraps each native method that is hot; the interpreter calls the rest.
 *                 Native code calls Java through the call stub, which has a frame pointer.
 *
 *   Stubs         Intrinsics, the ways into the JVM's own runtime, adapters between the calling
 *                 conventions, and virtual dispatch. They are left by their size where the JVM
 *                 states one, and else by what their instructions do.
 *
 * Those rules hold at a call. The innermost frame may be half made or half taken down, which the
 * instructions around the program counter tell. Its caller is then checked, and if that fails the
 * stack is searched for one, which is marked as guessed.
 *
 * What the frames point to is read from the running process, a few milliseconds after the sample:
 * lifetimes.h says when that is proven to be the same thing. A frame's name is settled during the
 * walk, as a site (runtime/sites.h). The JVM's own threads are plain native code.
 */
#include "base/lock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "elf/binary.h"
#include "os/clock.h"
#include "process/proc_access.h"
#include "runtime/hotspot/hotspot.h"
#include "runtime/hotspot/java_frames.h"

#define LIBRARY "libjvm.so"

/* Past this, the copies of code are dropped and read anew. */
enum { MOST_COPIED_BYTES = 96 * MIB };

/* One of the walk's notes: the instant of its sample. */
enum { NOTE_INSTANT = 1 };

struct hotspot {
    pthread_mutex_t lock; /* of all the rest */
    const struct monitor *monitor;
    enum { JVM_UNREAD, JVM_READ, JVM_REFUSED } progress;
    struct java_frames frames;
    struct vm_blocks blocks;
};

static void warn_native_only(const struct monitor *monitor, int32_t pid, const char *why)
{
    monitor_warn(monitor, "process %d: no Java frames, only native ones: %s", pid, why);
}

static bool recognize(struct binary *binary)
{
    return text_starts_with(text_base_name(binary_facts(binary)->path), LIBRARY) &&
           binary_symbol_value(binary, VM_SYMBOL_NAMES[VM_STRUCTS], &(struct binary_range){0});
}

void *hotspot_new(const struct vm *vm, struct unwind_range code, const struct monitor *monitor)
{
    struct hotspot *hotspot = malloc(sizeof *hotspot);
    if (!hotspot)
        return NULL;
    *hotspot = (struct hotspot){PTHREAD_MUTEX_INITIALIZER, monitor,
                                .frames = {.jvm.vm = *vm, .libjvm_code = code}};
    hotspot->frames.jvm.vm.blocks = &hotspot->blocks;
    return hotspot;
}

static struct unwind_range code_of(const struct runtime_target *target)
{
    struct binary_range text = {0};
    binary_find_section(target->binary, ".text", &text);
    uint64_t start = target->load_bias + text.address;
    return (struct unwind_range){start, start + text.size};
}

static void *attach(const struct runtime_target *target)
{
    if (!target->live)
        return NULL;
    if (binary_facts(target->binary)->arch != ARCH_X86_64) {
        warn_native_only(target->monitor, target->pid, "Cairn reads HotSpot only on x86-64");
        return NULL;
    }
    struct vm vm = {target->pid};
    for (size_t i = 0; i < VM_SYMBOL_COUNT; i++) {
        struct binary_range symbol;
        if (binary_symbol_value(target->binary, VM_SYMBOL_NAMES[i], &symbol))
            vm.symbols[i] = target->load_bias + symbol.address;
    }
    return hotspot_new(&vm, code_of(target), target->monitor);
}

static void detach(void *state)
{
    struct hotspot *hotspot = state;
    java_frames_fini(&hotspot->frames);
    free(hotspot);
}

/* A process that has gone needs no warning. */
static void refuse(struct hotspot *hotspot, const struct error *err)
{
    const struct vm *vm = &hotspot->frames.jvm.vm;
    hotspot->progress = JVM_REFUSED;
    if (proc_read_memory(vm->pid, vm->symbols[VM_STRUCTS], &(uint8_t){0}, 1))
        warn_native_only(hotspot->monitor, vm->pid, err->message);
    else if (errno == EPERM)
        warn_native_only(hotspot->monitor, vm->pid,
                         "its memory is closed to Cairn; start it with `cairn record`, or be root");
}

/* At the first generated code: before that, the JVM may not have set its tables up. */
static bool is_readable(struct hotspot *hotspot)
{
    struct java_frames *frames = &hotspot->frames;
    struct error err;
    if (hotspot->progress != JVM_UNREAD)
        return hotspot->progress == JVM_READ;
    vm_invalidate_cache(&frames->jvm.vm);
    if (!frames->jvm.vm.release && !vm_read_layout(&frames->jvm.vm, &err))
        refuse(hotspot, &err);
    if (hotspot->progress == JVM_REFUSED || !code_cache_read_heaps(&frames->code, &frames->jvm.vm))
        return false;
    frames->jvm.code_epochs = epochs_of_code(&frames->jvm.vm);
    frames->jvm.class_epochs = epochs_of_classes(&frames->jvm.vm);
    hotspot->progress = JVM_READ;
    return true;
}

static void check_epochs(struct jvm_view *jvm, int64_t until_ns)
{
    if (until_ns > jvm->code_epochs.checked_ns)
        epochs_check(&jvm->code_epochs, &jvm->vm);
    if (until_ns > jvm->class_epochs.checked_ns)
        epochs_check(&jvm->class_epochs, &jvm->vm);
}

/* The latest time at which the thread had this stack. A sample without a time is of a thread that
 * is blocked now, and so in the present epoch. */
static int64_t instant_of(const struct raw_sample *sample, struct jvm_view *jvm)
{
    if (sample->task.time_ns)
        return sample->task.time_ns + (sample->state == STATE_RUNNING ? 0 : sample->duration_ns);
    check_epochs(jvm, INT64_MAX);
    return clock_monotonic_ns();
}

static enum runtime_step step(void *state, const struct raw_sample *sample,
                              struct walk_position *position)
{
    struct hotspot *hotspot = state;
    struct java_frames *frames = &hotspot->frames;
    if (position->region->table || !position->region->end)
        return STEP_DECLINED;
    LOCK_SCOPE(&hotspot->lock);
    if (!is_readable(hotspot) ||
        !code_cache_contains(&frames->code, position->state->regs.values[UNWIND_PC]))
        return STEP_DECLINED;
    if (!position->notes[NOTE_INSTANT])
        position->notes[NOTE_INSTANT] = instant_of(sample, &frames->jvm);
    frames->jvm.sample_ns = (int64_t)position->notes[NOTE_INSTANT];
    check_epochs(&frames->jvm, frames->jvm.sample_ns);
    if (frames->code.copied_bytes > MOST_COPIED_BYTES)
        code_cache_fini(&frames->code);
    return java_frames_step(frames, position);
}

static location_id locate(void *state, struct profile *profile, const struct unwind_frame *frame)
{
    struct hotspot *hotspot = state;
    struct jvm_view *jvm = &hotspot->frames.jvm;
    LOCK_SCOPE(&hotspot->lock);
    if (jvm->vm.lacks_memory)
        profile->failure = PROFILE_NO_MEMORY;
    return sites_locate(&jvm->sites, profile, LANGUAGE_JAVA, frame->position, frame->guessed);
}

static void rotate(void *state)
{
    struct hotspot *hotspot = state;
    struct sites *sites = &hotspot->frames.jvm.sites;
    LOCK_SCOPE(&hotspot->lock);
    if (sites->rows.count + hotspot->frames.methods.by_address.count > MOST_SITES)
        java_frames_forget(&hotspot->frames);
    sites_rotate(sites);
}

const struct runtime runtime_hotspot = {
    .library_prefix = LIBRARY,
    .most_lag_ns = 20 * NS_PER_MS,
    .recognize = recognize,
    .attach = attach,
    .detach = detach,
    .step = step,
    .locate = locate,
    .rotate = rotate,
};
