/* load_bpf OBJECT...: has the verifier check every program, under each of the settings that decide
 * which of its code is live. It attaches none, and prints their names. */
#include <bpf/libbpf.h>
#include <stdio.h>

#include "base/numbers.h"
#include "record/linux/bpf/protocol.h"

static bool load(const char *path, struct sample_settings settings)
{
    struct bpf_object *object = bpf_object__open(path);
    struct bpf_map *constants = object ? bpf_object__find_map_by_name(object, ".rodata") : NULL;
    bool loaded =
        object &&
        (!constants || bpf_map__set_initial_value(constants, &settings, sizeof settings) == 0) &&
        bpf_object__load(object) == 0;
    for (struct bpf_program *program = NULL;
         loaded && (program = bpf_object__next_program(object, program));)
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
    for (int i = 1; i < argc; i++)
        for (size_t j = 0; j < COUNT_OF(settings); j++)
            if (!load(argv[i], settings[j]))
                return 1;
    return 0;
}
