//! Finds the arrays that a launch can store past the cache, which then need not fetch their old contents.
//!
//! Such stores are weakly ordered, but a work-item's end is a locked instruction, which waits for them.

use itertools::Itertools;
use syclab_lang::ir::{Access, Buffer, DType};

use super::groups::{Group, Output, Sink};
use super::tiling::Tiling;
use crate::cpp::position;
use crate::fused::{Field, Fusion, LAST, Tap, coordinate};

const LINE_BYTES: usize = 64;

/// Whether a field is stored to memory that the launch does not read.
pub fn is_fresh(fusion: &Fusion, field: &Field) -> bool {
    let is_loaded = fusion.stages.iter().any(|stage| stage.field() == Some(field) && !stage.edge_only);
    fusion.spares.contains(&field.access.buffer) || !is_loaded
}

/// The ring and the memory of a group that only copies rows from one to the other. It can keep to the memory's lines.
fn copied(group: &Group) -> Option<(Tap, &Access)> {
    let [Output { sink: Sink::Memory(target), value, .. }] = &group.outputs[..] else { return None };
    let fills_lines = group.lanes.count * value.dtype().bytes() == LINE_BYTES && value.dtype() != DType::Bool;
    let suits = fills_lines && group.lanes.step(&position(target)) == Some(1);
    Some((Tap::only(value).filter(|tap| suits && tap.is_centred())?, target))
}

/// As `copied`, if the tiling streams that memory.
pub fn streamed_copy<'a>(group: &'a Group, tiling: &Tiling) -> Option<(Tap, &'a Access)> {
    copied(group).filter(|(_, target)| tiling.streamed.contains(&target.buffer))
}

/// Whether each vector that the group stores there is a whole cache line.
pub fn is_line(group: &Group, Access { buffer, at }: &Access) -> bool {
    let lanes = group.lanes.count;
    lanes * buffer.dtype.bytes() == LINE_BYTES
        && at.last() == Some(&coordinate(LAST, 0))
        && buffer.shape[at.len() - 1].is_multiple_of(lanes)
}

/// The fresh arrays that some group stores in whole cache lines.
pub fn streamed(fusion: &Fusion, groups: &[Group]) -> Vec<Buffer> {
    let suits = |buffer: &Buffer| {
        let mut sinks = groups.iter().flat_map(|group| group.outputs.iter().map(move |output| (group, &output.sink)));
        sinks.any(|(group, sink)| {
            matches!(sink, Sink::Memory(to) if to.buffer == *buffer && (is_line(group, to) || copied(group).is_some()))
        })
    };
    let fields = fusion.stores.iter().filter_map(|store| store.to.field());
    let (fresh, read): (Vec<_>, Vec<_>) = fields.partition(|field| is_fresh(fusion, field));
    let buffers = fresh.into_iter().map(|field| field.access.buffer.clone()).unique();
    buffers.filter(|buffer| suits(buffer) && read.iter().all(|field| field.access.buffer != *buffer)).collect()
}
