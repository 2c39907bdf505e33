#include "unwind/infer/instruction.h"

bool decoder_init(struct decoder *decoder, const struct machine *machine, struct error *err)
{
    *decoder = (struct decoder){machine};
    if (!capstone_load(&decoder->library, err))
        return false;
    decoder->handle = capstone_open(&decoder->library, machine->instructions->arch,
                                    machine->instructions->mode, CS_OPT_DETAIL, CS_OPT_ON);
    decoder->decoded = decoder->handle ? decoder->library.malloc(decoder->handle) : NULL;
    return decoder->decoded || fail_memory(err);
}

void decoder_fini(struct decoder *decoder)
{
    if (decoder->decoded)
        decoder->library.free(decoder->decoded, 1);
    if (decoder->handle)
        decoder->library.close(&decoder->handle);
}
