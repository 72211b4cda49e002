/* Buffers, images and transfers that PoCL rejects. */
#include "explained.h"

#define NO_EVENTS 0, NULL, NULL

static char host[4096];

static cl_mem create_sub_buffer(cl_mem buffer, size_t origin, size_t size) {
  return clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){origin, size}, NULL);
}

static void test_creation(session s, cl_mem buffer) {
  size_t limit = query_device_size(s, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  size_t alignment = query_device_size(s, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
#define CREATE(flags, size, memory) clCreateBuffer(s.context, flags, size, memory, NULL)
  EXPLAINS(CREATE(0, limit + 1, NULL), "clCreateBuffer: CL_INVALID_BUFFER_SIZE: size %zu (...over the limit for one "
                                       "allocation, %zu bytes", limit + 1, limit);
  EXPLAINS(CREATE(0, -4, NULL), "As a signed number it is -4");
  EXPLAINS(CREATE(0, 0, NULL), "size is 0.");
  EXPLAINS(CREATE(CL_MEM_COPY_HOST_PTR, 8, NULL), "host_ptr is NULL, but the flags have CL_MEM_COPY_HOST_PTR.");
  EXPLAINS(CREATE(0, 8, host), "host_ptr is given, but no flag");
  EXPLAINS(CREATE(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 8, NULL), "CL_MEM_WRITE_ONLY and CL_MEM_READ_ONLY exclude");
  EXPLAINS(clSVMAlloc(s.context, CL_MEM_READ_WRITE, limit + 1, 0), "clSVMAlloc: returned NULL: size %zu ", limit + 1);
  EXPLAINS(clSVMAlloc(s.context, CL_MEM_READ_WRITE, 8, 24), "alignment 24 is not a power of two.");
  EXPLAINS(clSVMAlloc(NULL, CL_MEM_READ_WRITE, 8, 0), "returned NULL: context is NULL.");
  EXPLAINS(create_sub_buffer(buffer, 3, 8), "CL_MISALIGNED_SUB_BUFFER_OFFSET: the sub-buffer starts at byte 3...alignment, %zu "
                                 "bytes...Start it at 0 or %zu.", alignment, alignment);
  EXPLAINS(create_sub_buffer(buffer, 0, 1025), "1025 bytes at offset 0 go past the end of buffer#1, which has 1024 bytes.");
  EXPLAINS(create_sub_buffer(buffer, 0, 0), "the region's size is 0.");
  EXPLAINS(create_sub_buffer(create_sub_buffer(buffer, 0, 512), 0, 8), "buffer#2 is itself a sub-buffer. Divide its parent, buffer#1.");
  EXPLAINS(clCreatePipe(s.context, 0, 4, 4, NULL, NULL), "does not support pipes. Check CL_DEVICE_PIPE_SUPPORT");
}

static void test_transfers(session s, cl_mem buffer) {
  cl_mem small = create_buffer(s, 16), hidden = CREATE(CL_MEM_HOST_NO_ACCESS, 16, NULL);
#define READ(from, offset, size, to) clEnqueueReadBuffer(s.queue, from, CL_TRUE, offset, size, to, NO_EVENTS)
#define READ_RECT(region, row_pitch) \
  clEnqueueReadBufferRect(s.queue, buffer, CL_TRUE, SIZES(0, 1, 0), SIZES(0, 0, 0), region, row_pitch, 0, 0, 0, host, NO_EVENTS)
  EXPLAINS(READ(buffer, 1000, 100, host), "clEnqueueReadBuffer: CL_INVALID_VALUE: 100 bytes at offset 1000 go past the "
                                          "end of buffer#1, which has 1024 bytes. Use at most 24 bytes");
  EXPLAINS(READ(buffer, 2000, 1, host), "at offset 2000...Start before its end");
  EXPLAINS(READ(buffer, 0, 8, NULL), ": ptr is NULL.");
  EXPLAINS(READ(hidden, 0, 8, host), "buffer#4 was created with CL_MEM_HOST_NO_ACCESS.");
  EXPLAINS(clEnqueueCopyBuffer(s.queue, buffer, small, 0, 8, 16, NO_EVENTS), "16 bytes at offset 8 go past the end of buffer#3");
  EXPLAINS(clEnqueueCopyBuffer(s.queue, buffer, buffer, 0, 8, 16, NO_EVENTS), "16 bytes at 0 and those at 8 overlap in buffer#1.");
  EXPLAINS(clEnqueueCopyBuffer(s.queue, buffer, small, 0, 0, 0, NO_EVENTS), "size is 0, which this driver rejects.");
  EXPLAINS(clEnqueueMapBuffer(s.queue, small, CL_TRUE, CL_MAP_READ, 0, 17, NO_EVENTS, NULL), "clEnqueueMapBuffer...17 bytes");
  EXPLAINS(clEnqueueFillBuffer(s.queue, buffer, host, 3, 0, 9, NO_EVENTS), "pattern_size is 3.");
  EXPLAINS(clEnqueueFillBuffer(s.queue, buffer, host, 4, 0, 10, NO_EVENTS), "size 10 is not a multiple of pattern_size 4.");
  EXPLAINS(READ_RECT(SIZES(32, 16, 1), 64), "region 32 x 16 x 1 at origin 0 x 1 x 0...ends at byte 1056, past the end");
  EXPLAINS(READ_RECT(SIZES(32, 2, 1), 16), "buffer_row_pitch is 16, but must be at least 32 bytes.");
  EXPLAINS(READ_RECT(SIZES(32, 2, 0), 0), "region[2] is 0.");
  EXPLAINS(READ(create_buffer(open_session(), 8), 0, 8, host), "context#1, but buffer#5 belongs to context#2.");
}

static void test_images(session s, cl_mem buffer) {
  size_t widest = query_device_size(s, CL_DEVICE_IMAGE2D_MAX_WIDTH);
  cl_mem floats = create_image(s, 0, CL_RGBA, CL_FLOAT, 16, 8), bytes = create_image(s, 0, CL_RGBA, CL_UNORM_INT8, 16, 8);
  const size_t *corner = SIZES(0, 0, 0);
  EXPLAINS(create_image(s, 0, CL_RGBA, CL_UNORM_SHORT_565, 4, 4),
           "does not support CL_RGBA with CL_UNORM_SHORT_565...CL_MEM_OBJECT_IMAGE2D...CL_RGBA goes with...CL_FLOAT");
  EXPLAINS(create_image(s, 0, CL_RGBA, CL_FLOAT, widest + 1, 1), "image_width is %zu, but the device takes 1 to %zu", widest + 1, widest);
  EXPLAINS(clEnqueueReadImage(s.queue, floats, CL_TRUE, SIZES(0, 6, 0), SIZES(1, 3, 1), 0, 0, host, NO_EVENTS),
           "origin 6 plus region 3 in dimension 1 goes past the edge of image#1, which is 16 x 8 x 1 pixels.");
  EXPLAINS(clEnqueueCopyImageToBuffer(s.queue, floats, buffer, corner, SIZES(16, 8, 1), 0, NO_EVENTS),
           "2048 bytes at offset 0 go past the end of buffer#1");
  EXPLAINS(clEnqueueCopyImage(s.queue, floats, bytes, corner, corner, SIZES(1, 1, 1), NO_EVENTS),
           "image#1 is CL_RGBA with CL_FLOAT, but image#2 is CL_RGBA with CL_UNORM_INT8.");
  EXPLAINS(clEnqueueReadImage(s.queue, buffer, CL_TRUE, corner, SIZES(1, 1, 1), 0, 0, host, NO_EVENTS),
           "image is buffer#1, which is no image.");
}

int main(void) {
  session s = open_session_with_explanations();
  cl_mem buffer = create_buffer(s, 1024);
  test_creation(s, buffer);
  test_transfers(s, buffer);
  test_images(s, buffer);
  EXPLAINS(clGetDeviceInfo(s.device, CL_DEVICE_MAX_WORK_GROUP_SIZE, 4, host, NULL),
           "the value of CL_DEVICE_MAX_WORK_GROUP_SIZE has 8 bytes, but param_value_size is 4.");
  EXPLAINS(CREATE(1 << 19, 8, NULL), "clCreateBuffer: CL_INVALID_VALUE: an argument is out of range...no rule..."
                                     "\n  The call was clCreateBuffer(context=context#1, flags=0x80000, size=8, host_ptr=NULL)");
  return mismatches;
}
