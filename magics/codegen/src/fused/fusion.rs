//! A run of statements as stages on one grid: what the analysis gives and the emitters take.
//!
//! Each stage has a value at every point. It reads earlier stages at fixed offsets, through taps. An emitter cuts the
//! grid into tiles of any sizes, and each tile works out, by itself, all that its own points' stores need:
//!
//! ```text
//!            before   tile    after          at step y, a stage works out its slice y - lag
//!  field      ######  ######  ######  lag 0  and keeps its newest `window` slices
//!  stage 1       ###  ######  ###     lag 1
//!  stage 2            ######          lag 2  stored
//! ```
//!
//! - Along a periodic axis, a point `x` outside the grid stands for `x mod extent`, in `Index` nodes, regions and
//!   fields alike. A halo may be wider than the grid.
//! - Along any other axis, no value outside the grid is ever needed.
//! - A value that is not needed may be anything. Working it out is harmless, since no operation traps. It may
//!   come from a tap that reaches past its stage's halo.

use syclab_lang::ir::{Access, Affine, Buffer, DType, Expr, Node, ReduceOp, Statement};

use super::region::{AXES, Point, Region, SWEEP};
use crate::cpp::{Writer, literal, type_name};
use crate::ids::Ids;

/// The place of a stage in `Fusion::stages`.
pub type StageId = usize;

#[derive(Clone, Debug)]
pub struct Fusion {
    pub extents: Point,
    pub periodic: [bool; AXES],
    /// Each reads only earlier ones.
    pub stages: Vec<Stage>,
    pub stores: Vec<Store>,
    /// The buffers whose stores go to a spare, because other tiles still read the old values. The stores cover every
    /// element, and the spare takes the buffer's place straight after the launch.
    pub spares: Vec<Buffer>,
    /// The tests of the branches that it takes to be skipped. They hold no load, and come before all else.
    pub unless: Vec<Expr>,
    /// `Set`s to run before the launch.
    pub before: Vec<Statement>,
    /// To run after it, once each fold's totals are reduced: late statements, `Set`s and `Swap`s.
    pub after: Vec<Statement>,
    /// Whether `after` has a guard.
    pub is_trial: bool,
}

#[derive(Clone, Debug)]
pub struct Stage {
    pub dtype: DType,
    pub source: Source,
    /// No value outside it is needed.
    pub needed: Region,
    /// Nor is any in this region, which may be empty.
    pub unread: Region,
    /// How far below a tile its values are needed, along each axis.
    pub before: Point,
    /// How far above.
    pub after: Point,
    /// Not negative. A tap reads the slice that is `Fusion::age` steps old.
    pub lag: i64,
    /// One more than the greatest age at which it is read.
    pub window: i64,
    /// No store and no `inner` expression leads to it, so a tile in `Fusion::core` that meets no hole can skip it.
    pub edge_only: bool,
}

#[derive(Clone, Debug)]
pub enum Source {
    /// What memory held before the launch.
    Field(Field),
    Formula(Formula),
}

/// In both expressions, `Index` nodes are over the grid's three axes. A load is a `Tap`, or else reads memory that
/// the launch leaves alone.
#[derive(Clone, Debug)]
pub struct Formula {
    /// Right at every point, and its loads from memory are in bounds at every point of the grid.
    pub value: Expr,
    /// The same without the tests for edges and holes. Its loads from memory are in bounds throughout `core`.
    pub inner: Expr,
    /// Where `inner` is right, apart from `holes`. It may be empty.
    pub core: Region,
    /// Thin regions in the core, such as a point source, where only `value` is right.
    pub holes: Vec<Region>,
}

/// A buffer, or one plane of it, laid on the grid.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// The element at each point. A subscript is one grid axis plus a constant, or the same for all points.
    pub access: Access,
    /// The points at which it has elements. An emitter must not load or store elsewhere.
    pub region: Region,
    /// The same element is number `start + Σ strides · point` of the buffer. `start` may hold variables.
    pub start: Expr,
    pub strides: Point,
}

/// Each tile writes the stage's value at those of its own points that lie in `region`. Stores may come in any order.
#[derive(Clone, Debug)]
pub struct Store {
    pub stage: StageId,
    pub region: Region,
    pub to: Destination,
    pub fold: Option<Fold>,
}

/// In place of storing its values, each part of the launch folds them, and stores the result in a buffer of totals.
/// That has a row for each turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fold {
    /// No other fold of the fusion has it.
    pub number: usize,
    pub op: ReduceOp,
    /// Of its totals. A sum of bytes is wider than its stage.
    pub dtype: DType,
    /// For a float sum. Each band of this many slices is added up in order, from zero, to the store's destination. So
    /// tiles must meet at multiples of it. Any other fold has one total for each part.
    pub band: Option<i64>,
    /// That of its totals, and of the results that they come to.
    pub series: usize,
    pub turn: i64,
    pub line: u32,
}

#[derive(Clone, Debug)]
pub enum Destination {
    /// In the buffer's spare if it is in `Fusion::spares`. If not, the stored stage itself may read the old value at
    /// its own point, so no point may be worked out again once it is stored.
    Field(Field),
    /// Elements of a buffer that is not on the grid, such as a receiver's trace. `Index` nodes are over the grid.
    Elements(Access),
}

/// A stage's value at the reader's point plus `offset`. It is written as a load, with constant subscripts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Tap {
    pub stage: StageId,
    pub offset: Point,
}

impl Tap {
    /// The tap that a load stands for, unless it reads memory.
    pub fn of(access: &Access) -> Option<Self> {
        let stage = Ids::Stages.number(access.buffer.id.0)?;
        Some(Self { stage, offset: std::array::from_fn(|axis| access.at[axis].as_int().unwrap_or(0)) })
    }

    /// The tap that is the whole of `expr`.
    pub fn only(expr: &Expr) -> Option<Self> {
        match &**expr {
            Node::Load(access) => Self::of(access),
            _ => None,
        }
    }

    /// The distinct taps in `expr`.
    pub fn all(expr: &Expr) -> Vec<Self> {
        let mut taps = Vec::new();
        expr.visit(&mut |node| taps.extend(Self::only(node)));
        taps
    }

    pub fn expr(self, dtype: DType) -> Expr {
        let buffer = Ids::Stages.buffer(self.stage, dtype, &[1; AXES]);
        Expr::load(Access { buffer, at: self.offset.map(Expr::int).to_vec() })
    }

    pub fn is_centred(self) -> bool {
        self.offset == [0; AXES]
    }
}

impl Stage {
    pub fn formula(&self) -> Option<&Formula> {
        match &self.source {
            Source::Formula(formula) => Some(formula),
            Source::Field(_) => None,
        }
    }

    pub fn field(&self) -> Option<&Field> {
        match &self.source {
            Source::Field(field) => Some(field),
            Source::Formula(_) => None,
        }
    }
}

impl Fold {
    /// Of a part's total, in C++.
    pub fn declaration(&self) -> String {
        format!("{} total{} = {};", type_name(self.dtype), self.number, literal(self.op.identity(self.dtype)))
    }
}

impl Store {
    /// The buffer of a fold with no bands, for a launch of so many parts.
    pub fn totals(&self, parts: i64) -> Buffer {
        let buffer = &self.to.access().buffer;
        Buffer { shape: [buffer.shape[0], parts as usize].into(), ..buffer.clone() }
    }
}

impl Destination {
    pub fn field(&self) -> Option<&Field> {
        match self {
            Self::Field(field) => Some(field),
            Self::Elements(_) => None,
        }
    }

    pub fn access(&self) -> &Access {
        match self {
            Self::Field(field) => &field.access,
            Self::Elements(access) => access,
        }
    }
}

impl Fusion {
    /// The pointer through which a routine stores the buffer.
    pub fn target(&self, w: &mut Writer, buffer: &Buffer) -> String {
        if self.spares.contains(buffer) { w.spare(buffer) } else { w.write(buffer) }
    }

    pub fn folds(&self) -> impl Iterator<Item = (&Store, Fold)> {
        self.stores.iter().filter_map(|store| Some((store, store.fold?)))
    }

    /// The folds that have one total for each part of the launch.
    pub fn folds_by_parts(&self) -> impl Iterator<Item = (&Store, Fold)> {
        self.folds().filter(|(_, fold)| fold.band.is_none())
    }

    /// Along the sweep, tiles must start at multiples of this.
    pub fn band(&self) -> i64 {
        self.folds().filter_map(|(_, fold)| fold.band).max().unwrap_or(1)
    }

    /// The bytes of the bands' totals.
    pub fn band_bytes(&self) -> f64 {
        let each = |(store, fold): (&Store, Fold)| Some(store.region.points() * fold.dtype.bytes() as i64 / fold.band?);
        self.folds().filter_map(each).sum::<i64>() as f64
    }

    /// How many steps ago the slice that `reader` wants through `tap` was worked out.
    pub fn age(&self, reader: StageId, tap: Tap) -> i64 {
        self.stages[reader].lag - tap.offset[SWEEP] - self.stages[tap.stage].lag
    }

    /// The widest halos of any stage: below a tile, and above it.
    pub fn halo(&self) -> (Point, Point) {
        let widest = |side: fn(&Stage) -> Point| {
            std::array::from_fn(|axis| self.stages.iter().map(|stage| side(stage)[axis]).max().unwrap_or(0))
        };
        (widest(|stage| stage.before), widest(|stage| stage.after))
    }

    /// Where every `inner` expression is right, holes apart, and every field that they read has elements.
    pub fn core(&self) -> Region {
        let stages = self.stages.iter().filter(|stage| !stage.edge_only);
        stages.fold(Region::whole(self.extents), |core, stage| match &stage.source {
            Source::Field(field) => core.meet(&field.region),
            Source::Formula(formula) => core.meet(&formula.core),
        })
    }

    /// The bytes that a launch must move to and from memory for each point, halos aside.
    pub fn bytes_per_point(&self) -> f64 {
        let loads = self.stages.iter().filter(|stage| stage.field().is_some() && !stage.edge_only);
        let loads = loads.map(|stage| (stage.dtype, stage.needed));
        let stores = self
            .stores
            .iter()
            .filter(|store| store.fold.is_none())
            .map(|store| (self.stages[store.stage].dtype, store.region));
        let bytes: f64 = loads.chain(stores).map(|(dtype, region)| dtype.bytes() as f64 * region.points() as f64).sum();
        (bytes + self.band_bytes()) / Region::whole(self.extents).points() as f64
    }
}

/// The index along a grid axis, plus a constant.
pub fn coordinate(axis: usize, offset: i64) -> Expr {
    Expr::index(Affine { offset, ..Affine::axis(axis) })
}
