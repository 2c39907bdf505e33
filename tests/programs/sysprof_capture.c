/*
 * Sysprof's own library, driven by lines of text.
 *
 *   sysprof_capture write FILE   makes a capture of the frames on standard input
 *   sysprof_capture read FILE    prints the frames of a capture
 *
 * A line is KIND TIME PID and then the frame's fields, separated by tabs. Numbers are decimal, and
 * the bytes of files are hexadecimal. On writing, TIME counts from the capture's start, and an
 * address of the form @NAME is a JIT name.
 */
#define _GNU_SOURCE
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysprof-capture.h>

static char *text(char **line)
{
    return strsep(line, "\t");
}

static uint64_t number(char **line)
{
    return strtoull(text(line), NULL, 10);
}

static unsigned read_stack(SysprofCaptureWriter *writer, char **line, uint64_t *addresses)
{
    unsigned count = 0;
    while (*line)
        addresses[count++] = **line == '@'
                                 ? sysprof_capture_writer_add_jitmap(writer, text(line) + 1)
                                 : number(line);
    return count;
}

static bool write_frame(SysprofCaptureWriter *writer, int64_t start, char *line)
{
    static uint64_t addresses[8192];
    static uint8_t bytes[65536];
    const char *kind = text(&line);
    int64_t time = start + (int64_t)number(&line);
    int32_t pid = (int32_t)number(&line);
    if (!strcmp(kind, "process"))
        return sysprof_capture_writer_add_process(writer, time, -1, pid, line);
    if (!strcmp(kind, "fork"))
        return sysprof_capture_writer_add_fork(writer, time, -1, pid, (int32_t)number(&line));
    if (!strcmp(kind, "exit"))
        return sysprof_capture_writer_add_exit(writer, time, -1, pid);
    if (!strcmp(kind, "mark"))
        return sysprof_capture_writer_add_mark(writer, time, -1, pid, 5, "group", "name", line);
    if (!strcmp(kind, "map")) {
        uint64_t low = number(&line), high = number(&line);
        uint64_t offset = number(&line), inode = number(&line);
        return sysprof_capture_writer_add_map(writer, time, -1, pid, low, high, offset, inode,
                                              line);
    }
    if (!strcmp(kind, "file")) {
        const char *path = text(&line);
        bool is_last = number(&line);
        size_t size = strlen(line) / 2;
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)strtoul((char[]){line[2 * i], line[2 * i + 1], 0}, NULL, 16);
        return sysprof_capture_writer_add_file(writer, time, -1, pid, path, is_last, bytes, size);
    }
    int32_t tid = (int32_t)number(&line);
    if (!strcmp(kind, "sample"))
        return sysprof_capture_writer_add_sample(writer, time, 1, pid, tid, addresses,
                                                 read_stack(writer, &line, addresses));
    int64_t size = (int64_t)number(&line);
    return sysprof_capture_writer_add_allocation_copy(
        writer, time, 1, pid, tid, 4096, size, addresses, read_stack(writer, &line, addresses));
}

static bool write_capture(const char *path)
{
    SysprofCaptureWriter *writer = sysprof_capture_writer_new(path, 0);
    if (!writer || !sysprof_capture_writer_flush(writer))
        return false;
    int64_t start = sysprof_capture_reader_get_start_time(sysprof_capture_reader_new(path));
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        line[strcspn(line, "\n")] = 0;
        if (!write_frame(writer, start, line))
            return false;
    }
    return sysprof_capture_writer_flush(writer);
}

static void print_stack(const void *addresses, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        printf("\t%" PRIu64, ((const uint64_t *)addresses)[i]);
}

static bool print_jit_names(const SysprofCaptureJitmap *frame)
{
    SysprofCaptureJitmapIter iterator;
    SysprofCaptureAddress address;
    const char *name;
    sysprof_capture_jitmap_iter_init(&iterator, frame);
    while (sysprof_capture_jitmap_iter_next(&iterator, &address, &name))
        printf("\t%" PRIu64 "\t%s", address, name);
    return true;
}

#define BEGIN(type, kind)                                           \
    const type *frame = sysprof_capture_reader_read_##kind(reader); \
    if (!frame)                                                     \
        return false;                                               \
    printf(#kind "\t%" PRId64 "\t%d", frame->frame.time, frame->frame.pid)

static bool print_frame(SysprofCaptureReader *reader, SysprofCaptureFrameType type)
{
    if (type == SYSPROF_CAPTURE_FRAME_SAMPLE) {
        BEGIN(SysprofCaptureSample, sample);
        printf("\t%d", frame->tid);
        print_stack(frame + 1, frame->n_addrs);
    } else if (type == SYSPROF_CAPTURE_FRAME_ALLOCATION) {
        BEGIN(SysprofCaptureAllocation, allocation);
        printf("\t%d\t%" PRId64, frame->tid, frame->alloc_size);
        print_stack(frame + 1, frame->n_addrs);
    } else if (type == SYSPROF_CAPTURE_FRAME_PROCESS) {
        BEGIN(SysprofCaptureProcess, process);
        printf("\t%s", frame->cmdline);
    } else if (type == SYSPROF_CAPTURE_FRAME_MAP) {
        BEGIN(SysprofCaptureMap, map);
        printf("\t%" PRIu64 "\t%" PRIu64 "\t%s", frame->start, frame->end, frame->filename);
    } else if (type == SYSPROF_CAPTURE_FRAME_FILE_CHUNK) {
        BEGIN(SysprofCaptureFileChunk, file);
        printf("\t%s\t%d\t", frame->path, frame->is_last);
        for (unsigned i = 0; i < frame->len; i++)
            printf("%02x", frame->data[i]);
    } else if (type == SYSPROF_CAPTURE_FRAME_JITMAP) {
        BEGIN(SysprofCaptureJitmap, jitmap);
        return print_jit_names(frame);
    } else {
        printf("other\t0\t0");
        return sysprof_capture_reader_skip(reader);
    }
    return true;
}

static bool read_capture(const char *path)
{
    SysprofCaptureReader *reader = sysprof_capture_reader_new(path);
    SysprofCaptureFrameType type;
    while (reader && sysprof_capture_reader_peek_type(reader, &type)) {
        if (!print_frame(reader, type))
            return false;
        putchar('\n');
    }
    return reader;
}

int main(int argc, char **argv)
{
    return !(argc == 3 && (!strcmp(argv[1], "write") ? write_capture : read_capture)(argv[2]));
}
