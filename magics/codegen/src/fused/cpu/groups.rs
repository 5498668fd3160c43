//! Gathers a fusion's stages and stores into groups, each of which is one loop over the rows of a tile.
//!
//! Stages of one lag that read each other only at their own point share a loop, and so share their loads and common
//! subexpressions. In a group's expressions, taps on fields have become loads; the taps that remain read rings.

use std::collections::BTreeSet;

use itertools::Itertools;
use syclab_lang::ir::{Access, BinaryOp, Expr};

use crate::cpp::{Lanes, position};
use crate::fused::{AXES, Field, Fold, Formula, Fusion, LAST, Point, Region, StageId, Store, Tap, coordinate};
use crate::passes::cost;
use crate::target::Limits;

/// A loop body that costs more than this gains nothing from growing: its values no longer fit in registers.
const LARGEST_GROUP: usize = 400;

#[derive(Clone, PartialEq)]
pub enum Sink {
    Ring(StageId),
    Memory(Access),
    Total(Fold),
    /// Is added to, in bands of so many slices.
    Band(Access, i64),
}

#[derive(Clone)]
pub struct Output {
    pub sink: Sink,
    /// As in `Formula`, except that loads in `value` may leave their buffers at points that are not needed.
    pub value: Expr,
    pub inner: Expr,
    /// For a fold in a group that fills rings: the tile's points in this region count.
    pub counted: Option<Region>,
}

/// Its outputs go to rings, followed by any folds, or else none goes to a ring. If none, exactly the tile's
/// points in `needed` count.
pub struct Group {
    pub outputs: Vec<Output>,
    pub lag: i64,
    pub needed: Region,
    pub before: Point,
    pub after: Point,
    pub core: Region,
    pub holes: Vec<Region>,
    pub lanes: Lanes,
    /// On rings.
    pub taps: BTreeSet<Tap>,
}

impl Group {
    pub fn is_store(&self) -> bool {
        !matches!(self.outputs[0].sink, Sink::Ring(_))
    }

    pub fn totals(&self) -> impl Iterator<Item = Fold> {
        self.outputs.iter().filter_map(|output| if let Sink::Total(fold) = output.sink { Some(fold) } else { None })
    }

    pub fn needs_tile(&self) -> bool {
        self.outputs.iter().any(|output| output.counted.is_some())
    }

    pub fn rings(&self) -> impl Iterator<Item = StageId> {
        self.outputs.iter().filter_map(|output| if let Sink::Ring(stage) = output.sink { Some(stage) } else { None })
    }
}

/// The groups in the order in which each step runs them, or nothing if a store has no constant stride.
pub fn gather(fusion: &Fusion, limits: &Limits) -> Option<Vec<Group>> {
    let taps = fusion.stages.iter().map(|stage| stage.formula().map(|f| Tap::all(&f.value)).unwrap_or_default());
    let taps = taps.collect_vec();
    let gatherer = Gatherer { fusion, limits };
    let mut groups = Vec::new();
    for members in partition(fusion, &taps) {
        let later = || taps[members[members.len() - 1] + 1..].iter().flatten();
        let is_read = |stage: StageId| later().any(|tap| tap.stage == stage);
        let stores = fusion.stores.iter().filter(|store| members.contains(&store.stage)).collect_vec();
        let formulas = gatherer.joined(&members);
        if !members.iter().any(|&stage| is_read(stage)) && stores.iter().map(|store| store.region).all_equal() {
            groups.extend(gatherer.storing(&stores, &formulas));
            continue;
        }
        let has_ring = members.iter().any(|&stage| is_read(stage)) || stores.iter().any(|store| store.fold.is_none());
        let (folds, stores): (Vec<_>, Vec<_>) = stores.into_iter().partition(|store| has_ring && store.fold.is_some());
        let kept = members.iter().filter(|&&stage| is_read(stage) || stores.iter().any(|store| store.stage == stage));
        groups.push(gatherer.keeping(&kept.copied().collect_vec(), &folds, &formulas));
        groups.extend(stores.into_iter().filter_map(|store| gatherer.copying(store)));
    }
    let copies = fusion.stores.iter().filter(|store| fusion.stages[store.stage].field().is_some());
    groups.extend(copies.filter_map(|store| gatherer.copying(store)));
    let has_stride = |group: &Group| {
        let strided = |output: &Output| match &output.sink {
            Sink::Memory(target) | Sink::Band(target, _) => group.lanes.step(&position(target)).is_some(),
            Sink::Ring(_) | Sink::Total(_) => true,
        };
        group.outputs.iter().all(strided)
    };
    (!groups.is_empty() && groups.iter().all(has_stride)).then_some(groups)
}

/// Runs of formulas that can share a loop and gain by it.
fn partition(fusion: &Fusion, taps: &[Vec<Tap>]) -> Vec<Vec<StageId>> {
    let (mut runs, mut run_cost): (Vec<Vec<StageId>>, usize) = (Vec::new(), 0);
    for (id, stage) in fusion.stages.iter().enumerate() {
        let Some(formula) = stage.formula() else { continue };
        let own_cost = cost(&formula.inner);
        let joins = |run: &&mut Vec<StageId>| {
            let first = &fusion.stages[run[0]];
            let inside = || taps[id].iter().filter(|tap| run.contains(&tap.stage));
            let shared = |tap: &Tap| run.iter().any(|&member| taps[member].contains(tap));
            let least = first.needed.points().min(stage.needed.points());
            first.lag == stage.lag
                && inside().all(|tap| tap.is_centred())
                && (inside().next().is_some() || taps[id].iter().any(shared))
                && first.needed.hull(&stage.needed).points() / 2 <= least
                && run_cost + own_cost <= LARGEST_GROUP
        };
        match runs.last_mut().filter(joins) {
            Some(run) => run.push(id),
            None => {
                runs.push(vec![id]);
                run_cost = 0;
            }
        }
        run_cost += own_cost;
    }
    runs
}

fn sink(store: &Store) -> Sink {
    match store.fold {
        None => Sink::Memory(store.to.access().clone()),
        Some(Fold { band: Some(band), .. }) => Sink::Band(store.to.access().clone(), band),
        Some(fold) => Sink::Total(fold),
    }
}

struct Gatherer<'a> {
    fusion: &'a Fusion,
    limits: &'a Limits,
}

impl Gatherer<'_> {
    /// Each member's formula, with loads for taps on fields and the earlier members' formulas for taps on them.
    fn joined(&self, members: &[StageId]) -> Vec<(StageId, Formula)> {
        let mut done: Vec<(StageId, Formula)> = Vec::new();
        for &id in members {
            let own = self.fusion.stages[id].formula().expect("only formulas are members");
            done.push((id, self.resolved(own, &done)));
        }
        done
    }

    fn resolved(&self, own: &Formula, earlier: &[(StageId, Formula)]) -> Formula {
        let (mut core, mut holes) = (own.core, own.holes.clone());
        let member = |tap: Tap| earlier.iter().find(|(id, _)| *id == tap.stage).map(|(_, formula)| formula);
        let value = own.value.rewrite(&mut |node| {
            let tap = Tap::only(node)?;
            match self.fusion.stages[tap.stage].field() {
                Some(field) => Some(self.load(field, tap.offset, self.fusion.periodic)),
                None => Some(member(tap)?.value.clone()),
            }
        });
        let inner = own.inner.rewrite(&mut |node| {
            let tap = Tap::only(node)?;
            let Some(field) = self.fusion.stages[tap.stage].field() else {
                let formula = member(tap)?;
                core = core.meet(&formula.core);
                holes.extend(&formula.holes);
                return Some(formula.inner.clone());
            };
            // Wrapping a row costs nothing for each point, but wrapping along it would.
            let is_whole = |axis: usize| field.region.extent(axis) == self.fusion.extents[axis];
            let wraps = std::array::from_fn(|axis| axis != LAST && self.fusion.periodic[axis] && is_whole(axis));
            let reach = field.region.moved(tap.offset.map(|along| -along));
            let wrapped = (0..AXES).filter(|&axis| wraps[axis]);
            core = core.meet(&wrapped.fold(reach, |reach, axis| reach.with(axis, 0, self.fusion.extents[axis])));
            Some(self.load(field, tap.offset, wraps))
        });
        Formula { value, inner, core, holes }
    }

    fn load(&self, field: &Field, offset: Point, wraps: [bool; AXES]) -> Expr {
        let at = |axis: usize| match (coordinate(axis, offset[axis]), self.fusion.extents[axis]) {
            (at, _) if !wraps[axis] || offset[axis] == 0 => at,
            (at, extent) => at.with(if offset[axis].abs() < extent { BinaryOp::Wrap } else { BinaryOp::Mod }, extent),
        };
        Expr::load(field.access.clone()).at(&(0..AXES).map(at).collect_vec())
    }

    /// The group that puts these members' values in rings, and folds those of some others.
    fn keeping(&self, kept: &[StageId], folds: &[&Store], formulas: &[(StageId, Formula)]) -> Group {
        let stages = || kept.iter().map(|&id| &self.fusion.stages[id]);
        let regions = stages().map(|stage| stage.needed).chain(folds.iter().map(|store| store.region));
        let needed = regions.fold(Region::EMPTY, |hull, region| hull.hull(&region));
        let sinks =
            kept.iter().map(|&id| (id, Sink::Ring(id))).chain(folds.iter().map(|store| (store.stage, sink(store))));
        let mut group = self.group(sinks, formulas, needed);
        group.outputs[kept.len()..]
            .iter_mut()
            .zip(folds)
            .for_each(|(output, store)| output.counted = Some(store.region));
        group.before = std::array::from_fn(|axis| stages().map(|stage| stage.before[axis]).max().unwrap_or(0));
        group.after = std::array::from_fn(|axis| stages().map(|stage| stage.after[axis]).max().unwrap_or(0));
        group
    }

    /// The group that writes members' values straight to memory. The stores have one region.
    fn storing(&self, stores: &[&Store], formulas: &[(StageId, Formula)]) -> Option<Group> {
        let region = stores.first()?.region;
        Some(self.group(stores.iter().map(|store| (store.stage, sink(store))), formulas, region))
    }

    /// The group that stores from a ring, or from a field.
    fn copying(&self, store: &Store) -> Option<Group> {
        let tap = Tap { stage: store.stage, offset: [0; AXES] }.expr(self.fusion.stages[store.stage].dtype);
        let copy = Formula { value: tap.clone(), inner: tap, core: store.region, holes: Vec::new() };
        self.storing(&[store], &[(store.stage, self.resolved(&copy, &[]))])
    }

    fn group(
        &self,
        sinks: impl Iterator<Item = (StageId, Sink)>,
        formulas: &[(StageId, Formula)],
        needed: Region,
    ) -> Group {
        let (mut outputs, mut core, mut holes) = (Vec::new(), Region::whole(self.fusion.extents), Vec::new());
        for (id, sink) in sinks {
            let (_, formula) = formulas.iter().find(|(member, _)| *member == id).expect("only members have sinks");
            outputs.push(Output { sink, value: formula.value.clone(), inner: formula.inner.clone(), counted: None });
            core = core.meet(&formula.core);
            holes.extend(&formula.holes);
        }
        let exprs = outputs.iter().flat_map(|output| [&output.value, &output.inner]).collect_vec();
        Group {
            // The fourth index is the place along a row of a ring, which does not wrap.
            lanes: Lanes::filling(self.limits.vector_bytes, &[LAST, AXES], &exprs),
            taps: exprs.into_iter().flat_map(Tap::all).collect(),
            lag: self.fusion.stages[formulas[0].0].lag,
            holes: holes.into_iter().unique().collect(),
            outputs,
            needed,
            before: [0; AXES],
            after: [0; AXES],
            core,
        }
    }
}
