//! Index notation: expressions in `i`, `j` and `k`, and the statement that they make.
//!
//! Until the statement is known, the index `i` is axis 0, `j` axis 1 and `k` axis 2, and each read of an array is a
//! placeholder variable: what it becomes at an edge depends on the range, which depends on every access.

use std::rc::Rc;

use itertools::{AllEqualValueError, Itertools};

use super::{expr_of, read_with_edges};
use crate::diagnostic::{Halt, Result, error, type_error, value_error};
use crate::eval::Evaluator;
use crate::ir::{Affine, BinaryOp, Expr, Node, Var, WorkGroups};
use crate::limits;
use crate::syntax::INDEX_NAMES;
use crate::value::{Array, Edge, Type, Value};

pub struct Indexed {
    pub expr: Expr,
    pub ty: Type,
    reads: Vec<Rc<Read>>,
}

#[derive(Clone)]
struct Read {
    placeholder: Var,
    array: Array,
    version: u64,
    subscripts: Vec<Subscript>,
}

/// `(scale · index + offset) // divisor`, and then `% modulus` if there is one.
#[derive(Clone, Copy)]
struct Subscript {
    index: usize,
    scale: i64,
    offset: i64,
    divisor: i64,
    modulus: Option<i64>,
}

impl Subscript {
    fn of(expr: &Expr) -> Option<Self> {
        let subscript = match &**expr {
            Node::Index(affine) => affine.only_axis().map(|(index, scale)| Self {
                index,
                scale,
                offset: affine.offset,
                divisor: 1,
                modulus: None,
            })?,
            Node::Binary(BinaryOp::Add, a, b) if a.as_int().is_some() => return Self::of(&b.binary(BinaryOp::Add, a)),
            Node::Binary(op, a, b) => {
                let (inner, by) =
                    (Self::of(a).filter(|inner| inner.modulus.is_none())?, b.as_int().filter(|by| by.abs() < 1 << 31)?);
                match op {
                    BinaryOp::Add => Self { offset: inner.offset + by * inner.divisor, ..inner },
                    BinaryOp::Sub => Self { offset: inner.offset - by * inner.divisor, ..inner },
                    BinaryOp::FloorDiv if by > 0 => Self { divisor: inner.divisor * by, ..inner },
                    BinaryOp::Mod if by > 0 => Self { modulus: Some(by), ..inner },
                    _ => return None,
                }
            }
            _ => return None,
        };
        let small = [subscript.scale, subscript.divisor, subscript.offset >> 20]
            .iter()
            .all(|part| part.unsigned_abs() < 1 << 24);
        small.then_some(subscript)
    }

    fn is_plain(self) -> bool {
        (self.scale, self.offset, self.divisor, self.modulus) == (1, 0, 1, None)
    }

    /// The least and greatest index that keep it within an axis.
    fn allowed(self, extent: usize) -> (i64, i64) {
        let (low, high) = (-self.offset, (extent as i64).saturating_mul(self.divisor) - 1 - self.offset);
        let (low, high) = if self.scale > 0 { (low, high) } else { (-high, -low) };
        (-(-low).div_euclid(self.scale.abs()), high.div_euclid(self.scale.abs()))
    }

    /// It as an expression, with its least and greatest value, before any modulus.
    fn over(self, ranges: &[Range; 3]) -> (Expr, i64, i64) {
        let Range { first, last, index } = &ranges[self.index];
        let at = |index: i64| (self.scale.saturating_mul(index).saturating_add(self.offset)).div_euclid(self.divisor);
        let expr = index
            .with(BinaryOp::Mul, self.scale)
            .with(BinaryOp::Add, self.offset)
            .with(BinaryOp::FloorDiv, self.divisor);
        let (low, high) = (at(*first).min(at(*last)), at(*first).max(at(*last)));
        match self.modulus {
            Some(size) if low >= -size && high < 2 * size => (expr.with(BinaryOp::Wrap, size), 0, size - 1),
            Some(size) => (expr.with(BinaryOp::Mod, size), 0, size - 1),
            None => (expr, low, high),
        }
    }
}

/// What one index runs over, and it in terms of the statement's axes.
struct Range {
    first: i64,
    last: i64,
    index: Expr,
}

impl Indexed {
    pub fn index(axis: usize) -> Value {
        Value::Indexed(Rc::new(Self { expr: Expr::axis(axis), ty: Type::INT, reads: Vec::new() }))
    }

    pub(super) fn map(operands: &[Value], weak: bool, combine: impl Fn(&[Expr]) -> Expr) -> Result<Value> {
        let mut reads = Vec::new();
        for operand in operands {
            match operand {
                Value::Indexed(indexed) => reads.extend(indexed.reads.iter().cloned()),
                _ if operand.is_number() => {}
                _ => {
                    return Err(type_error(format!(
                        "a whole array, {}, stands beside an index",
                        operand.described()
                    ))
                    .hint(
                        "subscript it too, as in `u[i, j]`; if `i`, `j` or `k` was meant as a number, give it a value",
                    ));
                }
            }
        }
        let expr = combine(&operands.iter().map(expr_of).collect_vec());
        if expr.depth() as usize > limits::NESTING / 4 {
            return Err(error(
                "RecursionError",
                format!("index notation nests at most {} operations deep", limits::NESTING / 4),
            )
            .hint("write part of it into another array first"));
        }
        let reads = reads.into_iter().unique_by(|read| read.placeholder).collect();
        Ok(Value::Indexed(Rc::new(Self { ty: Type { dtype: expr.dtype(), weak }, expr, reads })))
    }

    /// Which of the three it uses.
    fn indices(&self) -> Vec<usize> {
        let mut used =
            self.reads.iter().flat_map(|read| &read.subscripts).map(|subscript| subscript.index).collect_vec();
        self.expr.visit(&mut |part| {
            if let Node::Index(affine) = &**part {
                used.extend((0..3).filter(|&index| affine.scales[index] != 0));
            }
        });
        used.into_iter().sorted().dedup().collect()
    }

    fn names(&self) -> String {
        self.indices().into_iter().map(|index| INDEX_NAMES[index]).join(", ")
    }

    pub(crate) fn not_in_target(&self, target: &str) -> Halt {
        let names = self.names();
        error("NameError", format!("`{names}` on the right is not in the target"))
            .hint(format!("write `{target}[{names}] = ...`; if it was meant as a number, give it a value first"))
    }

    pub(crate) fn has_no_value(&self) -> Halt {
        error("NameError", format!("`{}` holds no value, so it is an index, and a number is needed here", self.names()))
            .hint("an index belongs in an assignment such as `v[i, j] = u[i+1, j]`")
    }
}

fn subscripts_of(view: &Array, given: &[Rc<Indexed>]) -> Result<Vec<Subscript>> {
    let affine = |(indexed, &extent): (&Rc<Indexed>, &usize)| {
        let subscript =
            Subscript::of(&indexed.expr).filter(|subscript| subscript.modulus.is_none_or(|size| size <= extent as i64));
        subscript.ok_or_else(|| {
            error("IndexError", "a subscript must be one index times and plus whole numbers, perhaps with `//`")
                .hint("write forms such as `i+1`, `2*i` or `i//2`; for a look-up, use whole arrays: `table[codes]`")
        })
    };
    given.iter().zip(&view.shape).map(affine).collect()
}

/// The largest range of one index that keeps each of its uses, with its extent and edge, inside.
fn range_of_index(index: usize, uses: &[(Subscript, usize, Edge)]) -> Result<(i64, i64)> {
    let (name, uses) = (INDEX_NAMES[index], uses.iter().filter(|(subscript, ..)| subscript.index == index));
    if uses.clone().all(|(subscript, ..)| subscript.is_plain())
        && let Err(AllEqualValueError(Some([a, b]))) = uses.clone().map(|&(_, extent, _)| extent).all_equal_value()
    {
        return Err(value_error(format!("`{name}` runs along axes of {a} and of {b} elements"))
            .hint(format!("give the arrays one extent, or take a slice first: `u[:{}][{name}]`", a.min(b))));
    }
    let limiting =
        uses.filter(|(subscript, extent, edge)| (*edge == Edge::None && subscript.modulus.is_none()) || *extent == 0);
    let (first, last) = limiting
        .map(|(subscript, extent, _)| subscript.allowed(*extent))
        .fold((0, i64::MAX), |a, b| (a.0.max(b.0), a.1.min(b.1)));
    match first <= last {
        true => Ok((first, last)),
        false => Err(error(
            "IndexError",
            format!("the range of `{name}` is empty: no value keeps every access inside its array"),
        )
        .hint("an index never wraps by itself: use a larger array, or a field with `bc=`")),
    }
}

impl Evaluator {
    pub(super) fn indexed_read(&mut self, array: Array, given: &[Rc<Indexed>]) -> Result<Value> {
        let (subscripts, placeholder) = (subscripts_of(&array, given)?, self.new_var(array.dtype()));
        let read = Read { placeholder, version: array.version(), array, subscripts };
        Ok(Value::Indexed(Rc::new(Indexed {
            expr: Expr::var(placeholder),
            ty: Type::strong(placeholder.dtype),
            reads: vec![Rc::new(read)],
        })))
    }

    /// The value, safe from writes that come before it is used.
    pub(crate) fn detached(&mut self, value: Value) -> Result<Value> {
        let Value::Indexed(indexed) = &value else { return Ok(value) };
        let mut reads: Vec<Rc<Read>> = Vec::new();
        for read in &indexed.reads {
            let same = |other: &Rc<Read>| other.array.shares(&read.array) && other.array.same_layout(&read.array);
            let copy = match indexed.reads[..reads.len()].iter().position(same) {
                Some(earlier) => reads[earlier].array.clone(),
                None => self.copy(&read.array)?,
            };
            let array = Array { edges: read.array.edges.clone(), ..copy };
            reads.push(Rc::new(Read { version: array.version(), array, ..Read::clone(read) }));
        }
        Ok(Value::Indexed(Rc::new(Indexed { expr: indexed.expr.clone(), ty: indexed.ty, reads })))
    }

    pub(super) fn assign_indexed(&mut self, target: &Array, given: &[Rc<Indexed>], value: Value) -> Result<()> {
        let written = subscripts_of(target, given)?;
        if written.iter().any(|subscript| subscript.divisor > subscript.scale.abs() || subscript.modulus.is_some()) {
            return Err(error("IndexError", "several cells would write one element of this target")
                .hint("keep `//` and `%` on the right: `fine[i, j] = coarse[i//2, j//2]`"));
        }
        let value = self.numeric(value)?;
        self.check_fits(&value, target.dtype())?;
        let Value::Indexed(value) = Indexed::map(&[value], false, |x| x[0].cast(target.dtype()))? else {
            unreachable!("`map` keeps its kind")
        };
        let order = written.iter().map(|subscript| subscript.index).unique().collect_vec();
        if let Some(stray) = value.indices().into_iter().find(|index| !order.contains(index)) {
            return Err(error("NameError", format!("`{}` on the right is not in the target", INDEX_NAMES[stray]))
                .hint("an index is never summed over: use `np.sum` with `axis=`, or a `for` loop"));
        }
        let mut uses = written
            .iter()
            .zip(&target.shape)
            .map(|(subscript, &extent)| (*subscript, extent, Edge::None))
            .collect_vec();
        for Read { array, subscripts, version, .. } in value.reads.iter().map(|read| &**read) {
            if *version != array.version() {
                return Err(value_error("an array has been written since this expression in indices read it")
                    .hint("read it again after the write, or read from a `.copy()`"));
            }
            uses.extend(
                subscripts
                    .iter()
                    .enumerate()
                    .map(|(axis, subscript)| (*subscript, array.shape[axis], array.edge(axis))),
            );
        }
        let mut ranges = [(); 3].map(|()| Range { first: 0, last: 0, index: Expr::int(0) });
        for (axis, &index) in order.iter().enumerate() {
            let (first, last) = range_of_index(index, &uses)?;
            ranges[index] = Range { first, last, index: Expr::index(Affine { offset: first, ..Affine::axis(axis) }) };
        }
        let mut loads = rustc_hash::FxHashMap::default();
        for read in &value.reads {
            let subscripts = read.subscripts.iter().map(|subscript| subscript.over(&ranges)).collect_vec();
            loads.insert(read.placeholder, read_with_edges(&read.array, &subscripts)?);
        }
        let element = value.expr.at(&ranges.each_ref().map(|range| range.index.clone()));
        let element =
            element.rewrite(&mut |part| if let Node::Var(var) = &**part { loads.get(var).cloned() } else { None });
        let extents = order.iter().map(|&index| (ranges[index].last - ranges[index].first + 1) as usize).collect_vec();
        self.store_at(
            target,
            &written.iter().map(|subscript| subscript.over(&ranges).0).collect_vec(),
            &extents,
            element,
        );
        self.shape_launch(true)
    }

    /// Gives the assignment that was just recorded, if there was one, the work-groups that `%%stencil` asked for.
    pub(crate) fn shape_launch(&mut self, recorded: bool) -> Result<()> {
        let Some((block, grid)) =
            self.launch.clone().filter(|_| recorded).and_then(|launch| Some((launch.block?, launch.grid)))
        else {
            return Ok(());
        };
        let Some(assign) = self.last_assign() else { return Ok(()) };
        let rank = assign.extents.len();
        // An edge statement beside the main one has fewer axes, and is launched as usual.
        if rank < block.len() && assign.target.buffer.shape.len() >= block.len() {
            return Ok(());
        }
        if rank != block.len() {
            return Err(value_error(format!(
                "`--block` has {} sizes, but this statement runs over {rank} axes",
                block.len()
            )));
        }
        let all = assign.extents.iter().product::<usize>();
        for ((extent, size), groups) in assign.extents.iter_mut().zip(&block).zip(grid.iter().flatten()) {
            *extent = size.saturating_mul(*groups).min(*extent);
        }
        let covered = assign.extents.iter().product::<usize>();
        assign.groups = Some(WorkGroups { block });
        if covered < all {
            self.note(format!("The grid covers {covered} of {all} cells."));
        }
        Ok(())
    }
}
