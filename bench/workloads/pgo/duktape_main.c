/* Usage: duktape SCRIPT ROUNDS. Calls the script's value with ROUNDS, and prints the result. */
#include <stdio.h>
#include <stdlib.h>

#include "duktape.h"

int main(int argc, char **argv)
{
    static char script[1 << 16];
    FILE *file = argc == 3 ? fopen(argv[1], "r") : NULL;
    if (!file || !fread(script, 1, sizeof script - 1, file))
        return 2;
    duk_context *context = duk_create_heap_default();
    duk_eval_string(context, script);
    duk_push_int(context, atoi(argv[2]));
    int failed = duk_pcall(context, 1);
    puts(duk_safe_to_string(context, -1));
    return failed;
}
