//! Goes through a run of statements in order, and makes each new version of each field a stage.
//!
//! A `Swap` only renames: all the way through, a buffer here means the memory that it had before the launch.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use syclab_lang::ir::{Access, Assign, BinaryOp, Buffer, BufferId, DType, Expr, Node, Statement, Var};

use super::bounds::{narrow, shifted, test_for, varies};
use super::branches::{seldom_holds, without_branch};
use super::draft::{DEEPEST, Draft, Version};
use super::fusion::{Destination, Field, StageId, Store, Tap};
use super::grid::{Grid, MOST_PLANES, Offsets, Placement, linear, with_index};
use super::guards::fails;
use super::late::Late;
use super::region::{AXES, Point, Region};
use crate::ids::{ABANDON, Ids};
use crate::passes::{Place, loads, reads};

/// Why a statement cannot join the run, as a clause about it.
pub type Reason = &'static str;

const FAR: Reason = "reads, from afar or through a look-up, an array that the run writes";
const OFF_GRID: Reason = "does not write the grid that the run works on";
const PLANES: Reason = "picks planes of one array in ways that may overlap";

/// What the run has done to one buffer's memory.
pub struct Memory {
    pub buffer: Buffer,
    pub planes: Vec<Plane>,
    /// It is read other than through taps.
    pub gathered: bool,
    /// Stores to it when it is not on the grid.
    pub elements: Vec<Store>,
}

pub struct Plane {
    pub field: Field,
    pub latest: StageId,
    /// Each write, with the stage that it replaced.
    writes: Vec<(Placement, StageId)>,
}

pub struct Recorder {
    pub grid: Grid,
    pub draft: Draft,
    /// In order of first use, which unlike the order of ids is the same for every program of one form.
    pub memories: Vec<Memory>,
    /// The memory that a slot now holds, if not its own.
    pub slots: BTreeMap<BufferId, (Buffer, Buffer)>,
    /// The variables that have changed and are not late, and those among them that statements have set.
    pub values: BTreeMap<Var, Expr>,
    pub set: BTreeSet<Var>,
    before: Vec<Statement>,
    /// What each variable that `before` sets holds, in terms of none of them.
    held: FxHashMap<Var, Expr>,
    pub unless: Vec<Expr>,
    pub late: Late,
    /// How many branches have been made into statements.
    branches: usize,
}

impl Memory {
    fn is_written(&self) -> bool {
        !self.elements.is_empty() || self.planes.iter().any(|plane| !plane.writes.is_empty())
    }

    /// Whether planes that are named differently are surely different.
    fn planes_are_distinct(&self) -> bool {
        self.planes.iter().map(|plane| plane.field.access.map(|at| linear(at).0)).all_equal()
    }
}

impl Plane {
    /// The hull of all that is written.
    pub fn written(&self) -> Region {
        self.writes.iter().fold(Region::EMPTY, |hull, (place, _)| hull.hull(&place.region()))
    }

    /// The value with its taps taken back past the writes that none of them sees. The strided statements of one colour
    /// of a red-black sweep then have one formula, and become one stage.
    fn past_other_points(&self, mut value: Expr, place: &Placement, extents: Point) -> Expr {
        let mut stage = self.latest;
        for (written, earlier) in self.writes.iter().rev() {
            let taps = Tap::all(&value).into_iter().filter(|tap| tap.stage == stage).collect_vec();
            if taps.is_empty() || !taps.iter().all(|tap| place.misses(tap.offset, written, extents)) {
                break;
            }
            value = value.rewrite(&mut |node| {
                let tap = Tap::only(node).filter(|tap| tap.stage == stage)?;
                Some(Tap { stage: *earlier, ..tap }.expr(node.dtype()))
            });
            stage = *earlier;
        }
        value
    }
}

impl Recorder {
    pub fn new(grid: Grid, late: Late) -> Self {
        let draft = Draft::new(grid.extents);
        let (memories, slots, values, set, before, held, unless) = Default::default();
        Self { grid, draft, memories, slots, values, set, before, held, unless, late, branches: 0 }
    }

    /// From here on, the counter reads `turn` more than it does at the launch.
    pub fn begin_turn(&mut self, counter: Var, turn: u64) {
        self.values.insert(counter, Expr::var(counter).with(BinaryOp::Add, turn as i64));
    }

    pub fn record(&mut self, statement: &Statement) -> Result<(), Reason> {
        let is_late = statement.expressions().into_iter().any(|expr| self.late.is_read_by(expr));
        match statement {
            Statement::Reduce(reduce) => self.fold(reduce),
            Statement::Assign(_) | Statement::Set(..) | Statement::If { .. } if is_late => self.defer(statement),
            Statement::Emit(..) => self.defer(statement),
            Statement::Assign(assign) if assign.groups.is_none() => self.assign(assign),
            Statement::Assign(_) => Err("has a launch shape of its own"),
            Statement::Set(var, value) => self.set(*var, value),
            Statement::Swap(a, b) => {
                let (in_a, in_b) = (self.held_by(a), self.held_by(b));
                self.slots.extend([(a.id, (a.clone(), in_b)), (b.id, (b.clone(), in_a))]);
                Ok(())
            }
            Statement::If { condition, then, otherwise } => match self.branch(condition, then, otherwise) {
                Some(recorded) => recorded,
                // It may be all that keeps a later subscript in bounds.
                None if fails(then) => Err("tests a value in an array"),
                None => self.defer(statement),
            },
            Statement::Loop(_) => Err("is a loop"),
            _ => Err("is a test or a jump"),
        }
    }

    /// Records a branch that the host can decide before the launch, if it is small or rare.
    fn branch(&mut self, condition: &Expr, then: &[Statement], otherwise: &[Statement]) -> Option<Result<(), Reason>> {
        let test = self.spelled_out(&self.renamed(condition));
        if !reads(&test).iter().all(|place| matches!(place, Place::Var(var) if Ids::Held.number(var.id).is_none())) {
            return None;
        }
        // The statements may change what the condition reads, so it gets a variable that nothing sets.
        let taken = Ids::Tests.var(self.branches, DType::Bool);
        self.branches += 1;
        let most_points = Region::whole(self.grid.extents).points() as usize / 4;
        if let Some(statements) = without_branch(&Expr::var(taken), then, otherwise, most_points) {
            let held = self.hold(test);
            self.values.insert(taken, held);
            return Some(statements.iter().try_for_each(|statement| self.record(statement)));
        }
        let is_rare = fails(then) || then == [Statement::Leave(ABANDON)] || seldom_holds(&test);
        (is_rare && otherwise.is_empty()).then(|| self.unless.push(test)).map(Ok)
    }

    fn held_by(&self, slot: &Buffer) -> Buffer {
        self.slots.get(&slot.id).map_or(slot, |(_, memory)| memory).clone()
    }

    /// The slot that now holds this memory.
    pub fn slot_of(&self, memory: &Buffer) -> BufferId {
        self.slots.iter().find(|(_, (_, held))| held.id == memory.id).map_or(memory.id, |(&slot, _)| slot)
    }

    /// The statements to run before the launch, and after it.
    pub fn host_statements(&mut self) -> (Vec<Statement>, Vec<Statement>) {
        let mut after = self.late.finish();
        for var in std::mem::take(&mut self.set) {
            let value = self.values[&var].clone();
            after.push(Statement::Set(var, self.held_once(value)));
        }
        let mut wanted = self.slots.values().cloned().collect_vec();
        while let Some((slot, memory)) = wanted.pop() {
            if slot != memory {
                wanted.iter_mut().filter(|(_, other)| *other == slot).for_each(|(_, other)| *other = memory.clone());
                after.push(Statement::Swap(slot, memory));
            }
        }
        (std::mem::take(&mut self.before), after)
    }

    pub fn held_once(&mut self, value: Expr) -> Expr {
        if matches!(*value, Node::Var(held) if Ids::Held.number(held.id).is_some()) { value } else { self.hold(value) }
    }

    /// Works `value` out before the launch.
    fn hold(&mut self, value: Expr) -> Expr {
        let var = Ids::Held.var(self.before.len(), value.dtype());
        let spelled = Some(self.spelled_out(&value)).filter(|spelled| spelled.depth() <= DEEPEST);
        self.held.extend(spelled.map(|spelled| (var, spelled)));
        self.before.push(Statement::Set(var, value));
        Expr::var(var)
    }

    fn spelled_out(&self, expr: &Expr) -> Expr {
        expr.rewrite(&mut |node| if let Node::Var(var) = **node { self.held.get(&var).cloned() } else { None })
    }

    /// An expression in terms of the variables and memory that exist before the launch.
    pub fn renamed(&self, expr: &Expr) -> Expr {
        expr.rewrite(&mut |node| match &**node {
            Node::Var(var) => self.values.get(var).cloned(),
            Node::Load(access) => Some(Expr::load(Access { buffer: self.held_by(&access.buffer), ..access.clone() })),
            _ => None,
        })
    }

    fn memory(&mut self, buffer: &Buffer) -> &mut Memory {
        let place = self.memories.iter().position(|memory| memory.buffer.id == buffer.id).unwrap_or_else(|| {
            self.memories.push(Memory { buffer: buffer.clone(), planes: vec![], gathered: false, elements: vec![] });
            self.memories.len() - 1
        });
        &mut self.memories[place]
    }

    pub fn plane(&mut self, field: &Field) -> Result<&mut Plane, Reason> {
        let known = self.memory(&field.access.buffer).planes.iter().position(|plane| plane.field == *field);
        let first = self.draft.add(field.access.buffer.dtype, Version::Field(field.clone()));
        let memory = self.memory(&field.access.buffer);
        let place = known.unwrap_or_else(|| {
            memory.planes.push(Plane { field: field.clone(), latest: first, writes: Vec::new() });
            memory.planes.len() - 1
        });
        let clashes = !memory.elements.is_empty() || memory.is_written() && !memory.planes_are_distinct();
        if clashes { Err(PLANES) } else { Ok(&mut memory.planes[place]) }
    }

    fn set(&mut self, var: Var, own: &Expr) -> Result<(), Reason> {
        let value = self.renamed(own);
        let is_written = |id| self.memories.iter().any(|memory| memory.buffer.id == id && memory.is_written());
        if loads(&value).iter().any(|access| is_written(access.buffer.id)) {
            return self.defer(&Statement::Set(var, own.clone()));
        }
        // Counting stays visible, so that `u[n + 1]` in one turn is known to be `u[n]` in the next.
        let is_simple = if var.dtype == DType::I64 { linear(&value).0.depth() == 1 } else { value.depth() == 1 };
        let value = match linear(&value) {
            _ if !is_simple => self.hold(value),
            (_, 0) => value,
            (base, offset) => base.with(BinaryOp::Add, offset),
        };
        self.values.insert(var, value);
        self.set.insert(var);
        self.late.places.remove(&Place::Var(var));
        Ok(())
    }

    fn assign(&mut self, assign: &Assign) -> Result<(), Reason> {
        let mut parts = vec![(Expr::load(assign.target.clone()), assign.value.clone())];
        let mut extents = assign.extents.clone();
        // An index that picks the target's plane is unrolled, and so is one that has a single value.
        let layout = self.grid.layout(&assign.target.buffer).unwrap_or_default();
        let planes = assign.target.at.iter().zip(layout).filter(|(_, axis)| axis.is_none());
        let picking = planes.filter_map(|(at, _)| Some(at.affine()?.only_axis()?.0)).collect_vec();
        for (index, extent) in extents.iter_mut().enumerate().filter(|(at, n)| **n == 1 || picking.contains(at)) {
            if parts.len() * *extent > MOST_PLANES {
                return Err(OFF_GRID);
            }
            let each = parts.iter().cartesian_product((0..*extent as i64).map(Expr::int));
            parts = each.map(|((to, value), at)| (with_index(to, index, &at), with_index(value, index, &at))).collect();
            *extent = 1;
        }
        // Every part reads old values, so none takes effect until all are recorded.
        let mut updates = Vec::new();
        for (target, value) in parts {
            let (target, value) = (self.renamed(&target), self.renamed(&value));
            let Node::Load(target) = &*target else { return Err(OFF_GRID) };
            match self.grid.field(target).and_then(|(field, at)| Some((field, Placement::of(&at, &extents)?))) {
                Some((field, place)) => updates.push((self.update(&field, &place, &value)?, field, place)),
                None => self.store_elements(target, &extents, &value)?,
            }
        }
        for (stage, field, place) in updates {
            let plane = self.plane(&field)?;
            plane.writes.push((place, plane.latest));
            plane.latest = stage;
            self.plane(&field)?;
        }
        Ok(())
    }

    /// The stage that holds `value` where the statement covers the field, and the field's old value elsewhere.
    fn update(&mut self, field: &Field, place: &Placement, value: &Expr) -> Result<StageId, Reason> {
        let (new, extents) = (self.on_grid(value, place)?, self.grid.extents);
        let new = self.plane(field)?.past_other_points(new, place, extents);
        let old = Tap { stage: self.plane(field)?.latest, offset: [0; AXES] }.expr(value.dtype());
        let value = narrow(&place.test(self.grid.extents).select(&new, &old), &field.region);
        Ok(self.draft.add(value.dtype(), Version::Formula(value)))
    }

    /// Where a statement that writes no field lies: at one of its loads.
    pub fn place_of(
        &self,
        value: &Expr,
        extents: &[usize],
        suits: fn(&Placement) -> bool,
    ) -> Result<Placement, Reason> {
        let fields = loads(value).into_iter().filter_map(|access| self.grid.field(&access));
        let places = fields.map(|(_, at)| at).chain([[0; AXES].map(Expr::int)]);
        places.filter_map(|at| Placement::of(&at, extents)).find(suits).ok_or(OFF_GRID)
    }

    /// The store that takes values from the grid to a buffer that is not on it.
    pub fn elements(&mut self, target: &Access, extents: &[usize], value: &Expr) -> Result<Store, Reason> {
        let place = self.place_of(value, extents, Placement::is_samplable)?;
        if target.at.iter().any(|at| !loads(at).is_empty()) {
            return Err(OFF_GRID);
        }
        let value = place.filled(&self.on_grid(value, &place)?, self.grid.extents);
        // The test keeps a stage that is wanted at a few points from costing anything at the rest.
        let test = test_for(&place.region(), self.grid.extents);
        let value = if value.depth() > 2 { test.select(&value, &Expr::int(0).cast(value.dtype())) } else { value };
        let stage = self.draft.add(value.dtype(), Version::Formula(value));
        let to = Destination::Elements(target.map(|at| place.on_grid(at)));
        Ok(Store { stage, region: place.region(), to, fold: None })
    }

    fn store_elements(&mut self, target: &Access, extents: &[usize], value: &Expr) -> Result<(), Reason> {
        let new = self.elements(target, extents, value)?;
        let (memory, to) = (self.memory(&target.buffer), new.to.access());
        memory.elements.retain(|store| (store.to.access(), store.region) != (to, new.region));
        // Different tiles may make these stores, in any order.
        let apart = |store: &Store| {
            let mut pairs = store.to.access().at.iter().zip(&to.at).map(|(a, b)| (linear(a), linear(b)));
            store.to.access().is_flat() == to.is_flat() && pairs.any(|(a, b)| a.0 == b.0 && a.1 != b.1 && !varies(&a.0))
        };
        if memory.gathered || !memory.planes.is_empty() || !memory.elements.iter().all(apart) {
            return Err(OFF_GRID);
        }
        memory.elements.push(new);
        Ok(())
    }

    /// A statement's value as an expression over the grid, with taps for its reads of fields.
    pub fn on_grid(&mut self, value: &Expr, place: &Placement) -> Result<Expr, Reason> {
        let mut outcome = Ok(());
        let tapped = value.rewrite(&mut |node| {
            let Node::Load(access) = &**node else { return None };
            self.read(access, place).unwrap_or_else(|reason| {
                outcome = Err(reason);
                None
            })
        });
        outcome?;
        let value = narrow(&place.on_grid(&tapped), &place.region());
        Ok(self.factor_shifts(&value, &mut FxHashMap::default()))
    }

    /// The taps for a load, or nothing if it can stay a load.
    fn read(&mut self, access: &Access, place: &Placement) -> Result<Option<Expr>, Reason> {
        let near = self.grid.field(access).and_then(|(field, at)| {
            let offsets = (0..AXES).map(|axis| place.offsets(axis, &at[axis], self.grid.extents[axis]));
            Some((field, offsets.collect::<Option<Vec<_>>>()?))
        });
        if let Some((field, offsets)) = near {
            let tap = Tap { stage: self.plane(&field)?.latest, offset: [0; AXES] };
            return Ok(Some(choose(tap, access.buffer.dtype, &offsets)));
        }
        let memory = self.memory(&access.buffer);
        memory.gathered = true;
        if memory.is_written() { Err(FAR) } else { Ok(None) }
    }

    /// Makes a stage of each part that reads several stages at one offset, so that only its result has to move.
    fn factor_shifts(&mut self, expr: &Expr, done: &mut FxHashMap<Expr, Expr>) -> Expr {
        if let Some(result) = done.get(expr) {
            return result.clone();
        }
        let taps = Tap::all(expr);
        let result = match taps.iter().map(|tap| tap.offset).all_equal_value() {
            _ if taps.len() < 3 || taps.iter().all(|tap| tap.is_centred()) => expr.clone(),
            Ok(offset) => {
                let back: Point = offset.map(|along| -along);
                let stage = self.draft.add(expr.dtype(), Version::Formula(shifted(expr, back, self.grid.extents)));
                Tap { stage, offset }.expr(expr.dtype())
            }
            Err(_) => expr.map_children(|child| self.factor_shifts(child, done)),
        };
        done.insert(expr.clone(), result.clone());
        result
    }
}

/// The tap at the right offset along each of the last axes, by tests where it depends on the index.
fn choose(tap: Tap, dtype: DType, offsets: &[Offsets]) -> Expr {
    let Some((first, rest)) = offsets.split_first() else { return tap.expr(dtype) };
    let at = |offset: i64| {
        let mut tap = tap;
        tap.offset[AXES - offsets.len()] = offset;
        choose(tap, dtype, rest)
    };
    first.exceptions.iter().fold(at(first.usual), |usual, (test, offset)| test.select(&at(*offset), &usual))
}
