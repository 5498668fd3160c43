//! Picks the size of the tiles, by a model of a core with two cache levels of its own.
//!
//! The constants were fitted on AMD Zen 3. They only have to rank choices, and other recent cores rank them alike.

use itertools::{Itertools, iproduct, izip};
use rustc_hash::FxHashSet;
use syclab_lang::ir::{Assign, BinaryOp, Buffer, Expr, Node};

use super::groups::Group;
use super::rings::Rings;
use super::streaming::streamed;
use crate::cpp::Lanes;
use crate::fused::{AXES, Fusion, LAST, MIDDLE, Point, SWEEP, Tap};
use crate::passes::{cost, own_cost};
use crate::target::Limits;

const CYCLES_A_SECOND: f64 = 3e9;
/// As `passes::cost` counts them, in a routine of the plain schedule.
const OPERATIONS_A_CYCLE: f64 = 2.0;
/// What it costs to start a row, and to call a group's function.
const ROW_CYCLES: f64 = 70.0;
const CALL_CYCLES: f64 = 40.0;
/// The bytes that one core moves from main memory in a second, and the most cores that get that much at once.
const CORE_BANDWIDTH: f64 = 20e9;
const SATURATING_CORES: usize = 12;
/// A short stretch of memory takes as long as one that is this many bytes longer.
const STRETCH_BYTES: f64 = 1024.0;
/// What a processor's shared cache may hold. No SYCL query gives it.
const LAST_CACHE_BYTES: f64 = 32e6;
const PAGE_BYTES: i64 = 4096;
/// The rings lie on a thread's stack.
const MOST_RING_BYTES: i64 = 3 << 20;
/// Several rows at once share loads, but only while all fit in registers.
const LARGEST_JAMMED: f64 = 30.0;
/// With 16 registers, in 3D.
const MOST_JAMMED_READS: usize = 20;

pub struct Tiling {
    pub tile: Point,
    /// The slices that each group works out in a step.
    pub block: i64,
    /// For each group.
    pub jams: Vec<Jam>,
    pub rings: Rings,
    pub slice: Slice,
    /// Whether the arrays come from main memory, and so are worth fetching early.
    pub prefetches: bool,
    /// The arrays that are written past the cache.
    pub streamed: Vec<Buffer>,
    pub seconds: f64,
}

/// What one turn of a group's fast loop works out a vector of.
#[derive(Clone, Copy)]
pub struct Jam {
    pub slices: i64,
    pub rows: i64,
}

/// The shape of a slot in a ring.
#[derive(Clone, Copy)]
pub struct Slice {
    /// How far before the tile it starts.
    pub before: Point,
    pub rows: i64,
    pub pitch: i64,
}

pub fn bandwidth(limits: &Limits) -> f64 {
    CORE_BANDWIDTH * limits.compute_units.min(SATURATING_CORES) as f64
}

pub fn arithmetic(assign: &Assign, limits: &Limits) -> f64 {
    let vectors = Lanes::vectors(limits.vector_bytes, &assign.value, &assign.extents);
    vectors * cost(&assign.value) as f64 / (OPERATIONS_A_CYCLE * CYCLES_A_SECOND * limits.compute_units as f64)
}

pub fn round_up(value: i64, unit: i64) -> i64 {
    (value + unit - 1) / unit * unit
}

/// The quickest tiling, or nothing if the rings are too large for any.
pub fn choose(fusion: &Fusion, groups: &[Group], limits: &Limits) -> Option<Tiling> {
    let extents = fusion.extents;
    let unit = groups.iter().map(|group| group.lanes.count as i64).max()?;
    // A block of short slices is still in the first cache when the next group reads it.
    let block = match extents {
        [1, 1, _] => 1,
        [_, 1, _] => 8,
        _ => 2,
    };
    let cycles = groups.iter().map(cycles_a_vector).collect_vec();
    let gains = |group: &Group| group.taps.len() > 1 || loads(group).len() > 2;
    let jams = groups.iter().zip(&cycles).map(|(group, &cycles)| {
        let count = match cycles {
            // Tests get each for some of their sizes.
            _ if limits.tiny_tiles => 1 << (extents[LAST] % 3),
            _ if !gains(group) || cycles > LARGEST_JAMMED => 1,
            _ if cycles > LARGEST_JAMMED / 3.0 => 2,
            _ => 4,
        };
        // The widest vectors come with twice as many registers.
        let count = count.min(match limits.vector_bytes {
            64.. => 4,
            _ if !limits.tiny_tiles
                && extents[MIDDLE] > 1
                && group.taps.len() + loads(group).len() > MOST_JAMMED_READS =>
            {
                1
            }
            _ => 2,
        });
        Jam { slices: count.min(block), rows: if extents[MIDDLE] > 1 { (count / block).max(1) } else { 1 } }
    });
    let jams = jams.collect_vec();
    let rings = Rings::new(fusion, groups, block, &jams);
    let model = Model { fusion, groups, limits, cycles, jams: &jams, unit, block, ring_bytes: rings.bytes_per_point() };
    let candidates = match limits.tiny_tiles {
        true => vec![[round_up(5.min(extents[SWEEP]), fusion.band()), 3.min(extents[MIDDLE]), 2 * unit]],
        false => model.candidates(),
    };
    let priced = candidates.into_iter().filter_map(|tile| Some((model.seconds(tile)?, tile)));
    let (seconds, tile) = priced.min_by(|a, b| a.0.total_cmp(&b.0))?;
    let slice = model.slice(tile);
    // A loop that goes through the planes of a long history never finds the next ones in the cache.
    let stored = fusion.stores.iter().filter_map(|store| Some(store.to.field()?.access.buffer.bytes() as f64));
    let bytes = stored.fold(extents.iter().product::<i64>() as f64 * fusion.bytes_per_point(), f64::max);
    let prefetches = extents[SWEEP] > 1 && (limits.tiny_tiles || bytes > LAST_CACHE_BYTES);
    let streamed =
        if limits.tiny_tiles || bytes > 2.0 * LAST_CACHE_BYTES { streamed(fusion, groups) } else { Vec::new() };
    Some(Tiling { tile, block, jams, rings, slice, prefetches, streamed, seconds })
}

fn nodes(group: &Group) -> FxHashSet<Expr> {
    let mut nodes = FxHashSet::default();
    group.outputs.iter().for_each(|output| output.inner.visit(&mut |node| nodes.extend([node.clone()])));
    nodes
}

fn loads(group: &Group) -> Vec<Expr> {
    nodes(group).into_iter().filter(|node| matches!(**node, Node::Load(_))).collect()
}

/// A core starts two loads, two additions and two other operations a cycle, and never quite keeps all busy.
fn cycles_a_vector(group: &Group) -> f64 {
    let (mut moves, mut additions, mut others) = (2 * group.outputs.len(), 0, 0);
    for node in nodes(group)
        .iter()
        .filter(|node| Tap::only(node).is_some() || group.lanes.step(node) != Some(0) || !Tap::all(node).is_empty())
    {
        match &**node {
            Node::Load(_) => moves += 1,
            Node::Binary(BinaryOp::Add | BinaryOp::Sub, ..) if node.dtype().is_float() => additions += 1,
            _ => others += own_cost(node),
        }
    }
    let busiest = moves.max(additions).max(others) as f64;
    busiest / 2.0 + (moves + additions + others) as f64 / 30.0
}

struct Model<'a> {
    fusion: &'a Fusion,
    groups: &'a [Group],
    limits: &'a Limits,
    /// For each group.
    cycles: Vec<f64>,
    jams: &'a [Jam],
    /// Every group's lanes divide it.
    unit: i64,
    block: i64,
    ring_bytes: i64,
}

impl Model<'_> {
    fn candidates(&self) -> Vec<Point> {
        let extents = self.fusion.extents;
        let evenly = |axis: usize, most: i64, unit: i64| {
            let count = round_up(extents[axis], most) / most;
            round_up(round_up(extents[axis], count) / count, unit)
        };
        let widths = [64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096];
        let widths = widths.map(|most| evenly(LAST, most, self.unit)).into_iter().dedup();
        let depths = [8, 12, 16, 24, 32, 48, 64, 96, 128]
            .map(|most| evenly(MIDDLE, most, extents[MIDDLE].min(2)))
            .into_iter()
            .dedup();
        let cores = self.limits.compute_units as i64;
        let mut tiles = Vec::new();
        for (depth, width) in iproduct!(depths, widths) {
            let columns = round_up(extents[MIDDLE], depth) / depth * (round_up(extents[LAST], width) / width);
            let cuts = [1, 2, cores, round_up(cores, columns) / columns, round_up(4 * cores, columns) / columns];
            let height = |cuts: i64| round_up(round_up(extents[SWEEP], cuts) / cuts, self.fusion.band());
            tiles.extend(cuts.map(|cuts| [height(cuts), depth, width]).into_iter().unique());
        }
        tiles
    }

    fn slice(&self, tile: Point) -> Slice {
        let widest = |side: fn(&Group) -> Point, axis: usize| {
            let halo = self.groups.iter().map(|group| side(group)[axis]).max().unwrap_or(0);
            if axis == LAST { round_up(halo, self.unit) } else { halo }
        };
        let before = std::array::from_fn(|axis| widest(|group| group.before, axis));
        let extent = |axis: usize| match before[axis] + tile[axis] + widest(|group| group.after, axis) {
            extent if self.fusion.periodic[axis] => extent,
            extent => extent.min(self.fusion.extents[axis]),
        };
        let (rows, least) = (extent(MIDDLE), round_up(extent(LAST), self.unit));
        let bytes =
            self.groups.iter().flat_map(Group::rings).map(|stage| self.fusion.stages[stage].dtype.bytes()).max();
        // Rows a power of two apart would compete for a few sets of the cache. And a load waits for a recent store
        // to the same place in another page, so no nearby slot should lie just short of whole pages further on.
        let clashes = |&pitch: &i64| {
            let short = |slots: i64| (-slots * rows * pitch * bytes.unwrap_or(0) as i64).rem_euclid(PAGE_BYTES);
            (pitch % 128 == 0, (1..=8).filter(|&slots| short(slots) <= 256).count())
        };
        let pitch = (0..4).map(|more| least + more * self.unit).min_by_key(clashes).unwrap_or(least);
        Slice { before, rows, pitch }
    }

    /// The share of the points along an axis that a tile works out, on average, with a halo of this width.
    fn covered(&self, tile: Point, axis: usize, halo: i64) -> f64 {
        let count = self.count(tile, axis);
        let seams = if self.fusion.periodic[axis] { count } else { count - 1.0 };
        self.fusion.extents[axis] as f64 + seams * halo as f64
    }

    fn count(&self, tile: Point, axis: usize) -> f64 {
        (self.fusion.extents[axis] as f64 / tile[axis] as f64).ceil()
    }

    fn seconds(&self, tile: Point) -> Option<f64> {
        let slice = self.slice(tile);
        let ring_bytes = self.ring_bytes * slice.rows * slice.pitch;
        if ring_bytes > MOST_RING_BYTES {
            return None;
        }
        let fields = self.fusion.stages.iter().filter(|stage| stage.field().is_some() && !stage.edge_only);
        let field_bytes: i64 = fields.map(|stage| (stage.window + self.block - 1) * stage.dtype.bytes() as i64).sum();
        let held = (ring_bytes + field_bytes * slice.rows * slice.pitch) as f64;
        // How much of what is read again has left the core's own cache by then.
        let spilt = (held / self.limits.cache_bytes as f64 - 0.6).clamp(0.0, 1.0);
        let across = self.count(tile, LAST);
        let mut cycles = 0.0;
        for (group, &each, jam) in izip!(self.groups, &self.cycles, self.jams) {
            let (lanes, together) = (group.lanes.count as i64, jam.slices * jam.rows);
            let share = |axis: usize| group.needed.extent(axis) as f64 / self.fusion.extents[axis] as f64;
            let along = |axis: usize| self.covered(tile, axis, group.before[axis] + group.after[axis]) * share(axis);
            let halo = round_up(group.before[LAST], lanes) + round_up(group.after[LAST], lanes);
            let vectors = self.covered(tile, LAST, halo) * share(LAST) / lanes as f64;
            let each = each * if together > 1 { 0.85 } else { 1.0 } + spilt * each / 12.0;
            cycles += along(SWEEP) * along(MIDDLE) * (vectors * each + across * ROW_CYCLES / together as f64);
            cycles += along(SWEEP) / self.block as f64 * self.count(tile, MIDDLE) * across * CALL_CYCLES;
        }
        let (before, after) = self.fusion.halo();
        let points: f64 = (0..AXES).map(|axis| self.covered(tile, axis, (before[axis] + after[axis]) / 2)).product();
        let widest = self.groups.iter().map(|group| self.limits.vector_bytes / group.lanes.count).max()? as f64;
        let is_whole_rows = across == 1.0;
        let stretch = tile[LAST] as f64 * widest * if is_whole_rows { tile[MIDDLE] as f64 } else { 1.0 };
        let bytes = points * self.fusion.bytes_per_point() * (1.0 + STRETCH_BYTES / stretch);
        let (tiles, cores) =
            (self.count(tile, SWEEP) * self.count(tile, MIDDLE) * across, self.limits.compute_units as f64);
        // A core that is held up holds up the launch by less when there are more tiles.
        let busiest = ((tiles / cores).ceil() + 0.1) / tiles;
        let memory = (bytes * busiest / CORE_BANDWIDTH).max(bytes / bandwidth(self.limits));
        let work = cycles * busiest / CYCLES_A_SECOND;
        Some(super::EMITTER.launch_seconds + work.max(memory) + 0.8 * work.min(memory))
    }
}
