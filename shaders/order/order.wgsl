// The order of sort keys, and the buffers of one pass. Keys keep their bits; `rank_of` is taken
// afresh wherever it is needed.
//
// Parameters:
//   ORDER       How keys compare: ORDER_UNSIGNED, ORDER_SIGNED or ORDER_FLOAT.
//   DESCENDING  Whether the largest key comes first.
//   ENTRY       The name of the entry point that is being compiled.

@bind var<storage, read> keys: array<${"vec4<u32>" if ENTRY == "count" else "u32"}>;
@bind var<storage, read> values: array<u32>;
@bind var<storage, read_write> keys_out: array<u32>;
@bind var<storage, read_write> values_out: array<u32>;

// An unsigned number that orders and ties as the key does.
fn rank_of(key: u32) -> u32 {
# if ORDER == ORDER_FLOAT
    // Both zeros get the same rank, and every NaN gets the highest.
    let number_rank = select(key | SIGN, 0u - key, key >= SIGN);
    let is_nan = (key & ~SIGN) > INFINITY;
    let rank = select(number_rank, ALL, is_nan);
# else
    let rank = key${" ^ SIGN" if ORDER == ORDER_SIGNED else ""};
# endif
    return ${"~" if DESCENDING else ""}rank;
}
