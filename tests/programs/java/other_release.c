/* Passes for a JVM of a release that Cairn does not know, and spins in generated code. */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

static int major_version = 8;

static struct {
    const char *type, *name, *declared_as;
    int32_t is_static;
    uint64_t offset;
    void *address;
} structs[] = {{"Abstract_VM_Version", "_vm_major_version", "int", 1, 0, &major_version}, {0}};

void *gHotSpotVMStructs = structs;

int main(void)
{
    /* push rbp; mov rbp, rsp; 1: dec rdi; jnz 1b; pop rbp; ret */
    static const char COUNT_DOWN[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
    void *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, COUNT_DOWN, sizeof COUNT_DOWN);
    ((void (*)(long))code)(1000000000);
    return 0;
}
