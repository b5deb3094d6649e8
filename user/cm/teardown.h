/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The end of ids and channels, which undoes the work of all the CM's other parts. */
#ifndef XROCE_CM_TEARDOWN_H
#define XROCE_CM_TEARDOWN_H

#include "cm/id.h"

/* A listener takes with it the requests that the program has not fetched. */
void id_destroy(struct cm_id *id);
/* The id's device is being removed. The program is told, and can then only destroy the id. */
void id_lose_device(struct cm_id *id);
/* Destroys the channel's ids, closes its descriptor and frees it. */
void client_close(struct cm_client *client);

#endif
