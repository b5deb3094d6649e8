/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A device's QP1, which sends and receives the CM's MADs. When its queue is full, it drops. */
#ifndef XROCE_CM_QP1_H
#define XROCE_CM_QP1_H

#include <xroce/rings.h>

#include "cm/message.h"
#include "objects/path.h"

struct management {
	struct list outgoing;
	unsigned int queued;
	struct list ids; /* Those bound to the device. */
	struct list connections;
};

/* A message that has arrived, and the path and address for an answer. */
struct received_mad {
	struct message message;
	struct path *path;
	struct xr_address address;
};

/* Returns 0, or refuses. */
int qp1_create(struct device *device);
/* Its ids and connections must be gone. */
void qp1_destroy(struct device *device);

/* Returns true for a CM message; the caller then puts mad->path. Counts any other. */
bool qp1_receive(struct device *device, const struct packet *packet, struct received_mad *mad);
void qp1_send(struct path *path, const struct xr_address *address, const struct message *message);
/* Answers a message that belongs to no connection. The ids and the transaction are filled in. */
void qp1_answer(const struct received_mad *mad, struct message *answer);
/* Sends some of the queue. Returns whether it had any. */
bool qp1_transmit(struct device *device);

#endif
