// The matrix product for results that are thin or small, whose time is that of reading the operands.
//
// A team of threads computes one block of the inner dimension for one tile. All of them carry deep slices
// to shared memory, an element at a time, so any strides and alignment will do. The first few multiply.
//
// Parameters:
//   THREADS    Threads in a block.
//   TEAM       Threads in a team.
//   TILE_M     The rows of a tile of the result.
//   TILE_N     The columns of a tile of the result.
//   ITEMS_M    The rows of a tile that one thread computes.
//   ITEMS_N    The columns of a tile that one thread computes.
//   DEPTH      The columns of the inner dimension in one slice: 16 or more.
//   A_ALONG_K  Whether neighbouring threads read `a` along the inner dimension.
//   B_ALONG_K  The same for `b`.
//   ELEMENT    As in element.cuh.
// All the sizes are powers of two.
#include "common/common.cuh"
#include "linalg/strided.cuh"

constexpr u32 TEAMS = THREADS / TEAM;
// The elements in 16 bytes.
constexpr u32 RUN = 16 / sizeof(Element);
// The columns in one turn of the loop that multiplies. Few chains need many reads under way.
constexpr u32 TURN = ITEMS_M * ITEMS_N >= 8 ? 8 : ITEMS_M * ITEMS_N >= 2 || DEPTH == 16 ? 16 : 32;

// One operand's slices, which lie in shared memory in the same order as in global memory.
template <u32 ROWS, u32 ITEMS, bool ALONG_K> struct Stage {
    // A slice is SLOW lines of FAST elements.
    static constexpr u32 FAST = ALONG_K ? DEPTH : ROWS;
    static constexpr u32 SLOW = ALONG_K ? ROWS : DEPTH;
    static constexpr u32 PITCH = ALONG_K ? DEPTH + RUN : ROWS;
    // The team covers DOWN lines of ACROSS elements at once, so a thread holds TALL x WIDE elements.
    static constexpr u32 ACROSS = FAST < TEAM ? FAST : TEAM;
    static constexpr u32 DOWN = TEAM / ACROSS;
    static constexpr u32 WIDE = FAST / ACROSS;
    static constexpr u32 TALL = (SLOW + DOWN - 1) / DOWN;
    // The threads that share the rows when they multiply.
    static constexpr u32 LANES = ROWS / ITEMS;

    struct __align__(16) Slice {
        Element at[SLOW][PITCH];
    };

    const u32 fast = threadIdx.x % ACROSS;
    const u32 slow = threadIdx.x % TEAM / ACROSS;
    const Operand<Stored>& operand;
    // The rows of the tile that lie inside the operand.
    const i32 rows;
    // The address of this thread's first element in the next slice.
    const Stored* next;
    Element held[TALL][WIDE];

    DEVICE Stage(const Operand<Stored>& operand, u32 batch, u32 first_row, u32 first_col)
        : operand(operand), rows(min((u32)operand.rows - first_row, ROWS)) {
        const u32 row = first_row + (ALONG_K ? slow : fast);
        const u32 col = first_col + (ALONG_K ? fast : slow);
        next =
            operand.data + batch * operand.batch_stride + row * operand.row_stride + col * operand.col_stride;
    }

    // Loads the next slice, of which only the first `cols` columns exist. Zeros pad it.
    DEVICE void fetch(i32 cols) {
        const i32 depth = min(cols, (i32)DEPTH);
        const i32 fast_left = (ALONG_K ? depth : rows) - (i32)fast;
        const i32 slow_left = (ALONG_K ? rows : depth) - (i32)slow;
        const u64 fast_step = ACROSS * (ALONG_K ? operand.col_stride : operand.row_stride);
        const u64 slow_step = DOWN * (ALONG_K ? operand.row_stride : operand.col_stride);
        const Stored* line = next;
        #pragma unroll
        for (i32 i = 0; i < (i32)TALL; i++) {
            #pragma unroll
            for (i32 j = 0; j < (i32)WIDE; j++) {
                const bool exists = i * (i32)DOWN < slow_left && j * (i32)ACROSS < fast_left;
                held[i][j] = exists ? read_from(operand, line + j * fast_step) : Element{};
            }
            line += slow_step;
        }
        next += DEPTH * operand.col_stride;
    }

    DEVICE void deliver(Slice& slice) const {
        if (DOWN > SLOW && slow >= SLOW) return;
        #pragma unroll
        for (u32 e = 0; e < TALL * WIDE; e++) {
            slice.at[slow + e / WIDE * DOWN][fast + e % WIDE * ACROSS] = held[e / WIDE][e % WIDE];
        }
    }

    // The row of a lane's item. Either way, the reads of a warp fall in different banks.
    static DEVICE u32 row_of(u32 lane, u32 item) {
        return ALONG_K ? item * LANES + lane : lane * ITEMS + item;
    }

    // Reads a lane's items in RUN columns from `first` on.
    static DEVICE void read(const Slice& slice, u32 lane, u32 first, Element (&items)[ITEMS][RUN]) {
        #pragma unroll
        for (u32 line = 0; line < (ALONG_K ? ITEMS : RUN); line++) {
            typedef Pack<ALONG_K ? RUN : ITEMS> Piece;
            const Element* const address =
                ALONG_K ? &slice.at[row_of(lane, line)][first] : &slice.at[first + line][row_of(lane, 0)];
            const Piece piece = *(const Piece*)address;
            #pragma unroll
            for (u32 e = 0; e < (ALONG_K ? RUN : ITEMS); e++) {
                items[ALONG_K ? line : e][ALONG_K ? e : line] = piece.at[e];
            }
        }
    }
};

typedef Stage<TILE_M, ITEMS_M, A_ALONG_K> StageA;
typedef Stage<TILE_N, ITEMS_N, B_ALONG_K> StageB;

// From the fastest to the slowest, teams count tiles down, tiles across, the batch, and the blocks.
KERNEL(THREADS, 512 / THREADS) thin(ARGUMENTS) {
    const auto& [a, b, out, k, batches, first_block, blocks] = args;
    __shared__ StageA::Slice slices_a[TEAMS];
    __shared__ StageB::Slice slices_b[TEAMS];
    const u32 team = threadIdx.x / TEAM;
    const u32 m = a.rows;
    const u32 n = b.rows;
    const u32 down = (m + TILE_M - 1) / TILE_M;
    const u32 across = (n + TILE_N - 1) / TILE_N;
    const u64 number = (u64)blockIdx.x * TEAMS + team;
    const u64 column = divide(number, down);
    const u64 result = divide(column, across);
    const u32 block = divide(result, batches);
    const u32 top = (number - column * down) * TILE_M;
    const u32 left = (column - result * across) * TILE_N;
    const u32 batch = result - block * batches;
    const u32 first = (first_block + block) * BLOCK;
    // The last block of threads may have teams to spare.
    const bool has_work = block < blocks;
    const i32 length = has_work ? min((u32)k - first, BLOCK) : 0;
    // Teams share their barriers, so they all go as far as the longest may.
    const i32 longest = TEAMS > 1 ? min((u32)k, BLOCK) : length;

    const u32 lane_m = threadIdx.x % TEAM / StageB::LANES;
    const u32 lane_n = threadIdx.x % StageB::LANES;
    const bool multiplies = has_work && lane_m < StageA::LANES;
    StageA stage_a(a, batch, top, first);
    StageB stage_b(b, batch, left, first);
    Element sums[ITEMS_M][ITEMS_N] = {};

    // Each round fetches the slice at `start`, and multiplies the one before it.
    #pragma unroll 1
    for (i32 start = 0;; start += DEPTH) {
        if (start < longest) {
            stage_a.fetch(length - start);
            stage_b.fetch(length - start);
        }
        // Zeros past the end can only turn -0 into +0, which the last addition does anyway.
        const i32 cols = multiplies && start > 0 ? min(length - start + (i32)DEPTH, (i32)DEPTH) : 0;
        #pragma unroll 1
        for (i32 col = 0; col < cols; col += TURN) {
            #pragma unroll
            for (u32 run = 0; run < TURN; run += RUN) {
                Element x[ITEMS_M][RUN], y[ITEMS_N][RUN];
                StageA::read(slices_a[team], lane_m, col + run, x);
                StageB::read(slices_b[team], lane_n, col + run, y);
                #pragma unroll
                for (u32 e = 0; e < RUN * ITEMS_M * ITEMS_N; e++) {
                    const u32 c = e / (ITEMS_M * ITEMS_N);
                    const u32 i = e / ITEMS_N % ITEMS_M;
                    const u32 j = e % ITEMS_N;
                    sums[i][j] = multiply_add(x[i][c], y[j][c], sums[i][j]);
                }
            }
        }
        if (start >= longest) break;
        __syncthreads();
        stage_a.deliver(slices_a[team]);
        stage_b.deliver(slices_b[team]);
        __syncthreads();
    }

    if (!multiplies) return;
    #pragma unroll
    for (u32 e = 0; e < ITEMS_M * ITEMS_N; e++) {
        const u32 i = e / ITEMS_N;
        const u32 j = e % ITEMS_N;
        const u32 row = top + StageA::row_of(lane_m, i);
        const u32 col = left + StageB::row_of(lane_n, j);
        if (row < m && col < n) out[(result * m + row) * n + col] = added_to_zero(sums[i][j]);
    }
}
