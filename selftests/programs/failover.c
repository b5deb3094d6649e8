// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * failover [SERVER]: a client that writes to its server on the first of two rails that works, and
 * prints each move. The server tells it the rails' addresses, as private data.
 */
#include <err.h>
#include <netdb.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
	PORT = 7471,
	RAILS = 2,
	IPV4_GID_INDEX = 1,
	PATIENCE_MS = 500,
	ACK_TIMEOUT = 14, /* 67 ms, so that 7 retries take half a second. */
};

struct rails {
	struct in_addr address[RAILS];
};

static int add_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1 },
		.sq_sig_all = 1,
	};

	return rdma_create_qp(id, NULL, &attr);
}

static void destroy(struct rdma_cm_id *id)
{
	if (id->qp)
		rdma_destroy_qp(id);
	rdma_destroy_id(id);
}

static struct rails own_rails(void)
{
	int count = 0;
	struct ibv_context **devices = rdma_get_devices(&count);
	struct rails rails;

	if (count < RAILS)
		errx(1, "this needs %d devices", RAILS);
	for (int rail = 0; rail < RAILS; rail++) {
		union ibv_gid gid;

		if (ibv_query_gid(devices[rail], 1, IPV4_GID_INDEX, &gid))
			err(1, "ibv_query_gid");
		memcpy(&rails.address[rail], gid.raw + 12, sizeof(rails.address[rail]));
	}
	rdma_free_devices(devices);
	return rails;
}

static _Noreturn void serve(struct rdma_event_channel *channel)
{
	struct sockaddr_in any = { .sin_family = AF_INET, .sin_port = htons(PORT) };
	struct rails rails = own_rails();
	struct rdma_conn_param reply = { .private_data = &rails,
					 .private_data_len = sizeof(rails),
					 .responder_resources = 1 };
	struct rdma_cm_event *event;
	struct rdma_cm_id *listener;

	if (rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP) ||
	    rdma_bind_addr(listener, (struct sockaddr *)&any) || rdma_listen(listener, 8))
		err(1, "cannot listen");
	while (!rdma_get_cm_event(channel, &event)) {
		const enum rdma_cm_event_type type = event->event;
		struct rdma_cm_id *id = event->id;
		bool keep = type == RDMA_CM_EVENT_ESTABLISHED || id == listener;

		puts(rdma_event_str(type));
		rdma_ack_cm_event(event);
		if (type == RDMA_CM_EVENT_CONNECT_REQUEST)
			keep = !add_qp(id) && !rdma_accept(id, &reply);
		if (!keep)
			destroy(id);
	}
	err(1, "rdma_get_cm_event");
}

/* Whether the next event comes in time, and is the one wanted. A connection's brings the rails. */
static bool await(struct rdma_cm_id *id, enum rdma_cm_event_type wanted, struct rails *rails)
{
	struct pollfd readable = { .fd = id->channel->fd, .events = POLLIN };
	struct rdma_cm_event *event;
	bool came;

	if (poll(&readable, 1, PATIENCE_MS) != 1 || rdma_get_cm_event(id->channel, &event))
		return false;
	came = event->event == wanted;
	if (came && rails && event->param.conn.private_data_len >= sizeof(*rails))
		memcpy(rails, event->param.conn.private_data, sizeof(*rails));
	rdma_ack_cm_event(event);
	return came;
}

static void hang_up(struct rdma_cm_id *id)
{
	struct rdma_event_channel *channel = id->channel;

	destroy(id);
	rdma_destroy_event_channel(channel);
}

/* Returns NULL if that rail does not work. */
static struct rdma_cm_id *connect_on(struct rails *rails, int rail)
{
	struct sockaddr_in to = { .sin_family = AF_INET,
				  .sin_port = htons(PORT),
				  .sin_addr = rails->address[rail] };
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_conn_param request = { .retry_count = 7 };
	uint8_t timeout = ACK_TIMEOUT;
	struct rdma_cm_id *id;

	if (!channel || rdma_create_id(channel, &id, NULL, RDMA_PS_TCP) ||
	    rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1))
		err(1, "cannot make an id");
	if (!rdma_resolve_addr(id, NULL, (struct sockaddr *)&to, PATIENCE_MS) &&
	    await(id, RDMA_CM_EVENT_ADDR_RESOLVED, NULL) && !rdma_resolve_route(id, PATIENCE_MS) &&
	    await(id, RDMA_CM_EVENT_ROUTE_RESOLVED, NULL) && !add_qp(id) &&
	    !rdma_connect(id, &request) && await(id, RDMA_CM_EVENT_ESTABLISHED, rails))
		return id;
	hang_up(id);
	return NULL;
}

/* A write of no bytes, which needs no key. Returns its status. */
static int beat(struct rdma_cm_id *id)
{
	struct ibv_send_wr write = { .opcode = IBV_WR_RDMA_WRITE }, *bad;
	struct ibv_wc completion;
	int found;

	if (ibv_post_send(id->qp, &write, &bad))
		errx(1, "ibv_post_send failed");
	while (!(found = ibv_poll_cq(id->send_cq, 1, &completion)))
		usleep(1000);
	if (found < 0)
		errx(1, "ibv_poll_cq failed");
	return completion.status;
}

static _Noreturn void use(struct rails *rails)
{
	struct rdma_cm_id *id = NULL;
	int current = RAILS;

	for (;; usleep(20000)) {
		int status;

		for (int rail = 0; rail < current && rails->address[rail].s_addr; rail++) {
			struct rdma_cm_id *better = connect_on(rails, rail);

			if (!better)
				continue;
			if (id)
				hang_up(id);
			id = better;
			current = rail;
			printf("on rail %d, %s\n", rail, ibv_get_device_name(id->verbs->device));
		}
		status = id ? beat(id) : 0;
		if (status) {
			printf("a write ended in status %d\n", status);
			hang_up(id);
			id = NULL;
			current = RAILS;
		}
	}
}

int main(int argc, char **argv)
{
	const struct addrinfo hints = { .ai_family = AF_INET };
	struct addrinfo *found;
	struct rails rails = { 0 };

	setlinebuf(stdout);
	if (argc == 1)
		serve(rdma_create_event_channel());
	if (getaddrinfo(argv[1], NULL, &hints, &found))
		errx(1, "%s: no such host", argv[1]);
	rails.address[0] = ((struct sockaddr_in *)found->ai_addr)->sin_addr;
	freeaddrinfo(found);
	use(&rails);
}
