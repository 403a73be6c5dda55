// SPDX-License-Identifier: MIT
/* What keeps the clock below the rate that boards have run. A slow NPU works, so none is a failure. */
#include <stdlib.h>
#include <string.h>

#include "doctor.h"

#define PROVEN_MHZ	600
#define CEILING		MODULE "/parameters/max_mhz"

static unsigned long number_in(struct phrase line)
{
	return strtoul(line.text, NULL, 10);
}

static bool is_throttled(const char *device)
{
	struct phrase type = file_with_line(phrase("^devfreq-%s$", device).text,
					    "/sys/class/thermal/cooling_device*/type");

	if (!*type.text)
		return false;
	*strrchr(type.text, '/') = '\0';
	return number_in(first_line("%s/cur_state", type.text));
}

/* The highest of the rates in the list @hertz that is at most @limit, in MHz. */
static unsigned long highest_within(const char *hertz, unsigned long limit)
{
	unsigned long highest = 0, mhz;
	char *rest;

	for (; (mhz = strtoul(hertz, &rest, 10) / HZ_PER_MHZ); hertz = rest)
		if (mhz <= limit && mhz > highest)
			highest = mhz;
	return highest;
}

/* max_freq shows the lowest of all limits, so it is to blame only where no other is. */
static void explain_limit(struct finding *finding, const char *device, unsigned long mhz)
{
	struct phrase devfreq = phrase("/sys/class/devfreq/%s", device);
	struct phrase rates = first_line("%s/available_frequencies", devfreq.text);
	struct phrase governor = first_line("%s/governor", devfreq.text);

	if (mhz >= highest_within(rates.text, PROVEN_MHZ))
		return;
	if (is_throttled(device)) {
		append(&finding->detail, ", ", "capped by heat");
		advise(finding, "The rate returns as the chip cools. A heat sink or a fan helps.");
	} else if (mhz == highest_within(rates.text, number_in(first_line(CEILING)))) {
		append(&finding->detail, ", ", "capped by the module parameter max_mhz");
		advise(finding, "If the cap is back after a reboot, look in /etc/modprobe.d.");
		prescribe(finding, "echo %d | sudo tee " CEILING, PROVEN_MHZ);
	} else if (mhz == number_in(first_line("%s/max_freq", devfreq.text)) / HZ_PER_MHZ) {
		append(&finding->detail, ", ", "capped by devfreq's max_freq");
		advise(finding, "Writing 0 takes that limit away.");
		prescribe(finding, "echo 0 | sudo tee %s/max_freq", devfreq.text);
	} else if (strcmp(governor.text, "simple_ondemand")) {
		append(&finding->detail, ", ", "capped by the governor %s", governor.text);
		advise(finding, "The default governor gives every job the highest rate.");
		prescribe(finding, "echo simple_ondemand | sudo tee %s/governor", devfreq.text);
	}
}

void check_clock(struct examination *exam, struct finding *finding)
{
	struct phrase device = core_device(0);
	struct rkaccel_info info;
	unsigned long mhz;

	if (rkaccel_get_info(exam->device, &info)) {
		conclude(finding, VERDICT_SKIPPED, "%s", rkaccel_last_error());
		return;
	}
	mhz = info.max_clock_hz / HZ_PER_MHZ;
	conclude(finding, VERDICT_OK, "jobs run at %lu MHz", mhz);

	if (mhz >= PROVEN_MHZ) {
		if (mhz > PROVEN_MHZ)
			append(&finding->detail, ", ", "which is an experiment");
	} else if (exam->bound_cores != ALL_CORES) {
		append(&finding->detail, ", ", "capped while the driver lacks a core");
	} else if (exists("/sys/class/devfreq/%s", device.text)) {
		explain_limit(finding, device.text, mhz);
	} else if (exists(PLATFORM "/devices/%s/of_node/operating-points-v2", device.text)) {
		append(&finding->detail, ", ", "capped since the driver cannot use the tree's rates");
		advise(finding, "The kernel's log says why: " SHOW_LOG);
	} else {
		append(&finding->detail, ", ", "capped since the device tree lists no other rate");
		advise(finding, "The overlay opp allows %d MHz, with a thermal limit.", PROVEN_MHZ);
		prescribe(finding, INSTALL_OVERLAY " --with opp" AND_REBOOT);
	}
}
