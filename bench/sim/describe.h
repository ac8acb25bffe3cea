/* A disk and its load in one line, for the lists of cases that went wrong. */
#ifndef BENCH_SIM_DESCRIBE_H
#define BENCH_SIM_DESCRIBE_H

#include "bench/sim/simulator.h"

struct description {
	char text[640];
};

/* "NVMe 80us, slower 12; 1: read 4k 5000/s paced, depth 8". Each job follows its owner. */
struct description describe_phase(const struct sim_phase *phase);

#endif
