//! Estimates what one work-item does in one step of a sweep, and the registers and local memory that it needs.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use syclab_lang::ir::BinaryOp::{self, And, Or, Shl, Shr, Xor};
use syclab_lang::ir::{DType, Expr, Node, ReduceOp, UnaryOp};

use super::block::{Block, Cells, Use, Variant};
use super::division;
use super::transfer::{full_pack_length, pack_length};
use super::words::WORD;
use crate::fused::{AXES, Fusion, LAST, MIDDLE, SWEEP, Tap};
use crate::linear::is_uniform;
use crate::passes::own_cost;

/// What the estimates need of a fusion, whatever the block.
pub struct Stages<'a> {
    fusion: &'a Fusion,
    uses: Vec<Vec<Use>>,
    /// For one point of the inner variant, and of the edge one.
    slots: [f64; 2],
    /// The registers for values that are worked out before the sweep.
    hoisted: i64,
    /// For each operation that is done to one stage at several ages: its registers, and its reads.
    repeated: Vec<(i64, Vec<Use>)>,
}

#[derive(Default)]
pub struct Step {
    /// The scheduler's cycles, for the inner variant and for the edge one.
    pub slots: f64,
    pub edge_slots: f64,
    pub barriers: f64,
    /// For windows and for the values in hand.
    pub registers: i64,
    /// For the results that an unrolled loop keeps for a later step, which would work them out again.
    pub reused: i64,
    /// The registers for one slice of every field on its way from memory.
    pub incoming: i64,
    pub local_bytes: i64,
    /// The longest pack of any field.
    pub grain: i64,
    /// The longest row of the block in any field. Past one pack, each load or store of a sub-group has gaps.
    pub row_bytes: i64,
    /// In the whole launch. Where a field's packs are short, each of them stores to all the sectors of a sub-group's row.
    pub stored_again: f64,
}

/// Counts of one stage's cells.
#[derive(Clone, Copy)]
struct Counts {
    carried: i64,
    shuffled: i64,
    shared_rows: i64,
    foreign_rows: i64,
    /// Whether it shares a row in the step that works it out, which takes a barrier of its own.
    shares_at_once: bool,
}

impl Counts {
    fn of(cells: &Cells) -> Self {
        let shared = cells.shared_rows();
        Self {
            carried: cells.carried(),
            shuffled: cells.shuffled().count() as i64,
            shared_rows: shared.len() as i64,
            foreign_rows: cells.foreign_rows().len() as i64,
            shares_at_once: shared.iter().any(|&(_, age)| age == 0),
        }
    }
}

impl<'a> Stages<'a> {
    pub fn new(fusion: &'a Fusion) -> Self {
        let slots = |variant: Variant| {
            let formulas = variant.stages(fusion).filter_map(|stage| fusion.stages[stage].formula());
            formulas.map(|formula| issue_slots(variant.expr(formula))).sum()
        };
        let mut hoisted = FxHashSet::default();
        for formula in fusion.stages.iter().filter_map(|stage| stage.formula()) {
            formula.inner.visit(&mut |node| hoisted.extend(hoisted_for(node).cloned()));
        }
        let hoisted = hoisted.iter().map(|value| value.dtype().bytes().div_ceil(4) as i64).sum();
        let slots = [Variant::Inner, Variant::Edge].map(slots);
        Self { fusion, uses: Variant::Edge.uses(fusion), slots, hoisted, repeated: repeated(fusion) }
    }

    pub fn step(&self, block: Block) -> Step {
        let fusion = self.fusion;
        let mut step = Step { slots: 12.0, grain: 1, ..Step::default() };
        let (mut in_hand, mut widest_border) = (vec![0; fusion.stages.len()], 0);
        // The turns of a loop repeat the same few patterns.
        let mut known = FxHashMap::default();
        for (id, (stage, uses)) in fusion.stages.iter().zip(&self.uses).enumerate() {
            let pattern = uses.iter().map(|read| (read.age, read.down, read.across)).collect_vec();
            let counts = *known.entry(pattern).or_insert_with(|| Counts::of(&Cells::new(block, uses)));
            let (words, row_bytes) =
                (1 + i64::from(stage.dtype.bytes() == 8), block.columns * stage.dtype.bytes() as i64);
            let row_words = (row_bytes + 3) / 4;
            // Shuffles and local memory share one path, which serves all the schedulers.
            step.slots +=
                1.8 * (counts.shuffled * words + (counts.shared_rows + counts.foreign_rows) * row_words) as f64;
            let halves = 2 * counts.shared_rows * row_bytes;
            step.local_bytes =
                if fusion.extents[SWEEP] == 1 { step.local_bytes.max(halves) } else { step.local_bytes + halves };
            step.barriers = step.barriers.max(f64::from(counts.foreign_rows > 0 && !counts.shares_at_once))
                + f64::from(counts.shares_at_once);
            step.registers += counts.carried * words;
            widest_border = widest_border.max((counts.shuffled + counts.foreign_rows * block.columns) * words);
            let last_reader = uses.iter().map(|read| read.reader).max().unwrap_or(id);
            in_hand[id..=last_reader].iter_mut().for_each(|held| *held += block.cells() * words);
            if let Some(field) = stage.field() {
                let length = pack_length(fusion, field, block);
                step.incoming += block.rows * row_words;
                step.slots += if stage.edge_only { 0.0 } else { 3.0 * (block.points() / length) as f64 };
                step.edge_slots += 4.0 * (block.points() / length) as f64;
                step.grain = step.grain.max(length);
                step.row_bytes = step.row_bytes.max(row_bytes);
            }
        }
        for (store, field) in fusion.stores.iter().filter_map(|store| Some((store, store.to.field()?))) {
            let (length, dtype) = (pack_length(fusion, field, block), field.access.buffer.dtype);
            step.slots += 4.0 * (block.points() / length) as f64;
            step.grain = step.grain.max(length);
            let again = full_pack_length(dtype, block.width()) / length - 1;
            step.stored_again += again as f64 * store.region.points() as f64 * dtype.bytes() as f64;
        }
        for (_, fold) in fusion.folds() {
            let words = fold.dtype.bytes().div_ceil(4) as i64;
            let each = match fold.op {
                _ if fold.band.is_some() => 1.5,
                ReduceOp::Sum => 2.0,
                _ => 3.0,
            };
            step.slots += 3.0 + each * (words * block.points()) as f64;
            step.registers += words * if fold.band.is_some() { block.points() } else { 1 };
        }
        step.reused = self.repeated.iter().map(|(words, uses)| words * Cells::new(block, uses).carried()).sum();
        let [inner, edge] = self.slots.map(|slots| slots * block.cells() as f64);
        step.edge_slots += step.slots + edge;
        step.slots += inner;
        let in_hand = in_hand.into_iter().max().unwrap_or(0) + 2 * (widest_border - 4).max(0);
        let pointers = fusion.stages.iter().filter(|stage| stage.field().is_some() && !stage.edge_only).count()
            + fusion.stores.iter().filter(|store| store.to.field().is_some()).count();
        step.registers += 14 + 2 * (pointers.max(4) as i64 + block.rows) + block.columns + in_hand + self.hoisted;
        step
    }
}

/// Finds the likes of `u[i - 1] / 16` and `u[i + 1] / 16`, where one step's second is a later step's first.
fn repeated(fusion: &Fusion) -> Vec<(i64, Vec<Use>)> {
    let mut alike = FxHashMap::<Expr, Vec<Use>>::default();
    for (reader, formula) in fusion.stages.iter().enumerate().filter_map(|(id, stage)| Some((id, stage.formula()?))) {
        formula.inner.visit(&mut |node| {
            let Node::Binary(_, a, b) = &**node else { return };
            let Some(tap) = [(a, b), (b, a)].into_iter().find_map(|(a, b)| Tap::only(a).filter(|_| b.depth() == 1))
            else {
                return;
            };
            let centred = Tap { offset: [0; AXES], ..tap }.expr(a.dtype());
            let key = node.map_children(|child| if child.depth() == 1 { child } else { &centred }.clone());
            let (age, down, across) = (fusion.age(reader, tap), tap.offset[MIDDLE], tap.offset[LAST]);
            alike.entry(key).or_default().push(Use { reader, age, down, across });
        });
    }
    let from_first = |(key, uses): (Expr, Vec<Use>)| {
        let (first, last) = uses.iter().map(|read| read.age).minmax().into_option()?;
        let uses = uses.into_iter().map(|read| Use { age: read.age - first, ..read });
        (first < last && key.dtype().is_float()).then(|| (key.dtype().bytes() as i64 / 4, uses.collect()))
    };
    alike.into_iter().filter_map(from_first).collect()
}

/// What the compiler keeps in registers for a node: an element that all points read, or a fixed divisor's reciprocal.
fn hoisted_for(node: &Expr) -> Option<&Expr> {
    match &**node {
        Node::Load(access) => (Tap::of(access).is_none() && access.at.iter().all(is_uniform)).then_some(node),
        _ => division::operands(node).map(|[_, by]| by).filter(|by| is_uniform(by)),
    }
}

/// The scheduler's cycles for one point of an expression.
pub fn issue_slots(expr: &Expr) -> f64 {
    let mut total = 0.0;
    expr.visit(&mut |node| {
        let wide = node.dtype().bytes() == 8 || node.children().any(|child| child.dtype() == DType::F64);
        let own = match &**node {
            _ if node.depth() == 1 || Tap::only(node).is_some() => 0.0,
            // Tests on indices are the same for a whole row or a whole sweep.
            Node::Binary(_, a, b) if a.affine().is_some() && b.affine().is_some() => 0.1,
            Node::Binary(And, ..) if node.dtype() == DType::Bool => 0.4,
            // One instruction does any logic on three words, or shifts a pair.
            Node::Binary(And | Or | Xor | Shl | Shr, ..) if node.dtype() == WORD => 0.7,
            Node::Unary(UnaryOp::Neg | UnaryOp::Abs | UnaryOp::Not, _) => 0.0,
            // Bytes take the units for integers, which are half as many, and must be cut to size.
            Node::Binary(_, a, _) if a.dtype() == DType::U8 && own_cost(node) == 1 => 1.5,
            Node::Binary(BinaryOp::Div, ..) if division::operands(node).is_none() => 1.5,
            Node::Binary(BinaryOp::Div, ..) if hoisted_for(node).is_some() => 7.0,
            Node::Binary(BinaryOp::Div, ..) | Node::Unary(UnaryOp::Sqrt, _) => 12.0,
            Node::Select([test, ..]) if test.depth() > 1 && Tap::all(test).is_empty() => 2.0,
            Node::Load(_) if hoisted_for(node).is_some() => 0.0,
            Node::Load(_) => 4.0,
            _ => own_cost(node).max(1) as f64,
        };
        total += if wide { 2.0 * own } else { own };
    });
    total
}
