/* A module of glibc's that ends whichever program loads it. */
__attribute__((constructor)) static void crash(void)
{
    __builtin_trap();
}
