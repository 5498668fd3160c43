//! Subscripts as sums of parts, and what follows from that: which accesses overlap, and which axes can be merged.

use itertools::Itertools;
use syclab_lang::ir::{Access, Affine, Assign, BinaryOp, Expr, Node};

/// Subscripts are shallow. The limit keeps the search off long integer calculations.
const MAX_DEPTH: u32 = 12;

/// An `int64` as `affine + uniform + varying`. A part that is absent is the constant 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Parts {
    pub affine: Affine,
    /// The same at every index, and known to the host.
    pub uniform: Expr,
    pub varying: Expr,
}

/// Whether the expression holds no index and no load.
pub fn is_uniform(expr: &Expr) -> bool {
    !expr.any(|node| matches!(**node, Node::Index(_) | Node::Load(_)))
}

/// The distance in elements between neighbours along each of an access's subscripts.
pub fn strides(access: &Access) -> Vec<i64> {
    let shape = &access.buffer.shape;
    let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>() as i64;
    if access.is_flat() { vec![1] } else { (0..shape.len()).map(stride).collect() }
}

impl Parts {
    fn zero() -> Self {
        Self { affine: Affine::default(), uniform: Expr::int(0), varying: Expr::int(0) }
    }

    pub fn of(expr: &Expr) -> Self {
        let shallow = expr.depth() <= MAX_DEPTH;
        match (expr.affine(), &**expr) {
            (Some(affine), _) => Self { affine, ..Self::zero() },
            (_, Node::Binary(BinaryOp::Add, a, b)) if shallow => Self::of(a).plus(1, &Self::of(b)),
            (_, Node::Binary(BinaryOp::Sub, a, b)) if shallow => Self::of(a).plus(-1, &Self::of(b)),
            (_, Node::Binary(BinaryOp::Mul, a, b)) if shallow && a.as_int().or(b.as_int()).is_some() => {
                let (factor, other) = a.as_int().map_or((b, a), |_| (a, b));
                Self::zero().plus(factor.as_int().unwrap_or(1), &Self::of(other))
            }
            _ if is_uniform(expr) => Self { uniform: expr.clone(), ..Self::zero() },
            _ => Self { varying: expr.clone(), ..Self::zero() },
        }
    }

    /// The element's row-major position in its buffer.
    pub fn of_position(access: &Access) -> Self {
        access.at.iter().zip(strides(access)).fold(Self::zero(), |sum, (at, stride)| sum.plus(stride, &Self::of(at)))
    }

    /// `self + factor · other`.
    fn plus(&self, factor: i64, other: &Self) -> Self {
        let term = |a: &Expr, b: &Expr| a.binary(BinaryOp::Add, &b.with(BinaryOp::Mul, factor));
        Self {
            affine: self.affine.plus(factor, other.affine),
            uniform: term(&self.uniform, &other.uniform),
            varying: term(&self.varying, &other.varying),
        }
    }

    pub fn varies(&self) -> bool {
        self.varying.as_int() != Some(0)
    }

    /// The value where every index is 0, leaving `varying` aside.
    pub fn start(&self) -> Expr {
        self.uniform.with(BinaryOp::Add, self.affine.offset)
    }

    fn sum(&self) -> Expr {
        Expr::index(self.affine).binary(BinaryOp::Add, &self.uniform).binary(BinaryOp::Add, &self.varying)
    }

    /// Whether the two differ at every pair of indices in `extents`.
    fn never_meets(&self, other: &Self, extents: &[usize]) -> bool {
        if self.varies() || other.varies() || self.uniform != other.uniform {
            return false;
        }
        let terms = |sign: i128, affine: Affine| {
            extents.iter().zip(affine.scales).map(move |(&extent, scale)| (sign * scale as i128, extent as i128 - 1))
        };
        let terms = terms(1, self.affine).chain(terms(-1, other.affine)).filter(|&(_, last)| last > 0).collect_vec();
        let gap = other.affine.offset as i128 - self.affine.offset as i128;
        let lowest: i128 = terms.iter().map(|(scale, last)| (scale * last).min(0)).sum();
        let highest: i128 = terms.iter().map(|(scale, last)| (scale * last).max(0)).sum();
        let divisor = terms.iter().fold(0, |divisor, (scale, _)| common_divisor(divisor, scale.abs()));
        gap < lowest || gap > highest || (divisor > 0 && gap % divisor != 0)
    }
}

fn common_divisor(a: i128, b: i128) -> i128 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}

/// Whether one index may read an element that another writes, so that the statement cannot simply run in place.
pub fn has_hazard(assign: &Assign) -> bool {
    let Assign { target, extents, .. } = assign;
    let position = Parts::of_position(target);
    let is_safe = |load: &Access| {
        let apart = |(a, b): (&Expr, &Expr)| Parts::of(a).never_meets(&Parts::of(b), extents);
        let other = Parts::of_position(load);
        position == other
            || position.never_meets(&other, extents)
            || (load.at.len() == target.at.len() && load.at.iter().zip(&target.at).any(apart))
    };
    let mut hazard = false;
    for expr in target.at.iter().chain([&assign.value]) {
        expr.visit(&mut |node| {
            if let Node::Load(load) = &**node {
                hazard |= load.buffer.id == target.buffer.id && !is_safe(load);
            }
        });
    }
    hazard && extents.iter().any(|&extent| extent > 1)
}

/// The expressions with one index, that of the last of `axes`, counting through all of `axes` in row-major order.
/// `None` unless every access and index allows that without a division.
pub fn merge_axes(exprs: &[Expr], extents: &[usize], axes: &[usize]) -> Option<Vec<Expr>> {
    let flatten = |expr: &Expr| {
        expr.rewrite(&mut |node| {
            let Node::Load(load) = &**node else { return None };
            Some(Expr::load(Access { buffer: load.buffer.clone(), at: vec![Parts::of_position(load).sum()] }))
        })
    };
    let flat = exprs.iter().map(flatten).collect_vec();
    let in_step = |affine: &Affine| {
        axes.array_windows().all(|&[a, b]| affine.scales[a] == affine.scales[b].wrapping_mul(extents[b] as i64))
    };
    let merges = !flat.iter().any(|expr| expr.any(|node| node.affine().is_some_and(|affine| !in_step(&affine))));
    let outer = &axes[..axes.len().saturating_sub(1)];
    let index = |axis| if outer.contains(&axis) { Expr::int(0) } else { Expr::axis(axis) };
    let indices = (0..extents.len()).map(index).collect_vec();
    merges.then(|| flat.iter().map(|expr| expr.at(&indices)).collect())
}

/// The indices for `Expr::at` that make `axes` the only axes, in that order. The others are held at 0.
pub fn keep_axes(rank: usize, axes: &[usize]) -> Vec<Expr> {
    (0..rank).map(|axis| axes.iter().position(|&kept| kept == axis).map_or(Expr::int(0), Expr::axis)).collect()
}
