// Rounds of work that several blocks share, where a round needs the result of the one before it.
//
// CUDA does not promise that the blocks of a grid run together. So a block draws a ticket for each task, and
// waits only for tasks that running blocks have drawn. A block that starts late finds the earlier rounds done.
#pragma once
#include "common/common.cuh"

class Rounds {
    // Four counters, which are 0 between launches. They lie `spacing` apart, and so in different cache lines.
    enum Counter { TICKETS, TASKS_DONE, ROUNDS_DONE, BLOCKS_DONE, COUNTERS };
    u32* const counters;
    const u32 spacing;
    // A round has as many tasks as there are blocks. Tickets count the tasks of all rounds.
    const u32 blocks;
    u32 round = 0;
    u32 ticket;

    DEVICE u32* counter(Counter which) const { return counters + which * spacing; }

    // Reports a task as done, and draws another ticket. It says whether that task ended the round.
    DEVICE bool finish_task() {
        __shared__ u32 drawn[2];
        __syncthreads();
        if (threadIdx.x == 0) {
            __threadfence();
            const u32 done = atomicAdd(counter(TASKS_DONE), 1) + 1;
            const u32 next = atomicAdd(counter(TICKETS), 1);
            if (done == round * blocks) __threadfence();
            drawn[0] = done;
            drawn[1] = next;
        }
        __syncthreads();
        ticket = drawn[1];
        return drawn[0] == round * blocks;
    }

  public:
    // All threads must make each call.
    DEVICE Rounds(u32* counters, u32 spacing, u32 blocks)
        : counters(counters), spacing(spacing), blocks(blocks) {}

    DEVICE void start() { ticket = draw_ticket(counter(TICKETS)); }

    // Some block calls `work` with the number of each task, and the last to finish calls `conclude`. When this
    // returns, what `conclude` wrote can be read with `__ldcg`.
    template <class Work, class Conclude> DEVICE void run(Work work, Conclude conclude) {
        volatile u32* const rounds_done = counter(ROUNDS_DONE);
        const u32 first = round * blocks;
        round++;
        bool is_last = false;
        #pragma unroll 1
        while (ticket < first + blocks) {
            work(ticket - first);
            is_last = finish_task();
        }
        if (is_last) {
            conclude();
            __syncthreads();
        }
        if (threadIdx.x == 0) {
            if (!is_last) {
                while (*rounds_done < round) {
                }
            }
            __threadfence();
            if (is_last) *rounds_done = round;
        }
        __syncthreads();
    }

    // The last block to leave clears the counters.
    DEVICE void leave() {
        if (threadIdx.x != 0) return;
        __threadfence();
        if (atomicAdd(counter(BLOCKS_DONE), 1) + 1 < blocks) return;
        for (u32 i = 0; i < COUNTERS; i++) counters[i * spacing] = 0;
    }
};
