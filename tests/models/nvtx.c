#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *finish(void *range) {
    nvtxNameOsThreadA(syscall(SYS_gettid), "helper");
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    return NULL;
}

int main(void) {
    nvtxDomainHandle_t library = nvtxDomainCreateA("blas");
    nvtxEventAttributes_t product = {.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    product.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    product.message.registered = nvtxDomainRegisterStringA(library, "gemm");
    product.payloadType = NVTX_PAYLOAD_TYPE_INT32;

    nvtxRangeId_t load = nvtxRangeStartA("load");
    nvtxRangeStartA("left open");
    int depths = 0;
    for (int step = 0; step < 3; step++) {
        depths += nvtxRangePushA("step");
        product.payload.iValue = -step;
        nvtxDomainRangePushEx(library, &product);
        nvtxDomainRangePop(library);
        nvtxMarkA("converged");
        depths += nvtxRangePop();
    }
    for (int level = 0; level < 100; level++) nvtxRangePushW(L"Gauß");
    for (int level = 0; level <= 100; level++) nvtxRangePop();
    pthread_t helper;
    pthread_create(&helper, NULL, finish, &load);
    pthread_join(helper, NULL);
    nvtxRangeEnd(load);
    nvtxRangeEnd(12345);
    printf("%d\n", depths);
}
