//! OpenCL's functions, and what their arguments mean.

use super::wrapper::{Wrapper, wrapper};

macro_rules! functions {
    ($($name:ident)*) => {
        #[derive(Clone, Copy, PartialEq)]
        pub enum Function {
            $($name,)*
        }

        pub const COUNT: usize = [$(Function::$name),*].len();
        pub const FUNCTIONS: [(Function, &str); COUNT] = [$((Function::$name, concat!("cl", stringify!($name)))),*];
        pub const WRAPPERS: [Wrapper; COUNT] = [$(wrapper::<{ Function::$name as usize }>),*];
    };
}

// In the order of the loader's table, `cl_icd_dispatch`.
functions! {
    GetPlatformIDs GetPlatformInfo GetDeviceIDs GetDeviceInfo CreateContext CreateContextFromType RetainContext
    ReleaseContext GetContextInfo CreateCommandQueue RetainCommandQueue ReleaseCommandQueue GetCommandQueueInfo
    SetCommandQueueProperty CreateBuffer CreateImage2D CreateImage3D RetainMemObject ReleaseMemObject
    GetSupportedImageFormats GetMemObjectInfo GetImageInfo CreateSampler RetainSampler ReleaseSampler GetSamplerInfo
    CreateProgramWithSource CreateProgramWithBinary RetainProgram ReleaseProgram BuildProgram UnloadCompiler
    GetProgramInfo GetProgramBuildInfo CreateKernel CreateKernelsInProgram RetainKernel ReleaseKernel SetKernelArg
    GetKernelInfo GetKernelWorkGroupInfo WaitForEvents GetEventInfo RetainEvent ReleaseEvent GetEventProfilingInfo
    Flush Finish EnqueueReadBuffer EnqueueWriteBuffer EnqueueCopyBuffer EnqueueReadImage EnqueueWriteImage
    EnqueueCopyImage EnqueueCopyImageToBuffer EnqueueCopyBufferToImage EnqueueMapBuffer EnqueueMapImage
    EnqueueUnmapMemObject EnqueueNDRangeKernel EnqueueTask EnqueueNativeKernel EnqueueMarker EnqueueWaitForEvents
    EnqueueBarrier GetExtensionFunctionAddress CreateFromGLBuffer CreateFromGLTexture2D CreateFromGLTexture3D
    CreateFromGLRenderbuffer GetGLObjectInfo GetGLTextureInfo EnqueueAcquireGLObjects EnqueueReleaseGLObjects
    GetGLContextInfoKHR GetDeviceIDsFromD3D10KHR CreateFromD3D10BufferKHR CreateFromD3D10Texture2DKHR
    CreateFromD3D10Texture3DKHR EnqueueAcquireD3D10ObjectsKHR EnqueueReleaseD3D10ObjectsKHR SetEventCallback
    CreateSubBuffer SetMemObjectDestructorCallback CreateUserEvent SetUserEventStatus EnqueueReadBufferRect
    EnqueueWriteBufferRect EnqueueCopyBufferRect CreateSubDevicesEXT RetainDeviceEXT ReleaseDeviceEXT
    CreateEventFromGLsyncKHR CreateSubDevices RetainDevice ReleaseDevice CreateImage CreateProgramWithBuiltInKernels
    CompileProgram LinkProgram UnloadPlatformCompiler GetKernelArgInfo EnqueueFillBuffer EnqueueFillImage
    EnqueueMigrateMemObjects EnqueueMarkerWithWaitList EnqueueBarrierWithWaitList
    GetExtensionFunctionAddressForPlatform CreateFromGLTexture GetDeviceIDsFromD3D11KHR CreateFromD3D11BufferKHR
    CreateFromD3D11Texture2DKHR CreateFromD3D11Texture3DKHR CreateFromDX9MediaSurfaceKHR
    EnqueueAcquireD3D11ObjectsKHR EnqueueReleaseD3D11ObjectsKHR GetDeviceIDsFromDX9MediaAdapterKHR
    EnqueueAcquireDX9MediaSurfacesKHR EnqueueReleaseDX9MediaSurfacesKHR CreateFromEGLImageKHR
    EnqueueAcquireEGLObjectsKHR EnqueueReleaseEGLObjectsKHR CreateEventFromEGLSyncKHR
    CreateCommandQueueWithProperties CreatePipe GetPipeInfo SVMAlloc SVMFree EnqueueSVMFree EnqueueSVMMemcpy
    EnqueueSVMMemFill EnqueueSVMMap EnqueueSVMUnmap CreateSamplerWithProperties SetKernelArgSVMPointer
    SetKernelExecInfo GetKernelSubGroupInfoKHR CloneKernel CreateProgramWithIL EnqueueSVMMigrateMem
    GetDeviceAndHostTimer GetHostTimer GetKernelSubGroupInfo SetDefaultDeviceCommandQueue SetProgramReleaseCallback
    SetProgramSpecializationConstant CreateBufferWithProperties CreateImageWithProperties
    SetContextDestructorCallback
}

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Kernel,
    NativeKernel,
    Read,
    Write,
    Copy,
    Fill,
    Map,
    Unmap,
    Migrate,
}

/// Where among the arguments a command's size is.
#[derive(Clone, Copy)]
pub enum Size {
    Unknown,
    Bytes(usize),
    /// Three extents, in bytes.
    Block(usize),
    /// An image, and three extents in its elements.
    Pixels(usize, usize),
}

/// A function that gives a device something to do. Its first argument is the queue.
#[derive(Clone, Copy)]
pub struct Enqueue {
    pub work: Work,
    pub size: Size,
    /// Where the place for its event is.
    pub event: usize,
    /// Where the flag is that has it wait for the command.
    pub blocks: Option<usize>,
}

impl Function {
    #[inline(always)]
    pub const fn enqueues(self) -> Option<Enqueue> {
        use Function::*;
        use Size::*;
        let (work, size, event, blocks) = match self {
            EnqueueNDRangeKernel => (Work::Kernel, Unknown, 8, None),
            EnqueueTask => (Work::Kernel, Unknown, 4, None),
            EnqueueNativeKernel => (Work::NativeKernel, Unknown, 9, None),
            EnqueueReadBuffer => (Work::Read, Bytes(4), 8, Some(2)),
            EnqueueReadBufferRect => (Work::Read, Block(5), 13, Some(2)),
            EnqueueReadImage => (Work::Read, Pixels(1, 4), 10, Some(2)),
            EnqueueWriteBuffer => (Work::Write, Bytes(4), 8, Some(2)),
            EnqueueWriteBufferRect => (Work::Write, Block(5), 13, Some(2)),
            EnqueueWriteImage => (Work::Write, Pixels(1, 4), 10, Some(2)),
            EnqueueCopyBuffer => (Work::Copy, Bytes(5), 8, None),
            EnqueueCopyBufferRect => (Work::Copy, Block(5), 12, None),
            EnqueueCopyImage => (Work::Copy, Pixels(1, 5), 8, None),
            EnqueueCopyImageToBuffer => (Work::Copy, Pixels(1, 4), 8, None),
            EnqueueCopyBufferToImage => (Work::Copy, Pixels(2, 5), 8, None),
            EnqueueSVMMemcpy => (Work::Copy, Bytes(4), 7, Some(1)),
            EnqueueFillBuffer => (Work::Fill, Bytes(5), 8, None),
            EnqueueFillImage => (Work::Fill, Pixels(1, 4), 7, None),
            EnqueueSVMMemFill => (Work::Fill, Bytes(4), 7, None),
            EnqueueMapBuffer => (Work::Map, Bytes(5), 8, Some(2)),
            EnqueueMapImage => (Work::Map, Pixels(1, 5), 10, Some(2)),
            EnqueueSVMMap => (Work::Map, Bytes(4), 7, Some(1)),
            EnqueueUnmapMemObject => (Work::Unmap, Unknown, 5, None),
            EnqueueSVMUnmap => (Work::Unmap, Unknown, 4, None),
            EnqueueMigrateMemObjects => (Work::Migrate, Unknown, 6, None),
            EnqueueSVMMigrateMem => (Work::Migrate, Unknown, 7, None),
            _ => return None,
        };
        Some(Enqueue { work, size, event, blocks })
    }
}
