#include "symbolize/module_binary.h"

#include "base/numbers.h"
#include "base/text.h"

bool module_matches_binary(const struct profile *profile, const struct module *module,
                           const struct binary *binary, const struct code_search *search)
{
    const struct binary_facts *facts = binary_facts(binary);
    bool was_pointed_at = !text_equal(facts->path, profile_text(profile, module->path)) ||
                          (search->elf && text_equal(facts->path, search->elf));
    return module->build_id || was_pointed_at ||
           (profile->wall_start_ns &&
            facts->modified_ns <= add_saturating(profile->wall_start_ns, profile->duration_ns));
}

struct binary *module_open_binary(const struct profile *profile, const struct module *module,
                                  const struct binary_options *options, struct error *err)
{
    const char *path = profile_text(profile, module->path);
    AUTO(binary) *binary = binary_find(path, profile_text(profile, module->build_id), options, err);
    if (binary && !module_matches_binary(profile, module, binary, &options->search))
        return as_null(fail(
            err, "%s has no build ID and may have changed; vouch for a file with --elf", path));
    return TAKE(binary);
}
