//! Whether the turns of a loop are independent: none touches an element that another writes, or reads a variable
//! that another set.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use syclab_lang::ir::{BinaryOp, BufferId, Expr, Loop, Node, Statement, Var};

use super::effects::{Place, Places, extents, own_accesses, reads, vars_set, writes};
use super::liveness::Liveness;

/// Subscripts are shallow. The limit keeps the search off long integer calculations.
const MAX_DEPTH: u32 = 12;
/// Every write is compared with every access to its buffer, up to this many pairs.
const MOST_PAIRS: usize = 20_000;
/// Stands for the turns of a loop that only running it can count.
const MANY: i128 = 1 << 40;

/// A subscript as `step · counter + Σ factor · term + rest`.
#[derive(Clone, Default)]
struct Subscript {
    step: i128,
    /// The same throughout the loop.
    terms: FxHashMap<Expr, i128>,
    /// Bounds, both included, on what the constants and the inner counters and indices add.
    rest: (i128, i128),
    /// The rest is its lower bound and a multiple of this.
    grain: i128,
}

struct Touch {
    /// `None` for a subscript that may be anything.
    at: Vec<Option<Subscript>>,
    is_write: bool,
}

pub fn constant_turns(repeat: &Loop) -> Option<i64> {
    Some(repeat.turns.as_ref()?.scalar()?.integer() as i64)
}

pub fn is_independent(repeat: &Loop) -> bool {
    are_elements_apart(repeat) && carried_vars(&repeat.body).is_empty()
}

/// The variables that a turn with this body may take from the turn before.
pub fn carried_vars(body: &[Statement]) -> Places {
    &Liveness::uninterrupted(body, Places::new()) & &vars_set(body)
}

/// Whether the loop runs all its turns, and they do nothing but assign.
pub fn only_assigns(repeat: &Loop) -> bool {
    let (mut labels, mut is_plain) = (FxHashSet::default(), repeat.turns.is_some());
    visit(repeat, &mut |statement| match statement {
        Statement::Assign(assign) => is_plain &= assign.groups.is_none(),
        Statement::Set(..) | Statement::If { .. } => {}
        Statement::Block(label, _) | Statement::Loop(Loop { label, .. }) => labels.extend([*label]),
        Statement::Leave(label) => is_plain &= labels.contains(label),
        _ => is_plain = false,
    });
    is_plain
}

/// Whether the loop only assigns, and no turn touches an element that another writes.
pub fn are_elements_apart(repeat: &Loop) -> bool {
    if !only_assigns(repeat) {
        return false;
    }
    let mut counters = FxHashMap::default();
    visit(repeat, &mut |statement| {
        if let Statement::Loop(inner) = statement {
            let most = counters.entry(inner.counter).or_default();
            *most = constant_turns(inner).map_or(MANY, i128::from).max(*most);
        }
    });
    let written: Places = repeat.body.iter().flat_map(writes).collect();
    let splitter = Splitter { counter: repeat.counter, counters, written };
    let mut touches: BTreeMap<BufferId, Vec<Touch>> = BTreeMap::new();
    visit(repeat, &mut |statement| {
        for (access, is_write) in own_accesses(statement) {
            if splitter.written.contains(&Place::Buffer(access.buffer.id)) {
                let at = access.at.iter().map(|at| splitter.split(at, extents(statement))).collect();
                touches.entry(access.buffer.id).or_default().push(Touch { at, is_write });
            }
        }
    });
    let turns = constant_turns(repeat).map_or(MANY, i128::from);
    touches.values().all(|touches| {
        let stores = || touches.iter().filter(|touch| touch.is_write);
        stores().count() * touches.len() <= MOST_PAIRS
            && stores().all(|store| touches.iter().all(|other| store.avoids(other, turns)))
    })
}

fn visit(repeat: &Loop, see: &mut impl FnMut(&Statement)) {
    repeat.body.iter().for_each(|statement| statement.visit(see));
}

impl Touch {
    /// Whether the two never name one element in different turns.
    fn avoids(&self, other: &Self, turns: i128) -> bool {
        let differs = |pair: (&Option<Subscript>, &Option<Subscript>)| match pair {
            (Some(a), Some(b)) if a.terms == b.terms => a.differs(b, turns),
            _ => false,
        };
        self.at.len() == other.at.len() && self.at.iter().zip(&other.at).any(differs)
    }
}

impl Subscript {
    /// Whether this in one turn and `other` in another are never equal. They have the same terms.
    fn differs(&self, other: &Self, turns: i128) -> bool {
        let (low, high) = (other.rest.0 - self.rest.1, other.rest.1 - self.rest.0);
        let grain = [self.step, other.step, other.grain].into_iter().fold(self.grain, gcd);
        if grain > 1 && (self.rest.0 - other.rest.0) % grain != 0 {
            return true;
        }
        if self.step != other.step || self.step == 0 {
            let (own, others) = (self.step * (turns - 1), other.step * (turns - 1));
            return own.max(0) - others.min(0) < low || own.min(0) - others.max(0) > high;
        }
        // The distances between two turns at which they could meet.
        let step = self.step.abs();
        let (nearest, farthest) = (-(-low).div_euclid(step), high.div_euclid(step));
        let (nearest, farthest) = (nearest.max(1 - turns), farthest.min(turns - 1));
        nearest > farthest || (nearest, farthest) == (0, 0)
    }

    /// `self + factor · other`, unless that is too large to be sure of.
    fn plus(mut self, factor: i128, other: Self) -> Option<Self> {
        let scaled = |value: i128| value.checked_mul(factor).filter(|product| product.abs() < 1 << 62);
        let (a, b) = (scaled(other.rest.0)?, scaled(other.rest.1)?);
        (self.step, self.rest) = (self.step + scaled(other.step)?, (self.rest.0 + a.min(b), self.rest.1 + a.max(b)));
        self.grain = gcd(self.grain, scaled(other.grain)?);
        for (term, times) in other.terms {
            *self.terms.entry(term).or_default() += scaled(times)?;
        }
        Some(self)
    }
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

struct Splitter {
    counter: Var,
    /// Those of the inner loops, each with its number of turns.
    counters: FxHashMap<Var, i128>,
    written: Places,
}

impl Splitter {
    fn split(&self, expr: &Expr, extents: &[usize]) -> Option<Subscript> {
        let between = |low, high| Subscript { rest: (low, high), grain: (low != high).into(), ..Subscript::default() };
        let split = |part: &Expr| self.split(part, extents);
        if let Some(affine) = expr.affine() {
            let mut indices = affine.scales.iter().zip(extents);
            let start = between(affine.offset.into(), affine.offset.into());
            return indices
                .try_fold(start, |sum, (&scale, &extent)| sum.plus(scale.into(), between(0, extent as i128 - 1)));
        }
        match &**expr {
            _ if expr.depth() > MAX_DEPTH => None,
            Node::Var(var) if *var == self.counter => Some(Subscript { step: 1, ..Subscript::default() }),
            Node::Var(var) if self.counters.contains_key(var) => Some(between(0, (self.counters[var] - 1).max(0))),
            Node::Binary(BinaryOp::Add, a, b) => split(a)?.plus(1, split(b)?),
            Node::Binary(BinaryOp::Sub, a, b) => split(a)?.plus(-1, split(b)?),
            Node::Binary(BinaryOp::Mul, a, b) if a.as_int().or(b.as_int()).is_some() => {
                let (factor, other) = if a.as_int().is_some() { (a, b) } else { (b, a) };
                Subscript::default().plus(factor.as_int()?.into(), split(other)?)
            }
            _ => {
                let (inputs, has_index) = (reads(expr), expr.any(|node| matches!(**node, Node::Index(_))));
                let is_fixed =
                    !has_index && inputs.is_disjoint(&self.written) && !inputs.contains(&Place::Var(self.counter));
                is_fixed.then(|| Subscript { terms: [(expr.clone(), 1)].into_iter().collect(), ..Subscript::default() })
            }
        }
    }
}
