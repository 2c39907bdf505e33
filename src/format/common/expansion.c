#include "format/common/expansion.h"

uint64_t expanded_bytes(const struct profile *profile)
{
    uint64_t rows = profile->samples.rows + profile->stacks.count + profile->frames.count +
                    2 * (profile->threads.count + profile->processes.count);
    return rows * EXPANDED_ROW_BYTES + profile->strings.arena.size;
}

bool expansion_check(const struct profile *profile, uint64_t own_bytes, const struct input *input,
                     const struct read_options *options, struct error *err)
{
    return !input_is_compressed(input) ||
           own_bytes + expanded_bytes(profile) <= options->expansion_limit ||
           fail_expansion(input, options->expansion_limit, err);
}
