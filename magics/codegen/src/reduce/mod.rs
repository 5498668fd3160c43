//! Reductions, in one order that every device and schedule keeps, so that float sums have the same bits everywhere.
//!
//! A reduction is a chain of *stages*. Each stage cuts the elements of one output into *blocks* and folds each block
//! to one value; the next stage folds those, until one is left. The order depends only on the extents and the axes.
//!
//! A **wide** stage runs along the last axis. Each row is cut into *leaves* of `LEAF × LANES` elements, of which the
//! last may be short, and `WAYS` consecutive leaves, of one row or several, make a block:
//!
//! ```text
//!            lane 0  lane 1 … lane 31
//!   leaf 0   x0      x1       x31        each lane of a leaf is summed from zero, top to bottom
//!            x32     x33      x63
//!            …  (16 in all)              then in each lane, leaf w takes in leaf w + 8, then w + 4, + 2, + 1
//!   leaf 1   x512    …                   then lane c takes in lane c + 16, then c + 8, + 4, + 2, + 1
//! ```
//!
//! A **narrow** stage, for short reductions and those across rows, sums runs of `RUN` elements from zero, in row-major
//! order, and then the runs of a block in order. So up to `RUN` elements are simply summed from left to right.
//!
//! A large float sum of a whole grid begins with a narrow stage, over *bands* of rows along its first axis. That is an
//! order which a fused sweep can keep.

mod across;
mod emit;

use itertools::Itertools;
use syclab_lang::ir::{Access, Assign, Buffer, DType, Expr, Reduce, ReduceOp, Scalar, Target, Usm};

pub use emit::{Emitter, launch};

use crate::cpp::extreme;
use crate::linear::{keep_axes, merge_axes};

pub const LANES: usize = 32;
pub const LEAF: usize = 16;
pub const WAYS: usize = 16;
pub const RUN: usize = 32;

/// A reduction of fewer elements than this is one narrow block, unless it is a lone extreme, which has no order.
const SHORT: usize = 128;

#[derive(Clone, Debug)]
pub struct Stage {
    pub op: ReduceOp,
    pub value: Expr,
    /// An axis that is in none of the three lists below is not used by `value`.
    pub extents: Vec<usize>,
    /// The axes that count outputs.
    pub kept: Vec<usize>,
    /// The axes that count rows. A narrow stage has none.
    pub rows: Vec<usize>,
    /// The axes that count through a row.
    pub columns: Vec<usize>,
    pub is_wide: bool,
    /// The elements in a block of a narrow stage.
    pub narrow_block: usize,
    /// Takes the blocks' values: `[output][block]` from a wide stage, and `[block][output]` from a narrow one.
    pub into: Buffer,
    pub line: u32,
}

/// The stages of a reduction. `temporary` gives a new buffer of a type and shape. For a `Target::Var`, the result is
/// the one element of the last stage's `into`.
pub fn stages(reduce: &Reduce, temporary: &mut dyn FnMut(DType, &[usize]) -> Buffer) -> Vec<Stage> {
    if let Some(band) = band(reduce) {
        let first = reduce.extents.iter().position(|&extent| extent > 1);
        let reduced = (0..reduce.extents.len()).map(|axis| Some(axis) == first).collect();
        let mut stage = Stage { narrow_block: band, ..Stage::new(&Reduce { reduced, ..reduce.clone() }) };
        stage.into = temporary(reduce.value.dtype(), &[stage.blocks() * stage.outputs()]);
        let (extents, value) = (stage.into.shape.to_vec(), Expr::load(Access::whole(&stage.into)));
        let rest = Reduce { extents, reduced: vec![true], value, ..reduce.clone() };
        return [stage].into_iter().chain(stages(&rest, temporary)).collect();
    }
    let mut stage = Stage::new(reduce);
    let (dtype, outputs, blocks) = (reduce.value.dtype(), stage.outputs(), stage.blocks());
    if blocks == 1 {
        stage.into = match &reduce.target {
            Target::Buffer(target) => target.buffer.clone(),
            Target::Var(_) => temporary(dtype, &[1]),
        };
        return vec![stage];
    }
    let extents = if stage.is_wide { vec![outputs, blocks] } else { vec![blocks, outputs] };
    stage.into = temporary(dtype, &extents);
    let value = Expr::load(Access::whole(&stage.into));
    let rest = Reduce { extents, reduced: vec![!stage.is_wide, stage.is_wide], value, ..reduce.clone() };
    [stage].into_iter().chain(stages(&rest, temporary)).collect()
}

/// The rows in each band, if the reduction is a sum that begins with bands. A larger grid can spare longer ones.
pub fn band(reduce: &Reduce) -> Option<usize> {
    let (rows, elements) =
        (*reduce.extents.iter().find(|&&extent| extent > 1)?, reduce.extents.iter().product::<usize>());
    let is_float_sum = reduce.op == ReduceOp::Sum && reduce.value.dtype().is_float();
    let suits = is_float_sum && matches!(reduce.target, Target::Var(_)) && rows.min(elements / rows) >= RUN;
    let sizes = [(1 << 20, RUN), (1 << 18, RUN / 2), (1 << 14, RUN / 4)];
    sizes.into_iter().find(|&(least, _)| suits && elements > least).map(|(_, band)| band)
}

/// The statement that would store each of a reduction's values.
pub fn as_assignment(reduce: &Reduce) -> Assign {
    let target = Access::whole(&crate::temporary(0, reduce.value.dtype(), &reduce.extents, Usm::Device));
    Assign { target, extents: reduce.extents.clone(), value: reduce.value.clone(), groups: None, line: reduce.line }
}

impl Stage {
    fn new(reduce: &Reduce) -> Self {
        let rank = reduce.extents.len();
        let axes = (0..rank).filter(|&axis| reduce.extents[axis] > 1).collect_vec();
        let extents = axes.iter().map(|&axis| reduce.extents[axis]).collect_vec();
        let (reduced, kept): (Vec<_>, Vec<_>) = (0..axes.len()).partition(|&axis| reduce.reduced[axes[axis]]);
        let size = |axes: &[usize]| axes.iter().map(|&axis| extents[axis]).product::<usize>();
        // A row is the fewest trailing axes that fill the lanes.
        let trailing = (0..reduced.len()).rev().take_while(|&place| kept.iter().all(|&axis| axis < reduced[place]));
        let is_long = size(&reduced) >= SHORT || extreme::target(reduce).is_some();
        let row_start = trailing.filter(|_| is_long).find(|&place| size(&reduced[place..]) >= LANES);
        let (rows, columns) = reduced.split_at(row_start.unwrap_or(0));
        let mut stage = Self {
            op: reduce.op,
            value: reduce.value.at(&keep_axes(rank, &axes)),
            kept,
            rows: rows.into(),
            columns: columns.into(),
            is_wide: row_start.is_some(),
            narrow_block: if size(columns) < SHORT { SHORT } else { RUN },
            into: crate::temporary(0, reduce.value.dtype(), &[1], Usm::Device),
            extents,
            line: reduce.line,
        };
        stage.kept = stage.merged(&stage.kept.clone());
        stage.rows = stage.merged(&stage.rows.clone());
        stage.columns = stage.merged(&stage.columns.clone());
        stage
    }

    /// Makes one axis of `axes` where the accesses allow it, which saves divisions and changes no order.
    fn merged(&mut self, axes: &[usize]) -> Vec<usize> {
        let [_, .., last] = *axes else { return axes.into() };
        let Some(mut merged) = merge_axes(std::slice::from_ref(&self.value), &self.extents, axes) else {
            return axes.into();
        };
        self.extents[last] = self.size(axes);
        self.value = merged.remove(0);
        vec![last]
    }

    pub fn size(&self, axes: &[usize]) -> usize {
        axes.iter().map(|&axis| self.extents[axis]).product()
    }

    pub fn outputs(&self) -> usize {
        self.size(&self.kept)
    }

    pub fn leaves_per_row(&self) -> usize {
        self.size(&self.columns).div_ceil(LEAF * LANES)
    }

    /// For each output of a wide stage.
    pub fn leaves(&self) -> usize {
        self.size(&self.rows) * self.leaves_per_row()
    }

    /// For each output.
    pub fn blocks(&self) -> usize {
        match self.is_wide {
            true => self.leaves().div_ceil(WAYS),
            false => self.size(&self.columns).div_ceil(self.narrow_block),
        }
    }

    /// What a fold starts from.
    pub fn identity(&self) -> Scalar {
        self.op.identity(self.value.dtype())
    }
}
