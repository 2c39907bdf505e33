/* Prints two return addresses: one inside `inner`, which is inlined into `outer`; one in `main`. */
#include <stdint.h>
#include <stdio.h>

__attribute__((noipa)) static uintptr_t here(void)
{
    return (uintptr_t)__builtin_return_address(0);
}

__attribute__((always_inline)) static inline uintptr_t inner(void)
{
    return here();
}

__attribute__((noipa)) static void outer(void)
{
    uintptr_t inside = inner();
    printf("%ju %ju\n", (uintmax_t)inside, (uintmax_t)(uintptr_t)__builtin_return_address(0));
}

int main(void)
{
    outer();
    return 0;
}
