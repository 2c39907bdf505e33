#include "runtime/registry.h"

#define RUNTIME(name) extern const struct runtime runtime_##name;
#include "runtimes.inc"
#undef RUNTIME

const struct runtime *const RUNTIMES[] = {
#define RUNTIME(name) &runtime_##name,
#include "runtimes.inc"
#undef RUNTIME
    NULL,
};

struct unwind_extension *runtimes_extend(struct binary *binary)
{
    struct unwind_extension *extension = NULL;
    for (const struct runtime *const *runtime = RUNTIMES; *runtime && !extension; runtime++)
        if ((*runtime)->extend)
            extension = (*runtime)->extend(binary);
    return extension;
}
