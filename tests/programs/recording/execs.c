/* execs HOW COUNT COMMAND...: replaces itself COUNT times, and then with the command. HOW is
 * `main`, `thread` for another thread to do it, or `wait` to say "ready" and read a line before
 * that. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *replace(void *arguments)
{
    char **argv = arguments, left[16];
    if (!strcmp(argv[1], "wait")) {
        puts("ready");
        fflush(stdout);
        getchar();
    }
    int count = atoi(argv[2]);
    snprintf(left, sizeof left, "%d", count - 1);
    argv[2] = left;
    argv += count ? 0 : 3;
    execv(argv[0], argv);
    exit(2);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc < 4)
        return 2;
    if (!strcmp(argv[1], "main"))
        replace(argv);
    pthread_create(&thread, NULL, replace, argv);
    pause();
}
