/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* cm_api: what librdmacm's event channels promise, and many connections at once. */
#ifndef CM_API_H
#define CM_API_H

#include <errno.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>

_Noreturn void give_up(const char *what, const char *file, int line);
#define require(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))

struct sockaddr *test_address(const char *ipv4);
struct rdma_event_channel *new_channel(void);
struct rdma_cm_id *new_id(struct rdma_event_channel *channel);
struct rdma_cm_id *new_listener(struct rdma_event_channel *channel);
/* Its ADDR_RESOLVED is on the way. */
struct rdma_cm_id *resolving_id(struct rdma_event_channel *channel, const char *ipv4);
/* The next event must be this one. Returns its id. */
struct rdma_cm_id *take(struct rdma_event_channel *channel, enum rdma_cm_event_type type);

void readiness(char **arguments);
void interruptions(char **arguments);
void threads(char **arguments);
void reused_descriptor(char **arguments);
void forked_child(char **arguments);
void engine_death(char **arguments);
void destroy_while_fetching(char **arguments);
void only_readable(char **arguments);
void copies(char **arguments);
void last_close(char **arguments);
void many_endpoints(char **arguments);
void many_channels(char **arguments);
void many_completion_channels(char **arguments);
void from_dlopen(char **arguments);
void newer_commands(char **arguments);
void print_path(char **arguments);
void storm_server(char **arguments);
void storm_client(char **arguments);

#endif
