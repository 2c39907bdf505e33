#include "decode/capstone.h"

#include <dlfcn.h>
#include <pthread.h>

#define SPELLED(number) #number
#define VERSION_TEXT(major) SPELLED(major)

#define BIND(library, file, name) \
    ((library)->name = (__typeof__((library)->name))dlsym(file, "cs_" #name))

bool capstone_load(struct capstone *library, struct error *err)
{
    void *file = dlopen("libcapstone.so." VERSION_TEXT(CS_API_MAJOR), RTLD_LAZY | RTLD_LOCAL);
    if (file && BIND(library, file, open) && BIND(library, file, close) &&
        BIND(library, file, option) && BIND(library, file, disasm) &&
        BIND(library, file, disasm_iter) && BIND(library, file, malloc) &&
        BIND(library, file, free) && BIND(library, file, regs_access))
        return true;
    return fail_dlerror(err, "cannot load Capstone, which decodes instructions",
                        "libcapstone" VERSION_TEXT(CS_API_MAJOR));
}

/* Capstone 4 sets up tables that all its handles share, without a lock, when it opens its first
 * handle and when it decodes its first instruction. */
csh capstone_open(const struct capstone *library, cs_arch arch, unsigned mode, cs_opt_type option,
                  size_t value)
{
    static pthread_mutex_t first_use = PTHREAD_MUTEX_INITIALIZER;
    static const uint8_t ZEROS[4];
    csh handle = 0;
    cs_insn *decoded;
    pthread_mutex_lock(&first_use);
    if (library->open(arch, (cs_mode)mode, &handle) == CS_ERR_OK) {
        library->option(handle, option, value);
        if (library->disasm(handle, ZEROS, sizeof ZEROS, 0, 1, &decoded))
            library->free(decoded, 1);
    }
    pthread_mutex_unlock(&first_use);
    return handle;
}

size_t x86_vector_instruction_size(struct cursor in)
{
    enum { ZERO_UPPER = 0x77 };
    size_t start = cursor_offset(&in);
    uint8_t escape = cursor_u8(&in);
    if (escape != 0xc5 && escape != 0xc4 && escape != 0x62)
        return 0;
    uint8_t first = cursor_u8(&in);
    unsigned opcode_map = escape == 0xc5 ? 1 : first & 7;
    cursor_skip(&in, escape == 0xc5 ? 0 : escape == 0xc4 ? 1 : 2);
    uint8_t opcode = cursor_u8(&in);
    if (opcode_map != 1 || opcode != ZERO_UPPER) {
        uint8_t modrm = cursor_u8(&in);
        unsigned mode = modrm >> 6;
        unsigned base = mode != 3 && (modrm & 7) == 4 ? cursor_u8(&in) & 7 : modrm & 7;
        cursor_skip(&in, mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
    }
    bool has_immediate = opcode_map == 3 || (opcode_map == 1 && opcode &&
                                             strchr("\x70\x71\x72\x73\xc2\xc4\xc5\xc6", opcode));
    cursor_skip(&in, has_immediate);
    return in.failed ? 0 : cursor_offset(&in) - start;
}
