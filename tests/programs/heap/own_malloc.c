/* A program with an allocator of its own, whose name is ALLOCATE. */
#include <stddef.h>

void *ALLOCATE(size_t size);

__attribute__((noinline)) void *ALLOCATE(size_t size)
{
    static _Alignas(16) char arena[1 << 16];
    static size_t used;
    used += (size + 15) / 16 * 16;
    return arena + sizeof arena - used;
}

int main(void)
{
    void *volatile block = ALLOCATE(10);
    return !block;
}
