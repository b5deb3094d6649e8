// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The life of an id. */
#include "cm/id.h"

#include <errno.h>

#include "cm/address.h"
#include "cm/connection.h"
#include "cm/port.h"

int id_create(struct cm_client *client, enum rdma_port_space port_space, enum ibv_qp_type qp_type,
	      struct cm_id **id)
{
	struct core *core = client->cm->core;
	int handle = handle_alloc(client);
	struct cm_id *made;

	if (handle < 0)
		return handle;
	made = core_alloc(core, sizeof(*made));
	if (!made) {
		handle_free(client, handle);
		return refuse_memory(core);
	}
	made->client = client;
	made->port_space = port_space;
	made->qp_type = qp_type;
	list_init(&made->requests);
	list_init(&made->joins);
	list_init(&made->waiting);
	list_append(&client->ids, &made->link);
	table_insert(&client->process->ids, core_heap(core), &made->handle, handle);
	core->counters.objects_created++;
	*id = made;
	return 0;
}

struct cm_id *id_find(const struct cm_client *client, uint32_t handle)
{
	struct table_node *node = table_find(&client->process->ids, handle);
	struct cm_id *id = node ? container_of(node, struct cm_id, handle) : NULL;

	return id && !id_is_unfetched(id) ? id : NULL;
}

void id_set_device(struct cm_id *id, struct device *device)
{
	list_remove(&id->on_device);
	id->device = device;
	if (device)
		list_append(&device->management->ids, &id->on_device);
}

void id_leave_listener(struct cm_id *id)
{
	if (!id->listener)
		return;
	id->listener->half_open--;
	id->listener = NULL;
	list_remove(&id->request);
}

/* Gives up all that it has on the network. */
static void release_network_state(struct cm_id *id)
{
	if (id->connection)
		connection_abandon(id->connection);
	address_forget_path(id);
	port_release(id);
	id_set_device(id, NULL);
}

static void free_id(struct cm_id *id)
{
	struct cm_client *client = id->client;
	struct core *core = id_core(id);

	while (!list_empty(&id->joins))
		join_destroy(list_pop(&id->joins, struct join, link));
	event_withdraw_all(id);
	id_leave_listener(id);
	release_network_state(id);
	table_remove(&client->process->ids, core_heap(core), &id->handle);
	handle_free(client, id->handle.key);
	list_remove(&id->link);
	core->counters.objects_freed++;
	core_free(core, id);
}

void id_destroy(struct cm_id *id)
{
	while (!list_empty(&id->requests)) {
		struct cm_id *request = list_pop(&id->requests, struct cm_id, request);

		if (id_is_unfetched(request))
			free_id(request);
		else
			id_leave_listener(request);
	}
	free_id(id);
}

static void move(struct cm_id *id, struct cm_client *client)
{
	list_remove(&id->link);
	list_append(&client->ids, &id->link);
	id->client = client;
}

void id_migrate(struct cm_id *id, struct cm_client *client)
{
	list_for_each(struct event, event, &id->waiting, sibling) {
		event_move(event, client);
		if (event->id != id)
			move(event->id, client);
	}
	move(id, client);
}

void id_lose_device(struct cm_id *id)
{
	if (id_is_unfetched(id)) {
		free_id(id);
		return;
	}
	id_leave_listener(id);
	release_network_state(id);
	id->state = ID_DEVICE_REMOVED;
	event_raise(id, RDMA_CM_EVENT_DEVICE_REMOVAL, 0, "the device has been removed");
}

const char *id_state_name(const struct cm_id *id)
{
	static const char *const names[] = {
		[ID_IDLE] = "IDLE",
		[ID_BOUND] = "ADDR_BOUND",
		[ID_LISTENING] = "LISTEN",
		[ID_RESOLVING] = "ADDR_QUERY",
		[ID_ADDRESS_RESOLVED] = "ADDR_RESOLVED",
		[ID_ROUTE_RESOLVED] = "ROUTE_RESOLVED",
		[ID_DEVICE_REMOVED] = "DEVICE_REMOVAL",
	};

	return id->connection ? connection_state_name(id->connection) : names[id->state];
}

int id_refuse_state(const struct cm_id *id, const char *needed)
{
	return refuse(id_core(id), EINVAL, "the id is in state %s, and must %s", id_state_name(id),
		      needed);
}
