#include "symbolize/jit_hint.h"

#include "base/numbers.h"
#include "base/text.h"

#define UNNAMED "no perf map or jitdump names it; "

const char *jit_hint(const char *program)
{
    static const struct {
        const char *prefix, *hint;
    } HINTS[] = {
        {"node", UNNAMED "run node with --perf-basic-prof"},
        {"java", UNNAMED "run java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
                         "-XX:+DumpPerfMapAtExit, or run `jcmd PID Compiler.perfmap`"},
        {"python", UNNAMED "run python with -X perf_jit, or -X perf before 3.13"},
        {"dotnet", UNNAMED "set DOTNET_PerfMapEnabled=1"},
        {"beam", UNNAMED "run erl with +JPperf true"},
        {"ruby", UNNAMED "run ruby with --yjit-perf"},
        {"julia", UNNAMED "set ENABLE_JITPROFILING=1"},
        {"deno", UNNAMED "run deno with --v8-flags=--perf-basic-prof"},
    };
    for (size_t i = 0; i < COUNT_OF(HINTS); i++)
        if (text_starts_with(program, HINTS[i].prefix))
            return HINTS[i].hint;
    return UNNAMED "have its runtime write one";
}
