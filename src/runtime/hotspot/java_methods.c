/*
 * A `Method` points to a `ConstMethod`, which is followed by the bytecode and the table of lines.
 * That names its method and signature by their indexes in a `ConstantPool`, whose holder is the
 * class.
 */
#include "runtime/hotspot/java_methods.h"

#include "base/numbers.h"
#include "base/text.h"

struct line_start {
    uint32_t bytecode_index, line;
};

struct method {
    struct lifetime lifetime;
    int64_t compared_ns; /* when `bytecode` was last seen to be the method's */
    uint64_t bytecode;
    uint32_t bytecode_size;
    struct site site; /* without a line */
    VECTOR(struct line_start) lines;
};

/* The way from a method to its class. */
struct method_path {
    uint64_t const_method, pool, klass, klass_name, klass_identity;
    uint8_t header[128]; /* of the ConstMethod */
};

static void method_free(struct method *method)
{
    if (method)
        vector_fini(&method->lines);
    free(method);
}
DEFINE_AUTO(method);

void java_methods_fini(struct java_methods *methods)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&methods->by_address, entry));)
        method_free(entry->pointer);
    map_fini(&methods->by_address);
    map_fini(&methods->classes);
}

static uint64_t from_header(const struct vm *vm, const struct method_path *path,
                            enum vm_field field)
{
    return vm_get_from_copy(vm, cursor_over(path->header, sizeof path->header), field);
}

static bool read_path(const struct vm *vm, uint64_t address, struct method_path *path)
{
    enum { SERIAL_TAG_BITS = 16 }; /* which the flight recorder changes */
    *path = (struct method_path){vm_get(vm, address, METHOD_CONST)};
    if (!vm_read(vm, path->const_method, path->header,
                 MIN(vm_offset(vm, SIZEOF_CONST_METHOD), sizeof path->header)))
        return false;
    path->pool = from_header(vm, path, CONST_POOL);
    path->klass = vm_get(vm, path->pool, POOL_HOLDER);
    uint64_t serial_offset = align_up(vm_offset(vm, KLASS_BEFORE_SERIAL) + 1, sizeof(uint64_t));
    uint64_t serial = vm_word(vm, path->klass + serial_offset) >> SERIAL_TAG_BITS;
    path->klass_name = vm_get(vm, path->klass, KLASS_NAME);
    path->klass_identity = hash_mix(hash_mix(hash_mix(0, path->klass), serial), path->klass_name);
    return path->klass_name;
}

static uint64_t identity_of(const struct vm *vm, const struct method_path *path)
{
    const uint64_t parts[] = {path->const_method, path->klass_identity,
                              from_header(vm, path, CONST_NAME),
                              from_header(vm, path, CONST_SIGNATURE)};
    return hash_bytes(parts, sizeof parts);
}

/* Its text is modified UTF-8, which has no NUL. */
static bool put_symbol(struct buffer *to, const struct vm *vm, uint64_t symbol)
{
    size_t length = vm_get(vm, symbol, SYMBOL_LENGTH);
    uint8_t *room = length ? buffer_reserve(to, length) : NULL;
    if (!room || !vm_read(vm, symbol + vm_offset(vm, SYMBOL_BODY), room, length) ||
        memchr(room, 0, length))
        return false;
    to->size += length;
    return true;
}

static bool put_constant(struct buffer *to, const struct vm *vm, uint64_t pool, uint64_t index)
{
    uint64_t slot = pool + vm_offset(vm, SIZEOF_POOL) + index * sizeof(uint64_t);
    return index && index < vm_get(vm, pool, POOL_LENGTH) && put_symbol(to, vm, vm_word(vm, slot));
}

/* In the folder of its package. `text` is the name of the class, with slashes. */
static string_id read_file_name(struct jvm_view *jvm, const struct method_path *path,
                                struct buffer *text)
{
    const struct vm *vm = &jvm->vm;
    const char *class_name = buffer_text(text);
    SCOPED(buffer) file = {0};
    buffer_put(&file, class_name, text_base_name(class_name) - class_name);
    uint64_t index = vm->fields[POOL_SOURCE_FILE].size ? vm_get(vm, path->pool, POOL_SOURCE_FILE)
                                                       : vm_get(vm, path->klass, KLASS_SOURCE_FILE);
    return put_constant(&file, vm, path->pool, index)
               ? sites_intern_name(&jvm->sites, buffer_text(&file))
               : 0;
}

/* A hidden class, as of a lambda, has its address after its name. That differs in each run. */
static void spell_class_name(struct buffer *name)
{
    const uint8_t *suffix = memmem(name->bytes, name->size, "+0x", 3);
    if (suffix)
        name->size = suffix - name->bytes;
    for (size_t i = 0; i < name->size; i++)
        if (name->bytes[i] == '/')
            name->bytes[i] = '.';
}

/* As in `classes`; 0 if it cannot be read. */
static uint64_t class_names(struct java_methods *methods, struct jvm_view *jvm,
                            const struct method_path *path)
{
    const struct map_entry *known = map_find(&methods->classes, path->klass_identity);
    if (known)
        return known->number;
    SCOPED(buffer) text = {0};
    if (!put_symbol(&text, &jvm->vm, path->klass_name))
        return 0;
    string_id file = read_file_name(jvm, path, &text);
    spell_class_name(&text);
    return id_pair(sites_intern_name(&jvm->sites, buffer_text(&text)), file);
}

static bool read_names(struct jvm_view *jvm, const struct method_path *path, uint64_t names,
                       struct site *site)
{
    const struct vm *vm = &jvm->vm;
    SCOPED(buffer) text = {0};
    site->file = (string_id)names;
    buffer_put_text(&text, string_pool_text(&jvm->sites.names, names >> 32));
    buffer_put_byte(&text, '.');
    if (!put_constant(&text, vm, path->pool, from_header(vm, path, CONST_NAME)))
        return false;
    site->name = sites_intern_name(&jvm->sites, buffer_text(&text));
    size_t name_size = text.size;
    if (!put_constant(&text, vm, path->pool, from_header(vm, path, CONST_SIGNATURE)) ||
        text.bytes[name_size] != '(')
        return false;
    site->name_and_signature = sites_intern_name(&jvm->sites, buffer_text(&text));
    return true;
}

static uint32_t signed_number(const struct vm *vm, struct cursor *in)
{
    uint32_t zigzag = vm_compressed_number(vm, in);
    return zigzag >> 1 ^ -(zigzag & 1);
}

/* Each entry is the difference from the last: in one byte, or in two numbers after an escape. */
static bool decode_lines(const struct vm *vm, struct cursor in, struct method *method)
{
    enum { ESCAPE = 0xff, LINE_BITS = 3 };
    struct line_start start = {0};
    for (uint8_t byte; (byte = cursor_u8(&in));) {
        start.bytecode_index += byte == ESCAPE ? signed_number(vm, &in) : byte >> LINE_BITS;
        start.line += byte == ESCAPE ? signed_number(vm, &in) : byte & ((1U << LINE_BITS) - 1);
        if (!vector_push(&method->lines, start))
            return false;
        if (!method->site.first_line || start.line < method->site.first_line)
            method->site.first_line = start.line;
    }
    return true;
}

static bool read_lines(struct vm *vm, const struct method_path *path, struct method *method)
{
    enum { HAS_LINES = 1, MOST_TABLE_BYTES = 512 * KIB };
    uint64_t table = method->bytecode + method->bytecode_size;
    uint64_t size = path->const_method + from_header(vm, path, CONST_WORDS) * 8 - table;
    if (!(from_header(vm, path, CONST_FLAGS) & HAS_LINES))
        return true;
    size = MIN(size, MOST_TABLE_BYTES);
    AUTO_FREE uint8_t *bytes = array_new(size, 1);
    if (bytes && !vm_read(vm, table, bytes, size))
        return false;
    vm->lacks_memory |= !bytes || !decode_lines(vm, cursor_over(bytes, size), method);
    return true;
}

static struct method *read_method(struct jvm_view *jvm, const struct method_path *path,
                                  uint64_t names)
{
    struct vm *vm = &jvm->vm;
    AUTO(method) *method = calloc(1, sizeof *method);
    vm->lacks_memory |= !method;
    if (!method)
        return NULL;
    method->bytecode = path->const_method + vm_offset(vm, SIZEOF_CONST_METHOD);
    method->bytecode_size = from_header(vm, path, CONST_CODE_SIZE);
    return read_names(jvm, path, names, &method->site) && read_lines(vm, path, method)
               ? TAKE(method)
               : NULL;
}

/* Gives what is at the address now, or `known` if the process has gone. */
static struct method *refresh(struct java_methods *methods, struct jvm_view *jvm, uint64_t address,
                              struct method *known)
{
    int64_t read_ns = jvm->class_epochs.checked_ns;
    struct method_path path;
    bool has_path = !jvm->class_epochs.has_exited && read_path(&jvm->vm, address, &path);
    uint64_t identity = has_path ? identity_of(&jvm->vm, &path) : 0;
    if (known && known->lifetime.identity == identity) {
        known->lifetime.read_ns = read_ns;
        return known;
    }
    uint64_t epoch = jvm->class_epochs.number;
    uint64_t names = has_path ? class_names(methods, jvm, &path) : 0;
    AUTO(method) *method = names ? read_method(jvm, &path, names) : NULL;
    if (!epochs_check(&jvm->class_epochs, &jvm->vm))
        return known;
    bool is_torn =
        method && epoch != jvm->class_epochs.number &&
        (!read_path(&jvm->vm, address, &path) || identity_of(&jvm->vm, &path) != identity);
    if (!method || is_torn || !map_put_pointer(&methods->by_address, address, method))
        return NULL;
    struct map_entry *class = map_put(&methods->classes, path.klass_identity);
    if (class)
        class->number = names;
    method->lifetime = lifetime_begin(&jvm->class_epochs, identity, read_ns);
    method_free(known);
    return TAKE(method);
}

static bool holds(const struct method *method, uint64_t bytecode)
{
    return bytecode - method->bytecode <= method->bytecode_size;
}

/* A JVMTI agent that redefines a class frees its old methods without a new epoch. So a method is
 * also read again if it does not contain `bytecode`, the address that the sample had. */
static struct method *find(struct java_methods *methods, struct jvm_view *jvm, uint64_t address,
                           uint64_t bytecode)
{
    struct method *method = map_pointer(&methods->by_address, address);
    if (!method || lifetime_is_stale(&method->lifetime, &jvm->class_epochs, jvm->sample_ns) ||
        !holds(method, bytecode))
        return refresh(methods, jvm, address, method);
    return method;
}

/* The table is in no order. */
static uint32_t line_at(const struct method *method, uint32_t bytecode_index)
{
    struct line_start best = {0};
    for (size_t i = 0; i < method->lines.count; i++) {
        struct line_start start = method->lines.items[i];
        if (start.bytecode_index == bytecode_index)
            return start.line;
        if (start.bytecode_index < bytecode_index && start.bytecode_index >= best.bytecode_index)
            best = start;
    }
    return best.line;
}

static struct naming name(struct jvm_view *jvm, struct method *method, uint32_t bytecode_index,
                          site_id outer)
{
    enum trust trust =
        method ? lifetime_check(&method->lifetime, &jvm->class_epochs, jvm->sample_ns) : TRUST_NONE;
    struct site site = {0};
    if (trust != TRUST_NONE) {
        site = method->site;
        site.line = line_at(method, bytecode_index);
    }
    site.outer = outer;
    return (struct naming){sites_intern(&jvm->sites, site), trust};
}

struct naming java_methods_name_bytecode(struct java_methods *methods, struct jvm_view *jvm,
                                         uint64_t address, const uint64_t bytecodes[2])
{
    if (!bytecodes[1])
        return java_methods_name_scope(methods, jvm, address, 0, 0, jvm->sample_ns);
    struct method *method = find(methods, jvm, address, bytecodes[1]);
    if (!method || !holds(method, bytecodes[1]))
        return (struct naming){SITE_UNKNOWN, TRUST_NONE};
    return name(jvm, method, bytecodes[!holds(method, bytecodes[0])] - method->bytecode, 0);
}

struct naming java_methods_name_scope(struct java_methods *methods, struct jvm_view *jvm,
                                      uint64_t address, int32_t bytecode_index, site_id outer,
                                      int64_t code_ns)
{
    const struct vm *vm = &jvm->vm;
    struct method *method = map_pointer(&methods->by_address, address);
    uint64_t bytecode =
        method && method->compared_ns >= code_ns
            ? method->bytecode
            : vm_get(vm, address, METHOD_CONST) + vm_offset(vm, SIZEOF_CONST_METHOD);
    int64_t compared_ns = jvm->class_epochs.checked_ns;
    method = find(methods, jvm, address, bytecode);
    if (method && method->compared_ns < code_ns)
        method->compared_ns = compared_ns;
    return name(jvm, method, MAX(bytecode_index, 0), outer);
}
