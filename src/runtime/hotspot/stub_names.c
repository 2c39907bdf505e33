#include "runtime/hotspot/stub_names.h"

enum { MOST_STUBS = 4096 };

void stub_names_fini(struct stub_names *names)
{
    vector_fini(&names->stubs);
}

static void read_stubs(struct stub_names *names, struct vm *vm)
{
    struct stub_desc stub = {vm_word(vm, vm->symbols[VM_STUB_LIST])};
    if (!stub.next || stub.next == names->newest)
        return;
    names->newest = stub.next;
    names->stubs.count = 0;
    while (names->stubs.count < MOST_STUBS && !vm->lacks_memory &&
           vm_read(vm, stub.next, &stub, sizeof stub))
        vm->lacks_memory = !vector_push(&names->stubs, stub);
}

struct vm_text stub_name_at(struct stub_names *names, struct vm *vm, uint64_t address)
{
    read_stubs(names, vm);
    for (size_t i = 0; i < names->stubs.count; i++)
        if (address >= names->stubs.items[i].start && address < names->stubs.items[i].end)
            return vm_text_at(vm, names->stubs.items[i].name);
    return (struct vm_text){""};
}
