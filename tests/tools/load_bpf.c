/* load_bpf [-PROGRAM] OBJECT...: has the verifier check every program but that one, under each of
 * the settings that decide which of its code is live. It attaches none, and prints their names. */
#include <bpf/libbpf.h>
#include <stdio.h>

#include "base/numbers.h"
#include "record/linux/bpf/protocol.h"

static bool load(const char *path, const char *left_out, struct sample_settings settings)
{
    struct bpf_object *object = bpf_object__open(path);
    struct bpf_map *constants = object ? bpf_object__find_map_by_name(object, ".rodata") : NULL;
    struct bpf_program *other = object ? bpf_object__find_program_by_name(object, left_out) : NULL;
    if (other)
        bpf_program__set_autoload(other, false);
    bool loaded =
        object &&
        (!constants || bpf_map__set_initial_value(constants, &settings, sizeof settings) == 0) &&
        bpf_object__load(object) == 0;
    for (struct bpf_program *program = NULL;
         loaded && (program = bpf_object__next_program(object, program));)
        if (program != other)
            puts(bpf_program__name(program));
    bpf_object__close(object);
    return loaded;
}

int main(int argc, char **argv)
{
    const struct sample_settings settings[] = {
        {4 * KIB, 8 * MIB, .filters = 0, 64 * KIB, NS_PER_MS},
        {4 * KIB, 8 * MIB, .filters = 1, 64 * KIB, NS_PER_MS, 0, 2},
        {4 * KIB, .filters = 1, .period_ns = NS_PER_MS, 5, 1}};
    const char *left_out = argc > 1 && *argv[1] == '-' ? argv[1] + 1 : "";
    for (int i = *left_out ? 2 : 1; i < argc; i++)
        for (size_t j = 0; j < COUNT_OF(settings); j++)
            if (!load(argv[i], left_out, settings[j]))
                return 1;
    return 0;
}
