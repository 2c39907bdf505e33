/* Spends its time in a library that may have no unwind tables, and prints the CPU time of each of
 * its two callers as JSON. With -DGMP that is GMP's assembly, and otherwise the C library. */
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

#ifdef GMP
#include <gmp.h>

KEPT static void first(void)
{
    mpz_t product;
    mpz_init(product);
    mpz_fac_ui(product, 3000 + ++sink * 7919 % 3000); /* so that no clock keeps step with it */
    free(mpz_get_str(NULL, 10, product));
    mpz_clear(product);
}

KEPT static void second(void)
{
    mpz_t base, modulus;
    mpz_init_set_ui(base, 7);
    mpz_init(modulus);
    mpz_ui_pow_ui(modulus, 3, 800);
    mpz_powm(base, base, modulus, modulus);
    mpz_clears(base, modulus, NULL);
}
#else
static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

KEPT static void first(void)
{
    static int numbers[20000];
    for (int i = 0; i < 20000; i++)
        numbers[i] = i * 7919 % 10007;
    qsort(numbers, 20000, sizeof *numbers, compare);
    sink++;
}

KEPT static void second(void)
{
    char text[64];
    for (int i = 0; i < 10000; i++)
        sink += snprintf(text, sizeof text, "%d %f", i, i * 0.3);
}
#endif

/* Without privilege a copy of the stack ends at the first page that was never touched. */
KEPT static void touch_stack(void)
{
    volatile char bytes[64 * 1024];
    for (size_t i = 0; i < sizeof bytes; i += 1024)
        bytes[i] = 0;
}

int main(void)
{
    touch_stack();
    long used[2] = {0};
    for (clock_t now = clock(); has_time_left();) {
        for (int i = 0; i < 2; i++) {
            (i ? second : first)();
            used[i] -= now;
            used[i] += now = clock();
        }
    }
    printf("{\"first\": %ld, \"second\": %ld}\n", used[0], used[1]);
    return 0;
}
