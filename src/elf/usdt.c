#include "elf/usdt.h"

#include "base/numbers.h"
#include "elf/file/elf_file.h"

enum { NOTE_ALIGNMENT = 4, NOTE_PROBE = 3 };

struct usdt_reader usdt_reader_of(struct binary *binary)
{
    struct binary_bytes section = binary_section(binary, ".note.stapsdt");
    return (struct usdt_reader){elf_file_cursor(binary_file(binary), section.bytes, section.size),
                                binary_facts(binary)->pointer_size};
}

bool usdt_next(struct usdt_reader *reader, struct usdt_probe *probe)
{
    for (struct cursor *in = &reader->notes; cursor_left(in);) {
        uint32_t name_size = cursor_u32(in), size = cursor_u32(in), type = cursor_u32(in);
        cursor_skip(in, align_up(name_size, NOTE_ALIGNMENT));
        struct cursor note = cursor_slice(in, align_up(size, NOTE_ALIGNMENT));
        probe->elf_addr = cursor_uint(&note, reader->pointer_size);
        cursor_skip(&note, reader->pointer_size); /* a base, for files that were prelinked */
        probe->semaphore_elf_addr = cursor_uint(&note, reader->pointer_size);
        probe->provider = cursor_string(&note);
        probe->name = cursor_string(&note);
        if (type == NOTE_PROBE && !note.failed)
            return true;
    }
    return false;
}
