// The order of sort keys, and the buffers of one pass. Keys keep their bits; `rank_of` is taken
// afresh wherever it is needed.
//
// Parameters:
//   KEY_BYTES   The size of a key: 4 or 8.
//   ORDER       How keys compare: ORDER_UNSIGNED, ORDER_SIGNED or ORDER_FLOAT.
//   DESCENDING  Whether the largest key comes first.
//   ENTRY       The name of the entry point that is being compiled.

alias Key = ${"u32" if KEY_BYTES == 4 else "vec2<u32>"};

@bind var<storage, read> keys: array<${"vec4<u32>" if ENTRY == "histogram" else "Key"}>;
@bind var<storage, read> values: array<u32>;
@bind var<storage, read_write> keys_out: array<Key>;
@bind var<storage, read_write> values_out: array<u32>;

// An unsigned number that orders and ties as the key does. Both zeros get the same rank, and every NaN gets the
// highest.
fn rank_of(key: Key) -> Key {
# if KEY_BYTES == 8 and ORDER == ORDER_FLOAT
    let number_rank = select(key | vec2(0u, SIGN), negate64_if(key, true), key.y >= SIGN);
    let is_nan = less64(vec2(0u, 0x7FF00000u), key & vec2(ALL, ~SIGN));
    let rank = select(number_rank, vec2(ALL), is_nan);
# elif KEY_BYTES == 8
    let rank = key${" ^ vec2(0u, SIGN)" if ORDER == ORDER_SIGNED else ""};
# elif ORDER == ORDER_FLOAT
    let number_rank = select(key | SIGN, 0u - key, key >= SIGN);
    let is_nan = (key & ~SIGN) > INFINITY;
    let rank = select(number_rank, ALL, is_nan);
# else
    let rank = key${" ^ SIGN" if ORDER == ORDER_SIGNED else ""};
# endif
    return ${"~" if DESCENDING else ""}rank;
}

const DIGITS = 256u;

// One byte of a key's rank, counted from the lowest.
fn digit_of(key: Key, byte: u32) -> u32 {
    let rank = rank_of(key);
    let word = ${"rank" if KEY_BYTES == 4 else "select(rank.x, rank.y, byte >= 4u)"};
    return (word >> (byte % 4u * 8u)) & 0xFFu;
}
