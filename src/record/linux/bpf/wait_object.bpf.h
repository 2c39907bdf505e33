/* Finds what a thread is blocked on while it still is: later the descriptor may be another's. */
#pragma once

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>

#include "wait_object.h"

enum { TYPE_MASK = 0170000, TYPE_SOCKET = 0140000, TYPE_FIFO = 0010000 };
enum { FAMILY_LOCAL = 1, FAMILY_IPV4 = 2, FAMILY_IPV6 = 10, STATE_LISTENING = 10 };

static __always_inline struct file *file_of(struct task_struct *task, __u32 fd)
{
    struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    struct file *file = 0, **files = BPF_CORE_READ(table, fd);
    if (fd < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof file, files + fd);
    return file;
}

/* As the wait ends, what ended it heads the list of those that are ready. */
static __always_inline struct file *ready_file(struct file *epoll, struct wait_object *object)
{
    if (!bpf_core_field_exists(((struct epitem *)0)->ffd.file) ||
        !bpf_core_field_exists(((struct eventpoll *)0)->rdllist.next))
        return 0;
    struct eventpoll *set = BPF_CORE_READ(epoll, private_data);
    char *link = (char *)BPF_CORE_READ(set, rdllist.next);
    struct epitem *item =
        (void *)(link - __builtin_preserve_field_info(((struct epitem *)0)->rdllink,
                                                      BPF_FIELD_BYTE_OFFSET));
    if (link == (char *)&set->rdllist)
        return 0;
    object->fd = BPF_CORE_READ(item, ffd.fd);
    return BPF_CORE_READ(item, ffd.file);
}

/* A client has its server's path, and an accepted socket its listener's. */
static __always_inline void name_local_socket(struct wait_object *object, struct unix_sock *own)
{
    if (!bpf_core_type_exists(struct unix_sock))
        return;
    struct unix_address *address = BPF_CORE_READ(own, addr);
    if (!address) {
        struct unix_sock *peer = (void *)BPF_CORE_READ(own, peer);
        address = BPF_CORE_READ(peer, addr);
    }
    if (address)
        bpf_probe_read_kernel_str(object->name, sizeof object->name,
                                  (char *)&address->name + sizeof(__u16));
}

static __always_inline void describe_socket(struct wait_object *object, struct socket *socket)
{
    struct sock_common *common = (void *)BPF_CORE_READ(socket, sk);
    object->kind = OBJECT_SOCKET;
    object->family = BPF_CORE_READ(common, skc_family);
    object->is_listening = BPF_CORE_READ(common, skc_state) == STATE_LISTENING;
    if (object->family == FAMILY_LOCAL)
        name_local_socket(object, (void *)common);
    else if (object->family == FAMILY_IPV4)
        bpf_core_read(object->name, 4, &common->skc_daddr);
    else if (object->family == FAMILY_IPV6 && bpf_core_field_exists(common->skc_v6_daddr))
        bpf_core_read(object->name, 16, &common->skc_v6_daddr);
    if (object->family == FAMILY_IPV4 || object->family == FAMILY_IPV6)
        object->port = object->is_listening ? BPF_CORE_READ(common, skc_num)
                                            : bpf_ntohs(BPF_CORE_READ(common, skc_dport));
}

static __always_inline void describe_file(struct wait_object *object, struct file *file)
{
    __u32 type = BPF_CORE_READ(file, f_inode, i_mode) & TYPE_MASK;
    object->id = BPF_CORE_READ(file, f_inode, i_ino);
    if (type == TYPE_SOCKET) {
        describe_socket(object, BPF_CORE_READ(file, private_data));
        return;
    }
    struct dentry *entry = BPF_CORE_READ(file, f_path.dentry);
    int has_path = BPF_CORE_READ(entry, d_parent) != entry;
    object->kind = type == TYPE_FIFO && !has_path ? OBJECT_PIPE : OBJECT_FILE;
    bpf_probe_read_kernel_str(object->name, sizeof object->name, BPF_CORE_READ(entry, d_name.name));
}

/* `registers` are the task's saved ones. Only the current task's memory can be read. */
static __always_inline void describe_object(struct wait_object *object, struct task_struct *task,
                                            const __u64 *registers, int is_current)
{
    object->name[0] = object->port = 0;
    object->kind = wait_object_of_call(SAVED_CALL(registers), registers[FIRST_ARGUMENT],
                                       registers[SECOND_ARGUMENT], &object->id);
    if (object->kind == OBJECT_PATH && bpf_core_field_exists(((struct nameidata *)0)->name))
        bpf_probe_read_kernel_str(object->name, sizeof object->name,
                                  BPF_CORE_READ(task, nameidata, name, name));
    if (object->kind < OBJECT_DESCRIPTOR)
        return;
    object->fd = object->kind == OBJECT_POLLED ? -1 : object->id;
    if (object->kind == OBJECT_POLLED && is_current &&
        bpf_probe_read_user(&object->fd, sizeof object->fd, (void *)object->id) != 0)
        object->fd = -1;
    struct file *file = file_of(task, object->fd);
    if (object->kind == OBJECT_EPOLL)
        file = is_current ? ready_file(file, object) : 0;
    object->kind = object->kind == OBJECT_DESCRIPTOR ? OBJECT_NONE : OBJECT_SEVERAL;
    if (file)
        describe_file(object, file);
}
