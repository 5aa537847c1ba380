// Counts the submissions that have run to their end. It is the last dispatch of each.
//
// Parameters:
//   STEP  What each submission adds to the count.

@bind var<storage, read_write> count: u32;

@compute @workgroup_size(1) fn count_submission() {
    count += ${STEP}u;
}
