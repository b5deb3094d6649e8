/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How much CPU time the process can really have. */
#ifndef XROCE_OS_CPUS_H
#define XROCE_OS_CPUS_H

/* The CPUs' worth that its cgroup and those above it allow, rounded up; UINT_MAX for no limit. */
unsigned int cpu_quota(void);

#endif
