// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "port/udp/send.h"

#include <netinet/udp.h>

#include "base/numbers.h"
#include "port/udp/address.h"
#include "wire/icrc.h"

enum {
	/* The kernel's limits for one message. */
	MAX_SEGMENTS = 64,
	MAX_MESSAGE = UINT16_MAX - IPV6_LENGTH - UDP_LENGTH,
	MAX_MESSAGES = 64,
	VLAN_ID_MASK = 0xfff,
	DISCARD_PORT = 9,
};

/* The traffic class, the hop limit and the size of a segment. */
struct control {
	_Alignas(struct cmsghdr) char space[3 * CMSG_SPACE(sizeof(int))];
};

/* The messages of one sendmmsg. */
struct batch {
	unsigned int count;
	struct mmsghdr messages[MAX_MESSAGES];
	union udp_address addresses[MAX_MESSAGES];
	struct control controls[MAX_MESSAGES];
	struct iovec segments[UDP_SEND_FRAMES];
};

/* The same link-local address can be on an interface and on its VLANs. */
static struct udp_socket *socket_for(struct udp_sender *sender, const struct envelope *envelope)
{
	list_for_each(struct udp_socket, socket, &sender->sockets->addresses, link)
		if (gid_equal(&socket->address, &envelope->source) &&
		    socket->vlan == (envelope->vlan & VLAN_ID_MASK))
			return socket;
	return NULL;
}

static bool same_socket(const struct envelope *a, const struct envelope *b)
{
	return gid_equal(&a->source, &b->source) && a->vlan == b->vlan;
}

static bool same_headers(const struct envelope *a, const struct envelope *b)
{
	return same_socket(a, b) && gid_equal(&a->destination, &b->destination) &&
	       a->traffic_class == b->traffic_class && a->hop_limit == b->hop_limit &&
	       a->flow_label == b->flow_label;
}

/* How many frames from `first` on can be one message: all of one size, but for a shorter last. */
static unsigned int count_segments(const struct udp_sender *sender, unsigned int first)
{
	const struct udp_datagram *run = &sender->datagrams[first];
	unsigned int limit =
		min(min(sender->queued - first, MAX_SEGMENTS), MAX_MESSAGE / run->length);
	unsigned int count = 1;

	while (count < limit && run[count - 1].length == run->length &&
	       run[count].length <= run->length &&
	       same_headers(&run[count].envelope, &run->envelope))
		count++;
	return count;
}

static void add_control(struct msghdr *message, int level, int type, const void *value, size_t size)
{
	struct cmsghdr *header = (void *)((char *)message->msg_control + message->msg_controllen);

	memset(header, 0, CMSG_SPACE(size));
	*header = (struct cmsghdr){ CMSG_LEN(size), level, type };
	memcpy((char *)header + CMSG_LEN(0), value, size);
	message->msg_controllen += CMSG_SPACE(size);
}

/* The kernel numbers the segments of a message from IPv4 id 0, and the ICRC covers that id. */
static void seal_segments(struct udp_sender *sender, unsigned int first, unsigned int count,
			  struct iovec *segments)
{
	const bool ipv4 = gid_is_ipv4(&sender->datagrams[first].envelope.destination);
	const uint32_t headers = (ipv4 ? IPV4_LENGTH : IPV6_LENGTH) + UDP_LENGTH;

	for (unsigned int i = 0; i < count; i++) {
		const struct udp_datagram *udp = &sender->datagrams[first + i];
		uint8_t *payload = sender->frames[first + i] + udp->start;

		icrc_seal_for_id(payload - headers, headers + udp->length, i);
		segments[i] = (struct iovec){ payload, udp->length };
	}
}

static void add_message(struct udp_sender *sender, struct batch *batch, uint32_t ifindex,
			unsigned int first, unsigned int count)
{
	const struct udp_datagram *udp = &sender->datagrams[first];
	const int traffic_class = udp->envelope.traffic_class, hop_limit = udp->envelope.hop_limit;
	union udp_address *to = &batch->addresses[batch->count];
	struct msghdr *message = &batch->messages[batch->count].msg_hdr;

	*to = udp_address_of(&udp->envelope.destination, ifindex);
	*message = (struct msghdr){ .msg_name = to,
				    .msg_namelen = sizeof(*to),
				    .msg_iov = &batch->segments[first],
				    .msg_iovlen = count,
				    .msg_control = &batch->controls[batch->count++] };
	seal_segments(sender, first, count, message->msg_iov);
	if (to->any.sa_family == AF_INET) {
		add_control(message, IPPROTO_IP, IP_TOS, &traffic_class, sizeof(int));
		add_control(message, IPPROTO_IP, IP_TTL, &hop_limit, sizeof(int));
	} else {
		to->ipv6.sin6_flowinfo = htonl(udp->envelope.flow_label);
		add_control(message, IPPROTO_IPV6, IPV6_TCLASS, &traffic_class, sizeof(int));
		add_control(message, IPPROTO_IPV6, IPV6_HOPLIMIT, &hop_limit, sizeof(int));
	}
	if (count > 1)
		add_control(message, IPPROTO_UDP, UDP_SEGMENT, &udp->length, sizeof(udp->length));
}

/*
 * Sends waiting frames that share the first one's socket. Returns 0 if any went, and otherwise the
 * error, with the number of frames in the message that failed.
 */
static int send_batch(struct udp_sender *sender, const struct udp_socket *socket, bool segmented,
		      unsigned int *failed)
{
	const struct envelope *envelope = &sender->datagrams[sender->sent].envelope;
	unsigned int next = sender->sent;
	struct batch batch;
	int sent;

	batch.count = 0;
	do {
		unsigned int count = segmented ? count_segments(sender, next) : 1;

		add_message(sender, &batch, socket->ifindex, next, count);
		next += count;
	} while (next < sender->queued && batch.count < MAX_MESSAGES &&
		 same_socket(&sender->datagrams[next].envelope, envelope));
	sent = sendmmsg(socket->fd, batch.messages, batch.count, 0);
	for (int i = 0; i < sent; i++)
		sender->sent += batch.messages[i].msg_hdr.msg_iovlen;
	*failed = batch.messages[0].msg_hdr.msg_iovlen;
	return sent < 0 ? -errno : 0;
}

/* The kernel itself reports a packet that is too big, through the socket's error queue. */
static void note_failure(struct udp_sender *sender, const struct envelope *envelope, int err)
{
	if (err == -EPERM)
		sender->returned =
			(struct udp_datagram){ *envelope, .bounce = { BOUNCE_FILTERED } };
	else if (err == -EADDRNOTAVAIL)
		sender->returned =
			(struct udp_datagram){ *envelope, .bounce = { BOUNCE_NO_SOCKET } };
}

/* The interface may lack checksum offload, the route may have IPsec, or the kernel no UDP_SEGMENT.
 */
static int send_without_segments(struct udp_sender *sender, const struct udp_socket *socket,
				 unsigned int *failed)
{
	int err = send_batch(sender, socket, false, failed);

	if (!err) {
		sender->unsegmented = true;
		log_line(
			"%s: the kernel does not segment UDP here, so each packet is sent by itself",
			sender->interface);
	}
	return err;
}

/* Sends or drops at least one frame, unless the socket is full. */
static bool make_progress(struct udp_sender *sender)
{
	const struct envelope *envelope = &sender->datagrams[sender->sent].envelope;
	const struct udp_socket *socket = socket_for(sender, envelope);
	unsigned int failed = 1;
	int err =
		socket ? send_batch(sender, socket, !sender->unsegmented, &failed) : -EADDRNOTAVAIL;

	/* An ICMP error about any earlier packet fails the next call, whatever that sends. */
	if (socket && err && err != -EAGAIN && err != -ENOBUFS)
		err = send_batch(sender, socket, !sender->unsegmented, &failed);
	if (failed > 1 && (err == -EIO || err == -EINVAL || err == -EMSGSIZE))
		err = send_without_segments(sender, socket, &failed);
	if (err == -EAGAIN)
		return false;
	if (err) {
		note_failure(sender, envelope, err);
		sender->dropped += failed;
		sender->sent += failed;
	}
	return true;
}

bool udp_flush(struct udp_sender *sender)
{
	while (sender->sent < sender->queued)
		if (!make_progress(sender))
			return true;
	sender->sent = sender->queued = 0;
	return sender->returned.bounce.cause;
}

unsigned int udp_reserve(struct udp_sender *sender, uint8_t **frames, unsigned int count)
{
	count = min(count, UDP_SEND_FRAMES - sender->queued);
	for (unsigned int i = 0; i < count; i++)
		frames[i] = sender->frames[sender->queued + i];
	return count;
}

/* The frames of a message mostly have the same headers, which are then parsed only once. */
static void describe_frame(struct udp_sender *sender, unsigned int index, uint32_t length)
{
	struct udp_datagram *udp = &sender->datagrams[index];

	if (index && length == (uint32_t)udp[-1].start + udp[-1].length &&
	    !memcmp(sender->frames[index], sender->frames[index - 1], udp[-1].start))
		*udp = udp[-1];
	else
		frame_unwrap(udp, sender->frames[index], length, false);
}

/* A full burst goes at once, while it is in the cache and the peer may be waiting. */
void udp_commit(struct udp_sender *sender, const uint32_t *lengths, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		describe_frame(sender, sender->queued++, lengths[i]);
	if (sender->queued >= PORT_BURST)
		udp_flush(sender);
}

/*
 * Without privilege, only a packet makes the kernel look for a neighbour. An empty one serves, as
 * real ones would fill the socket's buffer while they wait for a host that is dead. It must not go
 * to port 4791: a datagram shorter than a BTH can crash a kernel that has Soft-RoCE.
 */
void udp_prompt_neighbour(struct udp_sender *sender, const struct next_hop *hop)
{
	const struct envelope envelope = { .source = gid_from(hop->source.bytes),
					   .destination = gid_from(hop->destination.bytes) };
	const uint32_t ifindex = hop->neighbour.ifindex;
	union udp_address to = udp_address_of(&envelope.destination, ifindex);
	const struct udp_socket *socket =
		udp_sockets_find(sender->sockets, &envelope.source,
				 gid_is_link_local(&envelope.source) ? ifindex : 0);
	int err = -EADDRNOTAVAIL;

	/* The kernel confirms a stale neighbour as packets go to it. */
	if (hop->neighbour.valid)
		return;
	to.ipv4.sin_port = htons(DISCARD_PORT);
	/* Twice, as in make_progress(). */
	for (int attempt = 0; socket && err && attempt < 2; attempt++)
		err = sendto(socket->fd, "", 0, 0, &to.any, sizeof(to)) < 0 ? -errno : 0;
	if (err == -EADDRNOTAVAIL)
		note_failure(sender, &envelope, err);
}
