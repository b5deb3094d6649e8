/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * An ibv_context: one session with the engine, and all that was made through it.
 *
 * Locks nest in this order: the list of contexts, recreation_lock, the arenas', `lock`, a
 * queue's, the pins', command_lock.
 */
#ifndef XROCE_CLIENT_VERBS_CORE_CONTEXT_H
#define XROCE_CLIENT_VERBS_CORE_CONTEXT_H

#include <xroce/copy_queue.h>

#include "client/card.h"
#include "client/check_hooks.h"
#include "client/explain.h"
#include "client/faults/calls.h"
#include "client/faults/rules.h"
#include "client/library.h"
#include "client/verbs/core/arena.h"
#include "client/verbs/core/background_thread.h"
#include "client/verbs/core/lock.h"
#include "client/verbs/core/notes.h"
#include "client/verbs/core/trap.h"

#define XR_PORT 1
/* The checker keeps destroyed objects and contexts for a while, with this generation. */
#define GENERATION_DESTROYED UINT32_MAX

struct object_slot {
	struct object *object; /* NULL until the object is published. */
	uint32_t next_free;
};

/* Under the context's lock. Slot 0 is never used, and ends the free list. */
struct object_table {
	struct object_slot *slots;
	uint32_t size;
	uint32_t first_free;
	uint32_t serial;
};

/* For client/verbs/copier/. It is zeroed for each session. */
struct copier {
	/* NULL until the first MR, or where the library cannot run it. */
	struct xr_copy_queue *_Atomic queue;
	_Atomic uint64_t done;	  /* The copies before this position are done. */
	struct lock lock;	  /* Held by the thread that runs the queue. */
	uint8_t *areas[XR_AREAS]; /* Changed under the arenas' lock. */
	atomic_bool started;
	atomic_bool polled; /* A poll has found copies, so the library's thread may sleep. */
	atomic_bool has_large_region;
	atomic_bool has_channel;
	struct background_thread thread;
};

struct context {
	struct xr_ready_list *ready_list;
	struct copier copier;
	uint64_t watched_calls;	       /* A bit for each call that check_call() must see. */
	_Atomic uint32_t region_epoch; /* Grows when an MR's cached copy goes stale. */
	_Atomic uint32_t generation;   /* library_generation of the session's owner. */
	_Atomic bool dead;	       /* The session is known to have ended. */
	_Atomic bool fatal_reported;
	_Atomic bool death_explained;
	/* For --explain: 1 more than the unused index that ibv_query_gid was last given, or 0. */
	_Atomic uint32_t empty_gid_asked;
	_Atomic bool good_gid_asked;
	bool fast_copy;
	uint32_t device;
	int imported_fd; /* The cmd_fd that ibv_import_device was given, or -1. */
	struct xr_connection connection;
	pthread_mutex_t command_lock;
	pthread_mutex_t recreation_lock;

	pthread_mutex_t lock;
	pthread_cond_t acknowledged;
	struct object_table objects;
	struct table regions; /* The MRs in the program's own memory, by key. */

	struct arenas arenas;
	struct notes notes;
	struct trap trap; /* Started under `lock`. */
	struct checked_context *checked;
	struct list link;
	struct verbs_context verbs;
};

static inline struct context *to_context(struct ibv_context *context)
{
	return container_of(context, struct context, verbs.context);
}

/* Whether the engine or the session has ended. From then on the engine touches no ring. */
static inline bool context_is_dead(struct context *context)
{
	return unlikely(atomic_load_explicit(&context->dead, memory_order_acquire) ||
			xr_engine_is_gone(&context->connection));
}

/* Makes IBV_EVENT_DEVICE_FATAL readable. Call it before any flush or EIO reaches the program. */
void context_mark_dead(struct context *context);

/* Not 0 while this thread is in a command. A signal handler must then send none. */
extern THREAD_LOCAL volatile unsigned int context_commands_open;

/* As xr_call, from any thread, but the errno is positive, and explained unless `verb` is NULL. */
int context_exchange(struct context *context, const char *verb, const struct xr_request *request,
		     int give, struct xr_reply *reply, int *take);

/* Whether a fault may fail one of these calls. The context must be this process's own. */
static inline bool context_may_fail(const struct context *context, uint64_t calls)
{
	return unlikely(
		(atomic_load_explicit(&context->ready_list->failing_calls, memory_order_relaxed) |
		 context->watched_calls) &
		calls);
}

/* Counts a call. Returns 0, or the errno with which a fault fails it. `opcode` is a send's. */
__attribute__((cold)) int context_judge(struct context *context, enum call_id call, uint32_t qpn,
					uint32_t opcode, const char *verb);

static inline int context_fault(struct context *context, enum call_id call, uint32_t qpn,
				const char *verb)
{
	if (call >= CALL_get_device_list || !context_may_fail(context, CALL_BIT(call)))
		return 0;
	return context_judge(context, call, qpn, 0, verb);
}

/* A channel reached end of file: finds out whether the session has ended too. */
void context_notice_hangup(struct context *context);

/*
 * Under `--fault timing=worst`, the engine reads send buffers only after a CQ is polled or armed.
 */
static inline void context_note_poll(struct context *context, bool polled)
{
	if (unlikely(fault_timing.timing))
		context->ready_list->polled = polled;
}

/* Follows a sequentially consistent store of news for the engine. */
static inline void context_ring_if_asleep(struct context *context)
{
	struct xr_ready_list *list = context->ready_list;

	if (unlikely(atomic_load(&list->sleeping)) && atomic_exchange(&list->sleeping, 0))
		xr_doorbell(&context->connection);
}

/* Tells the engine that a QP has work. The caller has published its tail. */
static inline void context_mark_ready(struct context *context, uint32_t qp_handle)
{
	struct xr_ready_list *list = context->ready_list;
	uint32_t word = qp_handle / 64;

	/* These read-modify-writes are the fences that the ready list asks for. */
	atomic_fetch_or(&list->qps[word], 1ULL << (qp_handle % 64));
	atomic_fetch_or(&list->summary[word / 64], 1ULL << (word % 64));
	context_ring_if_asleep(context);
}

/* Fills a struct whose size depends on the headers that the program was built with. */
static inline void copy_sized(void *to, size_t room, const void *from, size_t size)
{
	memset(to, 0, room);
	memcpy(to, from, size < room ? size : room);
	CHECK(output, to, room);
}

#endif
