/* host PLUG_IN: a C program that runs C++ code, whose runtime stays out of the global scope. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>

int main(int count, char **words)
{
    if (count < 2 || dlerror() || dlsym(RTLD_DEFAULT, "_Znwm") || dlsym(RTLD_DEFAULT, "sdallocx"))
        return 2;
    int (*run)(bool) = dlsym(dlopen(words[1], RTLD_NOW | RTLD_LOCAL), "run");
    return run(true);
}
