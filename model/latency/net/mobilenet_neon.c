#include "model/nn/vector_neon.h"

#include "model/latency/net/mobilenet_vector.h"

void mobilenet_neon(const struct mobilenet *net, const struct window *window, int64_t now_ns,
		    float outputs[OUTPUTS], float context[HEAD_CONTEXT])
{
	fused_verdict(net, window, now_ns, outputs, context);
}
