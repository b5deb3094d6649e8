// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "client/netlink/message.h"

#include <stdlib.h>
#include <string.h>

const struct nlmsghdr *request_next(const char **bytes, size_t *size)
{
	const struct nlmsghdr *request = (const struct nlmsghdr *)*bytes;
	size_t taken;

	if (*size < sizeof(*request) || request->nlmsg_len < sizeof(*request) ||
	    request->nlmsg_len > *size)
		return NULL;
	taken = NLMSG_ALIGN(request->nlmsg_len);
	if (taken > *size)
		taken = *size;
	*bytes += taken;
	*size -= taken;
	return request;
}

/* Returns the attribute's payload and sets its size, or returns NULL. */
static const char *find(const struct nlmsghdr *request, uint16_t type, size_t *size)
{
	const struct nlattr *attribute;

	for (size_t at = sizeof(*request); at + sizeof(*attribute) <= request->nlmsg_len;
	     at += NLA_ALIGN(attribute->nla_len)) {
		attribute = (const struct nlattr *)((const char *)request + at);
		if (attribute->nla_len < sizeof(*attribute) ||
		    attribute->nla_len > request->nlmsg_len - at)
			return NULL;
		if ((attribute->nla_type & NLA_TYPE_MASK) == type) {
			*size = attribute->nla_len - sizeof(*attribute);
			return (const char *)(attribute + 1);
		}
	}
	return NULL;
}

bool request_u32(const struct nlmsghdr *request, uint16_t type, uint32_t *value)
{
	size_t size = 0;
	const char *payload = find(request, type, &size);

	if (!payload || size != sizeof(*value))
		return false;
	memcpy(value, payload, size);
	return true;
}

const char *request_string(const struct nlmsghdr *request, uint16_t type)
{
	size_t size = 0;
	const char *payload = find(request, type, &size);

	return payload && memchr(payload, '\0', size) ? payload : NULL;
}

/* Adds bytes to the last message, with zeros up to the next multiple of four. */
static void append(struct replies *replies, const void *bytes, size_t size)
{
	const size_t end = replies->length + NLMSG_ALIGN(size);

	if (end > replies->capacity && !replies->out_of_memory) {
		char *larger = realloc(replies->bytes, 2 * end);

		replies->out_of_memory = !larger;
		if (larger) {
			replies->bytes = larger;
			replies->capacity = 2 * end;
		}
	}
	if (replies->out_of_memory || !size)
		return;
	memset(replies->bytes + end - NLMSG_ALIGNTO, 0, NLMSG_ALIGNTO);
	memcpy(replies->bytes + replies->length, bytes, size);
	replies->length = end;
	((struct nlmsghdr *)(replies->bytes + replies->message))->nlmsg_len =
		end - replies->message;
}

static void start(struct replies *replies, const struct nlmsghdr *request, uint16_t type,
		  uint16_t flags)
{
	const struct nlmsghdr header = { .nlmsg_type = type,
					 .nlmsg_flags = flags,
					 .nlmsg_seq = request->nlmsg_seq,
					 .nlmsg_pid = replies->port_id };

	replies->message = replies->length;
	append(replies, &header, sizeof(header));
}

void reply_start(struct replies *replies, const struct nlmsghdr *request)
{
	start(replies, request, request->nlmsg_type, request_is_dump(request) ? NLM_F_MULTI : 0);
}

void reply_bytes(struct replies *replies, uint16_t type, const void *bytes, size_t size)
{
	const struct nlattr attribute = { sizeof(attribute) + size, type };

	append(replies, &attribute, sizeof(attribute));
	append(replies, bytes, size);
}

void reply_string(struct replies *replies, uint16_t type, const char *text)
{
	reply_bytes(replies, type, text, strlen(text) + 1);
}

size_t reply_nest_start(struct replies *replies, uint16_t type)
{
	const size_t nest = replies->length;

	reply_bytes(replies, type, "", 0);
	return nest;
}

void reply_nest_end(struct replies *replies, size_t nest)
{
	if (!replies->out_of_memory)
		((struct nlattr *)(replies->bytes + nest))->nla_len = replies->length - nest;
}

void reply_finish(struct replies *replies, const struct nlmsghdr *request, int error)
{
	const struct nlmsgerr verdict = { -error, *request };

	if (!error && request_is_dump(request)) {
		start(replies, request, NLMSG_DONE, NLM_F_MULTI);
		append(replies, &error, sizeof(error));
	} else if (error || (request->nlmsg_flags & NLM_F_ACK)) {
		start(replies, request, NLMSG_ERROR, NLM_F_CAPPED);
		append(replies, &verdict, sizeof(verdict));
	}
}
