// Known commands on two queues, of which only the second asks for times. With an argument, one never finishes.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>

enum { COUNT = 1024, BYTES = COUNT * sizeof(int), LAUNCHES = 40 };

static const char *source = "kernel void add_one(global int *cells) { cells[get_global_id(0)] += 1; }";

int main(int count, char **arguments) {
    (void)arguments;
    static int cells[COUNT];
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue plain = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_command_queue timed = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "add_one", NULL);
    cl_mem first = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
    cl_mem second = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof first, &first);

    // Nothing can run before the gate opens, so a probe that waited for a command would wait for ever.
    cl_event gate = clCreateUserEvent(context, NULL), last, copied;
    size_t items = COUNT, origin[3] = {0}, block[3] = {16, 4, 1};
    clEnqueueWriteBuffer(plain, first, CL_FALSE, 0, BYTES, cells, 1, &gate, NULL);
    for (int launch = 1; launch <= LAUNCHES; launch++)
        clEnqueueNDRangeKernel(plain, kernel, 1, NULL, &items, NULL, 0, NULL, launch == LAUNCHES ? &last : NULL);
    clEnqueueCopyBuffer(timed, first, second, 0, 0, BYTES, 1, &last, &copied);
    clSetUserEventStatus(gate, CL_COMPLETE);
    clFinish(plain);
    clEnqueueReadBuffer(timed, second, CL_TRUE, 0, BYTES / 2, cells, 0, NULL, NULL);
    clEnqueueReadBufferRect(timed, second, CL_TRUE, origin, origin, block, 32, 0, 32, 0, cells, 0, NULL, NULL);
    int *mapped = clEnqueueMapBuffer(timed, first, CL_TRUE, CL_MAP_READ, 0, 8, 0, NULL, NULL, NULL);
    printf("cells %d %d\n", cells[100], mapped[1]);
    clEnqueueUnmapMemObject(timed, first, mapped, 0, NULL, NULL);
    printf("refused %d\n", clEnqueueReadBuffer(timed, second, CL_TRUE, 0, 2 * BYTES, cells, 0, NULL, NULL));
    clFinish(timed);

    cl_ulong bits = 1, start, end;
    size_t length = 1;
    clGetCommandQueueInfo(plain, CL_QUEUE_PROPERTIES, sizeof bits, &bits, NULL);
    clGetCommandQueueInfo(plain, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &length);
    int untimed = clGetEventProfilingInfo(last, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    printf("plain %d %zu %d\n", (int)bits, length, untimed);
    clGetEventProfilingInfo(copied, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    clGetEventProfilingInfo(copied, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    FILE *times = fopen("copy_ns", "wx");
    if (times) fprintf(times, "%lu", (unsigned long)(end - start));

    if (count > 1) {
        gate = clCreateUserEvent(context, NULL);
        clEnqueueFillBuffer(plain, first, cells, 4, 0, 8, 1, &gate, NULL);
    }
}
