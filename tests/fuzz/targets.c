#include "fuzz/targets.h"

#include <signal.h>
#include <sys/time.h>

#include "base/numbers.h"
#include "base/text.h"
#include "support/c/unit.h"

enum { CPU_SECONDS_OF_A_HANG = 10 };

struct cursor fuzz_next_part(struct cursor *in)
{
    const uint8_t *end = memmem(in->next, cursor_left(in), FUZZ_SEPARATOR, strlen(FUZZ_SEPARATOR));
    struct cursor part = cursor_slice(in, end ? (size_t)(end - in->next) : cursor_left(in));
    cursor_skip(in, end ? strlen(FUZZ_SEPARATOR) : 0);
    return part;
}

const char *fuzz_text(struct buffer *to, struct cursor in)
{
    buffer_clear(to);
    buffer_put(to, in.next, cursor_left(&in));
    return buffer_text(to);
}

static void run_target(struct cursor in)
{
    static const struct {
        const char *name;
        void (*run)(struct cursor in);
    } TARGETS[] = {
        {"any_format", fuzz_any_format},
        {"cairn", fuzz_cairn},
        {"unwind_tables", fuzz_unwind_tables},
        {"elf", fuzz_elf},
        {"dwarf", fuzz_dwarf},
        {"go", fuzz_elf},
        {"programs", fuzz_programs},
        {"spans", fuzz_spans},
        {"perf_folder", fuzz_perf_folder},
        {"source", fuzz_source},
        {"hotspot", fuzz_hotspot},
        {"jit", fuzz_jit},
        {"v8", fuzz_v8},
        {"names", fuzz_names},
        {"gdb", fuzz_gdb},
        {"rtos", fuzz_rtos},
        {"keys", fuzz_keys},
        {"push", fuzz_push},
        {"cpython", fuzz_cpython},
        {"cfi", fuzz_cfi},
        {"kernel_files", fuzz_kernel_files},
        {"retention", fuzz_retention},
        {"rings", fuzz_rings},
        {"heap", fuzz_heap},
        {"words", fuzz_words},
    };
    const char *name = getenv("CAIRN_FUZZ_TARGET");
    require(name);
    for (size_t i = 0; i < COUNT_OF(TARGETS); i++) {
        if (text_equal(TARGETS[i].name, name)) {
            TARGETS[i].run(in);
            return;
        }
    }
    require(fuzz_format(name, in));
}

static void report_hang(int number)
{
    (void)number;
    static const char MESSAGE[] = "this input takes too long\n";
    (void)!write(STDERR_FILENO, MESSAGE, strlen(MESSAGE));
    abort();
}

static void limit_cpu_time(time_t seconds)
{
    signal(SIGPROF, report_hang);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = seconds}, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    unsetenv("DEBUGINFOD_URLS");
    setenv("TMPDIR", ".", true);
    setenv("CMOCKA_TEST_ABORT", "1", true); /* or require() would not say what failed */
    limit_cpu_time(CPU_SECONDS_OF_A_HANG);
    fuzz_confine(true);
    run_target(cursor_over(bytes, size));
    fuzz_confine(false);
    limit_cpu_time(0);
    return 0;
}
