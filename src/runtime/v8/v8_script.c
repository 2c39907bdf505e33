#include "runtime/v8/v8_script.h"

#include <strings.h>

#include "base/bsearch.h"
#include "base/numbers.h"
#include "base/text.h"
#include "os/clock.h"
#include "runtime/v8/v8_string.h"

#define SCRIPT_KEPT_NS (10 * NS_PER_SECOND)
#define MOST_SOURCE_UNITS (256 * MIB)

/* The same in every version. */
enum { SCRIPT_LINE_OFFSET = 24, SCRIPT_ID = 64, DEBUG_INFO_SCRIPT = 24 };
enum { HAS_CLASS_VARIABLE = 1 << 10, HAS_NAME = 3 << 12, HAS_INFERRED_NAME = 1 << 14 };
enum { LEAST_LOCALS_IN_TABLE = 75 };

static void v8_script_free(struct v8_script *script)
{
    if (!script)
        return;
    free(script->file);
    vector_fini(&script->line_starts);
    free(script);
}
DEFINE_AUTO(v8_script);

static void forget_addresses(struct v8_functions *functions)
{
    map_fini(&functions->scripts_at);
    map_fini(&functions->functions_at);
    arena_fini(&functions->arena);
}

void v8_functions_fini(struct v8_functions *functions)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&functions->scripts, entry));)
        v8_script_free(entry->pointer);
    map_fini(&functions->scripts);
    forget_addresses(functions);
}

void v8_functions_forget(struct v8_functions *functions)
{
    int64_t now_ns = clock_monotonic_ns();
    for (struct map_entry *entry = NULL; (entry = map_next(&functions->scripts_at, entry));)
        ((struct v8_script *)entry->pointer)->used_ns = now_ns;
    struct map kept = {0};
    for (struct map_entry *entry = NULL; (entry = map_next(&functions->scripts, entry));) {
        const struct v8_script *script = entry->pointer;
        if (now_ns - script->used_ns < SCRIPT_KEPT_NS &&
            map_put_pointer(&kept, entry->key, entry->pointer))
            entry->pointer = NULL;
    }
    v8_functions_fini(functions);
    functions->scripts = kept;
}

struct line_search {
    struct v8_script *script;
    uint32_t offset;
    uint16_t previous;
};

static bool take_source(void *context, const uint16_t *units, size_t count)
{
    enum { LINE_SEPARATOR = 0x2028, PARAGRAPH_SEPARATOR = 0x2029 };
    struct line_search *search = context;
    struct v8_script *script = search->script;
    for (size_t i = 0; i < count; i++) {
        uint16_t unit = units[i];
        if (unit != '\n' && unit != '\r' && unit != LINE_SEPARATOR && unit != PARAGRAPH_SEPARATOR)
            continue;
        if (unit == '\n' && (i ? units[i - 1] : search->previous) == '\r')
            script->line_starts.count--;
        if (!vector_push(&script->line_starts, search->offset + i + 1))
            return false;
    }
    search->offset += count;
    search->previous = units[count - 1];
    return true;
}

uint32_t v8_script_line(const struct v8_script *script, uint32_t source_offset)
{
    int64_t line = (int64_t)script->first_line + 1 +
                   (int64_t)COUNT_LEADING(i, script->line_starts.count,
                                          script->line_starts.items[i] <= source_offset);
    return script->has_lines ? MAX(line, 0) : 0;
}

/* An ES module is named by its URL, of which only the place is kept: a password or a query is
 * private, and a data URL is the source itself. */
static char *path_of(const char *name)
{
    if (strncasecmp(name, "data:", strlen("data:")) == 0)
        return strdup("data:");
    const char *scheme_end = strstr(name, "://"), *end = name + strcspn(name, "?#");
    if (*name == '/' || !scheme_end || scheme_end > end)
        return strdup(name);
    const char *authority = scheme_end + strlen("://");
    const char *user_end = memrchr(authority, '@', strcspn(authority, "/?#"));
    const char *host = user_end ? user_end + 1 : authority;
    SCOPED(buffer) path = {0};
    if (!text_starts_with(name, "file:///"))
        buffer_put(&path, name, authority - name);
    text_put_percent_decoded(&path, host, (size_t)(end - host));
    return strdup(buffer_text(&path));
}

/* Its strings may be young. A scavenge first overwrites the Map of one that it moves, and then
 * changes the Script. */
static bool has_changed(struct v8_heap *heap, const struct v8_object *script)
{
    const struct v8_layout *layout = heap->layout;
    const int32_t fields[] = {layout->script_source, layout->script_name,
                              layout->version.script_url};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        uint64_t string = v8_field(script, fields[i]);
        if ((v8_is_pointer(string) && !v8_read_object(heap, string).address) ||
            v8_read_field(heap, script->address, fields[i]) != string)
            return true;
    }
    return false;
}

static struct v8_script *read_script(struct v8_heap *heap, const struct v8_object *object)
{
    const struct v8_layout *layout = heap->layout;
    AUTO(v8_script) *script = calloc(1, sizeof *script);
    if (!script)
        return NULL;
    script->first_seen_ns = clock_monotonic_ns();
    script->first_line = v8_smi(v8_field(object, SCRIPT_LINE_OFFSET));
    SCOPED(buffer) name = {0};
    if (!v8_string_put(heap, v8_field(object, layout->version.script_url), &name) || !name.size)
        v8_string_put(heap, v8_field(object, layout->script_name), &name);
    script->file = name.size ? path_of(buffer_text(&name)) : NULL;
    script->has_lines =
        v8_string_read(heap, v8_field(object, layout->script_source), MOST_SOURCE_UNITS,
                       take_source, &(struct line_search){script});
    return has_changed(heap, object) ? NULL : TAKE(script);
}

static struct v8_script *script_with_id(struct v8_functions *functions, struct v8_heap *heap,
                                        const struct v8_object *object)
{
    uint64_t id = v8_field(object, SCRIPT_ID);
    struct v8_script *known = map_pointer(&functions->scripts, id);
    if (known)
        return known;
    AUTO(v8_script) *script = read_script(heap, object);
    return script && map_put_pointer(&functions->scripts, id, script) ? TAKE(script) : NULL;
}

static const struct v8_script *script_at(struct v8_functions *functions, struct v8_heap *heap,
                                         uint64_t pointer)
{
    const struct v8_layout *layout = heap->layout;
    struct v8_script *script = map_pointer(&functions->scripts_at, pointer);
    if (script)
        return script;
    struct v8_object object = v8_read_object(heap, pointer);
    if (object.type == layout->type.debug_info)
        object = v8_read_object(heap, v8_field(&object, DEBUG_INFO_SCRIPT));
    script = object.type == layout->type.script ? script_with_id(functions, heap, &object) : NULL;
    return script && map_put_pointer(&functions->scripts_at, pointer, script) ? script : NULL;
}

/* What a function's ScopeInfo holds after its local variables. */
struct scope_tail {
    uint64_t name, inferred_name;
    uint32_t start; /* in the source */
};

static bool read_scope(struct v8_heap *heap, uint64_t pointer, struct scope_tail *tail)
{
    const struct v8_layout *layout = heap->layout;
    struct v8_object scope = v8_read_typed(heap, pointer, layout->type.scope);
    uint32_t flags = v8_field32(&scope, layout->version.scope_flags);
    uint64_t locals =
        (uint32_t)v8_smi(v8_field(&scope, (1 + layout->scope_local_count_index) * V8_WORD));
    uint64_t index = 1 + layout->scope_locals_index + locals +
                     (locals < LEAST_LOCALS_IN_TABLE ? locals : 1) + !!(flags & HAS_CLASS_VARIABLE);
    uint64_t words[4], *word = words;
    if (!scope.address || !v8_read(heap, pointer - V8_TAG + index * V8_WORD, words, sizeof words))
        return false;
    *tail = (struct scope_tail){0};
    if (flags & HAS_NAME) {
        tail->name = *word;
        word += 2;
    }
    if (flags & HAS_INFERRED_NAME)
        tail->inferred_name = *word++;
    int32_t start_offset = layout->version.scope_start;
    tail->start = v8_smi(start_offset ? v8_field(&scope, start_offset) : *word);
    return true;
}

/* The parser infers a name for what is assigned, as in `exports.run = function () {}`. */
static const char *read_name(struct arena *arena, struct v8_heap *heap,
                             const struct scope_tail *scope)
{
    SCOPED(buffer) name = {0};
    if (v8_is_pointer(scope->name) && !v8_string_put(heap, scope->name, &name))
        return NULL;
    if (!name.size)
        v8_string_put(heap, scope->inferred_name, &name);
    return name.size ? arena_copy_text(arena, buffer_text(&name), name.size) : "(anonymous)";
}

static struct v8_function *read_function(struct v8_functions *functions, struct v8_heap *heap,
                                         uint64_t pointer)
{
    const struct v8_layout *layout = heap->layout;
    struct v8_object shared = v8_read_typed(heap, pointer, layout->type.shared);
    struct scope_tail scope;
    if (!read_scope(heap, v8_field(&shared, layout->shared_name), &scope))
        return NULL;
    const struct v8_script *script =
        script_at(functions, heap, v8_field(&shared, layout->shared_script));
    const char *name = script ? read_name(&functions->arena, heap, &scope) : NULL;
    struct v8_function *function = name ? arena_alloc(&functions->arena, sizeof *function) : NULL;
    if (function)
        *function =
            (struct v8_function){pointer, name, script, v8_script_line(script, scope.start)};
    return function;
}

const struct v8_function *v8_function_at(struct v8_functions *functions, struct v8_heap *heap,
                                         uint64_t shared)
{
    struct v8_function *function = map_pointer(&functions->functions_at, shared);
    if (!function && (function = read_function(functions, heap, shared)))
        map_put_pointer(&functions->functions_at, shared, function);
    return function;
}
