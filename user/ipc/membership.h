/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Which node of which cluster a process is on. A member carries a mark in its soft RLIMIT_LOCKS or
 * RLIMIT_RSS, which Linux no longer uses: children inherit that through `env -i` and setsid, with
 * or without namespaces. A mark is the cluster's tag, which holds its engine's PID, plus the node's
 * number.
 */
#ifndef XROCE_IPC_MEMBERSHIP_H
#define XROCE_IPC_MEMBERSHIP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include <xroce/rendezvous.h>

#define MARK_NODE_BITS UINT64_C(0xff)

/* Makes a new cluster's tag. The calling process must be the cluster's engine. */
uint64_t membership_make_tag(uint32_t random);
/* Gives the mark of that process, or with 0 of this one. Gives 0 if it has none. */
uint64_t membership_get_mark(pid_t pid);
/* Marks this process. Returns 0 or a negative errno. */
int membership_set_mark(uint64_t mark);

/* Whether the process is a cluster's engine. If so, gives the cluster's directory. */
bool membership_find_directory(pid_t engine, char directory[XR_PATH_SIZE]);
/*
 * Loads the file XR_CLUSTER_VARIABLES into the environment. The counts of nodes and rails and the
 * network are replaced; any other variable that is set keeps its value.
 */
void membership_load_variables(const char *directory);
/* Sets the variables that differ between nodes. Call it after membership_load_variables(). */
void membership_set_node_variables(uint64_t mark);
/* For a program that starts: makes the variables agree with the mark, or restores a lost mark. */
void membership_restore(void);

#endif
