/* A round is two of the cheapest calls of one programming model, which the build chooses. */
#include "loop.h"

#if defined SHMEM
#include <shmem.h>

static long target;

void loop_prepare(void) { shmem_init(); }
static inline void call(void) { shmem_long_p(&target, 1, 0); }

#elif defined OPENCL_CALL || defined OPENCL_KERNEL
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

static cl_kernel kernel;
static cl_command_queue queue;

void loop_prepare(void) {
    const char *source = "kernel void idle(int unused) {}";
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    kernel = clCreateKernel(program, "idle", NULL);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof(int), &(int){0});
#ifdef OPENCL_KERNEL
    /* The first launch compiles it. */
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL);
    clFinish(queue);
#endif
}

static inline void call(void) {
#ifdef OPENCL_CALL
    clSetKernelArg(kernel, 0, sizeof(int), &(int){1});
#else
    static unsigned launches;
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL);
    if (++launches % 64 == 0) clFinish(queue);
#endif
}

#elif defined OPENACC
void loop_prepare(void) {}
static inline void call(void) {
#pragma acc parallel
    __asm__ volatile("");
}

#elif defined NVTX
#include <nvtx3/nvToolsExt.h>

void loop_prepare(void) {}
static inline void call(void) {
    nvtxRangePushA("range");
    nvtxRangePop();
}

#else
void loop_prepare(void) {}
static inline void call(void) {
#pragma omp master
    __asm__ volatile("");
}
#endif

void loop_record(uint64_t rounds) {
    for (uint64_t round = 0; round < rounds; round++) {
        call();
        call();
    }
}
