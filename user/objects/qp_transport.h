/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The transport's state in a QP. It is declared here so that a QP is one allocation, and so that
 * stopping a QP can take it out of every list. All zeroes is the state after a reset.
 */
#ifndef XROCE_OBJECTS_QP_TRANSPORT_H
#define XROCE_OBJECTS_QP_TRANSPORT_H

#include <xroce/records.h>

#include "objects/path.h"
#include "objects/recv_queue.h"

/* Spaces packets out while the QP has a rate. Requests have one, and responses another. */
struct pacer {
	uint64_t send_at;
	struct timer timer;
};

/* unacked <= next <= sent <= assigned, in the sequence numbers of wire/psn.h. */
struct requester {
	uint64_t unacked;
	uint64_t next; /* Behind `sent` while going back. */
	uint64_t sent;
	uint64_t assigned;
	uint64_t reads_assigned;
	uint32_t index;	  /* The request that holds `next`. */
	uint32_t charged; /* Its part of the path's packets in flight. */

	uint8_t retries; /* Spent since the last progress, as are the next two. */
	uint8_t rnr_retries;
	uint8_t probes;
	bool recovering; /* It has gone back, so stale responses are no news. */
	bool draining;	 /* It owes IBV_EVENT_SQ_DRAINED, if asked for. */
	enum xr_wait waiting_for;
	uint64_t paused_until; /* By an RNR NAK. */
	uint64_t probe_at;     /* These two are 0 while nothing is outstanding. */
	uint64_t timeout_at;
	uint64_t last_stray; /* The latest response from beyond a gap. */

	/* One packet at a time measures the round trip. */
	uint64_t timed_seq;
	uint64_t timed_at;

	struct timer timer;
	struct pacer pacer;
	struct list turn;
	struct list blocked;
	struct path_watcher watcher;
};

/* A request that has a response of its own, remembered in case it comes again. */
struct answer {
	uint64_t first_seq;
	uint64_t va; /* Or an atomic's original value. */
	uint32_t rkey;
	uint32_t length;
	uint32_t srqn;
	uint32_t msn;
	uint32_t packets;
	uint32_t resumed; /* The packet that the latest request asked for first. */
	uint32_t end;	  /* The one after the last that it asked for. */
	uint32_t sent;
	bool read;
	bool atomic;
	bool answered; /* Sent whole at least once. */
};

struct responder {
	uint64_t expected;
	uint64_t last_stray; /* The latest request from beyond a gap. */
	uint32_t msn;
	bool established;
	bool gap;	/* A NAK has asked for `expected`. */
	bool not_ready; /* That was an RNR NAK. */
	bool ack_due;
	bool failed; /* It refused a request, and repeats the NAK for as long as it is asked. */
	uint8_t syndrome; /* Of the NAK that is due, or that failed the QP; 0 for an ACK. */

	/* The message under way. */
	uint32_t message; /* IS_SEND, IS_WRITE or 0. */
	uint32_t offset;
	uint32_t srqn;
	uint32_t rkey;
	uint32_t total;
	uint64_t va;

	/* A ring of XR_MAX_RD_ATOMIC, made on first use. Those from `next` to `limit` are due. */
	struct answer *answers;
	uint64_t answers_next;
	uint64_t answers_limit;
	uint64_t answers_end;
	uint32_t unanswered;
	struct pacer pacer;
	struct list turn;

	bool holding;
	struct recv_work recv;
};

struct congestion {
	uint32_t window; /* In packets. */
	uint32_t threshold;
	uint32_t growth;
	uint32_t since_loss;	/* Packets acknowledged. */
	uint32_t loss_interval; /* The same, smoothed; 0 before the first loss. */
	uint64_t recovery_end;

	uint64_t round_trip; /* Smoothed, as is its deviation. */
	uint64_t deviation;
	uint64_t recent_trip; /* Falls at once and rises slowly, so that a spike hardly shows. */
	uint64_t least_trip;
	uint8_t doubts; /* Silences since the latest measurement, which each of them spoils. */

	/* DCQCN. Rates are bytes a second, and 0 is no limit. */
	uint64_t rate;
	uint64_t target_rate;
	uint32_t alpha;
	uint32_t stage;
	uint64_t stage_at;
	uint64_t cut_at;
	uint64_t gauge_bytes; /* Sent since `gauge_at`. */
	uint64_t gauge_at;
	uint64_t notified_at;
	bool notification_due;
};

#endif
