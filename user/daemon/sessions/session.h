/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Clients' connections: session.c keeps their lives, exchange.c carries their commands, and
 * requests.c answers those.
 */
#ifndef XROCE_DAEMON_SESSIONS_SESSION_H
#define XROCE_DAEMON_SESSIONS_SESSION_H

#include "daemon/datapath/client_memory.h"
#include "daemon/sessions/cm_channels.h"
#include "daemon/sessions/mailbox.h"
#include "daemon/state/worker.h"

struct user {
	struct list link;
	uid_t uid;
	unsigned int sessions;
	unsigned int captures;
	uint64_t channel_descriptors;
	struct quota quota;
	_Atomic size_t backlog_bytes; /* Of all their channels, which any worker may fill. */
};

struct sessions {
	struct event_source listener;
	bool paused;  /* The listener is ignored until the next tick, for want of memory. */
	int unserved; /* The connection that met that want, or -1. */
	int status;   /* The file of struct xr_status. */
	struct list users;
	struct list refused; /* Waiting to greet, and to be told why. */
	unsigned int refused_count;
	struct list ended;     /* With a descriptor still on its way to the client. */
	struct list mailboxes; /* The open ones. */
	unsigned int clients;  /* Sessions that keep an on-demand engine running. */
	uint64_t last_client_at;
	bool objects_destroyed; /* Since the heap was last trimmed. */
};

enum refusal {
	NOT_REFUSED,
	REFUSED_FOR_QUOTA,
	REFUSED_FOR_DESCRIPTORS,
};

struct session {
	struct list link;
	struct event_source socket;
	struct event_source process;
	struct user *user;
	struct client client;
	struct space space;
	struct mailbox mailbox;
	enum refusal refusal;
	bool greeted;
	bool is_client;
	bool was_sent_descriptor;
	bool ending;

	/* It becomes one of these at most. */
	struct context *context;
	struct cm_channels cm;
	struct capture *capture;
	struct worker *worker;
};

/* One command. Whichever descriptors are still here afterwards are closed. */
struct exchange {
	struct daemon *daemon;
	struct session *session;
	struct xr_request request;
	struct xr_reply reply;
	int received_fd;
	bool had_no_room; /* For the descriptor that came with it. */
	int reply_fd;
	bool reply_fd_is_lent;
};

/* Takes the listening socket over. It must run on the thread that lives longest. */
int sessions_open(struct daemon *daemon, int listener, struct error_text *error);
/* Fails if the limit on open files leaves no room for a client. */
int sessions_check_room(const struct daemon *daemon, struct error_text *error);
/* Once a second. */
void sessions_tick(struct daemon *daemon);
/* Returns 0 or a negative errno. */
int session_count_as_client(struct daemon *daemon, struct session *session);
/* Whether the engine can afford to keep this new descriptor for the session. */
bool session_may_keep(const struct session *session, int fd);
bool session_has_descriptor_unread(const struct session *session);
void session_close(struct daemon *daemon, struct session *session);

void exchange_on_socket(struct daemon *daemon, struct event_source *source);
/* Returns whether it answered a command. If not, it has closed those whose time is up by `now`. */
bool exchange_in_mailboxes(struct daemon *daemon, uint64_t now);

/* Fills in the reply. */
void request_answer(struct exchange *exchange);
void request_doorbell(struct daemon *daemon, struct session *session);

#endif
