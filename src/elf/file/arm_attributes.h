/* Arm's build attributes, in the section .ARM.attributes. */
#pragma once

#include "elf/file/elf_file.h"

/* Whether the file is for a 32-bit core that has Arm state besides Thumb state: a Cortex-R, a
 * Cortex-A or one of their forerunners, and no Cortex-M. False if it does not say. */
bool elf_file_has_arm_state(const struct elf_file *file);
