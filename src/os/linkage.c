#include "os/linkage.h"

/* The static program links a definition of its own first. */
bool program_is_static(void)
{
    return false;
}
