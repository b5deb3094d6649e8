/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Where clients find the engine: DIRECTORY/net-COOKIE.sock, after the network namespace's cookie.
 * A user's engines that serve interfaces have -links or -if-IFACE after the cookie.
 * Beside it are the engine's lock (.lock) and its files of /sys and /dev (.sys).
 *
 * user/ipc/rendezvous.c has the functions. They return 0 or a negative errno.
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
/* Names a directory to use in place of that one, and of /tmp as the home of users' directories. */
#define XR_ENV_RUNTIME_DIR "XROCE_RUNTIME_DIR"

/* As sun_path. */
#define XR_PATH_SIZE 108

/* The interface that `xroce run --netdev` named. */
#define XR_ENV_NETDEV "XROCE_NETDEV"

/* Each is an engine of its own. All but the system's are in the user's directory, and for the user.
 */
enum xr_scope {
	XR_SCOPE_SYSTEM, /* Root's, which serves interfaces for everybody. */
	XR_SCOPE_USER,	 /* It has the local-only device. */
	XR_SCOPE_LINKS,	 /* It serves the interfaces that a plain user has added. */
	XR_SCOPE_NETDEV, /* It serves XR_ENV_NETDEV, for the programs that have this variable. */
	XR_SCOPE_NODE,	 /* One node of a cluster: see XR_ENV_CLUSTER and XR_ENV_NODE. */
};

struct xr_place {
	unsigned long long cookie;
	char name[48]; /* Of its files, without their endings. */
	char directory[XR_PATH_SIZE];
	char socket[XR_PATH_SIZE];
	char lock[XR_PATH_SIZE];
	char sysfs[XR_PATH_SIZE];
};

/*
 * Where the engine is, or else where a new one would be. It makes only raw system calls, which keep
 * other preloaded libraries out of it. xr_place_error() words a failure.
 */
int xr_place_find(enum xr_scope scope, struct xr_place *place);
const char *xr_place_error(int err);

/* A number that tells this thread's network namespace from others. Returns 0 or a negative errno.
 */
int xr_netns_cookie(unsigned long long *cookie);

/* The place of a node, as in "node3", in a cluster's directory. */
int xr_place_of_node(const char *directory, const char *node, struct xr_place *place);
/* Whether this process is on a node of a cluster. */
bool xr_is_on_node(void);
/* The value of XR_ENV_NETDEV, or NULL. */
const char *xr_wanted_netdev(void);
/* Where this user's engine with the UDP port belongs: with the system's, if it can be made. */
enum xr_scope xr_scope_for_links(void);

/* The effective user as the parent of this user namespace knows it. */
uid_t xr_outer_uid(void);

/* Whether this user may own the directory of, or run, an engine that gets this program's memory. */
bool xr_owner_is_trusted(enum xr_scope scope, uid_t owner);

/* Whether nobody else could have put a socket in the directory that lstat described. */
bool xr_directory_is_safe(enum xr_scope scope, const struct stat *status);

/* Returns 0 once it exists and is safe, and -EPERM if it is not safe. */
int xr_directory_make(enum xr_scope scope, const char *directory);

#endif
