//! Picks where a loop's arrays are kept: dealt out in blocks of some size, copied to local memory, or left where they are.

use itertools::Itertools;
use syclab_lang::ir::{Access, Assign, Buffer, Expr, Loop, Node, Reduce, Statement, Target};

use super::estimate::{self, Item, points, words};
use super::layout::{LONGEST, Layout, Member, Touch};
use super::phases::{Phase, synchronise};
use crate::fused::gpu::allowed_registers;
use crate::passes::{expressions_mut, own_loads};
use crate::reduce::LANES;
use crate::schedule::buffers;
use crate::{Limits, temporary};

/// Local memory for the stop flag and for a value from each sub-group.
pub const SCRATCH: usize = 16 + 8 * LANES;

/// Local memory that is left for the partial results of reductions.
const RESERVED: usize = 24 << 10;

/// Arrays that differ by at most this along each axis lie on one grid.
const STAGGER: usize = 8;

/// The most cells of one array, and the most cycles of a sub-group in the routine's text, which bounds the time to compile.
const MOST_CELLS: usize = 160;
const MOST_SLOTS: f64 = 12_000.0;

/// The registers of a work-item that go to odds and ends.
const SPARE_REGISTERS: usize = 28;

/// Well clear of the routine's other temporaries.
const FIRST_GO_BETWEEN: usize = 1 << 15;

pub struct Arrangement {
    /// The loop's body, in which members are exchanged by copying.
    pub body: Vec<Statement>,
    /// One for each statement, in the order of the text.
    pub phases: Vec<Phase>,
    pub layout: Layout,
    /// How many of the members are the loop's own arrays.
    lasting: usize,
    pub items: usize,
    /// The loop's buffers that are not members, and those of them that are copied to local memory.
    pub others: Vec<Buffer>,
    pub local: Vec<Buffer>,
    /// For one turn.
    pub cycles: f64,
}

pub fn choose(repeat: &Loop, limits: &Limits) -> Arrangement {
    let whole = Arranger::new(repeat, Vec::new(), limits);
    let mut best = whole.arrange(&[]).expect("a loop with no members needs no room");
    let heaviest = estimate::runs(&repeat.body).into_iter().filter_map(|(statement, runs)| match statement {
        Statement::Assign(assign) => Some((&assign.target.buffer, runs * points(statement) as f64)),
        _ => None,
    });
    let heaviest =
        heaviest.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|(buffer, _)| buffer.elements() < LONGEST - STAGGER);
    let shape = heaviest.map_or(&[][..], |(buffer, _)| &buffer.shape);
    let sizes: [&[i64]; 3] = [&[1, 2, 3, 4, 6, 8, 12, 16, 24, 32], &[1, 2, 3, 4, 5, 6, 8], &[1, 2, 3, 4]];
    for (rank, sizes) in (1..=shape.len()).zip(sizes) {
        let members = members(repeat, &shape[shape.len() - rank..]);
        // A compute unit has about as many bytes of registers as of local memory.
        if members.is_empty() || members.iter().map(footprint).sum::<usize>() > 2 * limits.local_bytes {
            continue;
        }
        let arranger = Arranger::new(repeat, members, limits);
        for block in std::iter::repeat_n(sizes.iter().copied(), rank).multi_cartesian_product() {
            best = arranger.arrange(&block).filter(|other| other.cycles < best.cycles).unwrap_or(best);
        }
    }
    best
}

pub fn footprint(buffer: &Buffer) -> usize {
    buffer.bytes().next_multiple_of(16)
}

/// The loop's buffers, each together with any that it is swapped with.
fn swap_sets(repeat: &Loop) -> Vec<Vec<Buffer>> {
    let whole = Statement::Loop(repeat.clone());
    let mut sets = buffers(&whole).into_iter().map(|buffer| vec![buffer]).collect_vec();
    whole.visit(&mut |inner| {
        if let Statement::Swap(a, b) = inner {
            let joined = sets.extract_if(.., |set| set.contains(a) || set.contains(b)).concat();
            sets.push(joined);
        }
    });
    sets
}

/// The buffers that can be dealt out over a grid.
fn members(repeat: &Loop, grid: &[usize]) -> Vec<Buffer> {
    let mut unfit = Vec::new();
    for (statement, _) in estimate::runs(&repeat.body) {
        unfit.extend(own_loads(statement).into_iter().filter(Access::is_flat).map(|load| load.buffer));
        match statement {
            Statement::Assign(Assign { target, .. }) if !target.is_flat() => {}
            Statement::Assign(Assign { target, .. })
            | Statement::Reduce(Reduce { target: Target::Buffer(target), .. }) => {
                unfit.push(target.buffer.clone());
            }
            _ => {}
        }
    }
    let fits = |buffer: &Buffer| {
        let Some(leading) = buffer.shape.len().checked_sub(grid.len()) else { return false };
        let (planes, last) = buffer.shape.split_at(leading);
        let is_near = last.iter().zip(grid).all(|(a, &b)| a.abs_diff(b) <= STAGGER.min(b / 2));
        is_near && planes.iter().product::<usize>() <= LANES && !unfit.contains(buffer)
    };
    swap_sets(repeat).into_iter().filter(|set| set.iter().all(fits)).concat()
}

/// Turns each swap of members into three copies, which cost nothing in registers. It adds the buffers in the middle.
fn copy_for_swaps(body: &mut Vec<Statement>, members: &mut Vec<Buffer>, line: u32) {
    for mut statement in std::mem::take(body) {
        statement.bodies_mut().for_each(|inner| copy_for_swaps(inner, members, line));
        match &statement {
            Statement::Swap(a, b) if members.contains(a) => {
                let between = temporary(FIRST_GO_BETWEEN + members.len(), a.dtype, &a.shape, a.usm);
                body.extend([(&between, a), (a, b), (b, &between)].map(|(to, from)| {
                    let (target, value) = (Access::whole(to), Expr::load(Access::whole(from)));
                    Statement::Assign(Assign { target, extents: to.shape.to_vec(), value, groups: None, line })
                }));
                members.push(between);
            }
            _ => body.push(statement),
        }
    }
}

/// What the arrangements with one set of members share.
struct Arranger<'a> {
    limits: &'a Limits,
    body: Vec<Statement>,
    list: Vec<Item>,
    /// Those from `lasting` on only go between the two sides of a swap.
    members: Vec<Buffer>,
    lasting: usize,
    /// The other buffers, in sets, those with the most accesses for each byte first.
    ranked: Vec<Vec<Buffer>>,
    /// The same in the order of the text, so that counts of turns do not shape it.
    others: Vec<Buffer>,
}

impl<'a> Arranger<'a> {
    fn new(repeat: &Loop, mut members: Vec<Buffer>, limits: &'a Limits) -> Self {
        let (mut body, lasting) = (repeat.body.clone(), members.len());
        copy_for_swaps(&mut body, &mut members, repeat.line);
        let list = estimate::runs(&body).into_iter().map(|(statement, runs)| Item::new(statement, runs)).collect_vec();
        let worth = |set: &[Buffer]| {
            let uses =
                |item: &Item| item.buffers().filter(|buffer| set.contains(buffer)).count() * points(&item.statement);
            let uses: f64 = list.iter().map(|item| item.runs * uses(item) as f64).sum();
            uses / set.iter().map(footprint).sum::<usize>() as f64
        };
        let sets = swap_sets(repeat).into_iter().filter(|set| !members.contains(&set[0]));
        let ranked =
            sets.map(|set| (worth(&set), set)).sorted_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, set)| set).collect();
        let mut others = buffers(&Statement::Loop(repeat.clone()));
        others.retain(|buffer| !members.contains(buffer));
        Self { limits, body, list, members, lasting, ranked, others }
    }

    /// Nothing if there is no room for blocks of this size.
    fn arrange(&self, block: &[i64]) -> Option<Arrangement> {
        let mut layout = Layout::new(&self.members, block);
        let widest = self.limits.max_work_group.min(1024) / LANES * LANES;
        let most = self.list.iter().map(|item| points(&item.statement)).max().unwrap_or(1);
        let items = match block {
            [] => most.div_ceil(most.div_ceil(widest)).next_multiple_of(LANES),
            _ => layout.items(),
        };
        // Large blocks in a few sub-groups are slow to plan and to run.
        let is_lopsided = 2 * block.iter().product::<i64>() as usize > items;
        if items > widest || is_lopsided || layout.members.iter().any(|member| member.cells() > MOST_CELLS) {
            return None;
        }
        let (mut phases, mut slots) = (Vec::new(), 0.0);
        for item in &self.list {
            let phase = Phase::new(&item.statement, &item.loads, &layout);
            slots += phase.pieces.as_ref().map_or(0.0, |pieces| pieces.len() as f64 * (1.0 + item.slots));
            if slots > MOST_SLOTS {
                return None;
            }
            phases.push(phase);
        }
        for member in &mut layout.members {
            let touches = phases.iter().flat_map(|phase| phase.reads.iter().chain(&phase.writes));
            let id = member.buffer.id;
            touches.filter(|touch| touch.buffer == id).for_each(|touch| member.allow(touch));
        }
        self.hold(&mut layout, &phases)?;
        let taken: usize =
            layout.members.iter().filter_map(|member| Some(footprint(&layout.local_part(member)?))).sum();
        let mut room = self.limits.local_bytes.checked_sub(SCRATCH + taken)?.saturating_sub(RESERVED);
        let fits =
            |set: &&Vec<Buffer>| room.checked_sub(set.iter().map(footprint).sum()).map(|rest| room = rest).is_some();
        let chosen = self.ranked.iter().filter(fits).flatten().collect_vec();
        let local = self.others.iter().filter(|buffer| chosen.contains(buffer)).cloned().collect_vec();
        synchronise(&self.body, &mut phases, &layout);
        let cycles = self.list.iter().zip(&phases).map(|(item, phase)| item.runs * item.cycles(phase, &layout, &local));
        let cycles = cycles.sum();
        Some(Arrangement {
            body: self.body.clone(),
            phases,
            layout,
            lasting: self.lasting,
            items,
            others: self.others.clone(),
            local,
            cycles,
        })
    }

    /// Puts members in registers, the busiest first. Nothing if the statements alone need too many.
    fn hold(&self, layout: &mut Layout, phases: &[Phase]) -> Option<()> {
        let size = |member: &Member| member.cells() * words(&member.buffer);
        let fetched =
            |touch: &Touch| layout.member(touch.buffer).filter(|_| touch.distance.is_some_and(|far| far != 0));
        let in_hand = |phase: &Phase| phase.reads.iter().unique().filter_map(fetched).map(|m| words(&m.buffer)).sum();
        // The compiler works out before the loop the addresses that are not a constant distance away.
        let owned = phases.iter().filter(|phase| phase.pieces.is_some());
        let addresses = owned.flat_map(|phase| &phase.reads).filter(|touch| touch.distance.is_none()).count() / 4;
        let needed = SPARE_REGISTERS + addresses + phases.iter().map(in_hand).max().unwrap_or(0usize).min(64);
        let mut room = (allowed_registers((layout.items() / LANES) as i64) as usize).checked_sub(needed)?;

        let (lasting, between) = layout.members.split_at_mut(self.lasting);
        between.iter_mut().for_each(|member| member.is_held = true);
        let worth = |member: &Member| {
            let is_own = |touch: &&Touch| touch.buffer == member.buffer.id && touch.is_own();
            let uses = |phase: &Phase| phase.reads.iter().chain(&phase.writes).filter(is_own).count() as f64;
            self.list.iter().zip(phases).map(|(item, phase)| item.runs * uses(phase)).sum::<f64>()
                / member.cells() as f64
        };
        for (_, member) in
            lasting.iter_mut().map(|member| (worth(member), member)).sorted_by(|a, b| b.0.total_cmp(&a.0))
        {
            let mut writes = phases.iter().flat_map(|phase| &phase.writes);
            member.is_held =
                size(member) <= room && writes.all(|touch| touch.buffer != member.buffer.id || touch.is_own());
            room -= if member.is_held { size(member) } else { 0 };
        }
        Some(())
    }
}

impl Arrangement {
    /// The body, in which the statements that have no pieces find the members in local memory.
    pub fn relocated(&self) -> Vec<Statement> {
        let mut body = self.body.clone();
        self.relocate(&mut body, &mut self.phases.iter());
        body
    }

    fn relocate(&self, body: &mut [Statement], phases: &mut std::slice::Iter<Phase>) {
        for statement in body {
            match (phases.next().and_then(|phase| phase.pieces.as_ref()), &mut *statement) {
                (Some(_), _) => {}
                (None, Statement::Assign(assign)) => {
                    if let Node::Load(target) = &*self.layout.relocate(&Expr::load(assign.target.clone()), None) {
                        assign.target = target.clone();
                    }
                    assign.value = self.layout.relocate(&assign.value, None);
                }
                (None, other) => expressions_mut(other).into_iter().for_each(|e| *e = self.layout.relocate(e, None)),
            }
            statement.bodies_mut().for_each(|inner| self.relocate(inner, phases));
        }
    }

    pub fn summary(&self) -> String {
        let members = &self.layout.members[..self.lasting];
        let (held, all) = (members.iter().filter(|member| member.is_held).count(), members.len() + self.others.len());
        let local = members.len() - held + self.local.len();
        if members.is_empty() {
            return format!("{local} of {all} arrays in local memory");
        }
        let block = self.layout.block.iter().join(" × ");
        format!("{block} points a work-item, {held} of {all} arrays in registers and {local} in local memory")
    }
}
