"""Makes failing OpenCL calls through ctypes, and compares each location with the interpreter's."""
import asyncio
import ctypes
import sys
import threading

# The first releases the GIL during a call, and the second keeps it.
OPENCL, OPENCL_WITH_GIL = ctypes.CDLL("libOpenCL.so.1"), ctypes.PyDLL("libOpenCL.so.1")
OPENCL.clshim_last_explanation.restype = ctypes.c_char_p
OPENCL.clshim_keep_explanations()
checked_count = 0


def compile_function(file, source):
    scope = {}
    exec(compile(source, file, "exec"), scope)
    return scope["call"]


def check_location(_status):
    """Must be called on the line of the failing call."""
    global checked_count
    frame = sys._getframe(1)
    text = OPENCL.clshim_last_explanation().decode()
    if sys.version_info < (3, 11):
        assert ".py:" not in text, text
    else:
        expected = f"  at {frame.f_code.co_qualname} ({frame.f_code.co_filename}:{frame.f_lineno})"
        assert text.splitlines()[1] == expected, (text, expected)
    checked_count += 1


def call_directly():
    check_location(OPENCL.clFlush(None))
    check_location(OPENCL_WITH_GIL.clFlush(None))


def generate():
    yield
    check_location(OPENCL.clFlush(None))


async def call_in_coroutine():
    await asyncio.sleep(0)
    check_location(OPENCL.clFlush(None))


class Resource:
    def __init__(self):
        check_location(OPENCL.clFlush(None))

    def __del__(self):
        check_location(OPENCL.clFlush(None))


def call_forever():
    while True:
        OPENCL.clFlush(None)


# The interpreter specializes code after some repetitions.
for _ in range(100):
    call_directly()
    Resource()
list(generate())
asyncio.run(call_in_coroutine())
threads = [threading.Thread(target=call_directly) for _ in range(2)]
for thread in threads:
    thread.start()
    thread.join()

# A wrapper package, and code that it generates.
wrapper = compile_function("/site-packages/tinygrad/ops.py", "def call(f): return eval('f(None)')")
check_location(wrapper(OPENCL.clFlush))

# Each character size, and code objects that reuse the addresses of freed ones.
for index, file in enumerate(["a.py", "b.py", "\u00e9.py", "\u4e2d.py", "\U0001f600.py"]):
    source = "def call(f, check):" + "\n" * (1 + 70 * index) + " check(f(None))"
    compile_function(file, source)(OPENCL.clFlush, check_location)

print(checked_count, "locations")
# Finalization frees this thread's state, possibly during a call.
threading.Thread(target=call_forever, daemon=True).start()
