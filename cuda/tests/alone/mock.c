// A driver with two GPUs that run nothing, and a compiler that knows only a GPU of the far future.
// The build defines VERSION, as 1000 * major + 10 * minor, and the GPUs' compute capability ARCH.
#include <stdlib.h>

#define SUCCEED(name) int name() { return 0; }
#define CREATE(name) int name(void** out) { *out = malloc(1); return 0; }

int cuDriverGetVersion(int* version) { *version = VERSION; return 0; }
int cuDeviceGetCount(int* count) { *count = 2; return 0; }
int cuDeviceGet(int* device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceTotalMem_v2(size_t* bytes) { *bytes = 1 << 30; return 0; }
int cuDeviceGetAttribute(int* value, int key) {
    *value = key == 75 ? ARCH / 10 : key == 76 ? ARCH % 10 : key == 11 ? 1 << 30 : 512;
    return 0;
}
int cuMemAllocFromPoolAsync(void** out, size_t bytes) { return posix_memalign(out, 256, bytes); }
int cuMemHostAlloc(void** out, size_t bytes) { return posix_memalign(out, 256, bytes); }
int cuModuleLoadDataEx() { return 218; }

CREATE(cuDevicePrimaryCtxRetain) CREATE(cuEventCreate) CREATE(cuMemPoolCreate) CREATE(cuStreamCreate)
SUCCEED(cuInit) SUCCEED(cuDeviceGetName) SUCCEED(cuCtxGetCurrent) SUCCEED(cuCtxPushCurrent_v2)
SUCCEED(cuMemPoolSetAttribute) SUCCEED(cuMemsetD8Async) SUCCEED(cuMemcpyAsync)
SUCCEED(cuMemcpyPeerAsync) SUCCEED(cuEventRecord) SUCCEED(cuStreamWaitEvent)
SUCCEED(cuStreamSynchronize) SUCCEED(cuStreamBeginCapture_v2) SUCCEED(cuStreamEndCapture)
SUCCEED(cuGraphInstantiateWithFlags)

int nvrtcVersion(int* major, int* minor) { *major = VERSION / 1000; *minor = VERSION % 1000 / 10; return 0; }
int nvrtcGetNumSupportedArchs(int* count) { *count = 1; return 0; }
int nvrtcGetSupportedArchs(int* archs) { *archs = 990; return 0; }

SUCCEED(nvrtcCreateProgram) SUCCEED(nvrtcDestroyProgram) SUCCEED(nvrtcAddNameExpression)
SUCCEED(nvrtcCompileProgram) SUCCEED(nvrtcGetLoweredName) SUCCEED(nvrtcGetErrorString)
SUCCEED(nvrtcGetProgramLogSize) SUCCEED(nvrtcGetProgramLog) SUCCEED(nvrtcGetCUBINSize)
SUCCEED(nvrtcGetCUBIN) SUCCEED(nvrtcGetPTXSize) SUCCEED(nvrtcGetPTX)

int cublasGetProperty(int key, int* value) { *value = key ? VERSION % 1000 / 10 : VERSION / 1000; return 0; }

SUCCEED(cublasCreate_v2) SUCCEED(cublasSetStream_v2) SUCCEED(cublasSetWorkspace_v2)
SUCCEED(cublasDestroy_v2) SUCCEED(cublasSetMathMode) SUCCEED(cublasGemmStridedBatchedEx)
