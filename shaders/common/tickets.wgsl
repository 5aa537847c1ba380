// What the workgroups of a single pass share: the order in which they take tiles, and the totals that they publish.
//
// WebGPU does not promise that a workgroup goes on while another waits for it. So a wait is bounded, and a
// workgroup that gives up computes the missing total itself. This is the decoupled fallback of Smith, Levien and Owens.
//
// Parameters:
//   SPINS     How often a workgroup reads a missing status before it gives up.
//   WITHHOLD  Whether every third tile publishes nothing, so that tests reach the fallback.

const SPINS = ${SPINS}u;
// The first TICKET_WORDS count the tiles that have been taken, and the tiles' statuses follow. All start at 0.
@bind var<storage, read_write> statuses: array<atomic<u32>>;
const TICKET_WORDS = 32u;

var<workgroup> ticket: u32;

// The next tile by one of the counts. Whatever the order of workgroups, all earlier tiles have been started.
fn draw_ticket(thread: u32, count: u32) -> u32 {
    if thread == 0u { ticket = atomicAdd(&statuses[count], 1u); }
    return workgroupUniformLoad(&ticket);
}

fn publishes(tile: u32) -> bool { return ${"tile % 3u != 0u" if WITHHOLD else "true"}; }
