/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How a link misbehaves, as `xroce cluster shape` describes it, and the parser of that. */
#ifndef XROCE_SHAPE_H
#define XROCE_SHAPE_H

#include <xroce/environment.h>

#define XR_MAX_SHAPE_DELAY UINT64_C(10000000000)
#define XR_MIN_SHAPE_RATE UINT64_C(1000)
#define XR_MAX_SHAPE_RATE UINT64_C(125000000000)

static inline const char *xr_parse_link_delay(struct xr_text text, uint64_t *ns)
{
	if (xr_parse_time(text, ns) || *ns > XR_MAX_SHAPE_DELAY)
		return "give a time above 0 and up to 10s, in ns, us, ms or s, as in 2ms";
	return NULL;
}

static inline const char *xr_parse_rate(struct xr_text text, uint64_t *bytes_per_second)
{
	uint64_t bits = 0;

	if (!xr_parse_scaled(text, "kbit", 1000, &bits) &&
	    !xr_parse_scaled(text, "mbit", 1000000, &bits) &&
	    !xr_parse_scaled(text, "gbit", 1000000000, &bits))
		bits = 0;
	*bytes_per_second = bits / 8;
	if (*bytes_per_second < XR_MIN_SHAPE_RATE || *bytes_per_second > XR_MAX_SHAPE_RATE)
		return "give a rate from 8kbit to 1000gbit, in kbit, mbit or gbit, as in 2.5gbit";
	return NULL;
}

/* Returns NULL, or advice on what is wrong. */
static inline const char *xr_parse_shape_item(struct xr_text value, void *result)
{
	struct xr_text key = xr_text_split(&value, '=');
	struct xr_link_shape *shape = result;

	if (xr_text_is(key, "none") && !value.length)
		return NULL;
	if (xr_text_is(key, "delay"))
		return xr_parse_link_delay(value, &shape->delay_ns);
	if (xr_text_is(key, "jitter"))
		return xr_parse_link_delay(value, &shape->jitter_ns);
	if (xr_text_is(key, "rate"))
		return xr_parse_rate(value, &shape->rate);
	if (xr_text_is(key, "drop"))
		return xr_parse_share(value, &shape->drop_ppm);
	if (xr_text_is(key, "reorder"))
		return xr_parse_share(value, &shape->reorder_ppm);
	if (xr_text_is(key, "duplicate"))
		return xr_parse_share(value, &shape->duplicate_ppm);
	if (xr_text_is(key, "corrupt"))
		return xr_parse_share(value, &shape->corrupt_ppm);
	return "the settings are delay=2ms, jitter=1ms, rate=1gbit, drop=1%, reorder=1%, duplicate=1% and corrupt=1%, or none";
}

/* Reads comma-separated settings. On false, `why` names the bad one and says how to write it. */
static inline bool xr_shape_parse(const char *text, struct xr_link_shape *shape,
				  char why[XR_TEXT_SIZE])
{
	memset(shape, 0, sizeof(*shape));
	return xr_list_parse(text, "setting", xr_parse_shape_item, shape, why);
}

#endif
