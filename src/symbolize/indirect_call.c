#include "symbolize/indirect_call.h"

#include "symbolize/frames/location_batch.h"

enum { X86_DIRECT_CALL = 0xe8, X86_DIRECT_CALL_BYTES = 5, X86_BY_RIP = 0x15, ARM64_BL = 0x25 };

/* A call ends at a return address, so whatever is not a direct form goes through a pointer. Rust
 * and -fno-plt make direct calls as `call *slot(%rip)`. */
static bool follows_indirect_call(const struct binary *binary, uint64_t return_elf_addr)
{
    uint8_t byte;
    switch (binary_facts(binary)->arch) {
    case ARCH_X86_64:
    case ARCH_X86:
        return binary_read(binary, return_elf_addr - X86_DIRECT_CALL_BYTES, &byte, 1) &&
               byte != X86_DIRECT_CALL && byte != X86_BY_RIP;
    case ARCH_ARM64: /* the opcode is the top six bits of a little-endian word */
        return binary_read(binary, return_elf_addr - 1, &byte, 1) && byte >> 2 != ARM64_BL;
    default:
        return false;
    }
}

bool call_is_through_pointer(const struct profile *profile, location_id site, const void *search,
                             const struct monitor *monitor)
{
    const struct location *location = &profile->locations.items[site];
    const struct module *module = &profile->modules.items[location->module];
    if (location->kind != CODE_USER || !(location->flags & LOCATION_HAS_ADDRESS) ||
        !(location->flags & LOCATION_RETURN_ADDRESS) || module->flags & MODULE_FILE_OFFSETS)
        return false;
    struct binary_options options = {0};
    if (search)
        options.search = *(const struct code_search *)search;
    struct error why = {0};
    AUTO(binary) *binary = binary_find(profile_text(profile, module->path),
                                       profile_text(profile, module->build_id), &options, &why);
    if (is_resource_error(why.system_code))
        monitor_warn(monitor, "a dispatcher may pass for a handler: %s", why.message);
    return binary && module_vouches_for(profile, module, binary, &options.search) &&
           follows_indirect_call(binary, location->address);
}
