/* The lines that --control takes, each of which brings on a fault for a time. */
#ifndef BENCH_EMUSSD_CONTROL_H
#define BENCH_EMUSSD_CONTROL_H

#include "base/error.h"
#include "bench/emussd/timing.h"

#define CONTROL_SYNTAX "\"freeze TIME\", \"slow TIME LATENCY\" or \"fail TIME SHARE\""

int control_parse(const char *line, struct fault *fault, struct error *err);

#endif
