/* The kernels of the memory check. A slot of `log` keeps the least offset at which a byte changed. */
#define GUARD_BYTES 4096
#define NO_SLOT ((ulong)-1)

/* Restores the guards of `memory`, whose data follows the first guard. `layout` is the data's size,
 * with the guards' byte value in the top byte. The second guard is read from the 16-byte boundary at
 * or before the data's end. Offsets count through the first guard, and then from that boundary. */
void restore_guards_of(global uchar *memory, ulong layout, global uint *log, ulong slot) {
  if (!memory) return;
  uchar pattern = layout >> 56;
  ulong data_end = GUARD_BYTES + (layout << 8 >> 8), boundary = data_end & ~15UL;
  uint4 expected = (uint4)(pattern * 0x01010101u);
  for (uint chunk = 16 * get_global_id(0); chunk < 2 * GUARD_BYTES; chunk += 16 * get_global_size(0)) {
    ulong start = chunk < GUARD_BYTES ? chunk : boundary + chunk - GUARD_BYTES;
    uint4 difference = *(global uint4 *)(memory + start) ^ expected;
    if ((difference.x | difference.y | difference.z | difference.w) == 0) continue;
    /* With constant bounds, llvmpipe unrolls this loop and compiles for many seconds. */
    for (uint byte = chunk == GUARD_BYTES ? data_end - boundary : 0; byte < 16; byte++) {
      if (memory[start + byte] == pattern) continue;
      memory[start + byte] = pattern;
      if (slot != NO_SLOT) atomic_min(log + slot, chunk + byte);
    }
  }
}

/* `values` has four layouts, and then four slots. */
kernel void clshim_restore_guards(global uint *log, ulong8 values, global uchar *memory0, global uchar *memory1,
                                  global uchar *memory2, global uchar *memory3) {
  restore_guards_of(memory0, values.s0, log, values.s4);
  restore_guards_of(memory1, values.s1, log, values.s5);
  restore_guards_of(memory2, values.s2, log, values.s6);
  restore_guards_of(memory3, values.s3, log, values.s7);
}

/* Compares `memory` with its snapshot, 64 bytes per work-item. Logs each changed byte, or else copies
 * it to `target`. `values` has the offsets in `memory` and `snapshots`, the size, and the slot. */
kernel void clshim_compare(global uint *log, ulong4 values, global const uchar *memory,
                           global const uchar *snapshots, global uchar *target) {
  global const uchar *current = memory + values.s0, *old = snapshots + values.s1;
  uint size = values.s2, end = min(size, 64 * (uint)get_global_id(0) + 64);
  for (uint chunk = 64 * get_global_id(0); chunk < end; chunk += 16) {
    if (chunk + 16 <= size && all(vload16(0, current + chunk) == vload16(0, old + chunk))) continue;
    for (uint index = chunk; index < min(size, chunk + 16); index++) {
      if (current[index] == old[index]) continue;
      if (!target) {
        atomic_min(log + values.s3, index);
        return;
      }
      target[index] = current[index];
    }
  }
}
