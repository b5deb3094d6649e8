// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* confined PROGRAM...: becomes it, without the system calls that Docker's default profile denies.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DENY(call, error)                                      \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))

int main(int argc, char **argv)
{
	/* Those that an engine or a library might think of using. */
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		DENY(bpf, EPERM),
		DENY(unshare, EPERM),
		DENY(setns, EPERM),
		DENY(mount, EPERM),
		DENY(userfaultfd, EPERM),
		DENY(perf_event_open, EPERM),
		DENY(kcmp, EPERM),
		DENY(pidfd_getfd, EPERM),
		DENY(process_madvise, EPERM),
		DENY(io_uring_setup, EPERM),
		DENY(mbind, EPERM),
		DENY(move_pages, EPERM),
		DENY(clone3, ENOSYS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };

	if (argc > 1 && !prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) &&
	    !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		execvp(argv[1], argv + 1);
	perror("confined");
	return 1;
}
