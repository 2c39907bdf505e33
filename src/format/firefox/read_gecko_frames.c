/* A frame of Gecko's format is one string: "0x7f12a0", "read (in libc.so.6)", "f (app.js:3:14)", or
 * a label. */
#include "base/text.h"
#include "format/firefox/firefox_reader.h"

/* 0 if no library holds the address. */
static location_id locate(const struct firefox_code *code, uint64_t address)
{
    const struct json_value *libraries = json_get(code->process, "libs");
    for (size_t i = 0; i < json_length(libraries); i++) {
        const struct json_value *library = json_item(libraries, i);
        uint64_t start = (uint64_t)json_whole(json_get(library, "start"));
        if (address < start || address >= (uint64_t)json_whole(json_get(library, "end")))
            continue;
        uint64_t offset = (uint64_t)MAX(json_whole(json_get(library, "offset")), 0);
        return firefox_address(code->import->profile, library, address - start + offset);
    }
    return 0;
}

/* Cuts a last ":NUMBER" off the text, and gives the number; or else 0. */
static int64_t cut_number(char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon || !text_is_number(colon + 1))
        return 0;
    *colon = '\0';
    return strtoll(colon + 1, NULL, 10);
}

/* `text` is a copy of the name, which is cut into its parts. 0 if it has none. */
static location_id parse_parts(struct profile *profile, char *text, struct named_code named)
{
    char *in = strstr(text, " (in "), *open = in ? in : strstr(text, " (");
    char *close = in ? strchr(in, ')') : strrchr(text, ')');
    if (!open || !close || close < open)
        return 0;
    *open = *close = '\0';
    named.name = text;
    if (in) {
        named.module = import_named_module(profile, in + strlen(" (in "), 0);
        return import_named_code(profile, named);
    }
    char *script = open + strlen(" (");
    int64_t last = cut_number(script), line = cut_number(script);
    named.file = script;
    named.first_line = line ? line : last;
    return named.first_line ? import_javascript(profile, named) : 0;
}

location_id gecko_location(const struct firefox_code *code, struct named_code named)
{
    struct profile *profile = code->import->profile;
    AUTO_FREE char *text = strdup(named.name);
    if (!text) {
        profile->failure = PROFILE_NO_MEMORY;
        return 0;
    }
    location_id location = text_starts_with(text, "0x") ? locate(code, strtoull(text, NULL, 16))
                                                        : parse_parts(profile, text, named);
    return location ? location : import_named_code(profile, named);
}
