// Messages between the blocks of a grid that is one cluster. Clusters exist from sm_90 on.
//
// Parameters:
//   CLUSTER  The blocks of the grid. With 1, no feature of clusters is used.
//   THREADS  Threads in a block, which has a warp for each block of the cluster.
#pragma once
#include "common/common.cuh"

// Waits for all threads of the cluster, and shows each what the others have written.
DEVICE void cluster_barrier() {
#if CLUSTER > 1
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
#else
    __syncthreads();
#endif
}

#if CLUSTER > 1
// Lives in shared memory. In each round, every block sends one message to every block.
//
// A message counts its own bytes on the receiver's `mbarrier`, so a round needs no fence. Even and odd
// rounds use different halves. No block can be two rounds ahead of another, whose message it needs.
template <class Message> struct Mailbox {
    static constexpr u32 PIECES = sizeof(Message) / sizeof(uint4);
    static_assert(alignof(Message) == sizeof(uint4) && PIECES <= WARP && CLUSTER * WARP <= THREADS,
                  "a warp sends a message to each block, and a lane each piece of it");

    Message inbox[2][CLUSTER];
    u64 barriers[2];

    static DEVICE u32 local(const void* shared) { return __cvta_generic_to_shared(shared); }

    // The address of the same variable in another block.
    static DEVICE u32 remote(const void* shared, u32 block) {
        u32 address;
        asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(local(shared)), "r"(block));
        return address;
    }

    // All threads must call it before the first round.
    DEVICE void open() {
        if (threadIdx.x < 2) {
            asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(local(&barriers[threadIdx.x]))
                         : "memory");
            asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
        }
        cluster_barrier();
    }

    // Sends `own`, and gives the message of each block. All threads must call it, for rounds 0, 1, 2 and
    // so on, with a barrier of the block between their reading of one round and the next call.
    DEVICE const Message* exchange(const Message& own, u32 round) {
        Message* const messages = inbox[round % 2];
        const u64* const barrier = &barriers[round % 2];
        const u32 receiver = threadIdx.x / WARP;
        const u32 lane = threadIdx.x % WARP;
        if (receiver < CLUSTER && lane < PIECES) {
            const uint4 piece = ((const uint4*)&own)[lane];
            const u32 to = remote((uint4*)&messages[blockIdx.x] + lane, receiver);
            asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32"
                         " [%0], {%1, %2, %3, %4}, [%5];"
                         :
                         : "r"(to), "r"(piece.x), "r"(piece.y), "r"(piece.z), "r"(piece.w),
                           "r"(remote(barrier, receiver))
                         : "memory");
        }
        if (threadIdx.x == THREADS - 1) {
            asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                         :
                         : "r"(local(barrier)), "r"((u32)sizeof(inbox[0]))
                         : "memory");
        }
        u32 has_arrived;
        do {
            asm volatile("{ .reg .pred done;"
                         " mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 done, [%1], %2;"
                         " selp.u32 %0, 1, 0, done; }"
                         : "=r"(has_arrived)
                         : "r"(local(barrier)), "r"(round / 2 % 2)
                         : "memory");
        } while (!has_arrived);
        return messages;
    }
};
#else
template <class Message> struct Mailbox {
    DEVICE void open() {}
    DEVICE const Message* exchange(const Message& own, u32) { return &own; }
};
#endif
