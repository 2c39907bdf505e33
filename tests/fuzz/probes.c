/* What recorders and the exports for compilers look for in a program, and what probes bring. */
#include "fuzz/targets.h"
#include "pgo/code/control_flow.h"
#include "process/dso_unwind.h"
#include "process/inner_elf.h"
#include "record/linux/heap/allocator_functions.h"
#include "record/linux/probes/span_sites.h"
#include "record/linux/probes/span_tracker.h"
#include "runtime/cpython/python_build.h"
#include "runtime/v8/v8_layout.h"
#include "support/c/unit.h"
#include "unwind/arch/machines.h"

static void find_probe_sites(struct binary *binary)
{
    const struct code_files files = {.list = {.items = &binary, .count = 1}};
    SCOPED(probe_sites) sites = {0};
    SCOPED(probed_function) function = {0};
    struct error err = {0};
    require((probed_function_find(&function, "handle", &binary, 1, &err) &&
             span_sites_add(&sites, &function, 0, &files, &err)) ||
            err.message[0]);
    probe_sites_add_usdt(&sites, "cairn:label", (union probe_cookie){.is.event = 1}, &binary, 1,
                         NULL);
    probe_sites_add_marks(&sites, binary);
    probe_sites_join(&sites, (union probe_cookie[2]){0});
    SCOPED(allocator_functions) allocator = {0};
    require(allocator_functions_init(&allocator, binary));
    binary_has_private_allocator(binary);
}

static void identify_runtimes(struct binary *binary)
{
    AUTO(unwind_table) *table = dso_unwind_table_new(binary, NULL);
    if (binary_holds_python(binary))
        python_build_identify(&(struct python_build){0},
                              &(struct runtime_target){FUZZ_PID, .binary = binary, .table = table});
    struct v8_layout layout;
    if (v8_is_in(binary) && v8_layout_read(&layout, binary))
        require(layout.bytecode_count <= V8_MOST_BYTECODES);
}

static void follow_control(struct binary *binary)
{
    const struct symbol *symbol = symbols_find(binary_symbols(binary), "handle", NULL);
    enum arch arch = binary_facts(binary)->arch;
    SCOPED(decoder) decoder = {0};
    SCOPED(function_code) code = {0};
    SCOPED(control_flow) graph = {0};
    if (symbol && (arch == ARCH_X86_64 || arch == ARCH_ARM64) &&
        decoder_init(&decoder, machine_of(arch), NULL) &&
        function_code_init(&code, binary, symbol, &decoder, NULL))
        require(control_flow_init(&graph, &code, binary));
}

/* As if it lay in an archive, and its first page were mapped. */
static void find_inside_other_file(struct cursor in)
{
    enum { PAGE_BYTES = 4096 };
    AUTO_FD fd = fuzz_file(cursor_over("", 0));
    require(pwrite(fd, in.next, cursor_left(&in), PAGE_BYTES) >= 0);
    SCOPED(dso_cache) cache;
    dso_cache_init(&cache, &(struct source_options){0});
    struct dso outer = {(char[]){"/archive"}, .held = {fd}};
    require(inner_elf_at(&cache, &outer, &(uint64_t){PAGE_BYTES}));
}

void fuzz_programs(struct cursor in)
{
    AUTO(binary) *binary = binary_from_memory("program", in.next, cursor_left(&in), NULL, NULL);
    if (!binary)
        return;
    find_inside_other_file(in);
    find_probe_sites(binary);
    identify_runtimes(binary);
    follow_control(binary);
}

/* A byte each for the time since the last, the thread, the roles, the mark, the span, the stack
 * pointer, the return address and the goroutine; then a mark's texts, which BPF ends with a NUL. */
static struct probe_hit read_hit(struct cursor in, int64_t *now_ns)
{
    struct probe_hit hit = { *now_ns += cursor_u8(&in) * NS_PER_US, FUZZ_PID};
    hit.tid = FUZZ_PID - cursor_u8(&in) % 2;
    hit.cookie.is.roles = cursor_u8(&in);
    hit.cookie.is.mark = cursor_u8(&in) % (MARK_RESUME + 1);
    hit.cookie.is.span = cursor_u8(&in);
    hit.sp = cursor_u8(&in);
    hit.return_addr = cursor_u8(&in);
    hit.goroutine = cursor_u8(&in);
    for (size_t i = 0; i < COUNT_OF(hit.texts); i++)
        strncpy(hit.texts[i], cursor_string(&in), MARK_TEXT_BYTES - 1);
    return hit;
}

/* Each part is a hit, or if it is empty the end of a thread. */
void fuzz_spans(struct cursor in)
{
    size_t choice = cursor_left(&in);
    int64_t now_ns = 1;
    AUTO(recording) *recording = recording_new(&(struct recording_options){0}, NULL);
    struct pipeline *pipeline = recording_open_pipeline(recording, arch_of_host(), false, NULL);
    struct profile *profile = recording_profile(recording);
    struct span_tracker *tracker =
        span_tracker_new(recording, pipeline, (struct word_list){(const char *[]){"a", "b@c"}, 2});
    require(tracker && recording_start(recording, now_ns, NULL));
    while (cursor_left(&in)) {
        struct cursor part = fuzz_next_part(&in);
        const struct probe_hit hit = read_hit(part, &now_ns);
        const struct task task = {now_ns, hit.pid, hit.tid};
        if (cursor_left(&part))
            span_tracker_take(tracker, &hit);
        else
            span_tracker_note_exit(tracker, task);
        span_tracker_labels(tracker, profile, task, NULL, NULL, 0);
    }
    span_tracker_finish(tracker, now_ns);
    span_tracker_free(tracker);
    require(recording_finish(recording, NULL));
    if (fuzz_prepare_profile(profile, choice))
        fuzz_analyse(profile, choice);
}
