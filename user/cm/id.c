// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cm/id.h"

#include <errno.h>

static struct process *process_get(struct cm *cm, const struct owner *owner)
{
	struct process *process;

	table_for_each(node, &cm->processes, owner->pid) {
		process = container_of(node, struct process, node);
		if (process->uid == owner->uid) {
			process->clients++;
			return process;
		}
	}
	process = core_alloc(cm->core, sizeof(*process));
	if (!process)
		return NULL;
	process->uid = owner->uid;
	process->clients = 1;
	table_insert(&cm->processes, core_heap(cm->core), &process->node, owner->pid);
	return process;
}

static void process_put(struct cm *cm, struct process *process)
{
	if (--process->clients)
		return;
	table_remove(&cm->processes, core_heap(cm->core), &process->node);
	core_free(cm->core, process);
}

int client_open(struct cm *cm, const struct owner *owner, struct channel *channel,
		struct cm_client **client)
{
	struct cm_client *made = core_alloc(cm->core, sizeof(*made));

	if (!made)
		return refuse_memory(cm->core);
	made->process = process_get(cm, owner);
	if (!made->process) {
		core_free(cm->core, made);
		return refuse_memory(cm->core);
	}
	made->cm = cm;
	made->owner = owner;
	made->channel = channel;
	list_init(&made->ids);
	list_init(&made->events);
	list_append(&cm->clients, &made->link);
	cm->core->counters.clients_opened++;
	*client = made;
	return 0;
}

void client_free(struct cm_client *client)
{
	struct core *core = client->cm->core;

	list_remove(&client->link);
	core->host->close(core->host, client->channel);
	process_put(client->cm, client->process);
	core->counters.clients_closed++;
	core_free(core, client);
}

int handle_alloc(struct cm_client *client)
{
	uint64_t *taken = client->process->taken;
	struct core *core = client->cm->core;
	int word = 0, bit, err;

	while (taken[word] == UINT64_MAX)
		if (++word == XR_MAX_CM_HANDLES / 64)
			return refuse(core, ENOMEM,
				      "a process may hold at most %d CM ids; free some",
				      XR_MAX_CM_HANDLES);
	err = quota_charge(core, client->owner, QUOTA_CM_IDS, 1);
	if (err)
		return err;
	bit = __builtin_ctzll(~taken[word]);
	taken[word] |= UINT64_C(1) << bit;
	return word * 64 + bit;
}

void handle_free(struct cm_client *client, uint32_t handle)
{
	client->process->taken[handle / 64] &= ~(UINT64_C(1) << handle % 64);
	quota_release(client->owner, QUOTA_CM_IDS, 1);
}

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
