//! What the tests on indices in an expression come to, over a region of points.
//!
//! Only affine indices are understood. Any other test is kept, and taken to hold or fail anywhere.

use rustc_hash::{FxHashMap, FxHashSet};
use syclab_lang::ir::{Affine, BinaryOp, Expr, Node, Scalar, UnaryOp};

use super::fusion::{Tap, coordinate};
use super::region::{AXES, Point, Region};

/// Tests that change within this many points of the grid's edge belong to the edge, and a region this thin is a hole.
const EDGE: i64 = 16;

/// The least and the greatest value of an index over a region that is not empty.
pub fn range(index: Affine, region: &Region) -> (i128, i128) {
    (0..AXES).fold((index.offset.into(), index.offset.into()), |(least, most), axis| {
        let [a, b] = [region.lo[axis], region.hi[axis] - 1].map(|x| i128::from(x) * i128::from(index.scales[axis]));
        (least + a.min(b), most + a.max(b))
    })
}

/// `a - b`, if both are indices small enough not to wrap around.
fn difference(a: &Expr, b: &Expr) -> Option<Affine> {
    let modest = |index: &Affine| {
        let scales = index.scales.iter().all(|scale| scale.unsigned_abs() < 1 << 20);
        scales && index.scales[AXES..] == [0] && index.offset.unsigned_abs() < 1 << 60
    };
    Some(a.affine().filter(modest)?.plus(-1, b.affine().filter(modest)?))
}

/// The part of `region` where `index <= bound`, if the index lies along one axis.
fn at_most(index: Affine, bound: i64, region: &Region) -> Option<Region> {
    let (axis, scale) = index.only_axis()?;
    let limit = (bound - index.offset).div_euclid(scale.abs());
    let (lo, hi) = if scale > 0 { (region.lo[axis], limit + 1) } else { (-limit, region.hi[axis]) };
    Some(region.with(axis, lo, hi).meet(region))
}

fn negated(index: Affine) -> Affine {
    Affine::default().plus(-1, index)
}

fn hull(pieces: &[Region]) -> Region {
    pieces.iter().fold(Region::EMPTY, |hull, piece| hull.hull(piece))
}

/// The part of `region` outside which `test` fails, and whether it holds all through that part.
fn support(test: &Expr, region: &Region) -> (Region, bool) {
    let exact = |part: Option<Region>| part.map_or((*region, false), |part| (part, true));
    let opposite = |(part, is_exact): (Region, bool)| {
        let rest = if is_exact { region.without(&part) } else { vec![*region] };
        (hull(&rest), is_exact && rest.len() < 2)
    };
    let equal = |a, b| difference(a, b).and_then(|d| at_most(negated(d), 0, &at_most(d, 0, region)?));
    match &**test {
        // Tests that the analysis builds are shallow, and a deep one may share its parts exponentially often.
        _ if test.depth() > 12 => (*region, false),
        Node::Binary(BinaryOp::Lt, a, b) => exact(difference(a, b).and_then(|d| at_most(d, -1, region))),
        Node::Binary(BinaryOp::Le, a, b) => exact(difference(a, b).and_then(|d| at_most(d, 0, region))),
        Node::Binary(BinaryOp::Eq, a, b) => exact(equal(a, b)),
        Node::Binary(BinaryOp::Ne, a, b) => opposite(exact(equal(a, b))),
        Node::Unary(UnaryOp::Not, a) => opposite(support(a, region)),
        Node::Binary(BinaryOp::And, a, b) => {
            let ((a, exact_a), (b, exact_b)) = (support(a, region), support(b, region));
            (a.meet(&b), exact_a && exact_b)
        }
        _ => (*region, false),
    }
}

/// Where in `region` each branch of a `Select` may be taken.
fn branches(test: &Expr, region: &Region) -> (Region, Vec<Region>) {
    let (inside, exact) = support(test, region);
    // Cutting round each of many point sources would give many pieces, and tell nothing.
    let is_speck = (0..AXES).all(|axis| inside.extent(axis) < region.extent(axis).div_euclid(4).max(2));
    (inside, if exact && (!is_speck || inside == *region) { region.without(&inside) } else { vec![*region] })
}

/// A simpler expression with the same value all through `region`.
pub fn narrow(expr: &Expr, region: &Region) -> Expr {
    Narrower::default().narrow(expr, region)
}

#[derive(Default)]
struct Narrower {
    done: FxHashMap<(Expr, Region), Expr>,
    /// If given, a branch that is taken only in a thin part of this region is dropped, and that part noted.
    holes: Option<(Region, Vec<Region>)>,
}

impl Narrower {
    fn narrow(&mut self, expr: &Expr, region: &Region) -> Expr {
        if expr.depth() == 1 || Tap::only(expr).is_some() {
            return expr.clone();
        }
        let key = (expr.clone(), *region);
        if let Some(result) = self.done.get(&key) {
            return result.clone();
        }
        let result = match &**expr {
            Node::Select([test, then, otherwise]) => self.select(test, then, otherwise, region),
            _ => {
                let rebuilt = expr.map_children(|child| self.narrow(child, region));
                decide(&rebuilt, region).unwrap_or(rebuilt)
            }
        };
        self.done.insert(key, result.clone());
        result
    }

    fn select(&mut self, test: &Expr, then: &Expr, otherwise: &Expr, region: &Region) -> Expr {
        let test = self.narrow(test, region);
        if let Node::Const(holds) = *test {
            return self.narrow(if holds.is_true() { then } else { otherwise }, region);
        }
        let (inside, outside) = branches(&test, region);
        if inside.is_empty() {
            return self.narrow(otherwise, region);
        }
        if outside.is_empty() {
            return self.narrow(then, region);
        }
        if let Some((core, holes)) = &mut self.holes
            && (0..AXES).any(|axis| inside.extent(axis) <= EDGE.min(core.extent(axis) / 4))
        {
            holes.push(inside);
            return self.narrow(otherwise, region);
        }
        let (then, otherwise) = (self.narrow(then, &inside), self.narrow(otherwise, &hull(&outside)));
        if then == otherwise { then } else { test.select(&then, &otherwise) }
    }
}

/// What one operation comes to, if the region settles it.
fn decide(expr: &Expr, region: &Region) -> Option<Expr> {
    let Node::Binary(op, a, b) = &**expr else { return None };
    if let BinaryOp::And | BinaryOp::Or = op {
        return [(a, b), (b, a)].into_iter().find_map(|(known, other)| match **known {
            Node::Const(Scalar::Bool(holds)) => {
                Some(if holds == (*op == BinaryOp::And) { other } else { known }.clone())
            }
            _ => None,
        });
    }
    let (least, most) = range(difference(a, b)?, region);
    let truth = |holds: bool, fails: bool| (holds || fails).then(|| Expr::bool(holds));
    match op {
        BinaryOp::Lt => truth(most < 0, least >= 0),
        BinaryOp::Le => truth(most <= 0, least > 0),
        BinaryOp::Eq => truth(least == 0 && most == 0, least > 0 || most < 0),
        BinaryOp::Ne => truth(least > 0 || most < 0, least == 0 && most == 0),
        BinaryOp::Min | BinaryOp::Max if most <= 0 || least >= 0 => {
            Some(if (most <= 0) == (*op == BinaryOp::Min) { a } else { b }.clone())
        }
        BinaryOp::Wrap | BinaryOp::Mirror => {
            let (period, (least, most)) = (b.as_int().filter(|&period| period > 0)?, range(a.affine()?, region));
            let lap = (least.div_euclid(period.into()) as i64).clamp(-1, 1);
            (most.div_euclid(period.into()) == lap.into()).then(|| match (op, lap) {
                (BinaryOp::Wrap, _) | (_, 0) => a.with(BinaryOp::Sub, lap * period),
                _ => Expr::int((lap + 1) * period - 1).binary(BinaryOp::Sub, a),
            })
        }
        _ => None,
    }
}

/// The largest region in which none of the expression's tests for an edge of the grid changes its answer.
pub fn core(expr: &Expr, extents: Point) -> Region {
    let grid = Region::whole(extents);
    let mut core = grid;
    expr.visit(&mut |node| {
        let Node::Binary(op, a, b) = &**node else { return };
        let Some((d, a)) = difference(a, b).zip(a.affine()) else { return };
        let sides: &[(Affine, i64)] = match op {
            BinaryOp::Lt => &[(d, -1)],
            BinaryOp::Le => &[(d, 0)],
            BinaryOp::Eq | BinaryOp::Ne => &[(d, -1), (d, 0)],
            BinaryOp::Wrap | BinaryOp::Mirror => &[(a, -1), (d, -1)],
            // Where the operands are equal, either answer is right.
            BinaryOp::Min => &[(d, 0)],
            BinaryOp::Max => &[(d, -1)],
            _ => &[],
        };
        for part in sides.iter().filter_map(|&(index, bound)| at_most(index, bound, &grid)).filter(|p| !p.is_empty()) {
            for (axis, cut) in (0..AXES).flat_map(|axis| [(axis, part.lo[axis]), (axis, part.hi[axis])]) {
                let edge = EDGE.min(extents[axis] / 3);
                if cut <= edge {
                    core.lo[axis] = core.lo[axis].max(cut);
                } else if cut >= extents[axis] - edge {
                    core.hi[axis] = core.hi[axis].min(cut);
                }
            }
        }
    });
    core
}

/// The expression as it is in `core`, apart from the thin regions that come with it.
pub fn narrow_with_holes(expr: &Expr, core: &Region) -> (Expr, Vec<Region>) {
    let mut narrower = Narrower { holes: Some((*core, Vec::new())), ..Narrower::default() };
    let inner = narrower.narrow(expr, core);
    (inner, narrower.holes.map(|(_, holes)| holes).unwrap_or_default())
}

/// Each tap on which the value in `region` depends, with the reader's points at which it does.
pub fn reads(expr: &Expr, region: &Region) -> Vec<(Tap, Region)> {
    let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
    let mut pending = vec![(expr, *region)];
    while let Some((expr, region)) = pending.pop() {
        if region.is_empty() || expr.depth() == 1 || !seen.insert((expr, region)) {
            continue;
        }
        match (&**expr, Tap::only(expr)) {
            (_, Some(tap)) => found.push((tap, region)),
            (Node::Select([test, then, otherwise]), _) => {
                let (inside, outside) = branches(test, &region);
                pending.extend([(test, region), (then, inside)]);
                // Pieces multiply along a chain of tests, so a walk that has grown long settles for their hull.
                let outside = if seen.len() < 2000 { outside } else { vec![hull(&outside)] };
                pending.extend(outside.into_iter().map(|piece| (otherwise, piece)));
            }
            _ => pending.extend(expr.children().map(|child| (child, region))),
        }
    }
    found
}

/// The test for being in `region`, for a point of the grid.
pub fn test_for(region: &Region, extents: Point) -> Expr {
    let tests = (0..AXES).flat_map(|axis| {
        let (x, lo, hi) = (coordinate(axis, 0), region.lo[axis], region.hi[axis]);
        match hi - lo {
            1 => [(extents[axis] > 1).then(|| x.with(BinaryOp::Eq, lo)), None],
            _ => [
                (lo > 0).then(|| Expr::int(lo).binary(BinaryOp::Le, &x)),
                (hi < extents[axis]).then(|| x.with(BinaryOp::Lt, hi)),
            ],
        }
    });
    tests.flatten().reduce(|a, b| a.binary(BinaryOp::And, &b)).unwrap_or_else(|| Expr::bool(true))
}

/// The same offset on a torus, made as short as it can be.
pub fn shortest(offset: i64, extent: i64) -> i64 {
    match offset % extent {
        rest if 2 * rest.abs() > extent => rest - rest.signum() * extent,
        rest => rest,
    }
}

/// The value that `expr` has at the point `by` further on, going round the grid if need be.
pub fn shifted(expr: &Expr, by: Point, extents: Point) -> Expr {
    if by == [0; AXES] {
        return expr.clone();
    }
    let index = |axis| match by[axis] {
        0 => coordinate(axis, 0),
        _ => coordinate(axis, by[axis]).with(BinaryOp::Wrap, extents[axis]),
    };
    expr.at(&[0, 1, 2].map(index)).rewrite(&mut |node| {
        let tap = Tap::only(node)?;
        let offset = std::array::from_fn(|axis| shortest(tap.offset[axis] + by[axis], extents[axis]));
        Some(Tap { offset, ..tap }.expr(node.dtype()))
    })
}

/// Whether `expr` may differ from point to point.
pub fn varies(expr: &Expr) -> bool {
    expr.any(|node| matches!(**node, Node::Index(_)) || Tap::only(node).is_some())
}

/// The expression with every load from memory kept in bounds all through `region`, whatever the taps hold.
pub fn guarded(expr: &Expr, region: &Region) -> Expr {
    clamped(expr, varies, |clamp| decide(&clamp, region).unwrap_or(clamp))
}

/// The expression with the subscripts that `wanted` picks brought into their arrays. `simplify` gets each bound.
pub fn clamped(expr: &Expr, wanted: impl Fn(&Expr) -> bool, simplify: impl Fn(Expr) -> Expr) -> Expr {
    expr.rewrite(&mut |node| {
        let Node::Load(access) = &**node else { return None };
        let mut access = access.clone();
        let extents = if access.is_flat() { vec![access.buffer.elements()] } else { access.buffer.shape.to_vec() };
        for (subscript, extent) in access.at.iter_mut().zip(extents).filter(|(subscript, _)| wanted(subscript)) {
            for (op, bound) in [(BinaryOp::Max, 0), (BinaryOp::Min, extent as i64 - 1)] {
                *subscript = simplify(subscript.with(op, bound));
            }
        }
        Some(Expr::load(access))
    })
}
