"""The manual's Python example. It reads its result before the kernel has written it."""
import numpy as np
import pyopencl as cl

context = cl.create_some_context(interactive=False)
compute_queue, copy_queue = cl.CommandQueue(context), cl.CommandQueue(context)
source = "kernel void square(global int *out) { int i = get_global_id(0); out[i] = i * i; }"
kernel = cl.Program(context, source).build().square
result = np.empty(1000, np.int32)
buffer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, result.nbytes)
event = kernel(compute_queue, result.shape, None, buffer)
cl.enqueue_copy(copy_queue, result, buffer)  # Lacks wait_for=[event].
event.wait()
print(result[-1])
