/* The members that the BPF programs read. The loader finds their places in the running kernel. */
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct mm_struct {
    unsigned long start_stack, start_code, exec_vm;
};
struct vm_area_struct {
    unsigned long vm_end;
};
#ifdef CAIRN_TARGET_ARM64
#define RED_ZONE_BYTES 0
#define SAVED_REGISTER_BYTES (34 * 8)
#define SAVED_WORDS 36 /* of struct pt_regs; these are places in it */
enum { FIRST_ARGUMENT = 0, SECOND_ARGUMENT = 1, SAVED_GO_G = 28, SAVED_SP = 31 };
enum { SAVED_LINK = 30, RETURN_ADDRESS_IS_PUSHED = 0 };
#define SAVED_CALL(words) ((words)[33] & 0x10 ? -1 : (int)(words)[35]) /* not a 32-bit one */
#define THREAD_POINTER uw.tp_value
#define STORAGE_POINTS_AT_ITSELF 0
#define PROGRAM_COUNTER pc
#define PROGRAM_COUNTER_WORD 32
#define FRAME_POINTER regs[29]
#define LINK_REGISTER regs[30]
#define CODE_ADDRESS_MASK (~0ULL >> 16) /* the rest may be a signature */
#define GO_G_REGISTER regs[28]
#define FIRST_STORAGE_OFFSET 16
#define STORAGE_STEP 8
#define UCONTEXT_ALIGNMENT 16
#define UCONTEXT_SP 432
#define LEAST_SIGNAL_FRAME_BYTES 4544
struct pt_regs {
    __u64 regs[31], sp, pc;
};
struct thread_struct {
    struct {
        unsigned long tp_value;
    } uw;
};
#else
#define RED_ZONE_BYTES 128
#define SAVED_REGISTER_BYTES (21 * 8)
#define SAVED_WORDS 21
enum { FIRST_ARGUMENT = 14, SECOND_ARGUMENT = 13, SAVED_GO_G = 1, SAVED_SP = 19 };
enum { SAVED_LINK = 0, RETURN_ADDRESS_IS_PUSHED = 1 };
#define SAVED_CALL(words) ((__u16)(words)[17] == 0x23 ? -1 : (int)(words)[15])
#define TRAP_PASSES_BREAKPOINT /* the program counter is then one byte further */
#define THREAD_POINTER fsbase
#define STORAGE_POINTS_AT_ITSELF 1
#define PROGRAM_COUNTER ip
#define PROGRAM_COUNTER_WORD 16
#define FRAME_POINTER bp
#define LINK_REGISTER ip /* there is none, and no rule asks for it */
#define CODE_ADDRESS_MASK (~0ULL)
#define GO_G_REGISTER r14
#define FIRST_STORAGE_OFFSET (-8)
#define STORAGE_STEP (-8)
#define UCONTEXT_ALIGNMENT 64
#define UCONTEXT_SP 160
#define LEAST_SIGNAL_FRAME_BYTES 896
struct pt_regs {
    unsigned long ax, bx, bp, ip, sp, r14;
};
struct thread_struct {
    unsigned long fsbase;
};
#endif
#define UCONTEXT_STACK 16
struct upid {
    int nr;
    void *ns;
};
struct pid {
    unsigned int level;
    struct upid numbers[1];
};
struct kernfs_node {
    __u64 id;
};
struct cgroup {
    struct kernfs_node *kn;
};
struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};
struct css_set {
    struct cgroup_subsys_state *subsys[1];
};
struct list_head {
    struct list_head *next;
};
struct inode {
    unsigned short i_mode;
    unsigned long i_ino;
    long long i_size;
};
struct qstr {
    const unsigned char *name;
};
struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
};
struct path {
    struct dentry *dentry;
};
struct file {
    struct inode *f_inode;
    struct path f_path;
    void *private_data;
};
struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};
struct files_struct {
    struct fdtable *fdt;
};
struct eventpoll {
    struct list_head rdllist;
};
struct epoll_filefd {
    struct file *file;
    int fd;
};
struct epitem {
    struct list_head rdllink;
    struct epoll_filefd ffd;
};
struct in6_addr {
    char bytes[16];
};
struct sock_common {
    __u32 skc_daddr;
    __u16 skc_dport, skc_num, skc_family;
    __u8 skc_state;
    struct in6_addr skc_v6_daddr;
};
struct socket {
    struct sock *sk;
};
struct sockaddr_un {
    __u16 sun_family;
};
struct unix_address {
    struct sockaddr_un name[0];
};
struct unix_sock {
    struct unix_address *addr;
    struct sock *peer;
};
struct arch_uprobe {
    char insn[1];
};
struct uprobe {
    struct inode *inode;
    long long offset;
    struct arch_uprobe arch;
};
struct uprobe_task {
    unsigned long vaddr, xol_vaddr;
};
struct filename {
    const char *name;
};
struct nameidata {
    struct filename *name;
};
struct task_struct {
    unsigned int __state, flags;
    unsigned int in_iowait : 1;
    int on_cpu, pid, tgid;
    struct files_struct *files;
    struct nameidata *nameidata;
    struct uprobe_task *utask;
    unsigned long sas_ss_sp, sas_ss_size;
    struct mm_struct *mm;
    struct task_struct *group_leader, *real_parent;
    struct pid *thread_pid;
    struct css_set *cgroups;
    struct thread_struct thread;
};
struct bpf_iter_meta {
    struct seq_file *seq;
};
struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};
#pragma clang attribute pop

enum cgroup_subsys_id { perf_event_cgrp_id };
enum { TASK_RUNNING = 0 };
