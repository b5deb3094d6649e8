/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Where clients find the engine: DIRECTORY/net-COOKIE.sock, after the network namespace's cookie.
 * Beside it are the engine's lock (.lock) and its files of /sys and /dev (.sys).
 */
#ifndef XROCE_RENDEZVOUS_H
#define XROCE_RENDEZVOUS_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define XR_SYSTEM_DIRECTORY "/run/xroce"
#define XR_USER_DIRECTORY "/tmp/xroce-%u"

/* The system's engine serves interfaces; a user's has the local-only device. */
enum xr_scope {
	XR_SCOPE_SYSTEM,
	XR_SCOPE_USER,
};

struct xr_place {
	unsigned long long cookie;
	char directory[32];
	char socket[80];
	char lock[80];
	char sysfs[80];
};

/* Raw system calls keep other preloaded libraries out of it. Returns 0 or a negative errno. */
static inline int xr_place_find(enum xr_scope scope, struct xr_place *place)
{
	unsigned long long cookie = 0;
	socklen_t size = sizeof(cookie);
	long probe = syscall(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int err = 0;

	if (probe < 0)
		return -errno;
	if (syscall(SYS_getsockopt, probe, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &size))
		err = -errno;
	syscall(SYS_close, probe);

	place->cookie = cookie;
	if (scope == XR_SCOPE_SYSTEM)
		snprintf(place->directory, sizeof(place->directory), XR_SYSTEM_DIRECTORY);
	else
		snprintf(place->directory, sizeof(place->directory), XR_USER_DIRECTORY, geteuid());
	snprintf(place->socket, sizeof(place->socket), "%s/net-%llu.sock", place->directory,
		 cookie);
	snprintf(place->lock, sizeof(place->lock), "%s/net-%llu.lock", place->directory, cookie);
	snprintf(place->sysfs, sizeof(place->sysfs), "%s/net-%llu.sys", place->directory, cookie);
	return err;
}

/* Whether nobody else could have put a socket in the directory that lstat described. */
static inline bool xr_directory_is_safe(enum xr_scope scope, const struct stat *status)
{
	if (!S_ISDIR(status->st_mode))
		return false;
	if (scope == XR_SCOPE_SYSTEM)
		return status->st_uid == 0 && !(status->st_mode & 022);
	return status->st_uid == geteuid() && !(status->st_mode & 077);
}

/* Returns 0 once it exists and is safe, -EPERM if it is not safe, or another negative errno. */
static inline int xr_directory_make(enum xr_scope scope, const char *directory)
{
	struct stat status;

	if ((mkdir(directory, scope == XR_SCOPE_SYSTEM ? 0755 : 0700) && errno != EEXIST) ||
	    lstat(directory, &status))
		return -errno;
	return xr_directory_is_safe(scope, &status) ? 0 : -EPERM;
}

#endif
