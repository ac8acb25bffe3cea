#include "bench/inference/runtime.h"

#include <onnxruntime_c_api.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"

static const OrtApi *api;
static const struct latency_model *model;
static OrtSession *session;
static OrtRunOptions *run_options;
static OrtIoBinding *binding;
static float steps[STEP_FEATURES * WINDOW_DEPTH], disk[DISK_FEATURES], outputs[OUTPUTS];

static void must(OrtStatus *status)
{
	if (!status)
		return;
	log_line("ONNX Runtime: %s", api->GetErrorMessage(status));
	exit(EXIT_FAILURE);
}

/* With `length` 0 it is a vector. */
static OrtValue *tensor_on(float *values, size_t channels, size_t length)
{
	const int64_t shape[] = {1, (int64_t)channels, (int64_t)length};
	OrtMemoryInfo *memory;
	OrtValue *tensor;

	must(api->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory));
	must(api->CreateTensorWithDataAsOrtValue(
		memory, values, channels * (length ? length : 1) * sizeof(float), shape,
		length ? 3 : 2, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &tensor));
	return tensor;
}

void runtime_start(const struct latency_model *own, const char *onnx_path)
{
	OrtSessionOptions *options;
	OrtEnv *environment;

	api = OrtGetApiBase()->GetApi(ORT_API_VERSION);
	model = own;
	must(api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "blkcast", &environment));
	must(api->DisableTelemetryEvents(environment));
	must(api->CreateSessionOptions(&options));
	must(api->SetIntraOpNumThreads(options, 1));
	must(api->SetInterOpNumThreads(options, 1));
	must(api->SetSessionGraphOptimizationLevel(options, ORT_ENABLE_ALL));
	must(api->CreateSession(environment, onnx_path, options, &session));
	must(api->CreateRunOptions(&run_options));
	must(api->CreateIoBinding(session, &binding));
	must(api->BindInput(binding, "steps",
			    tensor_on(steps, STEP_FEATURES, model->task.history)));
	must(api->BindInput(binding, "disk", tensor_on(disk, DISK_FEATURES, 0)));
	must(api->BindOutput(binding, "out", tensor_on(outputs, OUTPUTS, 0)));
}

const char *runtime_version(void)
{
	return OrtGetApiBase()->GetVersionString();
}

struct forecast runtime_ask(const struct window *window, int64_t now_ns)
{
	size_t history = model->task.history;
	float features[FEATURES_MAX];

	features_fill(window, history, now_ns, features);
	latency_model_scale(model, features);
	for (size_t step = 0; step < history; step++)
		for (size_t f = 0; f < STEP_FEATURES; f++)
			steps[f * history + step] = features[step * STEP_FEATURES + f];
	memcpy(disk, features + history * STEP_FEATURES, sizeof(disk));
	must(api->RunWithBinding(session, run_options, binding));
	return forecaster_decide(model, window, now_ns, outputs);
}
