// Random words, as in isobit-core's recipe/philox.rs.
//
// A thread's neighbouring elements mostly lie in one block, so each draw of a program keeps the last block that it made.
// Draws past the fourth share those places.

// The position of a block's last word, which is never 0, and the stream and the key.
var<private> kept_positions: array<vec2<u32>, 4>;
var<private> kept_streams: array<vec4<u32>, 4>;
var<private> kept_blocks: array<vec4<u32>, 4>;

fn philox_block(position: vec2<u32>, stream: vec2<u32>, key: vec2<u32>) -> vec4<u32> {
    var words = vec4(shr64(position, 2u), stream);
# for round in range(10)
    let first${round} = mul64(words.x, 0xD2511F53u);
    let second${round} = mul64(words.z, 0xCD9E8D57u);
    let key${round} = key + vec2(${round * 0x9E3779B9 % 2 ** 32}u, ${round * 0xBB67AE85 % 2 ** 32}u);
    words = vec4(second${round}.y ^ words.y ^ key${round}.x, second${round}.x, first${round}.y ^ words.w ^ key${round}.y, first${round}.x);
# endfor
    return words;
}

// The pair of words that has the word at `position`.
fn op_philox_pair(draw: u32, position: vec2<u32>, stream: vec2<u32>, key: vec2<u32>) -> vec2<u32> {
    let place = draw % 4u;
    let last = position | vec2(3u, 0u);
    if any(kept_positions[place] != last) | any(kept_streams[place] != vec4(stream, key)) {
        kept_positions[place] = last;
        kept_streams[place] = vec4(stream, key);
        kept_blocks[place] = philox_block(position, stream, key);
    }
    return select(kept_blocks[place].xy, kept_blocks[place].zw, (position.x & 2u) != 0u);
}

fn op_philox_word(draw: u32, position: vec2<u32>, stream: vec2<u32>, key: vec2<u32>) -> u32 {
    let pair = op_philox_pair(draw, position, stream, key);
    return select(pair.x, pair.y, (position.x & 1u) != 0u);
}
