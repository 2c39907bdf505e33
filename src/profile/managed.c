#include "profile/managed.h"

#include "base/text.h"

static const struct {
    const char *module, *name;
} LANGUAGES[LANGUAGE_COUNT] = {
    [LANGUAGE_PYTHON] = {"[python]", "python"},
    [LANGUAGE_JAVA] = {"[java]", "java"},
    [LANGUAGE_JAVASCRIPT] = {"[javascript]", "javascript"},
};

static frame_id intern_frame(struct profile *profile, module_id module,
                             const struct managed_frame *frame, frame_id outer)
{
    const struct function function = {
        .linkage_name = profile_intern_string(profile, frame->linkage_name),
        .full_name = profile_intern_string(profile, frame->name ? frame->name : "[unknown]"),
        .module = module,
        .file = profile_intern_string(profile, frame->file),
        .line = frame->first_line,
        .variant = frame->first_line,
    };
    return profile_intern_frame(profile, (struct frame){profile_intern_function(profile, function),
                                                        function.file, frame->line, outer});
}

location_id profile_managed_location(struct profile *profile, enum language language,
                                     const struct managed_frame *frames, size_t count, bool guessed)
{
    const struct module module = {
        .path = profile_intern_string(profile, LANGUAGES[language].module),
        .kind = CODE_MANAGED,
        .flags = MODULE_HAS_SYMBOLS | MODULE_HAS_LINES,
    };
    struct location location = {.module = profile_intern_module(profile, module),
                                .kind = CODE_MANAGED,
                                .flags = guessed ? LOCATION_GUESSED : 0};
    while (count)
        location.frame = intern_frame(profile, location.module, &frames[--count], location.frame);
    return profile_intern_named_location(profile, location);
}

const char *language_name(enum language language)
{
    return LANGUAGES[language].name;
}

enum language language_of_module(const char *path)
{
    for (enum language id = LANGUAGE_NONE + 1; *path == '[' && id < LANGUAGE_COUNT; id++)
        if (text_equal(path, LANGUAGES[id].module))
            return id;
    return LANGUAGE_NONE;
}

enum language language_of_function(const struct profile *profile, function_id function)
{
    return language_of_module(
        profile_module_name(profile, profile->functions.items[function].module));
}

const char *source_short_name(const char *path)
{
    const char *name = text_base_name(path);
    if (name == path ||
        !(text_starts_with(name, "__init__.py") || text_starts_with(name, "__main__.py")))
        return name;
    for (name--; name > path && name[-1] != '/';)
        name--;
    return name;
}

bool profile_has_managed_code(const struct profile *profile)
{
    for (module_id id = 1; id < profile->modules.count; id++)
        if (profile->modules.items[id].kind == CODE_MANAGED)
            return true;
    return false;
}
