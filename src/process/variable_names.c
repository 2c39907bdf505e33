#include "process/variable_names.h"

void variable_names_fini(struct variable_names *names)
{
    map_fini(&names->known);
    string_pool_fini(&names->strings);
    *names = (struct variable_names){0};
}

const char *variable_names_at(struct variable_names *names, const struct process_view *view,
                              uint64_t runtime_addr)
{
    const struct mapping *mapping = address_space_file_below(view->space, runtime_addr);
    struct mapped_code code;
    if (!mapping || !process_find_code(view, mapping->start, &code) || !code.file ||
        !code.file->image)
        return "";
    struct binary *binary = code.file->image->binary;
    uint64_t elf_addr = runtime_addr - code.region.load_bias;
    struct map_entry *entry =
        binary_segment_at(binary, elf_addr)
            ? map_put(&names->known, hash_mix(hash_mix(0, code.file->image->serial), elf_addr))
            : NULL;
    if (entry && !entry->number) {
        SCOPED(buffer) name = {0};
        string_id id = 0;
        if (binary_name_variable(binary, elf_addr, &name))
            (void)string_pool_intern(&names->strings, buffer_text(&name), name.size, &id);
        entry->number = (uint64_t)id + 1;
    }
    return entry ? string_pool_text(&names->strings, (string_id)(entry->number - 1)) : "";
}
