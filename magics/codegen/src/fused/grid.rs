//! Chooses the grid for a run of statements, lays buffers on it, and reads subscripts as offsets on it.
//!
//! Each array is centred on the grid, so the interior of a field and a temporary of that size line up. No choice
//! made here can change a result: a poor one only makes offsets longer, or the run refuse to fuse.

use itertools::Itertools;
use syclab_lang::ir::{Access, Affine, Assign, BinaryOp, Buffer, Expr, MAX_AXES, Node};

use super::bounds::{narrow, shifted, shortest, test_for, varies};
use super::fusion::{Field, coordinate};
use super::region::{AXES, LAST, MIDDLE, Point, Region, SWEEP};
use crate::passes::loads;

/// The longest offset at which a stage reads another.
const REACH: i64 = 12;

const MOST_LAYERS: i64 = 4;

/// The most planes that one statement is split into, and that a buffer with a spare may have.
pub const MOST_PLANES: usize = 32;

/// An axis up to this long, beside a much longer one, counts components rather than points.
const MOST_COMPONENTS: usize = 9;

pub struct Grid {
    pub extents: Point,
    /// The grid axes that arrays lie along.
    axes: &'static [usize],
    /// The shape that other buffers are compared with.
    model: Vec<usize>,
}

/// The grid axis along which each axis of a buffer lies, and where it starts. The others count planes.
pub type Layout = Vec<Option<(usize, i64)>>;

/// Where a statement's indices fall along one grid axis: `start + step · index`.
#[derive(Clone, Copy, Default)]
struct Stride {
    /// The statement's axis. With none, the statement stays at `start`.
    index: Option<usize>,
    start: i64,
    step: i64,
    count: i64,
}

/// The points that a statement covers.
#[derive(Clone, Copy)]
pub struct Placement([Stride; AXES]);

/// How far a read is from the statement's point along one axis, and how far at the few indices where that differs.
pub struct Offsets {
    pub usual: i64,
    /// Each with its test on the statement's indices.
    pub exceptions: Vec<(Expr, i64)>,
}

impl Grid {
    /// The grid of the largest statement, grown to hold every buffer of nearly its size.
    pub fn of(assigns: &[&Assign], is_flat: bool) -> Option<Self> {
        let largest = assigns.iter().rev().max_by_key(|assign| assign.extents.iter().product::<usize>())?;
        let target = &largest.target;
        let mut model = (target.at.iter().zip(&*target.buffer.shape))
            .filter_map(|(subscript, &extent)| varies(subscript).then_some(extent))
            .collect_vec();
        while let Some((shortest, longest)) = model.iter().position_min().zip(model.iter().max()) {
            if model.len() <= AXES && (model[shortest] > MOST_COMPONENTS || *longest < 8 * model[shortest]) {
                break;
            }
            model.remove(shortest);
        }
        let axes: &[usize] = match model.len() {
            0 => return None,
            1 => &[LAST],
            2 if is_flat => &[MIDDLE, LAST],
            2 => &[SWEEP, LAST],
            _ => &[SWEEP, MIDDLE, LAST],
        };
        let mut grid = Self { extents: [1; AXES], axes, model };
        for access in assigns.iter().flat_map(|assign| loads(&assign.value).into_iter().chain([assign.target.clone()]))
        {
            for (&axis, own) in axes.iter().zip(grid.fitting_axes(&access.buffer).unwrap_or_default()) {
                grid.extents[axis] = grid.extents[axis].max(access.buffer.shape[own] as i64);
            }
        }
        Some(grid)
    }

    /// The buffer's axes that are most like the grid's; of equals, the last.
    fn fitting_axes(&self, buffer: &Buffer) -> Option<Vec<usize>> {
        let gaps =
            |own: &[usize]| own.iter().zip(&self.model).map(|(&a, &n)| buffer.shape[a].abs_diff(n)).collect_vec();
        let choices = (0..buffer.shape.len()).combinations(self.axes.len());
        let fitting = choices.filter(|own| gaps(own).iter().all(|&gap| gap <= 2 * REACH as usize));
        fitting.max_by_key(|own| std::cmp::Reverse(gaps(own).iter().sum::<usize>()))
    }

    pub fn layout(&self, buffer: &Buffer) -> Option<Layout> {
        let mut layout = vec![None; buffer.shape.len()];
        for (&axis, own) in self.axes.iter().zip(self.fitting_axes(buffer)?) {
            let room = self.extents[axis] - buffer.shape[own] as i64;
            layout[own] = Some((axis, (room >= 0).then_some(room / 2)?));
        }
        Some(layout)
    }

    /// The field that holds these elements, and their subscripts as coordinates of the grid.
    pub fn field(&self, access: &Access) -> Option<(Field, [Expr; AXES])> {
        let layout = self.layout(&access.buffer).filter(|_| !access.is_flat())?;
        let (region, start) = (Region::whole([1; AXES]), Expr::int(0));
        let mut field = Field { access: access.clone(), region, start, strides: [0; AXES] };
        let mut coordinates = [0; AXES].map(Expr::int);
        for (own, subscript) in access.at.iter().enumerate() {
            let stride = access.buffer.shape[own + 1..].iter().product::<usize>() as i64;
            let first = match layout[own] {
                Some((axis, origin)) => {
                    coordinates[axis] = subscript.with(BinaryOp::Add, origin);
                    field.access.at[own] = coordinate(axis, -origin);
                    field.region = field.region.with(axis, origin, origin + access.buffer.shape[own] as i64);
                    field.strides[axis] = stride;
                    Expr::int(-origin)
                }
                None if varies(subscript) || !loads(subscript).is_empty() => return None,
                None => {
                    let (base, offset) = linear(subscript);
                    field.access.at[own] = base.with(BinaryOp::Add, offset);
                    field.access.at[own].clone()
                }
            };
            field.start = field.start.binary(BinaryOp::Add, &first.with(BinaryOp::Mul, stride));
        }
        Some((field, coordinates))
    }
}

/// An `int64` as something that holds no constant term, and a constant.
pub fn linear(expr: &Expr) -> (Expr, i64) {
    let plus = |rest: &Expr, constant: i64| {
        let (base, offset) = linear(rest);
        (base, offset.wrapping_add(constant))
    };
    match (&**expr, expr.as_int()) {
        (_, Some(constant)) => (Expr::int(0), constant),
        (Node::Binary(op, a, b), _) => match (op, a.as_int(), b.as_int()) {
            (BinaryOp::Add, Some(constant), _) => plus(b, constant),
            (BinaryOp::Add, _, Some(constant)) => plus(a, constant),
            (BinaryOp::Sub, _, Some(constant)) => plus(a, constant.wrapping_neg()),
            _ => (expr.clone(), 0),
        },
        _ => (expr.clone(), 0),
    }
}

/// `expr` with `value` for one of its statement's indices.
pub fn with_index(expr: &Expr, index: usize, value: &Expr) -> Expr {
    expr.at(&(0..MAX_AXES).map(|axis| if axis == index { value.clone() } else { Expr::axis(axis) }).collect_vec())
}

impl Placement {
    /// Puts a statement where these coordinates are. Each of its indices that varies must run along one grid axis.
    pub fn of(coordinates: &[Expr; AXES], extents: &[usize]) -> Option<Self> {
        let mut strides = [Stride::default(); AXES];
        for (stride, coordinate) in strides.iter_mut().zip(coordinates) {
            let affine = coordinate.affine()?;
            *stride = Stride { index: None, start: affine.offset, step: 1, count: 1 };
            if coordinate.as_int().is_none() {
                let (index, step) = affine.only_axis()?;
                *stride = Stride { index: Some(index), step, count: extents[index] as i64, ..*stride };
            }
        }
        let used = strides.iter().filter_map(|stride| stride.index).sorted();
        used.eq(extents.iter().positions(|&extent| extent > 1)).then_some(Self(strides))
    }

    pub fn region(&self) -> Region {
        let ends = self.0.map(|stride| (stride.start, stride.start + stride.step * (stride.count - 1)));
        Region { lo: ends.map(|(a, b)| a.min(b)), hi: ends.map(|(a, b)| a.max(b) + 1) }
    }

    pub fn is_dense(&self) -> bool {
        self.0.iter().all(|stride| stride.step.abs() == 1)
    }

    /// Whether its points, moved by an offset, stay on the grid and all fall between those of another.
    pub fn misses(&self, offset: Point, other: &Self, extents: Point) -> bool {
        let is_between = |axis: usize| {
            let (own, other) = (self.0[axis], other.0[axis]);
            own.step % other.step == 0 && (own.start + offset[axis] - other.start) % other.step != 0
        };
        Region::whole(extents).covers(&self.region().moved(offset)) && (0..AXES).any(is_between)
    }

    /// The same, moved to begin at the first slice, if this index counts slices upwards from near it.
    pub fn swept_from_start(mut self, index: usize) -> Option<Self> {
        let Stride { index: own, start, step, .. } = self.0[SWEEP];
        self.0[SWEEP].start = 0;
        (own == Some(index) && step == 1 && start <= REACH / 2).then_some(self)
    }

    /// Whether `filled` applies.
    pub fn is_samplable(&self) -> bool {
        self.0.iter().all(|stride| stride.step == -1 || (1..=REACH).contains(&stride.step))
    }

    /// A value over the grid, changed so that each point that the statement steps over repeats the one before it.
    /// Every point of the region can then store it: those that share an element agree.
    pub fn filled(&self, value: &Expr, extents: Point) -> Expr {
        self.0.iter().enumerate().fold(value.clone(), |value, (axis, stride)| {
            (1..stride.step).fold(value.clone(), |filled, past| {
                let rest = coordinate(axis, -stride.start).with(BinaryOp::Mod, stride.step);
                let back = std::array::from_fn(|along| if along == axis { -past } else { 0 });
                rest.with(BinaryOp::Eq, past).select(&shifted(&value, back, extents), &filled)
            })
        })
    }

    /// Whether the statement covers a point of the grid.
    pub fn test(&self, extents: Point) -> Expr {
        let sparse = self.0.iter().enumerate().filter(|(_, stride)| stride.step.abs() > 1);
        sparse.fold(test_for(&self.region(), extents), |test, (axis, stride)| {
            let step = stride.step.abs();
            let (op, by) = if step.count_ones() == 1 { (BinaryOp::And, step - 1) } else { (BinaryOp::Mod, step) };
            let rest = coordinate(axis, 0).with(op, by);
            test.binary(BinaryOp::And, &rest.with(BinaryOp::Eq, stride.start.rem_euclid(step)))
        })
    }

    /// An expression over the statement's indices, as one over the grid's.
    pub fn on_grid(&self, expr: &Expr) -> Expr {
        let mut indices = [0; MAX_AXES].map(Expr::int);
        for (axis, stride) in self.0.iter().enumerate() {
            if let Some(index) = stride.index {
                let along = coordinate(axis, -stride.start).with(BinaryOp::Mul, stride.step.signum());
                indices[index] = along.with(BinaryOp::FloorDiv, stride.step.abs());
            }
        }
        expr.at(&indices)
    }

    /// Reads one coordinate of a load as an offset, if it is a short one at every index.
    pub fn offsets(&self, axis: usize, coordinate: &Expr, extent: i64) -> Option<Offsets> {
        let stride = self.0[axis];
        let short = |offset: i64| Some(shortest(offset, extent)).filter(|offset| offset.abs() <= REACH);
        let Some(index) = stride.index else {
            return Some(Offsets { usual: short(coordinate.as_int()? - stride.start)?, exceptions: Vec::new() });
        };
        // With the index renamed to axis 0, a region can bound it. Any other index becomes axis 3, which none bounds.
        let renamed = (0..MAX_AXES).map(|other| Expr::axis(if other == index { 0 } else { AXES })).collect_vec();
        let mut others = false;
        coordinate.visit(&mut |node| {
            others |= node.affine().is_some_and(|a| a.scales.iter().positions(|&scale| scale != 0).any(|a| a != index));
        });
        let along = (!others).then(|| coordinate.at(&renamed))?;
        let own = Affine::default().plus(stride.step, Affine::axis(0));
        let at = |index: i64| Some(along.at(&[Expr::int(index)]).as_int()? - stride.start - stride.step * index);
        // Wrapping, mirroring and clamping change only the few indices at either end.
        let regular = (0..=REACH.min((stride.count - 1) / 2)).find_map(|trim| {
            let middle = Region::whole([1; AXES]).with(0, trim, stride.count - trim);
            let affine = narrow(&along, &middle).affine().filter(|affine| affine.scales == own.scales)?;
            Some((trim, affine.offset - stride.start))
        });
        // A few layers of ghost cells may each read at a distance of its own.
        let (trim, usual) = regular.or_else(|| Some((stride.count, at(0).filter(|_| stride.count <= MOST_LAYERS)?)))?;
        let mut offsets = Offsets { usual: short(usual)?, exceptions: Vec::new() };
        for end in (0..trim).chain(trim.max(stride.count - trim)..stride.count) {
            let offset = short(at(end)?)?;
            if offset != offsets.usual {
                offsets.exceptions.push((Expr::axis(index).with(BinaryOp::Eq, end), offset));
            }
        }
        Some(offsets)
    }
}
