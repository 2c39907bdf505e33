/* What a blocked thread waits on, as far as its system call says. For BPF and user space. */
#pragma once

#include <asm/unistd.h>
#include <linux/types.h>

enum wait_object_kind {
    OBJECT_NONE,
    OBJECT_LOCK,      /* `id` is its address */
    OBJECT_CHILD,     /* `id` is its PID, or is not positive for any */
    OBJECT_SEMAPHORE, /* `id` is that of its System V set */
    OBJECT_SLEEP,
    OBJECT_SIGNAL,
    OBJECT_SEVERAL, /* descriptors */
    OBJECT_PATH,    /* `name` is one that is being opened, and `id` its address in the process */
    /* These three are steps on the way to those that follow. */
    OBJECT_DESCRIPTOR, /* `id` is it */
    OBJECT_POLLED,     /* `id` is the address of the only struct pollfd */
    OBJECT_EPOLL,      /* `id` is its descriptor */
    /* `id` is the inode's number. */
    OBJECT_FILE, /* `name` is the last part of its path */
    OBJECT_PIPE,
    OBJECT_SOCKET, /* `name` is a local socket's path, or an IP address if there is a `port` */
};

enum { OBJECT_NAME_BYTES = 108 };

struct wait_object {
    __u64 id;
    __s32 fd;
    __u8 kind;   /* enum wait_object_kind */
    __u8 family; /* of a socket */
    __u16 port;  /* the peer's, or a listener's own */
    char name[OBJECT_NAME_BYTES];
    __u32 is_listening;
};

/* As its first argument. */
static inline __attribute__((always_inline)) int call_takes_descriptor(long call)
{
    switch (call) {
    case __NR_read:
    case __NR_readv:
    case __NR_pread64:
    case __NR_preadv:
    case __NR_preadv2:
    case __NR_write:
    case __NR_writev:
    case __NR_pwrite64:
    case __NR_pwritev:
    case __NR_pwritev2:
    case __NR_recvfrom:
    case __NR_recvmsg:
    case __NR_recvmmsg:
    case __NR_sendto:
    case __NR_sendmsg:
    case __NR_sendmmsg:
    case __NR_sendfile:
    case __NR_splice:
    case __NR_accept:
    case __NR_accept4:
    case __NR_connect:
    case __NR_fsync:
    case __NR_fdatasync:
    case __NR_sync_file_range:
    case __NR_fallocate:
    case __NR_ftruncate:
    case __NR_getdents64:
    case __NR_flock:
    case __NR_fcntl:
    case __NR_ioctl:
        return 1;
    default:
        return 0;
    }
}

/* From a call's number and its first two arguments. */
static inline __attribute__((always_inline)) enum wait_object_kind
wait_object_of_call(long call, __u64 first, __u64 second, __u64 *id)
{
    enum { ID_IS_PID = 1, CLONES_AS_VFORK = 0x4000 };
    *id = first;
    switch (call) {
    case __NR_futex:
        return OBJECT_LOCK;
    case __NR_wait4:
        return OBJECT_CHILD;
    case __NR_waitid:
        *id = first == ID_IS_PID ? second : 0;
        return OBJECT_CHILD;
    case __NR_clone:
        *id = 0;
        return first & CLONES_AS_VFORK ? OBJECT_CHILD : OBJECT_NONE;
#ifdef __NR_vfork
    case __NR_vfork:
#endif
    case __NR_clone3: /* its flags lie in memory, and it seldom waits without that one */
        *id = 0;
        return OBJECT_CHILD;
#ifdef __NR_open
    case __NR_open:
        return OBJECT_PATH;
#endif
    case __NR_openat:
        *id = second;
        return OBJECT_PATH;
    case __NR_semop:
    case __NR_semtimedop:
        return OBJECT_SEMAPHORE;
    case __NR_nanosleep:
    case __NR_clock_nanosleep:
        return OBJECT_SLEEP;
#ifdef __NR_poll
    case __NR_pause:
#endif
    case __NR_rt_sigsuspend:
    case __NR_rt_sigtimedwait:
        return OBJECT_SIGNAL;
#ifdef __NR_poll
    case __NR_select:
#endif
    case __NR_pselect6:
        return (int)first ? OBJECT_SEVERAL : OBJECT_SLEEP;
#ifdef __NR_poll
    case __NR_poll:
#endif
    case __NR_ppoll:
        return (int)second == 1 ? OBJECT_POLLED : (int)second ? OBJECT_SEVERAL : OBJECT_SLEEP;
#ifdef __NR_poll
    case __NR_epoll_wait:
#endif
    case __NR_epoll_pwait:
    case __NR_epoll_pwait2:
        return OBJECT_EPOLL;
    default:
        return call_takes_descriptor(call) ? OBJECT_DESCRIPTOR : OBJECT_NONE;
    }
}
