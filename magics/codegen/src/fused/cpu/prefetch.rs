//! Has each step ask the cache for the slices that the next one will load and store.
//!
//! Only the first and last groups of a step touch memory. Left alone they would wait for it, and it would stand idle
//! while the others work. So every group's loop fetches a share, one line for each turn.

use itertools::Itertools;

use super::groups::Group;
use super::streaming::{is_fresh, streamed_copy};
use super::tiling::Tiling;
use crate::cpp::Writer;
use crate::fused::{Field, Fusion, LAST, MIDDLE, SWEEP};

/// More than this many in one loop would crowd out its own loads.
const MOST_STREAMS: usize = 3;

const MOST_PARTS: usize = 8;

/// An address that is mapped, since fetching one that is not would walk the page tables each time.
const IDLE: &str = "{uint64_t(boxes)}";

/// For each group, the same number of `tile::Stream`s, as text inside the sweep's loop.
pub fn streams(w: &mut Writer, fusion: &Fusion, groups: &[Group], tiling: &Tiling) -> Vec<Vec<String>> {
    let has_loop = |group: &Group| streamed_copy(group, tiling).is_none();
    let takers = groups.iter().positions(|group| is_wide(fusion, group) && has_loop(group)).collect_vec();
    let mut streams = vec![Vec::new(); groups.len()];
    if !tiling.prefetches || takers.is_empty() {
        return streams;
    }
    let mut wanted = Vec::new();
    for stage in &fusion.stages {
        let Some(field) = stage.field() else { continue };
        let stream = stream(w.read(&field.access.buffer), w, field, stage.lag);
        if !stage.edge_only {
            wanted.push(stream);
        } else {
            let (above, below) = (stage.before[MIDDLE], stage.after[MIDDLE]);
            w.line(format!("tile::fetch_row_ends({}, {}, own, {above}, {below});", stream(0), tiling.block));
        }
    }
    for store in fusion.stores.iter().filter(|store| 2 * store.region.extent(LAST) > fusion.extents[LAST]) {
        let Some(field) = store.to.field() else { continue };
        let buffer = &field.access.buffer;
        if is_fresh(fusion, field) && !tiling.streamed.contains(buffer) {
            let pointer = fusion.target(w, buffer);
            wanted.push(stream(pointer, w, field, fusion.stages[store.stage].lag));
        }
    }
    // A loop that works out several slices at once passes each of a stream's once in that many.
    let together = takers.iter().map(|&group| tiling.jams[group].slices).max().unwrap_or(1);
    let wanted = wanted.iter().cartesian_product(0..together).map(|(stream, slice)| stream(tiling.block + slice));
    let wanted = wanted.collect_vec();
    // A core has only so many lines on their way, so where there are groups to spare, each takes a part of a row.
    let parts = (takers.len() / wanted.len().max(1)).clamp(1, MOST_PARTS);
    let wanted = (0..parts).cartesian_product(&wanted).collect_vec();
    let each = wanted.len().div_ceil(takers.len()).min(MOST_STREAMS);
    for (place, &group) in takers.iter().enumerate() {
        let lanes = groups[group].lanes.count;
        let text = |(part, stream): &(usize, &String)| {
            format!("tile::part({stream}, boxes[{group}], {lanes}, {part}, {parts})")
        };
        let own = |turn: usize| wanted.get(turn * takers.len() + place).map_or(IDLE.into(), text);
        streams[group] = (0..each).map(own).collect();
    }
    streams
}

fn is_wide(fusion: &Fusion, group: &Group) -> bool {
    2 * group.needed.points() > fusion.extents.iter().product()
}

/// Gives the text of a field's stream, for a number of slices after the step's first.
fn stream(pointer: String, w: &mut Writer, field: &Field, lag: i64) -> impl Fn(i64) -> String + use<> {
    let start = w.expr(&field.start, &mut |_, _| None);
    let [slice, row, point] = [SWEEP, MIDDLE, LAST].map(|axis| field.strides[axis]);
    move |ahead| {
        format!("tile::stream({pointer}, {start} + (y + {}) * {slice}L, {slice}L, {row}L, {point}L)", ahead - lag)
    }
}
