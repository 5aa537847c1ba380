// The order of sort keys, and the buffers of one pass. Keys keep their bits; `rank_of` is taken
// afresh wherever it is needed.

@bind var<storage, read> keys: array<${"vec4<u32>" if ENTRY == "count" else "u32"}>;
@bind var<storage, read> values: array<u32>;
@bind var<storage, read_write> keys_out: array<u32>;
@bind var<storage, read_write> values_out: array<u32>;

// An unsigned number that orders and ties as the key does.
fn rank_of(key: u32) -> u32 {
# if ORDER == ORDER_FLOAT
    let rank = select(select(key | SIGN, 0u - key, key >= SIGN), ALL, (key & ~SIGN) > INFINITY);
# else
    let rank = key${" ^ SIGN" if ORDER == ORDER_SIGNED else ""};
# endif
    return ${"~" if DESCENDING else ""}rank;
}
