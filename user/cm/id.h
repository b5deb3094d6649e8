/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a program holds: event channels, their ids, and the events that wait to be fetched. */
#ifndef XROCE_CM_ID_H
#define XROCE_CM_ID_H

#include <xroce/cm_commands.h>

#include "cm/qp1.h"
#include "cm/route.h"
#include "objects/quota.h"

struct cm {
	struct core *core;
	struct list clients;
	struct table processes;
	struct table ports; /* Of ids. */

	/* Of connections: see connection.h. */
	struct table by_id;
	struct table by_request;
	struct table by_own_qp;
	struct table by_peer_qp;
	struct list orphans;
	unsigned int orphan_count;
};

/* An id keeps its handle when it migrates, so the channels of a process share their numbers. */
struct process {
	struct table_node node;
	uint32_t uid;
	unsigned int clients;
	struct table ids;
	struct table joins;
	uint64_t taken[XR_MAX_CM_HANDLES / 64];
};

struct cm_client {
	struct cm *cm;
	struct process *process;
	const struct owner *owner;
	struct channel *channel;
	struct list link;
	struct list ids;
	struct list events;
};

/* It lies within its id or join, so raising it cannot fail, and a queue cannot grow unbounded. */
struct event {
	struct list link;
	struct list sibling; /* In its reporter's list. */
	struct cm_id *id;
	const char *cause; /* Of bad news. */
	enum rdma_cm_event_type type;
	int status;
};

/* The events that may be waiting at one time. */
enum event_slot {
	SLOT_ADDRESS,
	SLOT_ROUTE,
	SLOT_REQ_OR_REP,
	SLOT_ESTABLISHED,
	SLOT_END,
	SLOT_TIMEWAIT,
	SLOT_CHANGE,
	SLOT_REMOVAL,
	EVENT_SLOTS,
};

/* A socket address. The wildcard of either family is all zero. */
struct endpoint {
	struct gid address;
	uint32_t scope;
	uint16_t port;
	uint16_t family;
};

enum id_state {
	ID_IDLE,
	ID_BOUND,
	ID_LISTENING,
	ID_RESOLVING,
	ID_ADDRESS_RESOLVED,
	ID_ROUTE_RESOLVED,
	ID_CONNECTED, /* It has a connection, whose own state says more. */
	ID_DEVICE_REMOVED,
};

struct cm_id {
	struct cm_client *client;
	struct table_node handle;
	struct list link;
	uint64_t cookie; /* 0 for a request until it is accepted: it then reports nothing. */
	enum id_state state;
	enum rdma_port_space port_space;
	enum ibv_qp_type qp_type;

	bool reuse_address;
	bool afonly;
	bool has_ack_timeout;
	uint8_t ack_timeout;
	uint8_t tos;

	struct endpoint source;
	struct endpoint destination;
	bool holds_port;
	struct table_node port;
	struct device *device;
	struct list on_device;
	struct path *path; /* Its GIDs are not the endpoints' where those are loopback addresses. */
	struct path_record route; /* Once that is resolved. */
	struct path_watcher watcher;
	struct timer resolve_timer;

	/* A listener. */
	unsigned int backlog;
	unsigned int unfetched;
	unsigned int half_open;
	struct list requests;
	/* A request, while it is half open. */
	struct cm_id *listener;
	struct list request;

	struct connection *connection;
	struct message peer_message;	     /* The peer's request or reply. */
	uint8_t rejection[MAX_PRIVATE_DATA]; /* The private data of the peer's REJ. */
	struct list joins;

	struct event events[EVENT_SLOTS];
	struct list waiting; /* The events that it will report: a listener reports its requests. */
	uint32_t events_reported;
};

struct join {
	struct table_node handle;
	struct list link;
	struct gid group;
	uint8_t gid_index;
	uint64_t cookie;
	struct event event;
	uint32_t events_reported;
};

static inline struct core *id_core(const struct cm_id *id)
{
	return id->client->cm->core;
}

static inline bool id_is_datagram(const struct cm_id *id)
{
	return id->qp_type == IBV_QPT_UD;
}

/* The program has not heard of such an id yet. */
static inline bool id_is_unfetched(const struct cm_id *id)
{
	return id->listener && list_linked(&id->events[SLOT_REQ_OR_REP].link);
}

/* client.c. Functions that return int give 0, or refuse. */
int client_open(struct cm *cm, const struct owner *owner, struct channel *channel,
		struct cm_client **client);
void client_close(struct cm_client *client);
/* Charges the quota, and returns an unused handle; or refuses. */
int handle_alloc(struct cm_client *client);
void handle_free(struct cm_client *client, uint32_t handle);

/* id.c */
int id_create(struct cm_client *client, enum rdma_port_space port_space, enum ibv_qp_type qp_type,
	      struct cm_id **id);
void id_destroy(struct cm_id *id);
/* One of the process's that the program knows of, or NULL. */
struct cm_id *id_find(const struct cm_client *client, uint32_t handle);
void id_migrate(struct cm_id *id, struct cm_client *client);
void id_set_device(struct cm_id *id, struct device *device);
/* A request is no longer half open. */
void id_leave_listener(struct cm_id *id);
void id_lose_device(struct cm_id *id);
const char *id_state_name(const struct cm_id *id);
int id_refuse_state(const struct cm_id *id, const char *needed);

/* event.c */
void event_raise(struct cm_id *id, enum rdma_cm_event_type type, int status, const char *cause);
void event_enqueue(struct cm_id *reporter, struct event *event);
void event_withdraw(struct event *event);
void event_withdraw_all(struct cm_id *id);
/* Queues an event that the program itself has written. */
int event_write(struct cm_id *id, const struct xr_ucma_write_cm_event *command);
/* Sets `id` to the one that the event is about. */
int event_fetch(struct cm_client *client, struct xr_cm_reply *reply, struct cm_id **id);
/* Moves a waiting event to the end of another channel's queue, before its id follows. */
void event_move(struct event *event, struct cm_client *client);

/* multicast.c */
int join_create(struct cm_id *id, const struct gid *group, uint64_t cookie, struct join **join);
void join_destroy(struct join *join);
struct join *join_find(const struct cm_client *client, uint32_t handle);

#endif
