// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The queue of events. What an event carries is put together when it is fetched. */
#include <errno.h>
#include <stdio.h>

#include "cm/attributes.h"

/* An event of rdma_write_cm_event(). An id may have many, so they are allocated. */
struct written_event {
	struct event event;
	uint64_t argument;
};

static const struct xr_event token = { .kind = XR_KIND_CM_ID };

static bool is_written(const struct event *event)
{
	return (int)event->type == XR_CM_EVENT_USER || (int)event->type == XR_CM_EVENT_INTERNAL;
}

/* Each event posts a token, to wake one more blocked thread and to make an edge for epoll. */
static void append(struct cm_client *client, struct event *event)
{
	struct host *host = client->cm->core->host;

	list_append(&client->events, &event->link);
	host->post(host, client->channel, &token, sizeof(token));
}

static void take_off_queue(struct event *event)
{
	struct cm_client *client = event->id->client;
	struct host *host = client->cm->core->host;

	list_remove(&event->link);
	if (list_empty(&client->events))
		host->retract(host, client->channel, &token);
}

void event_enqueue(struct cm_id *reporter, struct event *event)
{
	list_append(&reporter->waiting, &event->sibling);
	reporter->unfetched += event->type == RDMA_CM_EVENT_CONNECT_REQUEST;
	append(reporter->client, event);
}

void event_withdraw(struct event *event)
{
	if (!list_linked(&event->link))
		return;
	if (event->type == RDMA_CM_EVENT_CONNECT_REQUEST)
		event->id->listener->unfetched--;
	list_remove(&event->sibling);
	take_off_queue(event);
}

/* As event_withdraw(), for an event that may have been allocated. */
static void discard(struct event *event)
{
	event_withdraw(event);
	if (!is_written(event))
		return;
	quota_release(event->id->client->owner, QUOTA_CM_EVENTS, 1);
	core_free(id_core(event->id), container_of(event, struct written_event, event));
}

void event_withdraw_all(struct cm_id *id)
{
	list_for_each(struct event, event, &id->waiting, sibling)
		discard(event);
	event_withdraw(&id->events[SLOT_REQ_OR_REP]);
}

int event_write(struct cm_id *id, const struct xr_ucma_write_cm_event *command)
{
	const struct event event = { .id = id,
				     .type = command->event,
				     .status = (int)command->status };
	struct core *core = id_core(id);
	struct written_event *written;
	int err;

	if (!is_written(&event))
		return refuse(core, EINVAL, "the event is %u, and must be RDMA_CM_EVENT_USER",
			      command->event);
	if (!id->cookie)
		return id_refuse_state(id, "have been accepted");
	err = quota_charge(core, id->client->owner, QUOTA_CM_EVENTS, 1);
	if (err)
		return err;
	written = core_alloc(core, sizeof(*written));
	if (!written) {
		quota_release(id->client->owner, QUOTA_CM_EVENTS, 1);
		return refuse_memory(core);
	}
	*written = (struct written_event){ event, command->argument };
	event_enqueue(id, &written->event);
	return 0;
}

void event_move(struct event *event, struct cm_client *client)
{
	take_off_queue(event);
	append(client, event);
}

static enum event_slot slot_of(enum rdma_cm_event_type type)
{
	switch (type) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ADDR_ERROR:
		return SLOT_ADDRESS;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		return SLOT_ROUTE;
	case RDMA_CM_EVENT_CONNECT_REQUEST:
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		return SLOT_REQ_OR_REP;
	case RDMA_CM_EVENT_ESTABLISHED:
		return SLOT_ESTABLISHED;
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		return SLOT_TIMEWAIT;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		return SLOT_CHANGE;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		return SLOT_REMOVAL;
	default:
		return SLOT_END;
	}
}

void event_raise(struct cm_id *id, enum rdma_cm_event_type type, int status, const char *cause)
{
	struct event *event;

	if (!id || (!id->cookie && type != RDMA_CM_EVENT_CONNECT_REQUEST))
		return;
	event = &id->events[slot_of(type)];
	event_withdraw(event);
	*event = (struct event){ .id = id, .cause = cause, .type = type, .status = status };
	event_enqueue(type == RDMA_CM_EVENT_CONNECT_REQUEST ? id->listener : id, event);
}

static uint8_t copy_private_data(uint8_t *to, const uint8_t *from, enum message_kind kind)
{
	memcpy(to, from + private_data_offset(kind), private_data_room(kind));
	return private_data_room(kind);
}

/* The peer's depths are given from this end's point of view. */
static void describe_req_or_rep(const struct message *message, struct ucma_abi_conn_param *param)
{
	param->private_data_len =
		copy_private_data(param->private_data, message->private_data, message->kind);
	param->qp_num = message->qpn;
	param->srq = message->srq;
	param->responder_resources = message->initiator_depth;
	param->initiator_depth = message->responder_resources;
	param->flow_control = message->flow_control;
	param->retry_count = message->retry_count;
	param->rnr_retry_count = message->rnr_retry_count;
}

static void describe_sidr(const struct event *event, struct ucma_abi_ud_param *param)
{
	const struct message *message = &event->id->peer_message;

	param->private_data_len =
		copy_private_data(param->private_data, message->private_data, message->kind);
	if (event->type != RDMA_CM_EVENT_ESTABLISHED)
		return;
	param->qp_num = message->qpn;
	param->qkey = message->qkey;
	attributes_of_peer(event->id, &param->ah_attr);
}

static void describe(const struct event *event, struct ucma_abi_event_resp *out)
{
	const struct cm_id *id = event->id;
	enum event_slot slot = slot_of(event->type);

	if (event->type == RDMA_CM_EVENT_REJECTED) {
		out->param.conn.private_data_len =
			copy_private_data(out->param.conn.private_data, id->rejection, CM_REJ);
		return;
	}
	if (id_is_datagram(id) && id->peer_message.kind && slot >= SLOT_REQ_OR_REP &&
	    slot <= SLOT_END)
		describe_sidr(event, &out->param.ud);
	else if (slot == SLOT_REQ_OR_REP)
		describe_req_or_rep(&id->peer_message, &out->param.conn);
	else
		return;
	out->ece = (struct ucma_abi_ece){ id->peer_message.vendor_id,
					  id->peer_message.vendor_options };
}

static void report_join(struct join *join, struct xr_cm_reply *reply)
{
	struct ucma_abi_ud_param *param = &reply->event.param.ud;

	join->events_reported++;
	reply->join = join->handle.key;
	reply->event.uid = join->cookie;
	reply->event.id = join->handle.key;
	param->qp_num = QPN_MULTICAST;
	param->qkey = RDMA_UDP_QKEY;
	attributes_of_group(join, &param->ah_attr);
}

static void explain(const struct event *event, char note[XR_TEXT_SIZE])
{
	const struct cm_id *id = event->id;
	const struct endpoint *end = id->destination.family ? &id->destination : &id->source;

	if (event->cause)
		snprintf(note, XR_TEXT_SIZE, "%s port %u: %s", gid_text(&end->address).text,
			 end->port, event->cause);
}

int event_fetch(struct cm_client *client, struct xr_cm_reply *reply, struct cm_id **id)
{
	struct cm_id *reporter;
	struct event *event;

	if (list_empty(&client->events))
		return refuse(client->cm->core, EAGAIN, "no event is waiting");
	event = list_first(&client->events, struct event, link);
	reporter = event->type == RDMA_CM_EVENT_CONNECT_REQUEST ? event->id->listener : event->id;
	reporter->events_reported++;
	reply->reporter = reporter->handle.key;
	reply->join = XR_NO_HANDLE;
	reply->event.uid = reporter->cookie;
	reply->event.id = event->id->handle.key;
	reply->event.event = event->type;
	reply->event.status = event->status;
	if (event->type == RDMA_CM_EVENT_MULTICAST_JOIN)
		report_join(container_of(event, struct join, event), reply);
	else if (is_written(event))
		memcpy(&reply->event.param,
		       &container_of(event, struct written_event, event)->argument,
		       sizeof(uint64_t));
	else
		describe(event, &reply->event);
	explain(event, reply->note);
	*id = event->id;
	discard(event);
	return 0;
}
