/* Becomes the program that its arguments name, if they name one. */
#include <unistd.h>

int main(int count, char **words)
{
    return count > 1 ? execv(words[1], words + 1) : 0;
}
