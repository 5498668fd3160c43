//! From a run of statements to a `Fusion`: records the stages, decides the stores, and works out halos and lags.

use std::collections::BTreeSet;

use itertools::Itertools;
use syclab_lang::ir::{Access, Buffer, BufferId, Expr, Statement, Var};

use super::bounds::{core, guarded, narrow_with_holes, varies};
use super::draft::{Draft, Needs, Version};
use super::fusion::{Destination, Field, Formula, Fusion, Source, Stage, Store, Tap};
use super::grid::{Grid, MOST_PLANES, Placement};
use super::late::Late;
use super::record::{Reason, Recorder};
use super::region::{AXES, Point, Region, SWEEP};
use crate::passes::own_loads;

/// Statements to fuse, and what is known of their surroundings.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub statements: &'a [Statement],
    /// The loop's counter, and how many turns of the statements to fuse.
    pub turns: Option<(Var, u64)>,
    /// The buffers that are read afterwards.
    pub live: &'a BTreeSet<BufferId>,
    /// If not empty, one of these comes next. What all of them overwrite unread is not stored.
    pub followers: &'a [&'a [Statement]],
    /// Comes once, after the last turn's statements.
    pub coda: Option<&'a Statement>,
    /// The buffers that must be left as they were, should a guard abandon the turns.
    pub protected: &'a BTreeSet<BufferId>,
    /// Lays a 2D grid along the last two axes, as one slice, so that a tile is held whole and not swept.
    pub is_flat: bool,
}

impl<'a> Run<'a> {
    /// Statements that run once.
    pub fn new(statements: &'a [Statement], live: &'a BTreeSet<BufferId>) -> Self {
        static NONE: BTreeSet<BufferId> = BTreeSet::new();
        Self { statements, turns: None, live, followers: &[], coda: None, protected: &NONE, is_flat: false }
    }
}

/// The statement at `at` cannot be fused with those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Misfit {
    pub at: usize,
    pub reason: Reason,
}

pub fn fuse(run: Run) -> Result<Fusion, Misfit> {
    let last = run.statements.len().saturating_sub(1);
    let assigns = run.statements.iter().filter_map(|statement| match statement {
        Statement::Assign(assign) => Some(assign),
        _ => None,
    });
    let grid = Grid::of(&assigns.collect_vec(), run.is_flat).ok_or(Misfit { at: 0, reason: "works on no array" })?;
    let turns = run.turns.map_or(1, |(_, turns)| turns);
    let mut recorder = Recorder::new(grid, Late::new(run.statements, turns));
    for turn in 0..turns {
        run.turns.into_iter().for_each(|(counter, _)| recorder.begin_turn(counter, turn));
        for (at, statement) in run.statements.iter().chain(run.coda.filter(|_| turn + 1 == turns)).enumerate() {
            recorder.late.begin_statement(turn, at);
            let recorded = recorder.record(statement).and_then(|()| recorder.check_late_buffers());
            recorded.map_err(|reason| Misfit { at: at.min(last), reason })?;
        }
    }
    let is_trial = recorder.late.has_guard();
    let is_protected = |store: &Store| {
        is_trial && store.to.field().is_some_and(|field| run.protected.contains(&field.access.buffer.id))
    };
    let (before, after) = recorder.host_statements();
    // Which buffers need a spare shows only in the finished stages, and a spare adds to the stores.
    let mut spares = Vec::new();
    loop {
        let mut stores = stores(&mut recorder, run, &spares).map_err(|reason| Misfit { at: last, reason })?;
        let mut draft = Draft::new(recorder.grid.extents);
        draft.stages.clone_from(&recorder.draft.stages);
        draft.fold_copies();
        draft.merge_chains(&mut stores);
        let needs = draft.narrow_to_needs(&stores);
        let halos = halos(&needs, draft.extents);
        let racing =
            stores.iter().filter(|store| is_protected(store) || races(store, &recorder, &draft, &needs, &halos));
        let racing = racing.map(|store| store.to.access().buffer.clone()).filter(|buffer| !spares.contains(buffer));
        let racing = racing.unique().collect_vec();
        if racing.is_empty() {
            let stages = finish_stages(&draft, &needs, &halos, &mut stores);
            let (extents, periodic) = (draft.extents, needs.periodic);
            let mut fusion =
                Fusion { extents, periodic, stages, stores, spares, unless: recorder.unless, before, after, is_trial };
            set_lags(&mut fusion);
            mark_edge_only(&mut fusion);
            return Ok(fusion);
        }
        spares.extend(racing);
    }
}

fn stores(recorder: &mut Recorder, run: Run, spares: &[Buffer]) -> Result<Vec<Store>, Reason> {
    for buffer in spares {
        for field in all_planes(&recorder.grid, buffer).ok_or("would need a copy of an array with many planes")? {
            recorder.plane(&field)?;
        }
    }
    let mut stores = recorder.late.stores.clone();
    for memory in &recorder.memories {
        let slot = recorder.slot_of(&memory.buffer);
        if !run.live.contains(&slot) {
            continue;
        }
        stores.extend_from_slice(&memory.elements);
        for plane in &memory.planes {
            let is_overwritten =
                |next: &&[Statement]| overwrites(next, slot, &plane.field, &plane.written(), &recorder.grid);
            let region = match spares.contains(&memory.buffer) {
                true => plane.field.region,
                false if !run.followers.is_empty() && run.followers.iter().all(is_overwritten) => Region::EMPTY,
                false => plane.written(),
            };
            if !region.is_empty() {
                stores.push(Store {
                    stage: plane.latest,
                    region,
                    to: Destination::Field(plane.field.clone()),
                    fold: None,
                });
            }
        }
    }
    Ok(stores)
}

fn all_planes(grid: &Grid, buffer: &Buffer) -> Option<Vec<Field>> {
    let layout = grid.layout(buffer)?;
    let counts = layout.iter().zip(&*buffer.shape).map(|(axis, &extent)| if axis.is_some() { 1 } else { extent });
    let corners = counts.map(|count| (0..count as i64).map(Expr::int)).multi_cartesian_product();
    let fields = corners.take(MOST_PLANES + 1).map(|at| Some(grid.field(&Access { buffer: buffer.clone(), at })?.0));
    fields.collect::<Option<Vec<_>>>().filter(|fields| fields.len() <= MOST_PLANES)
}

/// Whether `next` is sure to write all of `region` of a field, which starts in `slot`, before reading any of the buffer.
fn overwrites(next: &[Statement], mut slot: BufferId, field: &Field, region: &Region, grid: &Grid) -> bool {
    let is_fixed = field.access.at.iter().all(|at| varies(at) || at.as_int().is_some());
    for statement in next {
        if own_loads(statement).iter().any(|access| access.buffer.id == slot) {
            return false;
        }
        match statement {
            Statement::Swap(a, b) if a.id == slot => slot = b.id,
            Statement::Swap(a, b) if b.id == slot => slot = a.id,
            Statement::Assign(assign) if assign.target.buffer.id == slot && is_fixed => {
                let target = grid.field(&assign.target).filter(|(other, _)| other.access.at == field.access.at);
                let place = target.and_then(|(_, at)| Placement::of(&at, &assign.extents));
                if place.is_some_and(|place| place.is_dense() && place.region().covers(region)) {
                    return true;
                }
            }
            Statement::Assign(_)
            | Statement::Reduce(_)
            | Statement::Set(..)
            | Statement::Swap(..)
            | Statement::Emit(..) => {}
            _ => return false,
        }
    }
    false
}

/// How far below and above a tile each stage is needed.
fn halos(needs: &Needs, extents: Point) -> Vec<(Point, Point)> {
    let mut halos = vec![([0; AXES], [0; AXES]); needs.regions.len()];
    for read in &needs.reads {
        for (axis, extent) in extents.into_iter().enumerate() {
            let (mut before, mut after) = (halos[read.reader].0[axis], halos[read.reader].1[axis]);
            // A tile holds a point of the grid, so what is read only near the far edge is never far below a tile.
            if !needs.periodic[axis] {
                (before, after) = (before.min(extent - 1 - read.from.lo[axis]), after.min(read.from.hi[axis] - 1));
            }
            let halo = &mut halos[read.tap.stage];
            halo.0[axis] = halo.0[axis].max(before - read.tap.offset[axis]);
            halo.1[axis] = halo.1[axis].max(after + read.tap.offset[axis]);
        }
    }
    halos
}

/// Whether a store in place could overwrite a value that is still to be read.
fn races(store: &Store, recorder: &Recorder, draft: &Draft, needs: &Needs, halos: &[(Point, Point)]) -> bool {
    let Destination::Field(field) = &store.to else { return false };
    let is_old = |stage: usize| matches!(&draft.stages[stage].1, Version::Field(old) if old == field);
    let is_local = halos[store.stage] == ([0; AXES], [0; AXES]);
    let mut reads = needs.reads.iter().filter(|read| is_old(read.tap.stage));
    recorder.memories.iter().any(|memory| memory.gathered && memory.buffer.id == field.access.buffer.id)
        || needs.stored.iter().any(|&stage| is_old(stage))
        || reads.any(|read| {
            let is_own = is_local && read.reader == store.stage && read.tap.is_centred();
            !is_own && !read.region.meet(&store.region).is_empty()
        })
}

/// The stages that are needed, numbered afresh.
fn finish_stages(draft: &Draft, needs: &Needs, halos: &[(Point, Point)], stores: &mut [Store]) -> Vec<Stage> {
    let (mut stages, mut numbers) = (Vec::new(), vec![None; draft.stages.len()]);
    for (old, (dtype, version)) in draft.stages.iter().enumerate().filter(|&(old, _)| !needs.regions[old].is_empty()) {
        let source = match version {
            Version::Field(field) => Source::Field(field.clone()),
            Version::Formula(value) => {
                let value = value.rewrite(&mut |node| {
                    let tap = Tap::only(node)?;
                    Some(match numbers[tap.stage] {
                        Some(stage) => Tap { stage, ..tap }.expr(node.dtype()),
                        None => Expr::int(0).cast(node.dtype()),
                    })
                });
                Source::Formula(formula(&value, draft.extents))
            }
        };
        let (needed, (before, after)) = (needs.regions[old], halos[old]);
        let mut read = needs.reads.iter().filter(|read| read.tap.stage == old).map(|read| read.region);
        let largest_rest = |rest: Region, read| rest.without(&read).into_iter().max_by_key(Region::points);
        let unread = read.try_fold(needed, largest_rest).filter(|_| !needs.stored.contains(&old));
        let unread = unread.unwrap_or(Region::EMPTY);
        numbers[old] = Some(stages.len());
        stages.push(Stage { dtype: *dtype, source, needed, unread, before, after, lag: 0, window: 1, edge_only: true });
    }
    stores.iter_mut().for_each(|store| store.stage = numbers[store.stage].expect("a stored stage is needed"));
    stages
}

fn formula(bare: &Expr, extents: Point) -> Formula {
    let value = guarded(bare, &Region::whole(extents));
    let core = core(&value, extents);
    if core.is_empty() {
        return Formula { inner: value.clone(), value, core, holes: Vec::new() };
    }
    let (inner, holes) = narrow_with_holes(bare, &core);
    Formula { value, inner: guarded(&inner, &core), core, holes: holes.into_iter().unique().collect() }
}

/// Runs each stage as soon as its taps allow, then later if that keeps no other stage's slices for longer.
fn set_lags(fusion: &mut Fusion) {
    let taps = fusion.stages.iter().map(|stage| stage.formula().map(|f| Tap::all(&f.value)).unwrap_or_default());
    let taps = taps.collect_vec();
    let mut readers = vec![Vec::new(); taps.len()];
    for (reader, taps) in taps.iter().enumerate() {
        let earliest = taps.iter().map(|tap| fusion.stages[tap.stage].lag + tap.offset[SWEEP]).max();
        fusion.stages[reader].lag = earliest.unwrap_or(0);
        taps.iter().for_each(|&tap| readers[tap.stage].push((reader, tap)));
    }
    let ages =
        |fusion: &Fusion, stage: usize| readers[stage].iter().map(|&(by, tap)| fusion.age(by, tap)).collect_vec();
    for stage in (0..taps.len()).rev() {
        let spare_age = |&tap: &Tap| ages(fusion, tap.stage).into_iter().max().unwrap_or(0) - fusion.age(stage, tap);
        let unread = ages(fusion, stage).into_iter().min().unwrap_or(0);
        fusion.stages[stage].lag += taps[stage].iter().map(spare_age).fold(unread, i64::min);
    }
    let least = fusion.stages.iter().map(|stage| stage.lag).min().unwrap_or(0);
    for stage in 0..taps.len() {
        fusion.stages[stage].window = 1 + ages(fusion, stage).into_iter().max().unwrap_or(0);
    }
    fusion.stages.iter_mut().for_each(|stage| stage.lag -= least);
}

fn mark_edge_only(fusion: &mut Fusion) {
    let mut pending = fusion.stores.iter().map(|store| store.stage).collect_vec();
    while let Some(stage) = pending.pop() {
        let stage = &mut fusion.stages[stage];
        if std::mem::take(&mut stage.edge_only) {
            pending.extend(stage.formula().into_iter().flat_map(|f| Tap::all(&f.inner)).map(|tap| tap.stage));
        }
    }
}
