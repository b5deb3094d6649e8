/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * An ibv_context: one session with the engine, and all that was made through it.
 *
 * Locks nest in this order: the list of contexts, adoption, arenas, `lock`, a queue's, commands.
 */
#ifndef XROCE_CLIENT_VERBS_CORE_CONTEXT_H
#define XROCE_CLIENT_VERBS_CORE_CONTEXT_H

#include <sys/queue.h>

#include "client/explain.h"
#include "client/verbs/core/arena.h"
#include "client/verbs/core/notes.h"
#include "client/verbs/core/object.h"

#define XR_PORT 1
#define REGION_BUCKETS 4096

struct context {
	struct xr_ready_list *ready_list;
	_Atomic uint32_t region_epoch; /* Grows whenever a region changes or goes. */
	_Atomic uint32_t generation;   /* Of the process that owns the session. */
	_Atomic bool cut_off;	       /* The session is known to have ended. */
	_Atomic bool fatal_reported;
	_Atomic bool death_explained;
	bool fast_copy;
	uint32_t device;
	struct xr_connection connection;
	pthread_mutex_t command_lock;
	pthread_mutex_t adoption_lock;

	pthread_mutex_t lock;
	pthread_cond_t acknowledged;
	struct object_table objects;
	LIST_HEAD(, cq) receiving_cqs;	      /* Those whose completions may carry data. */
	LIST_HEAD(region_list, mr) * regions; /* REGION_BUCKETS of them, by key. */

	struct arenas arenas;
	struct notes notes;
	LIST_ENTRY(context) link;
	struct verbs_context verbs;
};

static inline struct context *to_context(struct ibv_context *context)
{
	return container_of(context, struct context, verbs.context);
}

/* Once true, the engine no longer touches the rings. */
static inline bool context_is_dead(struct context *context)
{
	return unlikely(atomic_load_explicit(&context->cut_off, memory_order_acquire) ||
			xr_engine_is_gone(&context->connection));
}

/* Makes IBV_EVENT_DEVICE_FATAL readable. It comes before anything else that shows the death. */
void context_cut_off(struct context *context);

/* Gives a context that came through fork a session of its own. Returns 0 or an errno. */
int context_claim(struct context *context, const char *verb);

/* As xr_call, from any thread, but the errno is positive, and explained unless `verb` is NULL. */
int context_exchange(struct context *context, const char *verb, const struct xr_request *request,
		     int give, struct xr_reply *reply, int *take);

/* Asks about the context's device. */
int context_query(struct ibv_context *context, const char *verb, enum xr_op op,
		  struct xr_reply *reply);

/* A channel reached end of file: finds out whether the session has ended too. */
void context_notice_hangup(struct context *context);

/* Tells the engine that a QP has work. The caller has published its tail. */
static inline void context_mark_ready(struct context *context, uint32_t qp_handle)
{
	struct xr_ready_list *list = context->ready_list;
	uint32_t word = qp_handle / 64;

	/* These read-modify-writes are the fences that the ready list asks for. */
	atomic_fetch_or(&list->qps[word], 1ULL << (qp_handle % 64));
	atomic_fetch_or(&list->summary[word / 64], 1ULL << (word % 64));
	if (unlikely(atomic_load(&list->sleeping)) && atomic_exchange(&list->sleeping, 0))
		xr_doorbell(&context->connection);
}

/* Fills a struct whose size depends on the headers that the program was built with. */
static inline void copy_sized(void *to, size_t room, const void *from, size_t size)
{
	memset(to, 0, room);
	memcpy(to, from, size < room ? size : room);
}

/* Each part fills in the operations that verbs.h calls through the context. */
void device_install(struct verbs_context *verbs);
void port_install(struct verbs_context *verbs);
void domain_install(struct verbs_context *verbs);
void mr_install(struct verbs_context *verbs);
void cq_install(struct verbs_context *verbs);
void poll_install(struct verbs_context *verbs);
void srq_install(struct verbs_context *verbs);
void qp_install(struct verbs_context *verbs);
void send_install(struct verbs_context *verbs);
void receive_install(struct verbs_context *verbs);
void unsupported_install(struct verbs_context *verbs);

/* The index that the engine behind `connection` has for `device`, or XR_NO_DEVICE. */
uint32_t device_find(struct xr_connection *connection, const struct ibv_device *device);

#endif
