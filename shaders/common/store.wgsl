// The result buffer. It is written either four elements at a time, from a multiple of four, or one at a
// time. A single byte is written with atomics, as other threads may write the rest of its word.
//
// Parameters:
//   OUT_BYTES  The size of a result: 1, 4 or 8, or with FOURS also 2.
//   FOURS      Whether results are stored four at a time. The file that includes this one may set it.
//   SUFFIX     What ends each name here, where a shader has several outputs.

# if FOURS
@bind var<storage, read_write> out${SUFFIX}: array<${"u32" if OUT_BYTES == 1 else "vec2<u32>" if OUT_BYTES == 2 else "vec4<u32>"}>;

fn store_four${SUFFIX}(at: u32, low: vec4<u32>, high: vec4<u32>) {
  # if OUT_BYTES == 1
    let bytes = (low & vec4(0xFFu)) << vec4(0u, 8u, 16u, 24u);
    out${SUFFIX}[at / 4u] = bytes.x | bytes.y | bytes.z | bytes.w;
  # elif OUT_BYTES == 2
    out${SUFFIX}[at / 4u] = (low.xz & vec2(0xFFFFu)) | (low.yw << vec2(16u));
  # elif OUT_BYTES == 4
    out${SUFFIX}[at / 4u] = low;
  # else
    out${SUFFIX}[at / 2u] = vec4(low.x, high.x, low.y, high.y);
    out${SUFFIX}[at / 2u + 1u] = vec4(low.z, high.z, low.w, high.w);
  # endif
}
# else
@bind var<storage, read_write> out${SUFFIX}: array<${ {1: "atomic<u32>", 4: "u32", 8: "vec2<u32>"}[OUT_BYTES] }>;

fn store${SUFFIX}(at: u32, value: vec2<u32>) {
  # if OUT_BYTES == 1
    let shift = 8u * (at % 4u);
    atomicAnd(&out${SUFFIX}[at / 4u], ~(0xFFu << shift));
    atomicOr(&out${SUFFIX}[at / 4u], (value.x & 0xFFu) << shift);
  # else
    out${SUFFIX}[at] = value${".x" if OUT_BYTES == 4 else ""};
  # endif
}
# endif
