// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "client/verbs/core/pins.h"

#include <sys/mman.h>

#include "base/numbers.h"
#include "client/verbs/core/lock.h"

enum {
	RECORDS_AT_ONCE = 512
};

union record {
	struct pinned_range range;
	struct stash stash;
	union record *next_free;
};

_Atomic uint64_t pins_latest_serial;

/*
 * A change holds `change_lock` throughout, with its commands and system calls. It takes `tree_lock`
 * too while it alters the tree, so a search needs only one of the two.
 */
static pthread_mutex_t change_lock = PTHREAD_MUTEX_INITIALIZER;
static struct lock tree_lock;
/* A signal handler, or another library's hook on munmap, may enter while this thread has a lock. */
static THREAD_LOCAL volatile unsigned int depth;

static struct interval_tree tree;
static pid_t owner;
static union record *free_records;
static uint64_t newest_concerned; /* The change leaves pins with a higher serial alone. */

static void lock_changes(void)
{
	if (!depth++)
		pthread_mutex_lock(&change_lock);
}

void pins_unlock(void)
{
	if (depth == 1)
		pthread_mutex_unlock(&change_lock);
	depth--;
}

static void record_free(void *unused)
{
	union record *record = unused;

	record->next_free = free_records;
	free_records = record;
}

static void *record_new(void)
{
	union record *record;

	if (!free_records) {
		record = (union record *)syscall(SYS_mmap, NULL, RECORDS_AT_ONCE * sizeof(*record),
						 PROT_READ | PROT_WRITE,
						 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
		if (record == MAP_FAILED)
			return NULL;
		for (size_t i = 0; i < RECORDS_AT_ONCE; i++)
			record_free(&record[i]);
	}
	record = free_records;
	free_records = record->next_free;
	return record;
}

struct stash *stash_new(uint64_t from, uint64_t length)
{
	struct stash *stash = record_new();

	if (stash)
		*stash = (struct stash){ .from = from, .length = length, .references = 1 };
	return stash;
}

void stash_put(struct stash *stash)
{
	if (--stash->references)
		return;
	if (stash->to)
		syscall(SYS_munmap, stash->to, stash->length);
	record_free(stash);
}

/* A child inherits neither MRs nor stashes. */
static void forget_in_child(void)
{
	pthread_mutex_init(&change_lock, NULL);
	tree_lock = (struct lock){ 0 };
	tree = (struct interval_tree){ 0 };
	free_records = NULL;
	pins_latest_serial = 0;
}

static void watch_forks(void)
{
	library_on_fork(NULL, NULL, forget_in_child);
}

static void add_range(struct pin *pin, struct pinned_range *range)
{
	range->pin = pin;
	list_append(&pin->ranges, &range->link);
	if (range->stash) {
		range->stash->references++;
		return;
	}
	lock_take(&tree_lock);
	interval_insert(&tree, &range->pages);
	lock_release(&tree_lock);
}

static void remove_range(struct pinned_range *range)
{
	list_remove(&range->link);
	if (range->stash) {
		stash_put(range->stash);
	} else {
		lock_take(&tree_lock);
		interval_remove(&tree, &range->pages);
		lock_release(&tree_lock);
	}
	if (range != &range->pin->first)
		record_free(range);
}

/* A failure needs no handling: the MR or the engine is gone, or the MR now grants nothing. */
static void tell_engine(struct pin *pin, struct xr_redirect pages)
{
	const struct xr_request request = { .op = XR_OP_REDIRECT_PAGES,
					    .redirect = { pages, pin->key } };
	struct xr_reply reply;

	if (!atomic_exchange(&pin->redirected, true))
		pin->context->region_epoch++;
	context_exchange(pin->context, NULL, &request, -1, &reply, NULL);
}

static void tell_engine_lost(struct pin *pin, const struct pinned_range *range)
{
	tell_engine(pin, (struct xr_redirect){ .addr = range->registered_at,
					       .length = range->pages.end - range->pages.start });
}

void pin_add(struct pin *pin, struct context *context, uint32_t key, uint64_t addr, uint64_t length)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_forks);
	lock_changes();
	if (!pins_latest_serial)
		owner = getpid();
	pin->context = context;
	pin->key = key;
	pin->serial = ++pins_latest_serial;
	pin->first =
		(struct pinned_range){ .pages = { page_floor(addr), page_ceiling(addr + length) },
				       .registered_at = page_floor(addr) };
	list_init(&pin->ranges);
	add_range(pin, &pin->first);
	pins_unlock();
}

void pin_remove(struct pin *pin, bool mr_lives_on)
{
	if (!pin->context)
		return;
	lock_changes();
	list_for_each(struct pinned_range, range, &pin->ranges, link) {
		if (mr_lives_on && range->stash)
			tell_engine_lost(pin, range);
		remove_range(range);
	}
	pin->redirected = pin->was_protected = false;
	pins_unlock();
}

static bool is_old_enough(struct interval *pages, const void *serial)
{
	return container_of(pages, struct pinned_range, pages)->pin->serial <=
	       *(const uint64_t *)serial;
}

static struct pinned_range *find_range(uint64_t start, uint64_t end, uint64_t serial)
{
	struct interval *found =
		start < end ? interval_find(&tree, start, end, is_old_enough, &serial) : NULL;

	return found ? container_of(found, struct pinned_range, pages) : NULL;
}

bool pins_lock_if_any(uint64_t start, uint64_t end, uint64_t serial)
{
	bool found;

	if (!pins_latest_serial || depth || context_commands_open)
		return false;
	depth++;
	lock_take(&tree_lock);
	found = find_range(start, end, serial);
	lock_release(&tree_lock);
	depth--;
	/* A child of clone or _Fork has run no fork handler, and still sees its parent's pins. */
	if (!found || getpid() != owner)
		return false;
	lock_changes();
	newest_concerned = serial;
	return true;
}

bool pins_first_run(uint64_t *start, uint64_t *end)
{
	const struct pinned_range *range = find_range(*start, *end, newest_concerned);
	uint64_t run_end;

	if (!range)
		return false;
	*start = max(*start, range->pages.start);
	do
		run_end = min(*end, range->pages.end);
	while (run_end < *end && (range = find_range(run_end, run_end + 1, newest_concerned)));
	*end = run_end;
	return true;
}

/* `change` has the pages' present address in `addr`. Returns false, so that the search goes on. */
static bool change_range(struct interval *pages, const void *change)
{
	const struct pinned_range *range = container_of(pages, struct pinned_range, pages);
	const struct xr_redirect *whole = change;
	struct xr_redirect part = xr_redirect_part(whole, max(pages->start, whole->addr),
						   min(pages->end, whole->addr + whole->length));

	part.addr += range->registered_at - pages->start;
	range->pin->was_protected |= part.is_protected;
	if (!range->pin->redirected && !xr_redirect_matters(&part))
		return false;
	if (range->pin->serial <= newest_concerned)
		tell_engine(range->pin, part);
	return false;
}

/* While pages are on the move, only their protection tells the engine which address has them. */
static bool redirect_range(struct interval *pages, const void *redirect)
{
	struct xr_redirect change = *(const struct xr_redirect *)redirect;

	change.is_protected = !change.fallback &&
			      container_of(pages, struct pinned_range, pages)->pin->was_protected;
	return change_range(pages, &change);
}

void pins_redirect(uint64_t start, uint64_t end, uint64_t to, uint64_t fallback)
{
	const struct xr_redirect change = { start, end - start, to, fallback, false };

	if (start < end)
		interval_find(&tree, start, end, redirect_range, &change);
}

void pins_protect(uint64_t start, uint64_t end, bool is_protected)
{
	const struct xr_redirect change = { start, end - start, start, 0, is_protected };

	interval_find(&tree, start, end, change_range, &change);
}

/* Makes a range of the pages that `old` had from `start` to `end`, and that are now at `to`. */
static void add_part(const struct pinned_range *old, uint64_t start, uint64_t end, uint64_t to,
		     struct stash *stash)
{
	const struct pinned_range part = { .pages = { to, to + end - start },
					   .registered_at =
						   old->registered_at + start - old->pages.start,
					   .stash = stash };
	struct pinned_range *range;

	if (start >= end || !to)
		return;
	range = record_new();
	if (!range) {
		tell_engine_lost(old->pin, &part);
		return;
	}
	*range = part;
	add_range(old->pin, range);
}

void pins_move(uint64_t start, uint64_t end, uint64_t to, struct stash *stash)
{
	struct pinned_range *range;

	while ((range = find_range(start, end, newest_concerned))) {
		const struct interval old = range->pages;
		const uint64_t first = max(start, old.start);

		/* The parts go in first, so that a search never misses the pages that stay. */
		add_part(range, old.start, start, old.start, NULL);
		add_part(range, end, old.end, end, NULL);
		add_part(range, first, min(end, old.end), to ? to + first - start : 0, stash);
		remove_range(range);
	}
}

void pins_lose(uint64_t start, uint64_t end)
{
	pins_redirect(start, end, 0, 0);
	pins_move(start, end, 0, NULL);
}
