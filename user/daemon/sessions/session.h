/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A client's connection to the engine, and what the sessions of one user share. */
#ifndef XROCE_DAEMON_SESSIONS_SESSION_H
#define XROCE_DAEMON_SESSIONS_SESSION_H

#include "daemon/datapath/client_memory.h"
#include "daemon/sessions/mailbox.h"
#include "daemon/state/node.h"

struct user {
	struct list link;
	uid_t uid;
	unsigned int sessions;
	unsigned int captures;
	uint64_t channel_descriptors;
	struct quota quota;
	_Atomic size_t backlog_bytes; /* Of all their channels, which any worker may fill. */
};

/* All of a node's. */
struct sessions {
	struct node *node;
	struct event_source listener;
	bool paused;  /* The listener is ignored until the next tick, for lack of memory. */
	int unserved; /* The connection that could not be served then, or -1. */
	int status;   /* The file of struct xr_status. */
	struct list users;
	struct list refused; /* They are told why in the reply to XR_OP_HELLO. */
	unsigned int refused_count;
	struct list ended;     /* With a descriptor still on its way to the client. */
	struct list mailboxes; /* The open ones. */
	struct list clients;   /* Sessions that keep an on-demand engine running. */
	uint64_t last_client_at;
};

enum refusal {
	NOT_REFUSED,
	REFUSED_FOR_QUOTA,
	REFUSED_FOR_DESCRIPTORS,
};

/* Its rdma_cm event channels. */
struct cm_channels {
	struct cm_channel **by_handle;
	uint32_t size;
	uint32_t first_free; /* No handle below it is free. */
};

struct session {
	struct node *node;
	struct list link;
	struct list client_link; /* In sessions->clients, if it is one. */
	struct event_source socket;
	struct event_source process; /* A pidfd. */
	struct user *user;
	struct client client;
	struct client_memory memory;
	struct mailbox mailbox;
	enum refusal refusal;
	bool said_hello;
	bool was_sent_descriptor;
	bool ending;

	/* See daemon/sessions/meters.h. */
	struct xr_meter_tags metered_by;
	struct xr_traffic retired; /* Of its context's destroyed QPs. */
	uint64_t meter_tag;	   /* Of the meter that it holds, or 0. */
	struct xr_traffic meter;   /* Of the sessions with that tag that have closed. */

	/* A session is at most one of these three. */
	struct context *context;
	struct cm_channels cm;
	struct capture *capture;
	struct shard *shard;
};

enum {
	/* The last descriptors are the engine's own, and as many before those are root's. */
	RESERVED_DESCRIPTORS = 64
};

/* Counts one more session for that user. Returns NULL without memory. */
struct user *user_get(struct sessions *sessions, uid_t uid);
void user_put(struct user *user);

/* Whether the engine can afford to keep this new descriptor for the session. */
bool session_may_keep(const struct session *session, int fd);
bool session_has_descriptor_unread(const struct session *session);

#endif
