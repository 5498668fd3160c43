//! Leaves the work on borders that never change to the first turn of a slice.
//!
//! `copies` gives each turn a swap and the copies of some borders, and `extremes` a reduction over each border. A
//! column costs as much as many rows, since each of its elements lies in a cache line of its own.

use itertools::Itertools;
use syclab_lang::ir::{Buffer, DType, Expr, Loop, Node, Statement, Var};

use crate::boxes::{self, Spans};
use crate::ids::Ids;
use crate::passes::{Place, range, reads, writes};

/// True in the first turn of a slice.
pub const IS_FIRST: Var = Ids::FirstTurn.var(0, DType::Bool);

/// Two buffers that swap, and have the same borders once a turn has copied them.
struct Pair {
    buffers: [Buffer; 2],
    inner: Spans,
    /// The places in the body of the copies.
    copies: Vec<usize>,
}

/// Gives whether the loop now uses `IS_FIRST`. `used` is as `copies` had it.
pub fn work_once(repeat: &mut Loop, used: &dyn Fn(&Buffer) -> Vec<usize>) -> bool {
    let written = repeat.body.iter().map(writes).collect_vec();
    let writers = |place: Place| written.iter().positions(move |places| places.contains(&place));
    let pairs = repeat.body.iter().filter_map(|statement| {
        let Statement::Swap(new, old) = statement else { return None };
        let swap = writers(Place::Buffer(old.id)).exactly_one().ok()?;
        let others = writers(Place::Buffer(new.id)).filter(|&at| at != swap).collect_vec();
        let (&update, copies) = others.split_last().filter(|_| others[0] > swap)?;
        let Statement::Assign(update) = &repeat.body[update] else { return None };
        let inner = boxes::most_of(update, &used(new))?;
        let wanted = boxes::copy_borders(old, new, &inner, &used(new), update.line).into_iter().map(Statement::Assign);
        let is_whole = wanted.eq(copies.iter().map(|&at| repeat.body[at].clone()));
        is_whole.then(|| Pair { buffers: [new.clone(), old.clone()], inner, copies: copies.into() })
    });
    let pairs = pairs.collect_vec();
    let is_still = |at: usize| match &repeat.body[at] {
        Statement::Reduce(reduce) if written[at].iter().all(|&place| writers(place).count() == 1) => {
            let mut is_still = !reads(&reduce.value).contains(&Place::Var(repeat.counter));
            reduce.value.visit(&mut |node| {
                let is_border =
                    |pair: &Pair| pair.copies.last() < Some(&at) && pair.has_in_border(node, &reduce.extents);
                is_still &=
                    Place::read_by(node).is_none_or(|place| writers(place).count() == 0) || pairs.iter().any(is_border);
            });
            is_still
        }
        _ => pairs.iter().any(|pair| pair.copies.contains(&at)),
    };
    let still = (0..written.len()).filter(|&at| is_still(at)).collect_vec();
    for &at in &still {
        let then = vec![repeat.body[at].clone()];
        repeat.body[at] = Statement::If { condition: Expr::var(IS_FIRST), then, otherwise: Vec::new() };
    }
    repeat.body.extend(still.first().map(|_| Statement::Set(IS_FIRST, Expr::bool(false))));
    !still.is_empty()
}

impl Pair {
    /// Whether a node loads one of the buffers, at none of these indices inside the border.
    fn has_in_border(&self, node: &Node, extents: &[usize]) -> bool {
        let Node::Load(load) = node else { return false };
        let misses = |(at, span): (&Expr, &std::ops::Range<usize>)| {
            range(at, extents).is_some_and(|(low, high)| high < span.start as i128 || low >= span.end as i128)
        };
        self.buffers.contains(&load.buffer) && !load.is_flat() && load.at.iter().zip(&self.inner).any(misses)
    }
}
