#include "preload/loaded_symbols.h"

#include "preload/machine_code.h"

enum { VERSION_IS_HIDDEN = 0x8000 };

struct symbol_tables {
    ElfW(Sym) * symbols;
    const char *names;
    const uint32_t *gnu_hash, *hash;
    const uint16_t *versions;
};

static void read_dynamic(struct symbol_tables *tables, const ElfW(Dyn) * entry, uintptr_t bias)
{
    for (; entry->d_tag != DT_NULL; entry++) {
        /* glibc relocates the entries, except the vDSO's; musl does not. */
        void *address = (void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < bias ? bias : 0));
        if (entry->d_tag == DT_SYMTAB)
            tables->symbols = address;
        else if (entry->d_tag == DT_STRTAB)
            tables->names = address;
        else if (entry->d_tag == DT_GNU_HASH)
            tables->gnu_hash = address;
        else if (entry->d_tag == DT_HASH)
            tables->hash = address;
        else if (entry->d_tag == DT_VERSYM)
            tables->versions = address;
    }
}

static struct loaded_module read_module(const struct dl_phdr_info *info,
                                        struct symbol_tables *tables)
{
    struct loaded_module module = {info->dlpi_name};
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC)
            read_dynamic(tables, (const void *)start, info->dlpi_addr);
        if (segment->p_type != PT_LOAD)
            continue;
        module.start = module.end ? module.start : start;
        module.end = start + segment->p_memsz;
    }
    return module;
}

static bool defines(const struct symbol_tables *tables, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbol = &tables->symbols[index];
    if (symbol->st_shndx == SHN_UNDEF ||
        (tables->versions && tables->versions[index] & VERSION_IS_HIDDEN))
        return false;
    const char *own = tables->names + symbol->st_name;
    for (; *own && *own == *name; own++)
        name++;
    return *own == *name;
}

/* These two give a symbol's index, or 0. */

static uint32_t search_gnu_hash(const struct symbol_tables *tables, const char *name)
{
    uint32_t hash = 5381;
    for (const char *next = name; *next; next++)
        hash = hash * 33 + (uint8_t)*next;
    const uint32_t *header = tables->gnu_hash;
    uint32_t bucket_count = header[0], first_hashed = header[1], bloom_words = header[2];
    const uint32_t *buckets = header + 4 + (size_t)bloom_words * 2;
    const uint32_t *chains = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        if (defines(tables, index, name))
            return index;
        if (chains[index - first_hashed] & 1)
            break;
    }
    return 0;
}

static uint32_t search_all(const struct symbol_tables *tables, const char *name)
{
    for (uint32_t index = 1; tables->hash && index < tables->hash[1]; index++)
        if (defines(tables, index, name))
            return index;
    return 0;
}

struct search {
    const char *name;
    enum lookup_scope wanted, reached;
    struct definition found;
};

static int search_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    struct symbol_tables tables = {0};
    struct loaded_module module = read_module(info, &tables);
    if (search->reached == IN_LIBRARY || module_holds(&module, search_module))
        search->reached++;
    if (search->reached != search->wanted || !tables.symbols || !tables.names)
        return search->reached > search->wanted;
    uint32_t index = (tables.gnu_hash ? search_gnu_hash : search_all)(&tables, search->name);
    if (!index)
        return 0;
    ElfW(Sym) *symbol = &tables.symbols[index];
    void *address = (void *)(info->dlpi_addr + symbol->st_value);
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        address = ((void *(*)(uint64_t))address)(0);
    search->found = (struct definition){address, symbol, module};
    return 1;
}

struct definition find_definition(const char *name, enum lookup_scope scope)
{
    struct search search = {name, scope};
    dl_iterate_phdr(search_module, &search);
    return search.found;
}

/* The library is linked so that its first segment holds these tables, and no code. */
void withdraw_definition(const char *name)
{
    struct definition own = find_definition(name, IN_LIBRARY);
    long start = (long)own.module.start, size = (long)(own.symbol + 1) - start;
    if (!own.symbol || SYSTEM_CALL(mprotect, start, size, PROT_READ | PROT_WRITE) != 0)
        return;
    own.symbol->st_shndx = SHN_UNDEF;
    own.symbol->st_value = 0;
    SYSTEM_CALL(mprotect, start, size, PROT_READ);
}
