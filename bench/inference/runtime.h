/* A model's net in ONNX Runtime, on one thread, with its inputs and output bound in advance. */
#ifndef BENCH_INFERENCE_RUNTIME_H
#define BENCH_INFERENCE_RUNTIME_H

#include "model/latency/net/forecaster.h"

/* An error from the runtime ends the program. There is one runtime, and it is never freed. */
void runtime_start(const struct latency_model *own, const char *onnx_path);
const char *runtime_version(void);

/* With our own features, scaling and filter around it. */
struct forecast runtime_ask(const struct window *window, int64_t now_ns);

#endif
