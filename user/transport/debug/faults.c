// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/debug/faults.h"

#include <errno.h>

#include "transport/debug/explain.h"
#include "transport/loop.h"
#include "transport/transmit.h"

#define REORDER_DELAY (300 * MICROSECOND)
#define ROOM_WAIT (20 * MICROSECOND)
#define MAX_FAULT_TIME (SECOND * 86400)

enum {
	MILLION = 1000000,
	/* Bytes of delayed frames: enough for a full window, and a few of those for each worker. */
	CONTEXT_HELD_BYTES = 40 << 20,
	WORKER_HELD_BYTES = 256 << 20,
};

struct held {
	struct list link;
	uint64_t due;
	struct path *path;
	struct arrival arrival;
	uint8_t frame[];
};

/* Frames that all wait equally long, and so stay in order. */
struct delay_queue {
	struct faults *faults;
	struct list frames;
	struct timer timer;
};

struct faults {
	struct context *context;
	struct xr_faults spec;
	uint64_t random_state;
	size_t held_bytes;
	bool port_down;
	struct delay_queue prompt;
	struct delay_queue late;
	struct timer qp_error;
	struct timer port_error;
	struct timer port_recovery;
	uint64_t requests; /* That have counted towards the one that fails. */
};

static void release(struct faults *faults, struct held *held)
{
	list_remove(&held->link);
	if (held->path)
		path_put(held->path);
	faults->held_bytes -= sizeof(*held) + held->arrival.length;
	faults->context->core->held_bytes -= sizeof(*held) + held->arrival.length;
	core_free(faults->context->core, held);
}

static bool forward(struct core *core, struct held *held)
{
	if (held->path)
		return transmit_copy(held->path, &held->arrival);
	if (!loop_room(core->loop))
		return false;
	held->arrival.held = true;
	loop_push(core->loop, &held->arrival);
	return true;
}

static void run_queue(struct timer *timer)
{
	struct delay_queue *queue = container_of(timer, struct delay_queue, timer);
	struct core *core = queue->faults->context->core;

	list_for_each(struct held, held, &queue->frames, link) {
		if (held->due > core->now || !forward(core, held)) {
			timer_arm(&core->timers, timer, max(held->due, core->now + ROOM_WAIT),
				  run_queue);
			return;
		}
		release(queue->faults, held);
	}
}

static bool hold(struct delay_queue *queue, const struct arrival *frame, struct path *path,
		 uint64_t delay)
{
	struct core *core = queue->faults->context->core;
	size_t size = sizeof(struct held) + frame->length;
	struct held *held;

	if (queue->faults->held_bytes + size > CONTEXT_HELD_BYTES ||
	    core->held_bytes + size > WORKER_HELD_BYTES)
		return false;
	held = core_alloc(core, size);
	if (!held)
		return false;
	memcpy(held->frame, frame->frame, frame->length);
	held->arrival = *frame;
	held->arrival.frame = held->frame;
	held->due = core->now + delay;
	held->path = path;
	if (path)
		path->references++;
	if (list_empty(&queue->frames))
		timer_arm(&core->timers, &queue->timer, held->due, run_queue);
	list_append(&queue->frames, &held->link);
	queue->faults->held_bytes += size;
	core->held_bytes += size;
	return true;
}

static bool chance(struct faults *faults, uint32_t ppm)
{
	return ppm && mix_next(&faults->random_state) % MILLION < ppm;
}

bool faults_drop(struct faults *faults)
{
	bool drop = faults->port_down || chance(faults, faults->spec.drop_ppm);

	if (drop)
		faults->context->device->counters.drop_injected++;
	return drop;
}

bool faults_intercept(struct faults *faults, const struct arrival *frame, struct path *path)
{
	uint64_t delay = faults->spec.delay_ns;
	bool late;

	if (faults_drop(faults))
		return true;
	late = chance(faults, faults->spec.reorder_ppm);
	if (!late && !delay)
		return false;
	if (!hold(late ? &faults->late : &faults->prompt, frame, path,
		  late ? delay + REORDER_DELAY : delay))
		frame->device->counters.drop_injected++;
	return true;
}

static bool is_chosen(const struct faults *faults, const struct qp *qp)
{
	return !faults->spec.qpn || faults->spec.qpn == qp->qpn;
}

enum ibv_wc_status faults_fail_request(struct faults *faults, const struct qp *qp)
{
	if (!is_chosen(faults, qp) || ++faults->requests != faults->spec.failing_request)
		return IBV_WC_SUCCESS;
	core_set_why(qp->core, "request failed on purpose, by the fault fail-request");
	return faults->spec.failing_status;
}

static void fail_qps(struct timer *timer)
{
	struct faults *faults = container_of(timer, struct faults, qp_error);

	handles_for_each(struct qp_handle, handle, faults->context, XR_KIND_QP) {
		struct qp *qp = handle->qp;

		if (qp->state == IBV_QPS_RESET || qp->state == IBV_QPS_ERR ||
		    !is_chosen(faults, qp))
			continue;
		explain(qp, "failed on purpose, by --fault qp-error");
		qp_raise(qp, IBV_EVENT_QP_FATAL);
		qp_set_state(qp, IBV_QPS_ERR);
	}
}

static void set_port(struct faults *faults, bool down)
{
	if (faults->port_down == down)
		return;
	faults->port_down = down;
	context_raise(faults->context, XR_KIND_CONTEXT, 0,
		      down ? IBV_EVENT_PORT_ERR : IBV_EVENT_PORT_ACTIVE);
}

static void fail_port(struct timer *timer)
{
	set_port(container_of(timer, struct faults, port_error), true);
}

static void recover_port(struct timer *timer)
{
	set_port(container_of(timer, struct faults, port_recovery), false);
}

bool faults_port_down(const struct context *context)
{
	return context->faults && context->faults->port_down;
}

int faults_check(struct core *core, const struct xr_faults *spec)
{
	if (max(max(spec->delay_ns, spec->cm_delay_ns), spec->qp_error_after_ns) > MAX_FAULT_TIME ||
	    max(spec->port_down_after_ns, spec->port_up_after_ns) > MAX_FAULT_TIME)
		return refuse(core, EINVAL, "a fault's time may be a day at most");
	if (spec->failing_status > IBV_WC_GENERAL_ERR)
		return refuse(core, EINVAL, "there is no such status");
	return 0;
}

/* A port that is down stays so until `port_up_after_ns`, or without that comes back at once. */
static void plan_port(struct faults *faults, bool was_down)
{
	const struct xr_faults *spec = &faults->spec;
	struct core *core = faults->context->core;

	faults->port_down = was_down;
	if (spec->port_down_after_ns)
		timer_arm(&core->timers, &faults->port_error, core->now + spec->port_down_after_ns,
			  fail_port);
	if (spec->port_up_after_ns)
		timer_arm(&core->timers, &faults->port_recovery, core->now + spec->port_up_after_ns,
			  recover_port);
	else if (spec->port_down_after_ns != XR_FAULT_NOW)
		set_port(faults, false);
}

int faults_start(struct context *context, const struct xr_faults *spec)
{
	const bool was_down = faults_port_down(context);
	struct core *core = context->core;
	int err = faults_check(core, spec);
	struct faults *faults;

	if (err)
		return err;
	faults = core_alloc(core, sizeof(*faults));
	if (!faults)
		return refuse_memory(core);
	faults_stop(context);
	faults->context = context;
	faults->spec = *spec;
	faults->random_state = spec->seed;
	faults->prompt.faults = faults->late.faults = faults;
	list_init(&faults->prompt.frames);
	list_init(&faults->late.frames);
	if (spec->qp_error_after_ns)
		timer_arm(&core->timers, &faults->qp_error, core->now + spec->qp_error_after_ns,
			  fail_qps);
	plan_port(faults, was_down);
	context->faults = faults;
	return 0;
}

/* What the program has sent is on its way, its last ACK above all, and so goes at once. */
static void empty_queue(struct delay_queue *queue)
{
	timer_cancel(&queue->faults->context->core->timers, &queue->timer);
	list_for_each(struct held, held, &queue->frames, link) {
		if (held->path)
			transmit_copy(held->path, &held->arrival);
		release(queue->faults, held);
	}
}

void faults_move(struct faults *faults, struct core *to)
{
	empty_queue(&faults->prompt);
	empty_queue(&faults->late);
	timer_move(&faults->context->core->timers, &to->timers, &faults->qp_error);
	timer_move(&faults->context->core->timers, &to->timers, &faults->port_error);
	timer_move(&faults->context->core->timers, &to->timers, &faults->port_recovery);
}

void faults_stop(struct context *context)
{
	struct faults *faults = context->faults;

	if (!faults)
		return;
	empty_queue(&faults->prompt);
	empty_queue(&faults->late);
	timer_cancel(&context->core->timers, &faults->qp_error);
	timer_cancel(&context->core->timers, &faults->port_error);
	timer_cancel(&context->core->timers, &faults->port_recovery);
	core_free(context->core, faults);
	context->faults = NULL;
}
