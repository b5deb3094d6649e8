// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cm/multicast.h"

#include <errno.h>

#include "cm/address.h"
#include "cm/connection.h"
#include "cm/event.h"

int join_create(struct cm_id *id, const struct gid *group, uint64_t cookie, struct join **join)
{
	struct core *core = id_core(id);
	struct join *made;
	int index, handle;

	if (!id_is_datagram(id))
		return refuse(core, EINVAL, "only an id for UD QPs can join a multicast group");
	if (!id->device || (id->state != ID_BOUND && id->state != ID_ADDRESS_RESOLVED))
		return id_refuse_state(id,
				       "be bound to a device, or have just its address resolved");
	if (!gid_is_multicast(group))
		return refuse(core, EINVAL, "%s is no multicast address", gid_text(group).text);
	index = address_pick_gid(id->device, &id->source, group);
	if (index < 0)
		return refuse(core, EADDRNOTAVAIL, "%s has no address of the IP version of %s",
			      id->device->state.info.name, gid_text(group).text);
	handle = handle_alloc(id->client);
	if (handle < 0)
		return handle;
	made = core_alloc(core, sizeof(*made));
	if (!made) {
		handle_free(id->client, handle);
		return refuse_memory(core);
	}
	made->group = *group;
	made->gid_index = index;
	made->cookie = cookie;
	made->event = (struct event){ .id = id, .type = RDMA_CM_EVENT_MULTICAST_JOIN };
	list_append(&id->joins, &made->link);
	table_insert(&id->client->process->joins, core_heap(core), &made->handle, handle);
	event_enqueue(id, &made->event);
	*join = made;
	return 0;
}

void join_destroy(struct join *join)
{
	struct cm_client *client = join->event.id->client;
	struct core *core = client->cm->core;

	event_withdraw(&join->event);
	table_remove(&client->process->joins, core_heap(core), &join->handle);
	handle_free(client, join->handle.key);
	list_remove(&join->link);
	core_free(core, join);
}

struct join *join_find(const struct cm_client *client, uint32_t handle)
{
	struct table_node *node = table_find(&client->process->joins, handle);
	struct join *join = node ? container_of(node, struct join, handle) : NULL;

	return join && join->event.id->client == client ? join : NULL;
}
