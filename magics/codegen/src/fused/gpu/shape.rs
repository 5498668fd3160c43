//! Picks the sizes of blocks, work-groups and tiles for a fusion, by estimating the time of each choice.
//!
//! A choice is bound by the instructions that it issues, halos included, or by the bytes that it moves, and it ends
//! with a tail in which the last tiles run alone. The constants were fitted to some thousands of timings on an H100.

use itertools::{Itertools, iproduct};

use super::block::Block;
use super::step::{Stages, Step};
use super::transfer::{SECTOR, WIDEST_PACK};
use super::words::{PER_WORD, in_words};
use crate::fused::{AXES, Fusion, LAST, MIDDLE, Point, Region, SWEEP};
use crate::target::Limits;

pub const LAUNCH_SECONDS: f64 = 2.5e-6;
const CLOCK: f64 = 1.75e9;

/// The cycles that the device takes to start a work-group.
const DISPATCH: f64 = 1.05;

/// Each compute unit has this many schedulers, which issue one sub-group's instruction a cycle.
const SCHEDULERS: i64 = 4;

/// The registers that a scheduler has for each lane, and the most that one work-item can have.
const REGISTERS: i64 = 512;
const MOST_REGISTERS: i64 = 255;

/// The most instructions in a step. More would miss the instruction cache and compile slowly.
const MOST_INSTRUCTIONS: f64 = 6000.0;

/// A stored region that lacks at most this much of the core is met by making the core smaller.
const THIN: i64 = 16;

/// The registers of a work-item, where a compute unit holds this many sub-groups.
pub fn allowed_registers(sub_groups: i64) -> i64 {
    (REGISTERS / divide_up(sub_groups, SCHEDULERS) / 8 * 8).min(MOST_REGISTERS)
}

pub fn bandwidth(limits: &Limits) -> f64 {
    21e9 * limits.compute_units as f64
}

/// How one axis is cut. Tile `t` covers `width` points from `first + t · pitch`, and owns `pitch` of them, starting
/// `before` in. At an edge that is not periodic, the halo is owned too.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    pub first: i64,
    pub width: i64,
    pub before: i64,
    pub pitch: i64,
    pub tiles: i64,
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub block: Block,
    pub lanes: i64,
    pub sub_groups: i64,
    /// How many slices of each field are on their way from memory.
    pub ahead: i64,
    /// How many slices further on the cache is asked for, if any.
    pub hint: i64,
    /// The steps in one turn of the sweep's loop. Windows turn round for nothing if it is a multiple of theirs.
    pub unroll: i64,
    /// The work-groups that a compute unit is to hold at once, which limits their registers.
    pub resident: i64,
    pub local_bytes: i64,
    pub middle: Cut,
    pub last: Cut,
    /// The slices that a tile owns. One that is not in the core owns fewer, since each takes longer.
    pub depth: i64,
    pub rim_depth: i64,
    /// The tiles along the sweep at the rim. Where there are fewer, the work-groups that are left over do nothing.
    pub layers: i64,
    pub seconds: f64,
}

/// What the choices share.
struct Work<'a> {
    fusion: &'a Fusion,
    limits: &'a Limits,
    lanes: i64,
    core: Region,
    halo: (Point, Point),
    /// The steps of a sweep beyond its tile's own.
    idle: i64,
    /// The least that a launch moves, and whether the cache holds that.
    bytes: f64,
    is_cached: bool,
    /// The bytes of the narrowest element that is stored.
    narrowest: i64,
}

pub fn choose(fusion: &Fusion, limits: &Limits) -> Option<Shape> {
    let shapes = candidates(fusion, limits).into_iter();
    let distance = |&Shape { block, sub_groups, .. }: &Shape| {
        (-block.per_cell, (block.columns - 2).abs(), (block.rows - 2).abs(), sub_groups)
    };
    if limits.tiny_tiles { shapes.min_by_key(distance) } else { shapes.min_by(|a, b| a.seconds.total_cmp(&b.seconds)) }
}

pub fn candidates(fusion: &Fusion, limits: &Limits) -> Vec<Shape> {
    let Some(&lanes) = limits.sub_group_sizes.iter().filter(|&&lanes| (8..=32).contains(&lanes)).max() else {
        return Vec::new();
    };
    let bytes = Region::whole(fusion.extents).points() as f64 * fusion.bytes_per_point();
    let (is_cached, (early, late)) = (bytes < 0.5 * limits.cache_bytes as f64, sweep_margins(fusion));
    let (core, halo) = (core(fusion), fusion.halo());
    let narrowest =
        fusion.stores.iter().map(|store| fusion.stages[store.stage].dtype.bytes() as i64).min().unwrap_or(1);
    let work =
        Work { fusion, limits, lanes: lanes as i64, core, halo, idle: early + late, bytes, is_cached, narrowest };
    let (rows, columns, sub_groups, aheads): (&[i64], &[i64], &[i64], &[i64]) = match fusion.extents {
        [1, 1, _] => (&[1], &[1, 2, 4, 8], &[1], &[0]),
        [1, _, _] => (&[1, 2, 3, 4, 6, 8], &[2, 4], &[8, 16, 24, 32], &[0]),
        [_, 1, _] => (&[1], &[1, 2, 4, 8], &[1], &[1, 2, 3]),
        _ => (&[1, 2, 3, 4], &[1, 2, 4], &[8, 12, 16, 24], &[1]),
    };
    let (words, mut shapes) = (in_words(fusion), Vec::new());
    for (fusion, per_cell) in [(fusion, 1)].into_iter().chain(words.iter().map(|words| (words, PER_WORD))) {
        let stages = Stages::new(fusion);
        for (&rows, &columns) in iproduct!(rows, columns) {
            let block = Block { rows, columns, per_cell };
            let step = stages.step(block);
            shapes.extend(
                iproduct!(sub_groups, aheads).filter_map(|(&count, &ahead)| work.shape(block, count, ahead, &step)),
            );
        }
    }
    shapes
}

fn divide_up(a: i64, b: i64) -> i64 {
    (a + b - 1).div_euclid(b)
}

impl Work<'_> {
    /// Cuts an axis other than the sweep into tiles `width` wide, which start at multiples of `grain`. Where it costs
    /// little, they meet at multiples of `seam`.
    fn cut(&self, axis: usize, width: i64, grain: i64, seam: i64) -> Option<Cut> {
        let (extent, periodic) = (self.fusion.extents[axis], self.fusion.periodic[axis]);
        let [before, after] = [self.halo.0[axis], self.halo.1[axis]].map(|halo| divide_up(halo, grain) * grain);
        let mut pitch = width - before - after;
        if self.limits.tiny_tiles {
            pitch = pitch.min(grain * divide_up((extent / 7).max(5), grain));
        } else if extent <= width && !periodic {
            return Some(Cut { first: 0, width, before: 0, pitch: width, tiles: 1 });
        }
        let seam = if pitch > 8 * (pitch % seam) { seam.max(grain) } else { grain };
        let pitch = pitch / seam * seam;
        let first = if periodic { -before } else { -(before % seam) };
        let rest = if periodic { extent } else { extent - first - before - after };
        (pitch > 0).then(|| Cut { first, width, before, pitch, tiles: divide_up(rest, pitch).max(1) })
    }

    fn shape(&self, block: Block, sub_groups: i64, ahead: i64, step: &Step) -> Option<Shape> {
        let (fusion, limits, lanes) = (self.fusion, self.limits, self.lanes);
        // The compiler needs this much more than the count, or it spills.
        let registers = (step.registers + ahead * step.incoming) * 116 / 100;
        let per_scheduler = (REGISTERS / (divide_up(registers, 8) * 8)).min(8);
        let local_bytes = step.local_bytes * lanes * sub_groups;
        let resident = (per_scheduler * SCHEDULERS / sub_groups).min(limits.local_bytes as i64 / local_bytes.max(1));
        let too_large = registers > MOST_REGISTERS || step.slots > MOST_INSTRUCTIONS;
        if too_large
            || step.row_bytes > 2 * WIDEST_PACK as i64
            || resident == 0
            || lanes * sub_groups > limits.max_work_group as i64
        {
            return None;
        }

        let middle = self.cut(MIDDLE, sub_groups * block.rows, 1, 1)?;
        let last = self.cut(LAST, lanes * block.width(), step.grain, SECTOR / self.narrowest)?;
        let has_room = step.reused == 0 || registers + step.reused <= allowed_registers(resident * sub_groups);
        let unroll = if ahead > 0 && has_room && 6.0 * step.slots <= MOST_INSTRUCTIONS { 3 } else { ahead.max(1) };
        let hint = if ahead == 0 || self.is_cached { 0 } else { 3 };

        let (extent, units) = (fusion.extents[SWEEP], limits.compute_units as i64);
        let inner = middle.tiles_in(&self.core, MIDDLE) * last.tiles_in(&self.core, LAST);
        let (rim, slower) = (middle.tiles * last.tiles - inner, step.edge_slots / step.slots);
        // As many tiles as fill a part of each compute unit, or the device once, or several times.
        let fills = [1, 2, 4, 8, 12, 16].into_iter().filter(|&groups| groups < resident);
        let depths = fills.chain([1, 2, 3, 5, 8, 12].map(|waves| waves * resident)).map(|groups| {
            let layers = (((groups * units) as f64 / (inner as f64 + rim as f64 * slower)) as i64).max(1);
            let room = (groups * units - inner * layers) / rim.max(1);
            match limits.tiny_tiles {
                true => [(extent / 4).max(7), (extent / 7).max(5)],
                false => {
                    [layers, room.min((layers as f64 * slower).ceil() as i64).max(layers)].map(|n| divide_up(extent, n))
                }
            }
        });
        let depths = depths.map(|pair| pair.map(|depth| divide_up(depth, fusion.band()) * fusion.band()));
        let shapes = depths.dedup().map(|[depth, rim_depth]| {
            let layers = divide_up(extent, rim_depth);
            let shape = Shape {
                block,
                lanes,
                sub_groups,
                ahead,
                hint,
                unroll,
                resident,
                local_bytes,
                middle,
                last,
                depth,
                rim_depth,
                layers,
                seconds: 0.0,
            };
            Shape { seconds: self.seconds(&shape, step, [inner, rim]), ..shape }
        });
        let fitting = shapes.filter(|shape| shape.tiles() as u64 <= limits.max_groups[2]);
        fitting.min_by(|a, b| a.seconds.total_cmp(&b.seconds))
    }

    /// `columns` counts the tiles of one layer that lie in the core, and the rest.
    fn seconds(&self, shape: &Shape, step: &Step, columns: [i64; 2]) -> f64 {
        let (extent, units) = (self.fusion.extents[SWEEP], self.limits.compute_units as i64);
        let kinds = [
            (columns[0], shape.depth, step.slots),
            (columns[1], shape.rim_depth, 0.6 * step.slots + 0.4 * step.edge_slots),
        ];
        let kinds = kinds.map(|(count, depth, slots)| (count * divide_up(extent, depth), depth, slots));
        let tiles = kinds[0].0 + kinds[1].0;
        let sharing = divide_up(divide_up(tiles, units).min(shape.resident) * shape.sub_groups, SCHEDULERS) as f64;
        // A tile that is not swept waits for its loads, and its short stages feel each sub-group at a barrier.
        let (waiting, barrier) = if shape.ahead == 0 { (900.0, 4.6 * shape.sub_groups as f64) } else { (0.0, 65.0) };
        let (mut steps, mut cycles, mut longest) = (0.0, 0.0, 0.0f64);
        for (count, depth, slots) in kinds.into_iter().filter(|&(count, ..)| count > 0) {
            let own = (divide_up(depth + self.idle, shape.unroll) * shape.unroll) as f64;
            let tile = own
                * (slots * (0.55 * sharing + 1.0) + barrier * step.barriers + waiting)
                    .max(500.0 / shape.ahead.max(1) as f64);
            (steps, cycles, longest) = (steps + count as f64 * own, cycles + count as f64 * tile, longest.max(tile));
        }
        let working = match shape.ahead {
            // Tiles that are not swept all take one time, so they run in whole waves.
            0 => divide_up(tiles, units * shape.resident) as f64 * longest,
            _ => (cycles / tiles.min(units * shape.resident) as f64).max(longest) + 0.6 * longest,
        };
        let working = working.max(tiles as f64 * DISPATCH);

        // The cache serves most of what neighbouring tiles both read. Those of a 3D grid drift apart as they sweep.
        let missed = if shape.sub_groups > 1 && shape.ahead > 0 { 0.2 + shape.depth as f64 / 1500.0 } else { 0.33 };
        let covered = steps * (shape.middle.width * shape.last.width) as f64;
        let overlap = (covered / Region::whole(self.fusion.extents).points() as f64 - 1.0).max(0.0);
        // Memory is slower in short stretches, and much slower where two tiles each write a part of one sector.
        let stretch = shape.last.pitch * self.narrowest;
        let seam = if stretch % SECTOR == 0 || self.is_cached { 20.0 } else { 70.0 };
        let moved = self.bytes * (1.05 + missed * overlap) * (1.0 + seam / stretch as f64) + 0.6 * step.stored_again;
        let moving = moved / bandwidth(self.limits) * if self.is_cached { 0.6 } else { 1.0 };
        // The two overlap well, but not perfectly.
        LAUNCH_SECONDS + shape.friction(step) * ((working / CLOCK).powi(3) + moving.powi(3)).cbrt()
    }
}

/// How many steps a sweep starts before its tile's first slice, and goes on after its last.
pub fn sweep_margins(fusion: &Fusion) -> (i64, i64) {
    let early = fusion.stages.iter().map(|stage| stage.before[SWEEP] - stage.lag).max();
    (early.unwrap_or(0), fusion.stores.iter().map(|store| fusion.stages[store.stage].lag).max().unwrap_or(0))
}

/// The fusion's core, less the thin rims that would make stores in it need tests.
pub fn core(fusion: &Fusion) -> Region {
    fusion.stores.iter().filter(|store| store.to.field().is_some() || store.fold.is_some()).fold(
        fusion.core(),
        |core, store| {
            let shared = core.meet(&store.region);
            let is_thin = |axis: usize| core.extent(axis) - shared.extent(axis) <= THIN.min(shared.extent(axis));
            if (0..AXES).all(is_thin) { shared } else { core }
        },
    )
}

impl Cut {
    /// How many tiles lie wholly in a region, along the cut's axis.
    fn tiles_in(&self, region: &Region, axis: usize) -> i64 {
        let past = (region.hi[axis] - self.width - self.first).div_euclid(self.pitch) + 1;
        (past.min(self.tiles) - divide_up(region.lo[axis] - self.first, self.pitch)).max(0)
    }
}

impl Shape {
    /// How much slower it is than its instructions and its bytes would make it.
    fn friction(&self, step: &Step) -> f64 {
        let gaps = if step.row_bytes > WIDEST_PACK as i64 { 1.15 } else { 1.0 };
        // A slice on its way from memory overlaps the one that it replaces, so it may take twice its registers.
        let wanted = 1.05 * step.registers as f64 + 2.15 * (self.ahead * step.incoming) as f64;
        let spills = (wanted / allowed_registers(self.resident * self.sub_groups) as f64).max(1.0);
        // Sub-groups that sweep by themselves drift apart, and each then fetches a long loop for itself.
        let length = if self.ahead > 0 && self.sub_groups == 1 { step.slots * self.unroll as f64 } else { 0.0 };
        gaps * spills * (1.0 + 9e-5 * (length - 1000.0).max(0.0))
    }
    pub fn tiles(&self) -> i64 {
        self.middle.tiles * self.last.tiles * self.layers
    }
}
