// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* print_path ADDRESS TOS: the path record that rdma_resolve_route gives. */
#include <stdio.h>
#include <stdlib.h>

#include "cm_api.h"

void print_path(char **arguments)
{
	struct rdma_cm_id *id = resolving_id(NULL, arguments[0]);
	uint8_t tos = strtoul(arguments[1], NULL, 0);
	const struct ibv_sa_path_rec *path;

	require(!rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof(tos)));
	require(!rdma_resolve_route(id, 3000) && id->route.num_paths == 1);
	path = id->route.path_rec;
	printf("mtu %d hop_limit %d traffic_class %d sl %d\n", 128 << path->mtu, path->hop_limit,
	       path->traffic_class, path->sl);
}
