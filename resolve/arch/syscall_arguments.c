#include "resolve/arch/syscall_arguments.h"

#include <linux/net.h>

#include "resolve/base/containers.h"
#include "resolve/base/strings.h"

// From section 2 of the manual. A 32-bit ABI splits a file offset in two, so that ends a list.
static const struct {
	const char *kinds, *names;
} signatures[] = {
	{ "", "fork vfork getpid getppid gettid getuid geteuid getgid getegid getuid32 geteuid32 "
	      "getgid32 getegid32 getpgrp setsid sync pause sched_yield sigreturn rt_sigreturn "
	      "restart_syscall inotify_init munlockall" },
	{ "p", "chdir chroot rmdir unlink acct swapoff umount uselib" },
	{ "pp", "rename link pivot_root" },
	{ "tp", "symlink" },
	{ "pb", "access umount2 swapon" },
	{ "po", "creat mkdir chmod" },
	{ "pbo", "open" },
	{ "pox", "mknod" },
	{ "pii", "chown lchown chown32 lchown32" },
	{ "px", "stat lstat stat64 lstat64 statfs utime utimes" },
	{ "pxx", "execve" },
	{ "pxn", "readlink listxattr llistxattr" },
	{ "pt", "removexattr lremovexattr" },
	{ "ptxn", "getxattr lgetxattr" },
	{ "ptxnb", "setxattr lsetxattr" },
	{ "p.", "truncate truncate64 statfs64" },
	{ "tptxx", "mount" },
	{ "Fpb", "unlinkat faccessat open_tree fspick" },
	{ "Fpbb", "faccessat2" },
	{ "Fpo", "mkdirat fchmodat" },
	{ "Fpob", "fchmodat2" },
	{ "Fpox", "mknodat" },
	{ "Fpbo", "openat" },
	{ "Fpx", "futimesat" },
	{ "Fpxn", "openat2 readlinkat" },
	{ "Fpxb", "newfstatat fstatat64 utimensat utimensat_time64" },
	{ "Fpxxb", "execveat name_to_handle_at" },
	{ "Fpbbx", "statx" },
	{ "Fpbxn", "mount_setattr" },
	{ "Fpiib", "fchownat" },
	{ "FpFp", "renameat" },
	{ "FpFpb", "renameat2 linkat move_mount" },
	{ "tFp", "symlinkat" },
	{ "fpb", "inotify_add_watch" },
	{ "t", "mq_unlink" },
	{ "tb", "memfd_create delete_module fsopen" },
	{ "tbox", "mq_open" },
	{ "f", "close dup fchdir fsync fdatasync syncfs" },
	{ "fi", "dup2 listen shutdown flock inotify_rm_watch" },
	{ "fib", "dup3 pidfd_getfd" },
	{ "fb", "setns" },
	{ "fo", "fchmod" },
	{ "fii", "fchown fchown32" },
	{ "fx", "fstat fstat64 fstatfs timerfd_gettime" },
	{ "fix", "fcntl fcntl64" },
	{ "fbx", "ioctl" },
	{ "fbxx", "timerfd_settime timerfd_settime64" },
	{ "fxn", "read write readv writev getdents getdents64 flistxattr signalfd" },
	{ "fxn.", "pread64 pwrite64 preadv pwritev preadv2 pwritev2" },
	{ "ft", "fremovexattr" },
	{ "ftb", "finit_module" },
	{ "ftxn", "fgetxattr" },
	{ "ftxnb", "fsetxattr" },
	{ "ffxn", "sendfile sendfile64" },
	{ "ffnb", "tee" },
	{ "fxfxnb", "splice copy_file_range" },
	{ "fifx", "epoll_ctl" },
	{ "fxii", "epoll_wait" },
	{ "fxiixn", "epoll_pwait" },
	{ "fxixxn", "epoll_pwait2" },
	{ "fiibxn", "io_uring_enter" },
	{ "fixb", "pidfd_send_signal" },
	{ "f.", "lseek _llseek ftruncate ftruncate64 fallocate fadvise64 fadvise64_64 readahead "
		"sync_file_range fstatfs64 fanotify_mark io_uring_register fsconfig fsmount "
		"mq_timedsend mq_timedreceive mq_notify mq_getsetattr process_madvise" },
	{ "ibi", "socket" },
	{ "ibix", "socketpair" },
	{ "fai", "connect bind" },
	{ "fxx", "accept getsockname getpeername" },
	{ "fxxb", "accept4" },
	{ "fxb", "sendmsg recvmsg" },
	{ "fxnb", "send recv sendmmsg vmsplice signalfd4" },
	{ "fxnbai", "sendto" },
	{ "fxnbxx", "recvfrom" },
	{ "fxnbx", "recvmmsg recvmmsg_time64" },
	{ "fiixi", "setsockopt" },
	{ "fiixx", "getsockopt" },
	{ "i", "exit exit_group setuid setgid setuid32 setgid32 alarm getpgid getsid" },
	{ "ii", "kill tkill setpgid setreuid setregid" },
	{ "iii", "tgkill setresuid setresgid setpriority" },
	{ "ib", "eventfd2 timerfd_create pidfd_open" },
	{ "iib", "close_range" },
	{ "ix", "clock_gettime clock_gettime64 getrlimit ugetrlimit setrlimit io_uring_setup" },
	{ "ixb", "waitpid" },
	{ "ixbx", "wait4" },
	{ "iixbx", "waitid" },
	{ "iixx", "prlimit64 ptrace" },
	{ "ixxn", "rt_sigaction rt_sigprocmask" },
	{ "ibxx", "clock_nanosleep clock_nanosleep_time64" },
	{ "inx", "sched_setaffinity sched_getaffinity" },
	{ "ixxxx", "prctl _newselect" },
	{ "ixxxxx", "pselect6 pselect6_time64" },
	{ "b", "epoll_create1 inotify_init1 unshare userfaultfd mlockall" },
	{ "o", "umask" },
	{ "x", "brk pipe uname sysinfo set_tid_address" },
	{ "xx", "nanosleep sigaltstack" },
	{ "xb", "pipe2" },
	{ "xn", "munmap mlock munlock getcwd clone3 set_robust_list rt_sigsuspend" },
	{ "xnb", "mprotect msync getrandom" },
	{ "xni", "madvise poll" },
	{ "xnnbx", "mremap" },
	{ "xnxxn", "ppoll ppoll_time64" },
	{ "xnbbfx", "mmap mmap2" },
	{ "xxxn", "rt_sigtimedwait rt_sigtimedwait_time64" },
	{ "xbi.", "futex futex_time64" },
	{ "xiiib", "perf_event_open" },
	{ "x.", "clone" },
};

const char *syscall_argument_kinds(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++) {
		if (string_has_word(signatures[i].names, name))
			return signatures[i].kinds;
	}
	return ".";
}

const char *syscall_behind_socketcall(unsigned long number)
{
	// clang-format off
	static const char *const names[] = {
		[SYS_SOCKET] = "socket", [SYS_BIND] = "bind", [SYS_CONNECT] = "connect",
		[SYS_LISTEN] = "listen", [SYS_ACCEPT] = "accept", [SYS_GETSOCKNAME] = "getsockname",
		[SYS_GETPEERNAME] = "getpeername", [SYS_SOCKETPAIR] = "socketpair",
		[SYS_SEND] = "send", [SYS_RECV] = "recv", [SYS_SENDTO] = "sendto",
		[SYS_RECVFROM] = "recvfrom", [SYS_SHUTDOWN] = "shutdown",
		[SYS_SETSOCKOPT] = "setsockopt", [SYS_GETSOCKOPT] = "getsockopt",
		[SYS_SENDMSG] = "sendmsg", [SYS_RECVMSG] = "recvmsg", [SYS_ACCEPT4] = "accept4",
		[SYS_RECVMMSG] = "recvmmsg", [SYS_SENDMMSG] = "sendmmsg",
	};
	// clang-format on
	return number < ARRAY_SIZE(names) ? names[number] : NULL;
}
