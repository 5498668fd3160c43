//! Keeps even and odd places apart for the length of a loop, so that statements with a stride of 2, such as red-black
//! sweeps, go straight through memory in whole vectors.
//!
//! ```text
//!  u[2i, 2j + 1]  becomes  even_odd[i, j]       and a statement over all of u becomes four, one for each part
//! ```

use itertools::Itertools;
use syclab_lang::ir::{
    Access, Affine, Assign, BinaryOp, Buffer, Expr, Loop, Node, Reduce, ReduceOp, Statement, Target,
};

use super::{FEWEST_TURNS, padded};
use crate::ids::Ids;
use crate::linear::has_hazard;
use crate::passes::{Place, expressions_mut, writes};
use crate::schedule::{buffers, expected_turns, work};

/// A loop that works on parted copies of some buffers.
pub struct Parted {
    pub repeat: Loop,
    pub copies_in: Vec<Assign>,
    pub copies_out: Vec<Assign>,
}

impl Parted {
    /// The extents of a buffer that hold anything, since a part's rows are padded.
    pub fn used(&self, buffer: &Buffer) -> Vec<usize> {
        let copy = self.copies_in.iter().find(|copy| copy.target.buffer == *buffer);
        copy.map_or(buffer.shape.to_vec(), |copy| copy.extents.clone())
    }
}

/// Nothing unless much of the loop's work has a stride of 2, and all of it can follow the new layout.
pub fn part(repeat: &Loop) -> Option<Parted> {
    let whole = Statement::Loop(repeat.clone());
    let mut strided = Vec::new();
    whole.visit(&mut |statement| match statement {
        Statement::Assign(assign)
            if !assign.target.is_flat() && matches!(steps(&assign.target)[..], [.., Some((_, 2))]) =>
        {
            strided.push((assign.target.clone(), work(std::slice::from_ref(statement))));
        }
        _ => {}
    });
    let first = &strided.first()?.0;
    let (shape, axes) =
        (&first.buffer.shape, steps(first).into_iter().positions(|step| matches!(step, Some((_, 2)))).collect_vec());
    let is_worth =
        3.0 * strided.iter().map(|(_, work)| work).sum::<f64>() > work(&repeat.body) / inner_turns(&repeat.body);
    if !is_worth
        || expected_turns(repeat) < FEWEST_TURNS
        || strided.iter().any(|(other, _)| other.buffer.shape != *shape)
    {
        return None;
    }
    let alike = buffers(&whole).into_iter().filter(|buffer| buffer.shape == *shape);
    let layout = Layout { buffers: alike.collect(), axes };
    let (mut copies_in, mut copies_out, written) = (Vec::new(), Vec::new(), writes(&whole));
    for buffer in &layout.buffers {
        for (indices, extents) in parts(shape, &layout.axes) {
            let original = Access::whole(buffer).map(|at| at.at(&indices));
            let moved = layout.access(&original)?;
            let copy = |target: &Access, from: &Access| {
                let value = Expr::load(from.clone());
                Assign { target: target.clone(), extents: extents.clone(), value, groups: None, line: repeat.line }
            };
            copies_in.push(copy(&moved, &original));
            copies_out.extend(written.contains(&Place::Buffer(buffer.id)).then(|| copy(&original, &moved)));
        }
    }
    Some(Parted { repeat: Loop { body: layout.body(&repeat.body)?, ..repeat.clone() }, copies_in, copies_out })
}

/// The most turns of any inner loop, by which `work` counts a statement more than once.
fn inner_turns(body: &[Statement]) -> f64 {
    let of_one = |statement: &Statement| {
        let own = if let Statement::Loop(repeat) = statement { expected_turns(repeat) } else { 1.0 };
        own * statement.bodies().map(|body| inner_turns(body)).fold(1.0, f64::max)
    };
    body.iter().map(of_one).fold(1.0, f64::max)
}

/// For each of an access's subscripts, the index that moves it and by how much.
fn steps(access: &Access) -> Vec<Option<(usize, i64)>> {
    access.at.iter().map(|at| at.affine()?.only_axis()).collect()
}

/// The indices and extents of each choice of even or odd along `axes`.
fn parts(extents: &[usize], axes: &[usize]) -> Vec<(Vec<Expr>, Vec<usize>)> {
    let choices = extents.iter().enumerate().map(|(axis, &extent)| {
        let doubled = Expr::axis(axis).with(BinaryOp::Mul, 2);
        let half = |first: usize| (doubled.with(BinaryOp::Add, first as i64), (extent - first).div_ceil(2));
        if axes.contains(&axis) { (0..extent.min(2)).map(half).collect() } else { vec![(Expr::axis(axis), extent)] }
    });
    choices.multi_cartesian_product().map(|part| part.into_iter().unzip()).collect()
}

struct Layout {
    /// Those along which even and odd are apart.
    axes: Vec<usize>,
    /// Those that are parted.
    buffers: Vec<Buffer>,
}

impl Layout {
    /// One of a buffer's parts. Each bit of `sides` says even or odd along one of the axes.
    fn part(&self, buffer: &Buffer, sides: usize) -> Option<Buffer> {
        let number = self.buffers.iter().position(|parted| parted == buffer)?;
        let mut shape = buffer.shape.to_vec();
        self.axes.iter().for_each(|&axis| shape[axis] = shape[axis].div_ceil(2));
        let shape = padded(&shape, buffer.dtype);
        Some(Ids::Parts.buffer((number << self.axes.len()) + sides, buffer.dtype, &shape))
    }

    fn access(&self, access: &Access) -> Option<Access> {
        if !self.buffers.contains(&access.buffer) {
            return Some(access.clone());
        }
        let (mut sides, mut at) = (0, (!access.is_flat()).then(|| access.at.clone())?);
        for &axis in &self.axes {
            let Affine { scales, offset } =
                at[axis].affine().filter(|at| at.scales.iter().all(|scale| scale % 2 == 0))?;
            sides = 2 * sides + offset.rem_euclid(2) as usize;
            at[axis] = Expr::index(Affine { scales: scales.map(|scale| scale / 2), offset: offset.div_euclid(2) });
        }
        Some(Access { buffer: self.part(&access.buffer, sides)?, at })
    }

    fn expr(&self, expr: &Expr) -> Option<Expr> {
        let mut follows = true;
        let moved = expr.rewrite(&mut |node| {
            let Node::Load(access) = &**node else { return None };
            let moved = self.access(access);
            follows &= moved.is_some();
            moved.map(Expr::load)
        });
        follows.then_some(moved)
    }

    /// The indices that go through both even and odd places of some parted buffer.
    fn crossing(&self, exprs: &[&Expr]) -> Vec<usize> {
        let mut found = Vec::new();
        for expr in exprs {
            expr.visit(&mut |node| match &**node {
                Node::Load(access) if self.buffers.contains(&access.buffer) && !access.is_flat() => {
                    let moving = self.axes.iter().filter_map(|&axis| steps(access)[axis]);
                    found.extend(moving.filter(|(_, step)| step % 2 != 0).map(|(index, _)| index));
                }
                _ => {}
            });
        }
        found
    }

    fn body(&self, body: &[Statement]) -> Option<Vec<Statement>> {
        Some(body.iter().map(|statement| self.statement(statement)).collect::<Option<Vec<_>>>()?.concat())
    }

    fn statement(&self, statement: &Statement) -> Option<Vec<Statement>> {
        match statement {
            Statement::Assign(assign) => self.assign(assign),
            Statement::Reduce(reduce) => self.reduce(reduce),
            Statement::Swap(a, b) if self.buffers.contains(a) => (0..1 << self.axes.len())
                .map(|sides| Some(Statement::Swap(self.part(a, sides)?, self.part(b, sides)?)))
                .collect(),
            _ => {
                let mut moved = statement.clone();
                for expr in expressions_mut(&mut moved) {
                    *expr = self.expr(expr)?;
                }
                for body in moved.bodies_mut() {
                    *body = self.body(body)?;
                }
                Some(vec![moved])
            }
        }
    }

    fn assign(&self, assign: &Assign) -> Option<Vec<Statement>> {
        let target = Expr::load(assign.target.clone());
        let axes = self.crossing(&[&target, &assign.value]);
        // One part must not read what another has written.
        if !axes.is_empty() && has_hazard(assign) {
            return None;
        }
        let part = |(indices, extents): (Vec<Expr>, Vec<usize>)| {
            let Node::Load(target) = &*self.expr(&target.at(&indices))? else { return None };
            let value = self.expr(&assign.value.at(&indices))?;
            Some(Statement::Assign(Assign { target: target.clone(), extents, value, groups: None, line: assign.line }))
        };
        parts(&assign.extents, &axes).into_iter().map(part).collect()
    }

    fn reduce(&self, reduce: &Reduce) -> Option<Vec<Statement>> {
        let (Target::Var(total), axes) = (&reduce.target, self.crossing(&[&reduce.value])) else { return None };
        let keeps_order = total.dtype.is_float() && matches!(reduce.op, ReduceOp::Sum | ReduceOp::Product);
        if keeps_order && !axes.is_empty() {
            return None;
        }
        let (other, mut statements) = (Ids::Parts.var(total.dtype as usize, total.dtype), Vec::new());
        for (indices, extents) in parts(&reduce.extents, &axes) {
            let (value, var) =
                (self.expr(&reduce.value.at(&indices))?, if statements.is_empty() { *total } else { other });
            statements.push(Statement::Reduce(Reduce { target: Target::Var(var), extents, value, ..reduce.clone() }));
            let joined = Expr::var(*total).binary(reduce.op.combiner(), &Expr::var(other));
            statements.extend((var == other).then_some(Statement::Set(*total, joined)));
        }
        Some(statements)
    }
}
