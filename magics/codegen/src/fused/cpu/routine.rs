//! The routine that sweeps one tile: it lays out the rings, and at each step calls every group's function.

use itertools::Itertools;

use super::groups::Group;
use super::prefetch;
use super::rows::{FUNCTION, function};
use super::tiling::{Tiling, round_up};
use crate::cpp::{VECTORS, Writer, type_name};
use crate::fused::{AXES, Fusion, LAST, MIDDLE, Point, SWEEP};
use crate::routine::{NAME, Range, Routine};

const TILES: &str = include_str!("tiles.hpp");

pub fn write(fusion: &Fusion, groups: &[Group], tiling: &Tiling) -> Routine {
    let mut w = Writer::new();
    w.lone_work_items();
    w.require(VECTORS);
    w.require(TILES);
    let (tile, extents) = (tiling.tile, fusion.extents);
    w.line(format!(
        "const tile::Box own = tile::numbered(get_nd_item<1>().get_group(0), {}, {});",
        braced(tile),
        braced(extents)
    ));
    let reaches = groups.iter().map(|group| reach(fusion, group)).join(",\n    ");
    w.line(format!("static const tile::Reach reaches[] = {{\n    {reaches}}};"));
    w.line(format!("tile::Box boxes[{0}];\ntile::cover(boxes, reaches, {0}, own);", groups.len()));
    let margin = lay_out_rings(&mut w, fusion, groups, tiling);
    fusion.folds_by_parts().for_each(|(_, fold)| w.line(fold.declaration()));

    let early = groups.iter().map(|group| group.before[SWEEP] - group.lag).max().unwrap_or(0);
    let late = groups.iter().map(|group| group.after[SWEEP] + group.lag).max().unwrap_or(0);
    w.line("#pragma nounroll");
    w.open(format!(
        "for (int64_t y = own.lo[0] - {early}L, step = 0; y < own.hi[0] + {late}; y += {0}, step += {0})",
        tiling.block
    ));
    let mut texts: Vec<String> = Vec::new();
    let streams = prefetch::streams(&mut w, fusion, groups, tiling);
    for (place, group) in groups.iter().enumerate() {
        let function = function(fusion, group, tiling, tiling.jams[place], streams[place].len());
        function.preludes.iter().for_each(|prelude| w.require(prelude));
        let number = texts.iter().position(|text| *text == function.text).unwrap_or_else(|| {
            w.before += &(function.text.replace(FUNCTION, &format!("{NAME}_rows{}", texts.len())) + "\n");
            texts.push(function.text);
            texts.len() - 1
        });
        let lists = function.stages.iter().map(|stage| {
            let seat = tiling.rings.seats[stage];
            let slots = tiling.rings.rings[seat.ring].slots;
            format!(
                "slots{} + {margin} + unsigned(step + {}) % {slots}",
                seat.ring,
                (seat.shift - group.lag).rem_euclid(slots)
            )
        });
        let arguments = function.arguments.into_iter().map(|argument| w.argument(argument)).collect_vec();
        let all = [format!("boxes[{place}]"), format!("y - {}", group.lag)].into_iter();
        let all = all
            .chain(streams[place].iter().cloned())
            .chain(lists)
            .chain(group.totals().map(|fold| format!("&total{}", fold.number)))
            .chain(group.needs_tile().then(|| "own".into()))
            .chain(arguments);
        w.line(format!("{NAME}_rows{number}({});", all.format(", ")));
    }
    w.close();

    let count = (0..AXES).map(|axis| (round_up(extents[axis], tile[axis]) / tile[axis]) as u64).product();
    for (store, fold) in fusion.folds_by_parts() {
        let totals = w.write(&store.totals(count as i64));
        w.line(format!(
            "{totals}[{} + get_nd_item<1>().get_group(0)] = total{};",
            fold.turn as u64 * count,
            fold.number
        ));
    }
    let sizes = (0..AXES).filter(|&axis| extents[axis] > 1).map(|axis| tile[axis].min(extents[axis])).join(" × ");
    w.finish("fused", Range { groups: vec![count], local: vec![1] }, format!("tiles of {sizes}"), Vec::new())
}

fn braced(point: Point) -> String {
    format!("{{{}}}", point.iter().format(", "))
}

/// A group's `tile::Reach`.
fn reach(fusion: &Fusion, group: &Group) -> String {
    let bounds = |bounds: Point, none: &str| {
        let bound = |axis: usize| {
            if fusion.periodic[axis] && !group.is_store() { none.into() } else { bounds[axis].to_string() }
        };
        format!("{{{}}}", (0..AXES).map(bound).join(", "))
    };
    let (lo, hi) = (bounds(group.needed.lo, "-tile::far"), bounds(group.needed.hi, "tile::far"));
    format!("{{{}, {}, {{{lo}, {hi}}}}}", braced(group.before), braced(group.after))
}

/// Declares each ring and the list of its slots, and gives the number of entries that a list has before those of a
/// step. A slot's pointer is offset so that the tile's own coordinates index it.
fn lay_out_rings(w: &mut Writer, fusion: &Fusion, groups: &[Group], tiling: &Tiling) -> i64 {
    let offsets = || groups.iter().flat_map(|group| &group.taps).map(|tap| tap.offset);
    let farthest = |axis: usize| offsets().map(|offset| offset[axis].abs()).max().unwrap_or(0);
    let (slice, margin) = (tiling.slice, farthest(SWEEP));
    let corner = |axis: usize| match format!("own.lo[{axis}] - {}", slice.before[axis]) {
        corner if fusion.periodic[axis] => format!("({corner})"),
        corner => format!("np::maximum({corner}, 0L)"),
    };
    let row = if slice.rows > 1 { format!("{} * {} + ", corner(MIDDLE), slice.pitch) } else { String::new() };
    w.line(format!("const int64_t corner = {row}{};", corner(LAST)));
    // Points that are not needed may read this far outside the ring.
    let (padding, size) = (round_up(farthest(MIDDLE) * slice.pitch + farthest(LAST), 64), slice.rows * slice.pitch);
    for (number, ring) in tiling.rings.rings.iter().enumerate() {
        let (name, slots, length) = (type_name(ring.dtype), ring.slots, ring.slots + 2 * margin + tiling.block);
        w.line(format!(
            "alignas(64) {name} ring{number}[{}];\n{name}* slots{number}[{length}];",
            slots * size + 2 * padding
        ));
        w.line(format!(
            "tile::list_slots(slots{number}, {length}, ring{number} + {padding} - corner, {slots}, {size});"
        ));
    }
    margin
}
