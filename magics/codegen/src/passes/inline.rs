//! Substitutes temporaries into the statements that read them, and drops what nothing reads.
//!
//! Each statement list is walked twice. The backward walk decides: it knows, for the value that a statement defines,
//! every *root* (a statement that stays) that reads it and at which subscripts, so the three reads of `c` in
//! `c + c * c` count as one once that line is whole. The forward walk then builds the expressions. Nothing moves into
//! or out of a loop or a branch.

use std::ops::Range;

use rustc_hash::FxHashMap;
use syclab_lang::ir::{Access, Assign, Expr, Node, Program, Statement};

use super::cost::cost;
use super::effects::{Place, Places, expressions_mut, extents, has_load, reads, writes};
use super::liveness::Liveness;
use super::subscripts::range;
use crate::plain::over_whole_buffer;

/// Walks over expressions recurse, and compilers slow down on huge ones.
const MAX_DEPTH: u32 = 160;
const MAX_COST: usize = 2000;
/// The extra work for each element that is still cheaper than a trip through memory.
const AFFORDABLE: usize = 8;

/// Inlines what is then computed no more often than before.
pub fn inline_single_uses(program: Program) -> Program {
    inline(program, 0)
}

/// Also inlines what is cheap to compute again. Only whole lines show their true cost, so this comes second.
pub fn inline_cheap_values(program: Program) -> Program {
    inline(program, AFFORDABLE)
}

fn inline(mut program: Program, allowance: usize) -> Program {
    let mut liveness = Liveness::new(&program);
    let live = liveness.at_end();
    inline_in(&mut liveness, &mut program.body, live, allowance);
    program
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Root,
    Inlined,
    Dead,
}

/// A root's position, and the subscripts in its indices.
type Use = (usize, Vec<Expr>);

/// What the backward walk knows of the statements after the current one.
struct Later {
    /// Live, and not only through `uses`.
    pinned: Places,
    /// With the depth at which each lies in its root's expression.
    uses: FxHashMap<Place, FxHashMap<Use, u32>>,
    next_write: FxHashMap<Place, usize>,
    /// The cost of all that has been inlined into each root.
    grown: Vec<usize>,
    allowance: usize,
}

fn inline_in(liveness: &mut Liveness, body: &mut Vec<Statement>, live: Places, allowance: usize) {
    let grown = vec![0; body.len()];
    let mut later =
        Later { pinned: live, uses: FxHashMap::default(), next_write: FxHashMap::default(), grown, allowance };
    let from_memory = scalars_from_memory(body);
    let mut fates = vec![Fate::Root; body.len()];
    for position in (0..body.len()).rev() {
        fates[position] = match Place::written_by(&body[position]) {
            Some((place, _)) if !later.pinned.contains(&place) && !later.uses.contains_key(&place) => Fate::Dead,
            Some((place, _)) if later.try_inline(body, position, place, from_memory[position]) => Fate::Inlined,
            _ => later.keep(liveness, &mut body[position], position),
        };
    }
    substitute(body, &fates);
}

/// Which statements set a scalar from array elements, directly or through other scalars.
fn scalars_from_memory(body: &[Statement]) -> Vec<bool> {
    let mut loaded = Places::new();
    let mut from_memory = |statement: &Statement| {
        let Statement::Set(var, value) = statement else { return false };
        let found = reads(value).iter().any(|place| matches!(place, Place::Buffer(_)) || loaded.contains(place));
        if found {
            loaded.insert(Place::Var(*var));
        }
        found
    };
    body.iter().map(&mut from_memory).collect()
}

/// What a statement writes, if that is a variable or a box of a buffer.
struct Definition {
    /// With the place's own subscripts as its indices.
    value: Expr,
    /// Along each axis. It is empty if the statement writes all of the place.
    spans: Vec<Range<usize>>,
}

impl Definition {
    fn of(statement: &Statement) -> Option<Self> {
        match statement {
            Statement::Set(_, value) => Some(Self { value: value.clone(), spans: Vec::new() }),
            Statement::Assign(Assign { target, extents, value, groups: None, .. })
                if **extents == *target.buffer.shape && *target == Access::whole(&target.buffer) =>
            {
                Some(Self { value: value.clone(), spans: Vec::new() })
            }
            Statement::Assign(assign) if assign.groups.is_none() => {
                let (value, mut spans) = over_whole_buffer(assign)?;
                if let Some((_, true)) = Place::written_by(statement) {
                    spans.clear();
                }
                Some(Self { value, spans })
            }
            _ => None,
        }
    }

    /// Whether these subscripts name only elements that it writes, at all indices in `extents`.
    fn covers(&self, subscripts: &[Expr], extents: &[usize]) -> bool {
        self.spans.iter().zip(subscripts).all(|(span, at)| {
            range(at, extents).is_some_and(|(low, high)| span.start as i128 <= low && high < span.end as i128)
        })
    }
}

/// `Expr::at`, in no time for the usual case where nothing changes.
fn at(value: &Expr, indices: &[Expr]) -> Expr {
    let unchanged = indices.iter().enumerate().all(|(axis, index)| *index == Expr::axis(axis));
    if unchanged { value.clone() } else { value.at(indices) }
}

impl Later {
    fn try_inline(&mut self, body: &[Statement], position: usize, place: Place, from_memory: bool) -> bool {
        let Some(definition) = Definition::of(&body[position]).filter(|_| !self.pinned.contains(&place)) else {
            return false;
        };
        let value = definition.value.clone();
        let (uses, inputs, price) = (&self.uses[&place], reads(&value), cost(&value));
        let is_scalar = matches!(place, Place::Var(_));
        let fits = |((root, subscripts), depth): (&Use, &u32)| {
            let statement = &body[*root];
            let on_device = matches!(statement, Statement::Assign(_) | Statement::Reduce(_));
            let over_array = !extents(statement).is_empty();
            // An `Assign` reads old values, so it may write an input itself; but that would cost a whole array
            // statement a spare buffer for the sake of one element.
            let may_overwrite = !(matches!(statement, Statement::Reduce(_)) || is_scalar && over_array);
            let unchanged =
                |input| self.next_write.get(input).is_none_or(|&at| at > *root || at == *root && may_overwrite);
            // The host works out scalars, in double precision, unless it would have to fetch elements for that.
            let suits_root = !is_scalar || !on_device || from_memory || !over_array && only_integers(&value);
            let deepest = subscripts.iter().map(Expr::depth).max().unwrap_or(0);
            suits_root
                && definition.covers(subscripts, extents(statement))
                && inputs.iter().all(unchanged)
                && depth + value.depth() + deepest <= MAX_DEPTH
                && self.grown[*root] + price * uses.len() <= MAX_COST
        };
        if !uses.iter().all(fits) || !self.is_worth_it(body, position, &value, uses) {
            return false;
        }
        for ((root, subscripts), depth) in self.uses.remove(&place).unwrap_or_default() {
            self.grown[root] += price;
            // A load and its subscripts are two levels, which the next substitution takes away again.
            self.add_uses(&at(&value, &subscripts), root, depth + value.depth().saturating_sub(2).max(1));
        }
        true
    }

    fn is_worth_it(&self, body: &[Statement], position: usize, value: &Expr, uses: &FxHashMap<Use, u32>) -> bool {
        let price = cost(value);
        let is_copy = matches!(**value, Node::Load(_)) && price == 1;
        let elements =
            |position: usize| extents(&body[position]).iter().map(|&extent| extent as u128).product::<u128>();
        let before = elements(position);
        // Broadcasting repeats the work without bound, but a few additions hide behind the root's own loads.
        let most = if price <= self.allowance / 2 || before == 1 { 2 * before } else { u128::MAX };
        let after: u128 = uses.keys().map(|&(root, _)| elements(root).min(most)).sum();
        is_copy || price as u128 * after.saturating_sub(before) <= self.allowance as u128 * before
    }

    fn add_uses(&mut self, expr: &Expr, root: usize, depth: u32) {
        expr.visit(&mut |node| {
            let Some(place) = Place::read_by(node) else { return };
            let subscripts = match &**node {
                Node::Load(access) if access.is_flat() || access.at.iter().any(|s| s.depth() > 1 && has_load(s)) => {
                    self.pinned.insert(place);
                    return;
                }
                Node::Load(access) => access.at.clone(),
                _ => Vec::new(),
            };
            let deepest = self.uses.entry(place).or_default().entry((root, subscripts)).or_default();
            *deepest = depth.max(*deepest);
        });
    }

    /// Makes a root of the statement, unless it turns out to do nothing.
    fn keep(&mut self, liveness: &mut Liveness, statement: &mut Statement, position: usize) -> Fate {
        let written = writes(statement);
        for place in &written {
            if self.uses.remove(place).is_some() {
                self.pinned.insert(*place);
            }
        }
        let allowance = self.allowance;
        liveness
            .change_bodies(statement, &self.pinned, |liveness, body, live| inline_in(liveness, body, live, allowance));
        let is_idle = match &*statement {
            Statement::Swap(..) => written.is_disjoint(&self.pinned),
            Statement::Loop(repeat) => repeat.turns.is_some() && repeat.body.is_empty(),
            Statement::If { .. } | Statement::Block(..) => statement.bodies().all(Vec::is_empty),
            _ => false,
        };
        if is_idle {
            return Fate::Dead;
        }
        liveness.before_effect(statement, &mut self.pinned);
        self.next_write.extend(written.into_iter().map(|place| (place, position)));
        for expr in statement.expressions() {
            self.add_uses(expr, position, expr.depth());
        }
        Fate::Root
    }
}

fn only_integers(expr: &Expr) -> bool {
    !expr.any(|node| node.dtype().is_float())
}

fn substitute(body: &mut Vec<Statement>, fates: &[Fate]) {
    let mut values: FxHashMap<Place, Expr> = FxHashMap::default();
    let resolve = |expr: &Expr, values: &FxHashMap<Place, Expr>| {
        expr.rewrite(&mut |node| {
            let value = values.get(&Place::read_by(node)?)?;
            Some(if let Node::Load(access) = &**node { at(value, &access.at) } else { value.clone() })
        })
    };
    for (mut statement, fate) in std::mem::take(body).into_iter().zip(fates) {
        match fate {
            Fate::Dead => {}
            Fate::Inlined => {
                let resolved = Definition::of(&statement).map(|definition| resolve(&definition.value, &values));
                values.extend(Place::written_by(&statement).map(|(place, _)| place).zip(resolved));
            }
            Fate::Root => {
                expressions_mut(&mut statement).into_iter().for_each(|expr| *expr = resolve(expr, &values));
                for place in writes(&statement) {
                    values.remove(&place);
                }
                body.push(statement);
            }
        }
    }
}
