// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * reopen ADDRESS: for each line of input, opens the first device and binds a CM id to the address,
 * and prints the outcome. Like a server that recovers, it keeps whatever it opened before.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <string.h>

static void open_with_verbs(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = devices && devices[0] ? ibv_open_device(devices[0]) : NULL;
	char address[INET_ADDRSTRLEN];
	union ibv_gid gid;

	if (context && !ibv_query_gid(context, 1, 1, &gid))
		printf("verbs %s, ", inet_ntop(AF_INET, gid.raw + 12, address, sizeof(address)));
	else
		printf("verbs fail, ");
	if (devices)
		ibv_free_device_list(devices);
}

static void bind_with_cm(struct sockaddr_in *address)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_id *id;

	if (channel && !rdma_create_id(channel, &id, NULL, RDMA_PS_TCP) &&
	    !rdma_bind_addr(id, (struct sockaddr *)address) && id->verbs && ibv_alloc_pd(id->verbs))
		printf("cm works\n");
	else
		printf("cm fails: %s\n", strerror(errno));
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	char line[64];

	if (argc != 2 || inet_pton(AF_INET, argv[1], &address.sin_addr) != 1)
		errx(2, "usage: reopen ADDRESS");
	setlinebuf(stdout);
	while (fgets(line, sizeof(line), stdin)) {
		printf("%.*s: ", (int)strcspn(line, "\n"), line);
		open_with_verbs();
		bind_with_cm(&address);
	}
	return 0;
}
