//! A fusion as a routine for a CPU: each work-item takes a tile, and sweeps it with vector loops along its rows.
//!
//! Fields are read where they lie. A stage that others read lives in a ring of slices on the work-item's stack, small
//! enough to stay in the core's cache. `groups` decides which stages share a loop, `rings` where their slices go,
//! `tiling` the sizes, `prefetch` what each loop fetches early, and `streaming` what it stores past the cache. `rows`
//! writes each group as a function around a `row_loop`, with `sliding` for its loads, `patches` for its ends and
//! `folds`, and `routine` the sweep that calls them.

mod folds;
mod groups;
mod patches;
mod prefetch;
mod rings;
mod routine;
mod row_loop;
mod rows;
mod sliding;
mod streaming;
mod tiling;

use super::fusion::Fusion;
use super::plan::Emitter;
use crate::routine::Routine;
use crate::target::Limits;

pub const EMITTER: Emitter = Emitter {
    cost,
    emit,
    depths: &[1, 2, 4, 6, 8, 16, 32],
    most_flat: 0,
    launch_seconds: 15e-6,
    reply_seconds: 10e-6,
    arithmetic: tiling::arithmetic,
    bandwidth: tiling::bandwidth,
};

fn cost(fusion: &Fusion, limits: &Limits) -> Option<f64> {
    Some(tiling::choose(fusion, &groups::gather(fusion, limits)?, limits)?.seconds)
}

fn emit(fusion: &Fusion, limits: &Limits) -> Routine {
    let groups = groups::gather(fusion, limits).expect("the fusion has a cost");
    let tiling = tiling::choose(fusion, &groups, limits).expect("the fusion has a cost");
    routine::write(fusion, &groups, &tiling)
}
