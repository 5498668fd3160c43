//! How far each row of a sweep must trail the row before it.
//!
//! Subscripts are worked out for every row and column, so wrapped, clamped and reversed ones are like any other. One
//! that does not follow from a single counter may be anything.

use itertools::{Itertools, iproduct};
use rustc_hash::FxHashMap;
use syclab_lang::ir::{Access, Expr, Node, Scalar, Var};

use super::Sweep;
use crate::passes::effects::{Place, own_accesses};

const MOST_ACCESSES: usize = 64;
/// Subscripts are shallow, and evaluation takes time that is exponential in the depth.
const MAX_DEPTH: u32 = 8;

/// An access, with the values of each subscript that follows from the row, and of each that follows from the column.
struct Touch {
    access: Access,
    is_write: bool,
    by_row: Vec<Option<Vec<i128>>>,
    by_column: Vec<Option<Vec<i128>>>,
}

/// The fewest columns that keep the order of every write and every other access to its element, among `lanes` rows.
/// `None` if a wavefront would not pay.
pub fn needed(sweep: &Sweep, lanes: i64) -> Option<i64> {
    let mut accesses = Vec::new();
    for statement in &sweep.columns.body {
        statement.visit(&mut |inner| accesses.extend(own_accesses(inner)));
    }
    accesses.retain(|(access, _)| sweep.written.contains(&Place::Buffer(access.buffer.id)));
    let accesses = accesses.into_iter().unique().collect_vec();
    // Without a float that passes through memory, points wait for each other too little to gain.
    let is_read_elsewhere = |to: &Access| accesses.iter().any(|(from, _)| from.buffer == to.buffer && from != to);
    let waits = accesses.iter().any(|(to, is_write)| *is_write && to.buffer.dtype.is_float() && is_read_elsewhere(to));
    if !waits || accesses.len() > MOST_ACCESSES {
        return None;
    }
    let [height, width] = sweep.extents;
    let touch = |(access, is_write): (Access, bool)| Touch {
        by_row: access.at.iter().map(|at| values(at, sweep.rows.counter, height)).collect(),
        by_column: access.at.iter().map(|at| values(at, sweep.columns.counter, width)).collect(),
        access,
        is_write,
    };
    let touches = accesses.into_iter().map(touch).collect_vec();
    let pairs = iproduct!(&touches, &touches).filter(|(above, below)| {
        (above.is_write || below.is_write) && above.access.buffer.id == below.access.buffer.id
    });
    let lags = pairs.filter_map(|(above, below)| {
        let rows_apart = (1..lanes as usize).find(|&apart| {
            known(&above.by_row, &below.by_row).all(|(a, b)| a.iter().zip(b.iter().skip(apart)).any(|(a, b)| a == b))
        })?;
        let leads = known(&above.by_column, &below.by_column).map(|(a, b)| lead(a, b));
        Some(leads.min().unwrap_or(width as usize).div_ceil(rows_apart) as i64)
    });
    Some(lags.max().unwrap_or(0))
}

fn values(subscript: &Expr, counter: Var, turns: i64) -> Option<Vec<i128>> {
    let is_unknown = |node: &Expr| match **node {
        Node::Var(var) => var != counter,
        Node::Load(_) | Node::Random(_) | Node::Index(_) => true,
        _ => false,
    };
    (subscript.depth() <= MAX_DEPTH && !subscript.any(is_unknown))
        .then(|| (0..turns).map(|turn| subscript.evaluate(&|_| Scalar::I64(turn)).integer()).collect())
}

/// The subscripts whose values are known for both. A flat access has none in common with one by axes.
fn known<'a, T>(a: &'a [Option<T>], b: &'a [Option<T>]) -> impl Iterator<Item = (&'a T, &'a T)> {
    a.iter().zip(b).filter(|_| a.len() == b.len()).filter_map(|(a, b)| a.as_ref().zip(b.as_ref()))
}

/// The most by which a column of `above` is past a column of `below` that has the same value.
fn lead(above: &[i128], below: &[i128]) -> usize {
    let last: FxHashMap<_, _> = above.iter().zip(0usize..).collect();
    below.iter().enumerate().filter_map(|(column, value)| last.get(value)?.checked_sub(column)).max().unwrap_or(0)
}
