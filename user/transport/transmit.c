// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "transport/transmit.h"

#include "transport/loop.h"
#include "wire/icrc.h"

static bool is_wired(const struct path *path)
{
	return path->state == PATH_READY && !path->local;
}

/* A packet that stays in memory cannot be corrupted, and the IP stack's port seals its own. */
static bool needs_icrc(const struct path *path)
{
	const struct device_state *state = &path->device->state;

	return !path->local && !state->in_memory && !state->ip_stack;
}

unsigned int transmit_reserve(struct path *path, uint8_t **frames, unsigned int wanted)
{
	struct core *core = path->device->core;
	struct loop *loop = core->loop;

	/* Local members get a copy of a multicast. */
	if (!is_wired(path) || path->multicast)
		wanted = min(wanted, loop_room(loop));
	if (is_wired(path))
		wanted = core->host->reserve(core->host, path->device, frames, wanted);
	else
		for (unsigned int i = 0; i < wanted; i++)
			frames[i] = loop_frame(loop, loop->count + i);
	if (!wanted)
		core->counters.tx_ring_full++;
	return wanted;
}

bool transmit_needs_no_frames(const struct path *path)
{
	const struct device *device = path->device;

	return device->state.ip_stack && is_wired(path) && !path->multicast &&
	       !device->core->capturing;
}

static uint32_t ip_length_of(const struct path *path, uint32_t frame_length)
{
	return frame_length - ETHERNET_LENGTH - (path->vlan ? VLAN_LENGTH : 0);
}

bool transmit_admit(struct path *path, uint32_t frame_length)
{
	struct device *device = path->device;

	if (path->state != PATH_READY) {
		device->counters.drop_no_neighbour++;
		return false;
	}
	if (!path->local && ip_length_of(path, frame_length) > device->state.max_ip_length) {
		device->counters.drop_too_big++;
		return false;
	}
	device->counters.sent_pkts++;
	device->counters.sent_bytes += frame_length;
	return true;
}

bool transmit_route(struct path *path, struct arrival *frame)
{
	const uint32_t ip_length = ip_length_of(path, frame->length);
	struct device *device = path->device;
	struct core *core = device->core;

	if (!transmit_admit(path, frame->length))
		return false;
	if (core->capturing || needs_icrc(path))
		icrc_seal(frame->frame + frame->length - ip_length, ip_length);
	frame->device = path->local ?: device;
	frame->looped = true;
	if (path->local || (path->multicast && (device->groups.count || core->workers > 1))) {
		if (!frame->udp.length)
			frame_unwrap(&frame->udp, frame->frame, frame->length, false);
		loop_push(core->loop, frame);
	}
	if (path->local) {
		device->counters.looped_pkts++;
		return false;
	}
	if (core->capturing)
		core->host->tap(core->host, frame, NOBODY);
	return true;
}

bool transmit_copy(struct path *path, const struct arrival *frame)
{
	struct host *host = path->device->core->host;
	struct arrival copy = *frame;

	if (!transmit_reserve(path, &copy.frame, 1))
		return false;
	memcpy(copy.frame, frame->frame, frame->length);
	if (transmit_route(path, &copy))
		host->commit(host, path->device, &copy.length, 1);
	return true;
}
