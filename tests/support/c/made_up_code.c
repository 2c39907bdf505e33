#include "support/c/made_up_code.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/numbers.h"
#include "support/c/named_registers.h"
#include "unwind/arch/machines.h"

static size_t read_code(void *context, uint64_t elf_addr, void *to, size_t size)
{
    const struct scene *scene = context;
    if (elf_addr < CODE || elf_addr >= CODE_END)
        return 0;
    size = MIN(size, CODE_END - elf_addr);
    memcpy(to, scene->code + (elf_addr - CODE), size);
    return size;
}

struct scene *scene_new(enum arch arch)
{
    struct scene *scene = calloc(1, sizeof *scene);
    require(scene && (scene->unwinder = unwinder_new(NULL)));
    scene->regs.arch = arch;
    for (unsigned number = 0; number < machine_of(arch)->dwarf_pc; number++)
        unwind_regs_set(&scene->regs, number, number == machine_of(arch)->sp ? STACK : 0);
    scene->stack = (struct stack_memory){STACK, scene->stack_bytes, STACK_BYTES};
    scene->source = (struct unwind_source){arch, .has_entry = true, .entry_elf_addr = ENTRY,
                                           .context = scene, .read = read_code};
    cfi_common(scene, false);
    return scene;
}

void scene_free(struct scene *scene)
{
    unwinder_free(scene->unwinder);
    unwind_table_free(scene->table);
    free(scene);
}

void cfi_add(struct scene *scene, const uint8_t *bytes, size_t size)
{
    require(scene->cfi_size + size <= sizeof scene->cfi);
    memcpy(scene->cfi + scene->cfi_size, bytes, size);
    scene->cfi_size += size;
    uint32_t length = scene->cfi_size - scene->record_offset - sizeof length;
    memcpy(scene->cfi + scene->record_offset, &length, sizeof length);
}

static void cfi_u32(struct scene *scene, uint32_t value)
{
    CFI(scene, value, value >> 8, value >> 16, value >> 24);
}

void cfi_common(struct scene *scene, bool is_signal_frame)
{
    const struct machine *machine = machine_of(scene->regs.arch);
    scene->common_offset = scene->record_offset = scene->cfi_size;
    CFI(scene, 0, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R');
    if (is_signal_frame)
        CFI(scene, 'S');
    CFI(scene, 0, 1, 0x80 - machine->word_size, machine->link, 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4);
    CFI(scene, DW_CFA_def_cfa, machine->sp, machine->call_pushes ? 8 : 0);
    if (machine->call_pushes)
        CFI(scene, DW_CFA_offset | machine->link, 1);
}

void cfi_function(struct scene *scene, uint32_t start, uint32_t size)
{
    scene->record_offset = scene->cfi_size;
    cfi_u32(scene, 0);
    cfi_u32(scene, scene->cfi_size - scene->common_offset);
    cfi_u32(scene, start - (SECTION + scene->cfi_size));
    cfi_u32(scene, size);
    CFI(scene, 0);
}

void put_word(struct scene *scene, uint64_t address, uint64_t value)
{
    require(address - STACK <= STACK_BYTES - sizeof value);
    memcpy(scene->stack_bytes + (address - STACK), &value, arch_pointer_size(scene->regs.arch));
}

void set_register(struct scene *scene, const char *name, uint64_t value)
{
    require(unwind_regs_set_named(&scene->regs, name, value));
}

static bool find_region(void *context, uint64_t runtime_addr, struct code_region *region)
{
    const struct scene *scene = context;
    *region = (struct code_region){CODE, CODE_END, .table = scene->table};
    return runtime_addr >= CODE && runtime_addr < CODE_END;
}

const struct unwind_frames *scene_walk(struct scene *scene, uint64_t pc)
{
    if (!scene->source.eh_frame.bytes)
        scene->source.eh_frame = (struct unwind_bytes){scene->cfi, scene->cfi_size, SECTION};
    if (!scene->table)
        require(scene->table = unwind_table_new(&scene->source, NULL));
    unwind_regs_set(&scene->regs, UNWIND_PC, pc);
    struct unwind_space space = {find_region, scene, scene->version};
    return unwind_stack(scene->unwinder, &scene->regs, &scene->stack, &space);
}

const char *walk_from(struct scene *scene, uint64_t pc)
{
    const struct unwind_frames *frames = scene_walk(scene, pc);
    char *next = scene->words;
    require(frames->count < sizeof scene->words / 24);
    for (size_t i = 0; i < frames->count; i++) {
        struct unwind_frame frame = frames->items[i];
        next += sprintf(next, "%s%s%" PRIx64 " ", frame.guessed ? "?" : "",
                        i && !frame.is_return ? "!" : "", frame.runtime_addr);
    }
    sprintf(next, "%s", walk_end_name(frames->end));
    return scene->words;
}
