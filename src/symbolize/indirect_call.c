#include "symbolize/indirect_call.h"

#include "decode/direct_call.h"
#include "symbolize/module_binary.h"

/* A call ends at a return address, so whatever is not a direct form goes through a pointer. Rust
 * and -fno-plt make direct calls as `call *slot(%rip)`. */
static bool follows_indirect_call(const struct binary *binary, uint64_t return_elf_addr)
{
    enum { X86_BY_RIP = 0x15 };
    enum arch arch = binary_facts(binary)->arch;
    uint8_t before[DIRECT_CALL_MOST_BYTES];
    return (arch == ARCH_X86_64 || arch == ARCH_X86 || arch == ARCH_ARM64) &&
           binary_read(binary, return_elf_addr - sizeof before, before, sizeof before) ==
               sizeof before &&
           !direct_call_target(arch, before, return_elf_addr) &&
           (arch == ARCH_ARM64 || *before != X86_BY_RIP);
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
    AUTO(binary) *binary = module_open_binary(profile, module, &options, &why);
    if (is_resource_error(why.system_code))
        monitor_warn(monitor, "a dispatcher may pass for a handler: %s", why.message);
    return binary && follows_indirect_call(binary, location->address);
}
