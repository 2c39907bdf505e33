/* Writes stacks from a source of your own in any format: own_stacks flame.svg */
#include <cairn.h>
#include <stdio.h>

static const struct {
    const char *names[3]; /* innermost first */
    int64_t bytes;
} ALLOCATIONS[] = {
    {{"grow_buffer", "read_request", "main"}, 65536},
    {{"new_node", "parse", "main"}, 48},
    {{"new_node", "parse", "main"}, 48},
};

static struct cairn_profile *build(struct cairn_context *context)
{
    struct cairn_builder *builder = cairn_builder_new(context, "allocations", "bytes");
    bool sound = builder;
    for (size_t i = 0; sound && i < sizeof ALLOCATIONS / sizeof *ALLOCATIONS; i++) {
        struct cairn_stack stack = {
            .size = sizeof stack,
            .depth = 3,
            .names = ALLOCATIONS[i].names,
            .weight = ALLOCATIONS[i].bytes,
        };
        sound = cairn_builder_add(context, builder, &stack);
    }
    struct cairn_profile *profile = sound ? cairn_builder_finish(context, builder) : NULL;
    cairn_builder_free(builder);
    return profile;
}

int main(int argc, char **argv)
{
    struct cairn_context *context = cairn_context_new(NULL);
    if (!context)
        return 1;
    struct cairn_profile *profile = build(context);
    bool written =
        profile && cairn_export(context, profile, NULL, argc > 1 ? argv[1] : "flame.svg");
    if (!written)
        fprintf(stderr, "own_stacks: %s\n", cairn_error_message(context));
    cairn_profile_free(profile);
    cairn_context_free(context);
    return written ? 0 : 1;
}
